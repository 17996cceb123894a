#include "importers/notebook/saved_source.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <nlohmann/json.hpp>

#include "engine/syntax/utf8.hpp"

namespace whygrad::notebook {
namespace {

std::span<const json::Value> strings_of(const json::Value& source) {
  return source.is(json::Kind::string) ? std::span(&source, 1) : std::span(source.as_array());
}

// One character of the cell's text. A `\r\n` is one.
struct SavedCharacter {
  std::size_t offset = 0;  // in the cell's text
  std::string spelling;    // in the file
  bool ends_line = false;
  bool ends_string = false;
};

std::vector<SavedCharacter> saved_characters(const json::Value& source, const edits::Text& file) {
  std::vector<SavedCharacter> characters;
  std::size_t offset = 0;
  bool after_return = false;
  for (const json::Value& part : strings_of(source)) {
    std::string_view saved = file.at(part.span).substr(1);
    for (std::size_t position = 0; position < part.string.size();) {
      const std::size_t begin = position;
      const char32_t code_point = utf8::next(part.string, position);
      std::size_t length = saved.starts_with('\\') ? 2 : position - begin;
      if (saved.starts_with("\\u")) length = code_point > 0xFFFF ? 12 : 6;
      const bool ends_return = std::exchange(after_return, code_point == '\r') && code_point == '\n';
      if (!ends_return) {
        characters.push_back({.offset = offset, .ends_line = code_point == '\n' || code_point == '\r'});
        offset += position - begin;
      }
      characters.back().spelling += saved.substr(0, length);
      characters.back().ends_string = position == part.string.size();
      saved.remove_prefix(std::min(length, saved.size()));
    }
  }
  return characters;
}

// What stands between the last character of one string and the first of the next.
std::string between_strings(const json::Value& list, const edits::Text& file) {
  const auto text_between = [&](std::size_t begin, std::size_t end) {
    return file.whole().substr(begin, end - begin);
  };
  const std::vector<json::Value>& parts = list.items;
  if (parts.size() > 1) return text_between(file.end(parts[0].span) - 1, file.begin(parts[1].span) + 1);
  return "\"," + text_between(file.begin(list.span) + 1, file.begin(parts[0].span) + 1);
}

// Spells a cell from characters that it had and from new text, without its first and its last quote.
class SourceWriter {
 public:
  SourceWriter(const json::Value& source, const edits::Text& file)
      : old_(saved_characters(source, file)), only_ascii_(utf8::length(file.whole()) == file.whole().size()) {
    if (source.is(json::Kind::string)) return;
    separator_ = between_strings(source, file);
    one_string_a_line_ = std::ranges::all_of(
        old_, [](const SavedCharacter& character) { return !character.ends_line || character.ends_string; });
  }

  void keep_until(std::size_t offset) {
    for (; next_ < old_.size() && old_[next_].offset < offset; ++next_) {
      const SavedCharacter& kept = old_[next_];
      const bool is_last = next_ + 1 == old_.size();
      write(kept.spelling, is_last ? kept.ends_line && one_string_a_line_ : kept.ends_string);
    }
  }

  void drop_until(std::size_t offset) {
    while (next_ < old_.size() && old_[next_].offset < offset) ++next_;
  }

  void add(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      const std::string quoted = nlohmann::json(line).dump(-1, ' ', only_ascii_);
      const bool ends = line.size() < text.size();
      write(quoted.substr(1, quoted.size() - 2) + (ends ? nearest_line_end() : ""),
            ends && one_string_a_line_);
      text.remove_prefix(line.size() + (ends ? 1 : 0));
    }
  }

  const std::string& spelling() const { return spelling_; }

 private:
  void write(std::string_view characters, bool ends_string) {
    if (std::exchange(string_has_ended_, ends_string)) spelling_ += separator_;
    spelling_ += characters;
  }

  std::string nearest_line_end() const {
    std::string end = "\\n";
    for (std::size_t index = 0; index < old_.size(); ++index) {
      if (!old_[index].ends_line) continue;
      end = old_[index].spelling;
      if (index >= next_) break;
    }
    return end;
  }

  std::vector<SavedCharacter> old_;
  bool only_ascii_;
  std::string separator_;
  bool one_string_a_line_ = false;
  std::size_t next_ = 0;  // of `old_`
  std::string spelling_;
  bool string_has_ended_ = false;
};

}  // namespace

const json::Value& source_of_cell(const json::Value& document, int number) {
  return document.at("cells").as_array().at(number - 1).at("source");
}

std::string text_of(const json::Value& source) {
  std::string text;
  bool after_return = false;
  for (const json::Value& part : strings_of(source)) {
    for (const char byte : part.as_string()) {
      if (std::exchange(after_return, byte == '\r') && byte == '\n') continue;
      text += byte == '\r' ? '\n' : byte;
    }
  }
  return text;
}

edits::Edit as_edit_of_file(const json::Value& source, const edits::Text& file,
                            const std::vector<edits::Edit>& cell_edits) {
  const edits::Text cell(text_of(source));
  SourceWriter writer(source, file);
  for (const edits::Edit& edit : cell_edits) {
    writer.keep_until(cell.begin(edit.span));
    writer.add(edit.replacement);
    writer.drop_until(cell.end(edit.span));
  }
  writer.keep_until(cell.whole().size());
  const std::span<const json::Value> strings = strings_of(source);
  return {.span = file.span(file.begin(strings.front().span) + 1, file.end(strings.back().span) - 1),
          .replacement = writer.spelling()};
}

}  // namespace whygrad::notebook
