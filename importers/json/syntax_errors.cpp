#include "importers/json/syntax_errors.hpp"

#include <optional>

#include <fmt/core.h>

#include "engine/syntax/utf8.hpp"

namespace whygrad::json {
namespace {

struct Slip {
  std::string_view beginning;
  std::string_view message;
  std::string_view help;
};

constexpr std::string_view comment_help = R"(remove it; a model may hold `"comment": "..."` in any object)";
constexpr std::string_view quote_help = R"(put strings in straight double quotes: `"like this"`)";
constexpr std::string_view infinity_help =
    R"(in a tensor's value write the string `"nan"`, `"inf"` or `"-inf"`)";

constexpr Slip known_slips[] = {
    {"//", "JSON allows no comments", comment_help},
    {"/*", "JSON allows no comments", comment_help},
    {"#", "JSON allows no comments", comment_help},
    {"'", "JSON allows no single quotes", quote_help},
    {"“", "this is a curly quote", quote_help},
    {"”", "this is a curly quote", quote_help},
    {"„", "this is a curly quote", quote_help},
    {"‘", "this is a curly quote", quote_help},
    {"’", "this is a curly quote", quote_help},
    {"\u00A0", "this is a non-breaking space", "replace it with an ordinary space"},
    {"\u202F", "this is a non-breaking space", "replace it with an ordinary space"},
    {"\u200B", "this is a zero-width space", "delete it"},
    {"\u2212", "this is a typographic minus sign", "write `-`"},
    {"\u2013", "this is a dash, not a minus sign", "write `-`"},
    {"True", "`True` is Python's spelling", "write `true`"},
    {"False", "`False` is Python's spelling", "write `false`"},
    {"None", "`None` is Python's spelling", "write `null`"},
    {"(", "JSON has no tuples", "write a list: `[2, 3]`"},
    {"NaN", "JSON has no `NaN`", infinity_help},
    {"Infinity", "JSON has no `Infinity`", infinity_help},
    {"-Infinity", "JSON has no `-Infinity`", infinity_help},
};

std::string_view first_character(std::string_view text) {
  std::size_t end = 0;
  utf8::next(text, end);
  return text.substr(0, end);
}

bool in_object(const Mishap& mishap) { return mishap.container->is(Kind::object); }

std::string container_text(const Mishap& mishap) {
  return fmt::format("the {} that opens on line {}", in_object(mishap) ? "object" : "list",
                     mishap.container->span.line);
}

// The parser's own reason is the best for a fault inside a string or a number.
std::optional<std::string> fault_inside_token(std::string_view parser_message) {
  if (parser_message.find("number overflow") != std::string_view::npos) return "this number is too large";
  if (parser_message.find("U+000A") != std::string_view::npos) return "this string is not closed on its line";
  for (const std::string_view beginning : {"invalid string", "invalid number"}) {
    const std::size_t start = parser_message.find(beginning);
    if (start == std::string_view::npos) continue;
    return std::string(parser_message.substr(start, parser_message.find("; last read", start) - start));
  }
  return std::nullopt;
}

Explanation explain_missing_comma(const Mishap& mishap) {
  const std::string_view closer = in_object(mishap) ? "}" : "]";
  const std::string message =
      fmt::format("expected `,` or `{}`, found `{}`", closer, first_character(mishap.rest));
  if (mishap.rest.starts_with(']') || mishap.rest.starts_with('}')) {
    return {message, fmt::format("close {} first", container_text(mishap))};
  }
  return {message, "is a comma missing before this?"};
}

}  // namespace

Explanation explain(const Mishap& mishap) {
  const std::string_view rest = mishap.rest;
  if (rest.empty() && mishap.container == nullptr) return {"there is no JSON here"};
  if (rest.empty())
    return {"the file ends inside " + container_text(mishap), "is it cut off, or a bracket missing?"};
  for (const Slip& slip : known_slips) {
    if (rest.starts_with(slip.beginning)) return {std::string(slip.message), std::string(slip.help)};
  }
  if (mishap.after_comma && (rest.starts_with(']') || rest.starts_with('}'))) {
    return {"JSON allows no trailing comma", "remove it", true};
  }
  if (mishap.awaited == Awaited::end_of_text) {
    return {"more text follows the end of the JSON",
            "a file holds one model; is a bracket closed too early?"};
  }
  if (mishap.awaited == Awaited::colon)
    return {fmt::format("expected `:` after the key, found `{}`", first_character(rest))};
  if (mishap.awaited == Awaited::comma) return explain_missing_comma(mishap);
  if (mishap.awaited == Awaited::key && !rest.starts_with('"')) {
    return {fmt::format("expected a key in double quotes, found `{}`", first_character(rest))};
  }
  if (const auto fault = fault_inside_token(mishap.parser_message)) return {*fault};
  return {fmt::format("expected a value, found `{}`", first_character(rest)),
          "a string stands in double quotes, and a number begins with a digit: `0.5`"};
}

}  // namespace whygrad::json
