#pragma once

#include <deque>
#include <optional>
#include <string>

#include "importers/dsl/runtime/list_like.hpp"
#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// `collections.deque`
class Deque final : public ListLike {
 public:
  explicit Deque(std::optional<std::int64_t> capacity) : capacity(capacity) {}

  // A full deque drops an item at its other end.
  void push(const Value& item, bool at_front);

  std::string_view class_path() const override { return "modules.collections.deque"; }
  std::string repr() const override;
  std::optional<std::int64_t> length() const override { return items.size(); }
  Value item(const Value& index) override { return items[position(index)]; }
  void set_item(const Value& index, const Value& value) override;
  void erase_item(const Value& index) override;
  Stream iterate() override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override;

  std::deque<Value, Charged<Value>> items;
  const std::optional<std::int64_t> capacity;

 private:
  std::int64_t position(const Value& index) const;
};

void add_deque(const Table& collections);

}  // namespace whygrad::dsl
