#include "engine/edits/text.hpp"

#include <algorithm>
#include <cctype>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::edits {

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

Text::Text(std::string text) : text_(std::move(text)), line_starts_{0} {
  for (std::size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1))
    line_starts_.push_back(at + 1);
}

std::size_t Text::offset(int line, int column) const {
  if (line < 1) return 0;
  if (line > std::ssize(line_starts_)) return text_.size();
  return line_starts_[line - 1] + trace::byte_offset(this->line(line), column);
}

Span Text::span(std::size_t begin, std::size_t end) const {
  const auto place = [&](std::size_t at) {
    const auto next_line = std::ranges::upper_bound(line_starts_, at);
    const std::size_t start = *(next_line - 1);
    return std::pair(static_cast<int>(next_line - line_starts_.begin()),
                     static_cast<int>(utf8::length(std::string_view(text_).substr(start, at - start))) + 1);
  };
  const auto [line, column] = place(begin);
  const auto [end_line, end_column] = place(end);
  return {line, column, end_line, end_column};
}

std::string_view Text::at(const Span& span) const {
  const std::size_t first = begin(span);
  return std::string_view(text_).substr(first, std::max(end(span), first) - first);
}

std::string_view Text::line(int number) const {
  if (number < 1 || number > std::ssize(line_starts_)) return {};
  const std::string_view rest = std::string_view(text_).substr(line_starts_[number - 1]);
  return rest.substr(0, rest.find('\n'));
}

std::string_view Text::indentation(int line) const {
  const std::string_view text = this->line(line);
  return text.substr(0, text.find_first_not_of(" \t"));
}

bool is_one_of(std::string_view word, std::string_view words) {
  for (std::size_t begin = 0; begin < words.size() && !word.empty();) {
    const std::size_t end = std::min(words.find(' ', begin), words.size());
    if (words.substr(begin, end - begin) == word) return true;
    begin = end + 1;
  }
  return false;
}

}  // namespace whygrad::edits
