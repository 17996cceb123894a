#include "viz/graph/unicode.hpp"

#include <bit>
#include <clocale>
#include <cwchar>

namespace whygrad::graph {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

struct CodePoint {
  char32_t value = replacement_character;
  std::size_t bytes = 1;
};

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t value = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return {};
    value = value << 6 | (next & 0x3F);
  }
  constexpr char32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < smallest_of_length[bytes] || value > 0x10FFFF || surrogate) return {};
  return {value, bytes};
}

// The C1 controls, the line separators and the marks that reorder what follows them.
bool steers_the_display(char32_t value) {
  return (value >= 0x7F && value <= 0x9F) || (value >= 0x2028 && value <= 0x202E) ||
         (value >= 0x2066 && value <= 0x2069);
}

// Asks a fixed locale, so that a report does not depend on the user's.
std::size_t cells_of(char32_t value) {
  if (value < 0x80) return 1;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 1;
  const locale_t previous = uselocale(utf8);
  const int cells = wcwidth(static_cast<wchar_t>(value));
  uselocale(previous);
  return cells < 0 ? 1 : static_cast<std::size_t>(cells);
}

}  // namespace

Letter first_letter(std::string_view text) {
  const CodePoint first = first_code_point(text);
  return {first.bytes, cells_of(first.value)};
}

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    if (next.value == '\t') {
      shown += "    ";
    } else if (next.value < ' ') {
      shown += "\xE2\x90";  // its picture, from U+2400 on
      shown += static_cast<char>(0x80 + next.value);
    } else if (next.value == replacement_character || steers_the_display(next.value)) {
      shown += "\uFFFD";
    } else {
      shown += text.substr(0, next.bytes);
    }
    text.remove_prefix(next.bytes);
  }
  return shown;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    width += cells_of(next.value);
    text.remove_prefix(next.bytes);
  }
  return width;
}

}  // namespace whygrad::graph
