#include "importers/trace/line_parser.hpp"

#include <algorithm>
#include <cctype>
#include <new>
#include <string>

namespace whygrad::trace_file {
namespace {

// Which half of a surrogate pair the text begins with, as an escape: 1, 2, or 0 for neither.
int surrogate_half(std::string_view text) {
  if (text.size() < 6 || !(text.starts_with("\\ud") || text.starts_with("\\uD"))) return 0;
  const int digit = std::tolower(static_cast<unsigned char>(text[3]));
  if (digit == '8' || digit == '9' || digit == 'a' || digit == 'b') return 1;
  return digit >= 'c' && digit <= 'f' ? 2 : 0;
}

// Python spells a byte that it could not decode, as in a file's name, as half of a surrogate pair.
std::string without_lone_surrogates(std::string_view line) {
  std::string mended(line);
  for (std::size_t at = line.find('\\'); at != std::string_view::npos; at = line.find('\\', at + 2)) {
    const int half = surrogate_half(line.substr(at));
    if (half == 1 && surrogate_half(line.substr(at + 6)) == 2) {
      at += 6;
    } else if (half != 0) {
      mended.replace(at, 6, "\\ufffd");
    }
  }
  return mended;
}

// JSON's integers have no limit, but the parser's have 64 bits. Longer ones get a decimal point.
std::string without_long_integers(std::string_view line) {
  std::string mended;
  for (std::size_t at = 0, end = 0; at < line.size(); at = end) {
    end = at + 1;
    if (line[at] == '"') {
      while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
      end = std::min(end + 1, line.size());
    } else if (line[at] == '-' || std::isdigit(static_cast<unsigned char>(line[at])) != 0) {
      end = std::min(line.find_first_not_of("0123456789+-.eE", at), line.size());
    }
    const std::string_view token = line.substr(at, end - at);
    const std::string_view limit = token.starts_with('-') ? "-9223372036854775808" : "18446744073709551615";
    mended += token;
    if (token.find_first_not_of("-0123456789") == std::string_view::npos &&
        std::pair(token.size(), token) > std::pair(limit.size(), limit))
      mended += ".0";
  }
  return mended;
}

}  // namespace

Field LineParser::parse(std::string_view line, std::string_view name) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  if (line.empty()) return {std::nullopt, name};
  simdjson::dom::element json;
  simdjson::error_code error = parser_.parse(line.data(), line.size()).get(json);
  if (error == simdjson::STRING_ERROR || error == simdjson::NUMBER_ERROR) {
    const std::string mended = without_long_integers(without_lone_surrogates(line));
    error = parser_.parse(mended.data(), mended.size()).get(json);
  }
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  return {error == simdjson::SUCCESS ? std::optional(json) : std::nullopt, name};
}

}  // namespace whygrad::trace_file
