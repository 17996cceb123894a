#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <simdjson.h>

#include "importers/trace/spellings.hpp"

namespace whygrad::trace_file {

// What is wrong with one record. The reader adds which record it is.
struct BadRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A part of a record, perhaps an absent one, which reads as the default. Wrong types throw BadRecord.
class Field {
 public:
  Field(std::optional<simdjson::dom::element> json, std::string_view name);

  bool present() const { return present_; }
  bool is_object() const;
  Field required() const;
  Field operator[](std::string_view key) const;
  std::vector<Field> items() const;
  std::vector<std::pair<std::string_view, Field>> members() const;

  std::string_view text() const;
  bool flag(bool by_default = false) const;
  std::int64_t integer(std::int64_t least = 0,
                       std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  double number() const;
  std::int64_t step() const;
  trace::Shape shape() const;
  std::optional<trace::Stats> stats() const;

  template <typename Enum>
  Enum choice() const {
    return static_cast<Enum>(position_in(spellings(Enum{})));
  }

  // One of the `count` ids that exist so far.
  template <typename Id>
  Id id(std::size_t count) const {
    return present() ? static_cast<Id>(row_below(count)) : Id::none;
  }

  [[noreturn]] void reject(std::string_view complaint) const;

 private:
  std::size_t position_in(Spellings names) const;
  std::size_t row_below(std::size_t count) const;

  simdjson::dom::element json_;
  bool present_;
  std::string_view name_;
};

}  // namespace whygrad::trace_file
