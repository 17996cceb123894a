#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/trace/spellings.hpp"

namespace whygrad::trace_file {

// These return JSON text.
std::string encode(std::string_view text);
std::string encode(double number);
std::string encode(const trace::Stats& stats);

template <typename Items, typename Encode>
std::string encode_list(const Items& items, Encode encode_item) {
  std::string list = "[";
  for (const auto& item : items) {
    if (list.size() > 1) list += ',';
    list += encode_item(item);
  }
  return list + ']';
}

// A JSON object being written. Each setter leaves its field out if it has the default value.
class Record {
 public:
  Record() = default;
  explicit Record(std::string_view kind) { text("record", kind); }

  Record& json(std::string_view key, std::string_view encoded);
  Record& text(std::string_view key, std::string_view value);
  Record& flag(std::string_view key, bool value, bool by_default = false);
  Record& integer(std::string_view key, std::int64_t value);
  Record& number(std::string_view key, double value);
  Record& shape(std::string_view key, const trace::Shape& extents);
  Record& stats(std::string_view key, const std::optional<trace::Stats>& value);

  template <typename Enum>
  Record& choice(std::string_view key, Enum value) {
    return value == Enum{} ? *this : text(key, spellings(value)[trace::row(value)]);
  }

  template <typename Id>
  Record& id(std::string_view key, Id value) {
    return value == Id::none ? *this : json(key, std::to_string(trace::row(value)));
  }

  template <typename Items, typename Encode>
  Record& list(std::string_view key, const Items& items, Encode encode_item) {
    return items.empty() ? *this : json(key, encode_list(items, encode_item));
  }

  template <typename Ids>
  Record& ids(std::string_view key, const Ids& values) {
    return list(key, values, [](auto value) { return std::to_string(trace::row(value)); });
  }

  std::string encoded() const { return '{' + fields_ + '}'; }

 private:
  std::string fields_;
};

}  // namespace whygrad::trace_file
