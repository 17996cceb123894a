#include "importers/dsl/decode.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <vector>

#include <iconv.h>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::dsl {
namespace {

constexpr const char* utf8_name = "UTF-8";
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

struct Conversion {
  std::string output;
  std::size_t read = 0;  // bytes of the input
  bool exact = true;     // all that was read were characters that both encodings have
};

// Stops before the output would pass `most` bytes. Nothing if this system lacks one of the encodings.
std::optional<Conversion> convert_encoding(std::string_view input, const std::string& from,
                                           const std::string& to, std::size_t most = std::string::npos) {
  iconv_t opened = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  constexpr std::string_view replacement = "\uFFFD";
  Conversion result;
  char* next = const_cast<char*>(input.data());
  std::size_t left = input.size();
  std::array<char, 4096> block{};
  for (bool done = false; !done;) {
    char* end = block.data();
    std::size_t room = std::min(block.size(), most - result.output.size());
    const bool last_block = room < block.size();
    // A last call without input returns an encoding with shift states to its first.
    done = left == 0;
    const bool stopped = iconv(opened, done ? nullptr : &next, &left, &end, &room) == std::string::npos;
    const int error = stopped ? errno : 0;
    result.output.append(block.data(), end);
    if (result.output.size() == most || (error == E2BIG && last_block)) break;
    if (error != EILSEQ && error != EINVAL) continue;
    result.exact = false;
    if (error == EINVAL) break;  // the input ends in half a character
    const std::size_t unit = std::min<std::size_t>(left, from.starts_with("UTF-16") ? 2 : 1);
    next += unit;
    left -= unit;
    result.output += replacement;
    if (result.output.size() >= most) break;
  }
  result.read = input.size() - left;
  return result;
}

// The name in a comment such as `# -*- coding: latin-1 -*-`, in capitals. Python looks in the first two
// lines, as long as they hold no code.
std::string declared_coding(std::string_view text) {
  for (int number = 1; number <= 2; ++number) {
    const std::size_t first = text.find_first_not_of(" \t\f");
    if (first == std::string_view::npos || (text[first] != '#' && text[first] != '\r' && text[first] != '\n'))
      break;
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
    constexpr std::string_view keyword = "coding";
    for (std::size_t at = line.find(keyword); at != std::string_view::npos; at = line.find(keyword)) {
      line.remove_prefix(at + keyword.size());
      if (!line.starts_with(':') && !line.starts_with('=')) continue;
      std::string name;
      for (const char letter : line.substr(std::min(line.size(), line.find_first_not_of(" \t", 1)))) {
        if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '_') break;
        name += letter == '_' ? '-' : static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      }
      if (!name.empty()) return name;
    }
  }
  return {};
}

// What iconv may call the encoding that Python knows by this name.
std::vector<std::string> iconv_names(const std::string& coding) {
  std::string plain = coding;
  std::erase(plain, '-');
  if (plain.empty() || plain.starts_with("UTF8")) return {};
  // iconv's own Shift JIS reads a backslash as a yen sign.
  if (plain == "SHIFTJIS" || plain == "SJIS") return {"CP932"};
  if (plain == "MACROMAN") return {"MACINTOSH"};
  // Emacs adds the line ends to the name.
  if (plain == "LATIN" || coding.starts_with("LATIN-1-") || coding.starts_with("ISO-LATIN-1"))
    return {"ISO-8859-1"};
  return {coding, plain};
}

bool is_binary_byte(char byte) { return byte >= 0 && byte < '\a'; }

}  // namespace

Encoding Encoding::of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return Encoding("UTF-16LE", 2);
  if (bytes.starts_with("\xFE\xFF")) return Encoding("UTF-16BE", 2);
  // Without a mark, UTF-16 shows by the zero halves of its first two characters.
  if (bytes.size() >= 4 && bytes.size() % 2 == 0) {
    if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return Encoding("UTF-16LE");
    if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return Encoding("UTF-16BE");
  }
  // A declaration that the bytes belie is passed over, where Python would refuse the file.
  const std::string coding = declared_coding(bytes);
  for (const std::string& name : iconv_names(coding)) {
    const std::optional<Conversion> text = convert_encoding(bytes, name, utf8_name);
    if (text && text->exact && declared_coding(text->output) == coding) return Encoding(name);
  }
  const std::size_t mark_size = bytes.starts_with(utf8_mark) ? utf8_mark.size() : 0;
  if (utf8::is_valid(bytes)) return Encoding(utf8_name, mark_size);
  // Windows-1252 leaves five bytes undefined, and an editor has to save those again.
  const bool is_windows = bytes.find_first_of("\x81\x8D\x8F\x90\x9D") == std::string_view::npos;
  return Encoding(is_windows ? "WINDOWS-1252" : "ISO-8859-1", mark_size);
}

std::string Encoding::to_utf8(std::string_view bytes) const {
  if (name_ == utf8_name) return std::string(bytes);
  std::optional<Conversion> text = convert_encoding(bytes, name_, utf8_name);
  if (!text) throw trace::InputError("this system cannot read " + name_, {}, "save the file as UTF-8");
  return std::move(text->output);
}

std::optional<std::string> Encoding::from_utf8(std::string_view text) const {
  if (name_ == utf8_name) return std::string(text);
  std::optional<Conversion> bytes = convert_encoding(text, utf8_name, name_);
  if (!bytes || !bytes->exact) return std::nullopt;
  return std::move(bytes->output);
}

std::size_t Encoding::bytes_for(std::string_view bytes, std::size_t utf8_size) const {
  if (name_ == utf8_name || utf8_size == 0) return utf8_size;
  return convert_encoding(bytes, name_, utf8_name, utf8_size).value_or(Conversion()).read;
}

std::string decode(std::string_view bytes) {
  const Encoding encoding = Encoding::of(bytes);
  const std::string unicode = encoding.to_utf8(bytes.substr(encoding.mark_size()));
  if (std::any_of(unicode.begin(), unicode.end(), is_binary_byte)) {
    throw trace::InputError("this file holds binary data, not text", {},
                            "whygrad reads a model written in Python or JSON, or a trace that it saved");
  }
  std::string text;
  text.reserve(unicode.size());
  for (std::size_t at = 0; at < unicode.size(); ++at) {
    if (unicode[at] != '\r') {
      text += unicode[at];
    } else if (unicode[at + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace whygrad::dsl
