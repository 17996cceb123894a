#include "app/session/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "importers/json/document.hpp"

namespace whygrad::session {
namespace {

using trace::InputError;

std::optional<std::int64_t> parse_extent(std::string_view word) {
  if (word == "None" || word == "null" || word == "?" || word == "-1") return -1;
  std::int64_t extent = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), extent);
  return error == std::errc() && end == word.end() && extent > 0 ? std::optional(extent) : std::nullopt;
}

std::optional<std::int64_t> parse_amount(std::string_view text, double thousand) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error != std::errc()) return std::nullopt;
  if (const std::string_view suffix(end, text.end()); !suffix.empty()) {
    const std::size_t power =
        std::string_view("KMGT").find(static_cast<char>(std::toupper(static_cast<unsigned char>(suffix[0]))));
    const std::string_view unit = suffix.substr(1);
    if (power == std::string_view::npos || !(unit.empty() || unit == "B" || unit == "iB"))
      return std::nullopt;
    amount *= std::pow(thousand, power + 1);
  }
  constexpr double largest = 1e18;
  return amount >= 1 && amount <= largest ? std::optional(static_cast<std::int64_t>(amount)) : std::nullopt;
}

}  // namespace

trace::Shape parse_shape(std::string_view text) {
  constexpr std::string_view separators = "()[], x";
  trace::Shape shape;
  bool readable = true;
  for (std::size_t start = text.find_first_not_of(separators); readable && start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    const std::optional<std::int64_t> extent = parse_extent(text.substr(start, end - start));
    readable = extent.has_value();
    shape.push_back(extent.value_or(0));
    start = text.find_first_not_of(separators, end);
  }
  if (readable && !shape.empty()) return shape;
  throw InputError(fmt::format("`{}` is not a shape", text), {},
                   "write positive extents with commas between: `2,224,224,3`");
}

void set_limit(trace::Limits& limits, std::string_view assignment) {
  const std::size_t equals = std::min(assignment.find('='), assignment.size());
  const std::string name(assignment.substr(0, equals));
  const std::vector<std::string> names = {"file-bytes",   "trace-bytes", "recorded-bytes",
                                          "tensor-bytes", "arithmetic",  "steps",
                                          "ops",          "nesting",     "call-depth"};
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    throw InputError(fmt::format("there is no limit `{}`", name), {}, json::suggest(name, names));
  }
  const std::optional<std::int64_t> amount = parse_amount(
      assignment.substr(std::min(equals + 1, assignment.size())), name.ends_with("bytes") ? 1024 : 1000);
  if (!amount) {
    throw InputError(fmt::format("`{}` gives no positive number", assignment), {},
                     fmt::format("write `--limit {0}=500` or `--limit {0}=2G`", name));
  }
  const int small_amount = static_cast<int>(std::min<std::int64_t>(*amount, INT_MAX));
  if (name == "file-bytes") limits.file_bytes = *amount;
  if (name == "trace-bytes") limits.trace_bytes = *amount;
  if (name == "recorded-bytes") limits.recorded_bytes = *amount;
  if (name == "tensor-bytes") limits.tensor_bytes = *amount;
  if (name == "arithmetic") limits.arithmetic = *amount;
  if (name == "steps") limits.steps = *amount;
  if (name == "ops") limits.ops = *amount;
  if (name == "nesting") limits.nesting = small_amount;
  if (name == "call-depth") limits.call_depth = small_amount;
}

}  // namespace whygrad::session
