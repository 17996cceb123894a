#include "importers/trace/record.hpp"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace whygrad::trace_file {

std::string encode(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string encode(double number) {
  if (std::isnan(number)) return R"("nan")";
  if (std::isinf(number)) return number > 0 ? R"("inf")" : R"("-inf")";
  return fmt::format("{}", number);
}

std::string encode(const trace::Stats& stats) {
  if (!stats.measured()) return "[]";
  return fmt::format("[{},{},{},{},{},{},{},{}{}]", stats.size, stats.zeros, stats.nans, stats.infinities,
                     encode(stats.min), encode(stats.max), encode(stats.mean), encode(stats.norm),
                     stats.estimated ? ",true" : "");
}

Record& Record::json(std::string_view key, std::string_view encoded) {
  fields_.append(fields_.empty() ? "\"" : ",\"").append(key).append("\":").append(encoded);
  return *this;
}

Record& Record::text(std::string_view key, std::string_view value) {
  return value.empty() ? *this : json(key, encode(value));
}

Record& Record::flag(std::string_view key, bool value, bool by_default) {
  return value == by_default ? *this : json(key, value ? "true" : "false");
}

Record& Record::integer(std::string_view key, std::int64_t value) {
  return value == 0 ? *this : json(key, std::to_string(value));
}

Record& Record::number(std::string_view key, double value) {
  return value == 0 ? *this : json(key, encode(value));
}

Record& Record::shape(std::string_view key, const trace::Shape& extents) {
  return list(key, extents, [](std::int64_t extent) { return std::to_string(extent); });
}

Record& Record::stats(std::string_view key, const std::optional<trace::Stats>& value) {
  return value ? json(key, encode(*value)) : *this;
}

}  // namespace whygrad::trace_file
