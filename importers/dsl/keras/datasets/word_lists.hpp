#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// NumPy's array of objects, as the text datasets give it: one list of word numbers for each document. Twelve
// million words would be heavy as Values, so a document becomes a list only when the program looks at it.
class WordLists final : public Object {
 public:
  struct Document {
    std::vector<std::int32_t, Charged<std::int32_t>> words;
    Value list = Value::unset();  // once set, it stands in for `words`, since the program may change it
  };
  using Documents = std::vector<std::shared_ptr<Document>, Charged<std::shared_ptr<Document>>>;

  explicit WordLists(Documents documents) : documents(std::move(documents)) {}

  std::string_view class_path() const override { return "types.object_array"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  std::optional<std::int64_t> length() const override { return documents.size(); }
  Value item(const Value& index) override;
  void set_item(const Value& index, const Value& value) override;
  Stream iterate() override;

  const Documents documents;
};

// That class, and `keras.utils.pad_sequences`.
void add_word_lists(const Table& library);

}  // namespace whygrad::dsl
