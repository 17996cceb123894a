#pragma once

#include <string>
#include <string_view>

namespace whygrad::utf8 {

inline constexpr char32_t last_code_point = 0x10FFFF;

inline bool is_surrogate(char32_t code) { return code >= 0xD800 && code < 0xE000; }
inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

void append(std::string& text, char32_t code_point);

// The code point at `position`, which then moves past it. A stray byte stands for itself.
char32_t next(std::string_view text, std::size_t& position);

std::u32string code_points(std::string_view text);

// In code points.
std::size_t length(std::string_view text);

bool is_valid(std::string_view text);

}  // namespace whygrad::utf8
