#include <algorithm>
#include <cctype>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using Text = const std::string&;
constexpr std::size_t nowhere = std::string::npos;
constexpr const char* whitespace = " \t\n\r\f\v";

Value join_texts(Text separator, const Value& iterable) {
  std::string text;
  const Values parts = collect(iterable);
  for (const Value& part : parts) {
    if (&part != parts.data()) text += separator;
    text += to_text(part);
    Heap::require_room(std::ssize(text), 2);
  }
  return text;
}

Values split_at(Text text, Text separator, std::int64_t most) {
  if (separator.empty()) throw Error("ValueError", "empty separator");
  Values parts;
  std::size_t start = 0;
  for (std::size_t end = 0; std::ssize(parts) != most && (end = text.find(separator, start)) != nowhere;
       start = end + separator.size()) {
    parts.emplace_back(text.substr(start, end - start));
  }
  parts.emplace_back(text.substr(start));
  return parts;
}

Value split_text(Text text, const Value& separator, std::int64_t most) {
  if (!separator.is_none()) return Value(split_at(text, to_text(separator), most));
  Values words;
  for (std::size_t start = text.find_first_not_of(whitespace); start != nowhere;) {
    const std::size_t end = std::ssize(words) == most ? nowhere : text.find_first_of(whitespace, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(whitespace, end);
  }
  return Value(std::move(words));
}

Value split_from_right(Text text, const Value& separator, std::int64_t most) {
  const auto mirrored = [](const Value& value) {
    Text forwards = to_text(value);
    return std::string(forwards.rbegin(), forwards.rend());
  };
  Values parts =
      split_text(mirrored(text), separator.is_none() ? separator : mirrored(separator), most).items();
  std::reverse(parts.begin(), parts.end());
  for (Value& part : parts) part = mirrored(part);
  return Value(std::move(parts));
}

Value lines_of_text(Text text) { return Value(values_of(trace::split_lines(text))); }

Value replaced_text(Text text, Text old, Text with, std::int64_t most) {
  if (old.empty()) throw unsupported("`replace` of the empty string");
  return join_texts(with, Value(split_at(text, old, most)));
}

Value partitioned_text(Text text, Text separator) {
  const Values parts = split_at(text, separator, 1);
  return make_tuple(parts.size() == 2 ? Values{parts[0], separator, parts[1]} : Values{text, "", ""});
}

Value partitioned_from_right(Text text, Text separator) {
  const Values parts = split_from_right(text, separator, 1).items();
  return make_tuple(parts.size() == 2 ? Values{parts[0], separator, parts[1]} : Values{"", "", text});
}

// Only the letters of ASCII are known. Typographic dashes and quotes are known to be none.
Text with_known_letters(Text text) {
  for (const char32_t c : utf8::code_points(text)) {
    if (c >= 0x80 && (c < U'\u2010' || c > U'\u2027'))
      throw unsupported("the case or class of characters beyond ASCII");
  }
  return text;
}

// Whether it has letters, and all are of one case.
bool has_only_case(const Args& args, bool upper) {
  Text text = with_known_letters(args.text(0));
  const auto has = [&](char first) {
    return std::any_of(text.begin(), text.end(), [&](char c) { return c >= first && c < first + 26; });
  };
  return has(upper ? 'A' : 'a') && !has(upper ? 'a' : 'A');
}

void add_strip(const Table& library, const char* path, bool left, bool right) {
  library.add(path, "self, chars=None", [=](const Args& args) {
    const std::u32string unwanted = utf8::code_points(args.has(1) ? args.text(1) : whitespace);
    std::u32string text = utf8::code_points(args.text(0));
    if (right) text.erase(text.find_last_not_of(unwanted) + 1);
    if (left) text.erase(0, text.find_first_not_of(unwanted));
    std::string stripped;
    for (const char32_t c : text) utf8::append(stripped, c);
    return stripped;
  });
}

// `starts_word` tells from the previous character whether this one is a capital.
void add_case(const Table& library, const char* path, bool (*starts_word)(int previous)) {
  library.add(path, "self", [=](const Args& args) {
    std::string text = with_known_letters(args.text(0));
    int previous = -1;
    for (char& c : text) {
      const auto byte = static_cast<unsigned char>(c);
      c = static_cast<char>(starts_word(previous) ? std::toupper(byte) : std::tolower(byte));
      previous = byte;
    }
    return text;
  });
}

void add_test(const Table& library, const char* path, int (*holds)(int)) {
  library.add(path, "self", [=](const Args& args) {
    Text text = with_known_letters(args.text(0));
    return !text.empty() &&
           std::all_of(text.begin(), text.end(), [&](unsigned char c) { return holds(c) != 0; });
  });
}

void add_affix_test(const Table& library, const char* path, bool at_start) {
  library.add(path, "self, affix", [=](const Args& args) {
    const Values affixes = args[1].is(Kind::tuple) ? args[1].items() : Values{args[1]};
    return std::any_of(affixes.begin(), affixes.end(), [&](const Value& affix) {
      return at_start ? args.text(0).starts_with(to_text(affix)) : args.text(0).ends_with(to_text(affix));
    });
  });
}

void add_padding(const Table& library, const char* path, char align) {
  library.add(path, "self, width, fillchar=' '", [=](const Args& args) {
    if (utf8::length(args.text(2)) != 1) throw args.wrong_type(2, "one character");
    const std::int64_t width = args.integer(1);
    // Unlike `format`, `center` puts the odd character on the left if the width is odd.
    const bool leans_right = align == '^' && width % 2 == 1 && utf8::length(args.text(0)) % 2 == 0 &&
                             width > static_cast<std::int64_t>(utf8::length(args.text(0)));
    return padded(leans_right ? args.text(2) + args.text(0) : args.text(0), width, align, args.text(2));
  });
}

std::int64_t character_position(Text text, std::size_t byte) {
  return byte == nowhere ? -1 : static_cast<std::int64_t>(utf8::length(text.substr(0, byte)));
}

std::int64_t first_in_text(Text text, Text part) { return character_position(text, text.find(part)); }
std::int64_t last_in_text(Text text, Text part) { return character_position(text, text.rfind(part)); }
std::size_t count_in_text(Text text, Text part) { return split_at(text, part, -1).size() - 1; }

std::int64_t index_in_text(Text text, Text part) {
  const std::int64_t position = first_in_text(text, part);
  if (position < 0) throw Error("ValueError", "substring not found");
  return position;
}

std::string without_prefix(Text text, Text prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

std::string without_suffix(Text text, Text suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

std::string zero_filled(Text text, std::int64_t width) {
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  return text.substr(0, sign) + padded(text.substr(sign),
                                       std::max<std::int64_t>(width, 1) - static_cast<std::int64_t>(sign),
                                       '>', "0");
}

std::string character(std::int64_t code) {
  if (code < 0 || code > utf8::last_code_point || utf8::is_surrogate(static_cast<char32_t>(code)))
    throw Error("ValueError", "chr() arg is not a character");
  std::string text;
  utf8::append(text, static_cast<char32_t>(code));
  return text;
}

std::int64_t character_code(Text text) {
  if (utf8::length(text) != 1) throw Error("TypeError", "ord() expected one character");
  return utf8::code_points(text)[0];
}

// Text is kept as UTF-8, which ASCII and Latin-1 agree with only below 128.
void require_utf8(Text text, std::string encoding) {
  std::erase_if(encoding, [](char c) { return c == '-' || c == '_'; });
  for (char& c : encoding) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const bool is_ascii = std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
  if (encoding != "utf8" && !(is_ascii && (encoding == "ascii" || encoding == "latin1")))
    throw unsupported("an encoding other than UTF-8");
}

Value encoded_text(Text text, Text encoding) {
  require_utf8(text, encoding);
  return make_bytes(text);
}

std::string decoded(Text bytes, Text encoding) {
  require_utf8(bytes, encoding);
  if (!utf8::is_valid(bytes)) throw Error("ValueError", "these bytes are not UTF-8");
  return bytes;
}

}  // namespace

void add_strings(const Table& library) {
  library.add("str.__mod__", "self, operand",
              [](const Args& args) { return percent_format(args.text(0), args[1]); });
  library.add_class("str");
  library.add_class("bytes");
  library.add("str", "value=''", [](const Args& args) { return str(args[0]); });
  // For enumerations of strings.
  library.derivable("str", [](const Library::Entry&, const Arguments& given) {
    return Value(given.positional.empty() ? "" : str(given.positional.front()));
  });
  library.add("str.__new__", "cls, value=''",
              [](const Args& args) { return allocate_instance(args[0], {{args[1]}}); });
  library.add("str.__init__", "self, *args", [](const Args&) { return Value(); });
  library.add("chr", "code", character);
  library.add("ord", "character", character_code);
  library.add("bytes.decode", "self, encoding='utf-8'", decoded);
  library.add("str.encode", "self, encoding='utf-8'", encoded_text);

  library.add("str.format", "self, /, *positional, **named",
              [](const Args& args) { return format_fields(args.text(0), args[1], args[2]); });
  library.add("str.join", "self, iterable", join_texts);
  library.add("str.split", "self, sep=None, maxsplit=-1", split_text);
  library.add("str.rsplit", "self, sep=None, maxsplit=-1", split_from_right);
  library.add("str.splitlines", "self", lines_of_text);
  library.add("str.replace", "self, old, new, count=-1", replaced_text);
  library.add("str.partition", "self, sep", partitioned_text);
  library.add("str.rpartition", "self, sep", partitioned_from_right);
  library.add("str.isupper", "self", has_only_case, true);
  library.add("str.islower", "self", has_only_case, false);
  library.add("str.count", "self, sub", count_in_text);
  library.add("str.find", "self, sub", first_in_text);
  library.add("str.rfind", "self, sub", last_in_text);
  library.add("str.index", "self, sub", index_in_text);
  library.add("str.removeprefix", "self, prefix", without_prefix);
  library.add("str.removesuffix", "self, suffix", without_suffix);
  library.add("str.zfill", "self, width", zero_filled);

  add_strip(library, "str.strip", true, true);
  add_strip(library, "str.lstrip", true, false);
  add_strip(library, "str.rstrip", false, true);
  add_case(library, "str.upper", [](int) { return true; });
  add_case(library, "str.lower", [](int) { return false; });
  add_case(library, "str.capitalize", [](int previous) { return previous < 0; });
  add_case(library, "str.title", [](int previous) { return std::isalpha(previous) == 0; });
  add_test(library, "str.isdigit", std::isdigit);
  add_test(library, "str.isalpha", std::isalpha);
  add_test(library, "str.isalnum", std::isalnum);
  add_test(library, "str.isspace", std::isspace);
  add_affix_test(library, "str.startswith", true);
  add_affix_test(library, "str.endswith", false);
  add_padding(library, "str.ljust", '<');
  add_padding(library, "str.rjust", '>');
  add_padding(library, "str.center", '^');
}

}  // namespace whygrad::dsl
