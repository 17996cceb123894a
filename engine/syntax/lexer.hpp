#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/limits.hpp"
#include "engine/trace/location.hpp"

namespace whygrad::syntax {

enum class TokenKind : std::uint8_t {
  name,
  keyword,
  symbol,
  number,
  string,
  bytes,
  // An f-string is a start, then strings and `{ expression !conversion :spec }` fields, then an end.
  // So is a t-string, whose start has the text `t`. The end spans the whole string.
  format_start,
  format_end,
  newline,
  indent,
  dedent,
  end,
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string text;  // a string's escapes are resolved
  trace::Span span;
};

// Throws InputError.
std::vector<Token> tokenize(std::string_view code, const trace::Limits& limits);

}  // namespace whygrad::syntax
