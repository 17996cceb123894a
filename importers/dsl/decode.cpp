#include "importers/dsl/decode.hpp"

#include <algorithm>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? at : at + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? at + 1 : at]);
    return high << 8 | low;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code_point = unit(at);
    if ((code_point & 0xFC00) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code_point = 0x10000 + ((code_point & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    utf8::append(text, utf8::is_surrogate(code_point) ? U'\uFFFD' : code_point);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  static constexpr std::u32string_view above_ascii = U"€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";
  std::string text;
  for (const char character : bytes) {
    const auto byte = static_cast<unsigned char>(character);
    utf8::append(text, byte >= 0x80 && byte < 0xA0 ? above_ascii[byte - 0x80] : byte);
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, false);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, true);
  // Without a mark, UTF-16 shows by the zero halves of its first two characters.
  if (bytes.size() >= 4 && bytes.size() % 2 == 0) {
    if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return from_utf16(bytes, false);
    if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return from_utf16(bytes, true);
  }
  return utf8::is_valid(bytes) ? std::string(bytes) : from_windows_1252(bytes);
}

bool is_binary_byte(char byte) { return byte >= 0 && byte < '\a'; }

}  // namespace

std::string decode(std::string_view bytes) {
  const std::string unicode = to_utf8(bytes);
  if (std::any_of(unicode.begin(), unicode.end(), is_binary_byte)) {
    throw trace::InputError("this file holds binary data, not text", {},
                            "whygrad reads a model written in Python or JSON, or a trace that it saved");
  }
  std::string text;
  text.reserve(unicode.size());
  for (std::size_t at = unicode.starts_with(utf8_mark) ? utf8_mark.size() : 0; at < unicode.size(); ++at) {
    if (unicode[at] != '\r') {
      text += unicode[at];
    } else if (unicode[at + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace whygrad::dsl
