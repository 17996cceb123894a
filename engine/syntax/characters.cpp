#include "engine/syntax/characters.hpp"

#include <array>

#include <fmt/core.h>

#include "engine/syntax/utf8.hpp"

namespace whygrad::syntax {

bool is_name_character(char32_t c) {
  if (c < 0x80) return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  if (c == U'µ' || (c >= 0x2090 && c <= 0x209C) || (c >= 0x2100 && c <= 0x214F)) return true;
  const bool is_symbol = c < 0xC0 || c == U'×' || c == U'÷' || (c >= 0x2000 && c <= 0x2BFF) ||
                         (c >= 0x3000 && c <= 0x3004) || (c >= 0x3008 && c <= 0x3020) ||
                         (c >= 0xFE00 && c <= 0xFF20) || c == 0xFFFD || (c >= 0x1F000 && c <= 0x1FFFF);
  return !is_symbol;
}

bool is_blank(char32_t c) {
  return c == ' ' || c == '\t' || c == 0xA0 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F || c == 0x3000;
}

bool is_invisible(char32_t c) {
  return c == '\f' || (c >= 0x200B && c <= 0x200F) || c == 0x2060 || c == 0xFEFF;
}

char straight_quote(char32_t c) {
  if (c == '\'' || c == U'‘' || c == U'’') return '\'';
  if (c == '"' || c == U'“' || c == U'”' || c == U'„') return '"';
  return 0;
}

trace::InputError stray_character(char32_t c, trace::Span span) {
  struct LookAlike {
    char32_t character;
    const char* name;
    const char* meant;
  };
  static constexpr std::array<LookAlike, 14> look_alikes{{
      {U'−', "a typographic minus", "-"},
      {U'–', "an en dash", "-"},
      {U'—', "an em dash", "-"},
      {U'×', "a multiplication sign", "*"},
      {U'·', "a middle dot", "*"},
      {U'÷', "a division sign", "/"},
      {U'…', "a one-character ellipsis", "..."},
      {U'²', "a superscript", "** 2"},
      {U'≤', "a mathematical sign", "<="},
      {U'≥', "a mathematical sign", ">="},
      {U'，', "a full-width comma", ","},
      {U'：', "a full-width colon", ":"},
      {U'（', "a full-width bracket", "("},
      {U'）', "a full-width bracket", ")"},
  }};
  std::string shown;
  utf8::append(shown, c);
  for (const LookAlike& look_alike : look_alikes) {
    if (look_alike.character != c) continue;
    return trace::InputError(fmt::format("`{}` is {}, which Python does not read", shown, look_alike.name),
                             span, fmt::format("write `{}`", look_alike.meant));
  }
  const auto code = static_cast<std::uint32_t>(c);
  if (c < ' ' || c == 0x7F)
    return trace::InputError(fmt::format("invalid control character U+{:04X}", code), span);
  return trace::InputError(fmt::format("invalid character `{}` (U+{:04X})", shown, code), span);
}

}  // namespace whygrad::syntax
