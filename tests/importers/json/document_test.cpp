#include "importers/json/document.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

namespace whygrad::json {
namespace {

std::string refusal_of(const std::string& text) {
  try {
    parse(text);
  } catch (const trace::InputError& error) {
    return fmt::format("{}:{}: {}", error.span.line, error.span.column, error.what());
  }
  return "accepted";
}

TEST_CASE("every value knows its place, with columns in code points") {
  const Value root = parse("{\"größe\": [-0, -12, 1.50e1,true],\n  \"a\\\"b\" : {\"c\": null}}");
  const Value& list = root.at("größe");
  CHECK(list.key_span == trace::Span{1, 2, 1, 9});
  CHECK(list.span == trace::Span{1, 11, 1, 33});
  CHECK(list.items[0].span == trace::Span{1, 12, 1, 14});
  CHECK(list.items[1].span == trace::Span{1, 16, 1, 19});
  CHECK(list.items[2].span == trace::Span{1, 21, 1, 27});
  CHECK(list.items[3].span == trace::Span{1, 28, 1, 32});
  CHECK(root.at("a\"b").at("c").span == trace::Span{2, 18, 2, 22});
  CHECK(root.span == trace::Span{1, 1, 2, 24});
  CHECK(list.items[2].as_integer() == 15);
}

TEST_CASE("each slip of a person is named at its place") {
  const std::pair<const char*, const char*> slips[] = {
      {"", "1:1: there is no JSON here"},
      {"{\"a\": 1,\n}", "1:8: JSON allows no trailing comma"},
      {"[1, 2, ]", "1:6: JSON allows no trailing comma"},
      {"{\n  // note\n}", "2:3: JSON allows no comments"},
      {"[1 /* one */]", "1:4: JSON allows no comments"},
      {"{'a': 1}", "1:2: JSON allows no single quotes"},
      {"{“a”: 1}", "1:2: this is a curly quote"},
      {"{\"a\":\u00A01}", "1:6: this is a non-breaking space"},
      {"{a: 1}", "1:2: expected a key in double quotes, found `a`"},
      {R"({"a" 1})", "1:6: expected `:` after the key, found `1`"},
      {"{\"a\": 1\n \"b\": 2}", "2:2: expected `,` or `}`, found `\"`"},
      {R"({"a": [1})", "1:9: expected `,` or `]`, found `}`"},
      {R"({"a": True})", "1:7: `True` is Python's spelling"},
      {"[NaN]", "1:2: JSON has no `NaN`"},
      {"[.5]", "1:2: expected a value, found `.`"},
      {"[1.2.3]", "1:5: expected `,` or `]`, found `.`"},
      {"[1e999]", "1:2: this number is too large"},
      {"[\"open\n]", "1:2: this string is not closed on its line"},
      {"{\"a\":\n [1,", "2:5: the file ends inside the list that opens on line 2"},
      {"{} {}", "1:4: more text follows the end of the JSON"},
      {"{\"a\": 1,\n \"a\": 2}", "2:2: the key `a` is given twice"},
  };
  for (const auto& slip : slips) CHECK(refusal_of(slip.first) == slip.second);
}

TEST_CASE("deep nesting is refused before anything recurses") {
  CHECK(refusal_of(std::string(100'000, '[')) == "1:201: brackets are nested more than 200 deep");
  CHECK(refusal_of(std::string(200, '[') + std::string(200, ']')) == "accepted");
}

}  // namespace
}  // namespace whygrad::json
