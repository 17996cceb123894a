#include "importers/trace/field.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::trace_file {

Field::Field(std::optional<simdjson::dom::element> json, std::string_view name)
    : json_(json.value_or(simdjson::dom::element())), present_(json && !json->is_null()), name_(name) {}

void Field::reject(std::string_view complaint) const {
  throw BadRecord(fmt::format("`{}` {}", name_, complaint));
}

bool Field::is_object() const { return present() && json_.is_object(); }

Field Field::required() const {
  if (!present()) reject("is missing");
  return *this;
}

Field Field::operator[](std::string_view key) const {
  if (!present()) return {std::nullopt, key};
  if (!is_object()) reject("must be an object");
  simdjson::dom::element member;
  return {json_.at_key(key).get(member) == simdjson::SUCCESS ? std::optional(member) : std::nullopt, key};
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  if (!present()) return fields;
  simdjson::dom::array list;
  if (json_.get(list) != simdjson::SUCCESS) reject("must be a list");
  fields.reserve(list.size());
  for (const simdjson::dom::element item : list) fields.emplace_back(item, name_);
  return fields;
}

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  std::vector<std::pair<std::string_view, Field>> fields;
  if (!present()) return fields;
  simdjson::dom::object object;
  if (json_.get(object) != simdjson::SUCCESS) reject("must be an object");
  for (const simdjson::dom::key_value_pair member : object)
    fields.emplace_back(member.key, Field(member.value, name_));
  return fields;
}

std::string_view Field::text() const {
  if (!present()) return {};
  std::string_view value;
  if (json_.get(value) != simdjson::SUCCESS) reject("must be text");
  return value;
}

bool Field::flag(bool by_default) const {
  if (!present()) return by_default;
  bool value = false;
  if (json_.get(value) != simdjson::SUCCESS) reject("must be true or false");
  return value;
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  if (!present()) return 0;
  std::int64_t value = 0;
  const simdjson::error_code error = json_.get(value);
  if (error == simdjson::INCORRECT_TYPE) reject("must be an integer");
  if (error != simdjson::SUCCESS || value < least || value > most) {
    reject(fmt::format("must lie between {} and {}", least, most));
  }
  return value;
}

double Field::number() const {
  if (!present()) return 0;
  if (double value = 0; json_.get(value) == simdjson::SUCCESS) return value;
  const std::string_view word = json_.is_string() ? text() : "";
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "inf") return std::numeric_limits<double>::infinity();
  if (word == "-inf") return -std::numeric_limits<double>::infinity();
  reject("must be a number");
}

std::int64_t Field::step() const {
  // Far above any real run, and low enough that arithmetic on steps cannot overflow.
  constexpr std::int64_t last_step = std::int64_t{1} << 62;
  return integer(0, last_step);
}

trace::Shape Field::shape() const {
  constexpr std::size_t most_dimensions = 255;
  trace::Shape extents;
  for (const Field& extent : items()) extents.push_back(extent.integer(-1));
  if (extents.size() > most_dimensions) reject(fmt::format("has over {} dimensions", most_dimensions));
  return extents;
}

std::optional<trace::Stats> Field::stats() const {
  if (!present()) return std::nullopt;
  const std::vector<Field> numbers = items();
  if (numbers.empty()) return trace::Stats{};
  if (numbers.size() < 8) reject("must have eight numbers, or none");
  const std::int64_t size = numbers[0].integer();
  const auto saturating_count = [&](const Field& count) {
    return static_cast<std::uint32_t>(std::min<std::int64_t>(count.integer(0, size), UINT32_MAX));
  };
  return trace::Stats{.size = size,
                      .zeros = numbers[1].integer(0, size),
                      .nans = saturating_count(numbers[2]),
                      .infinities = saturating_count(numbers[3]),
                      .min = numbers[4].number(),
                      .max = numbers[5].number(),
                      .mean = numbers[6].number(),
                      .norm = numbers[7].number(),
                      .estimated = numbers.size() > 8 && numbers[8].flag()};
}

std::size_t Field::position_in(Spellings names) const {
  if (!present()) return 0;
  const auto found = std::find(names.begin(), names.end(), text());
  if (found == names.end()) reject("is none of the known choices");
  return found - names.begin();
}

std::size_t Field::row_below(std::size_t count) const {
  const auto row = static_cast<std::size_t>(integer());
  if (row >= count) reject(fmt::format("names id {}, which no earlier record defines", row));
  return row;
}

}  // namespace whygrad::trace_file
