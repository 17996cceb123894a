#include "engine/syntax/utf8.hpp"

#include <algorithm>
#include <array>

namespace whygrad::utf8 {

void append(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  const int continuations = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  static constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[continuations] | code_point >> (6 * continuations));
  for (int shift = 6 * (continuations - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | (code_point >> shift & 0x3F));
  }
}

char32_t next(std::string_view text, std::size_t& position) {
  const char32_t lead = static_cast<unsigned char>(text[position++]);
  if (lead < 0xC2 || lead > 0xF4) return lead;
  const std::size_t continuations = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  if (position + continuations > text.size()) return lead;
  char32_t code_point = lead & (0x3F >> continuations);
  for (const char byte : text.substr(position, continuations)) {
    if (!is_continuation(byte)) return lead;
    code_point = code_point << 6 | (byte & 0x3F);
  }
  static constexpr std::array<char32_t, 4> smallest{0, 0x80, 0x800, 0x10000};

  if (code_point < smallest[continuations] || code_point > last_code_point || is_surrogate(code_point))
    return lead;
  position += continuations;
  return code_point;
}

std::u32string code_points(std::string_view text) {
  std::u32string characters;
  for (std::size_t position = 0; position < text.size();) characters += next(text, position);
  return characters;
}

std::size_t length(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
}

bool is_valid(std::string_view text) {
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t start = position;
    if (next(text, position) >= 0x80 && position == start + 1) return false;
  }
  return true;
}

}  // namespace whygrad::utf8
