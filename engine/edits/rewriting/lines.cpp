#include "engine/edits/rewriting/lines.hpp"

#include <algorithm>

namespace whygrad::edits {
namespace {

constexpr std::string_view spaces = " \t\f";

}  // namespace

Lines::Lines(const Source& source) : source_(source), text_(source.text().whole()) {
  if (!text_.ends_with('\n')) text_ += '\n';
  find_signs();
  find_step();
}

void Lines::find_signs() {
  for (int number = 1; signs_.size() < text_.size(); ++number) {
    std::string line(source_.code().line(number));
    line.resize(source_.text().line(number).size(), ' ');
    signs_.append(line).push_back('\n');
  }
  const auto fill = [&](const std::vector<Span>& spans, char sign) {
    for (const Span& span : spans) {
      const Range bytes = range(span);
      std::fill_n(signs_.begin() + bytes.begin, bytes.end - bytes.begin, sign);
    }
  };
  fill(source_.strings(), '"');
  fill(source_.comments(), '#');
  depths_.reserve(signs_.size() + 1);
  depths_.push_back(0);
  for (const char sign : signs_) {
    const int change = sign == '(' || sign == '[' || sign == '{'   ? 1
                       : sign == ')' || sign == ']' || sign == '}' ? -1
                                                                   : 0;
    depths_.push_back(static_cast<std::int16_t>(depths_.back() + change));
  }
}

void Lines::find_step() {
  for (const Source* cell = &source_; cell != nullptr; cell = cell->earlier()) {
    for (const Stmt* statement : cell->statements()) {
      const Stmt* header = cell->parent(statement);
      if (header == nullptr) continue;
      const std::string_view outer = cell->code().indentation(header->extent.line);
      const std::string_view inner = cell->code().indentation(statement->extent.line);
      if (inner.size() <= outer.size() || !inner.starts_with(outer) ||
          std::ssize(inner) + 1 != statement->extent.column)
        continue;
      step_ = inner.substr(outer.size());
      return;
    }
  }
}

std::string_view Lines::at(const Range& range) const {
  return std::string_view(text_).substr(range.begin, range.end - range.begin);
}

Range Lines::range(const Span& span) const {
  const auto offset = [&](int line, int column) {
    const std::size_t at = source_.text().offset(line, column);
    const bool is_past_last_line =
        at == source_.text().whole().size() && line > source_.text().span(at, at).line;
    return is_past_last_line ? text_.size() : at;
  };
  const Range bytes{offset(span.line, span.column), offset(span.end_line, span.end_column)};
  require(bytes.begin <= bytes.end);
  return bytes;
}

std::size_t Lines::line_start(std::size_t at) const { return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1; }

std::size_t Lines::next_line(std::size_t at) const {
  return std::min(text_.find('\n', at), text_.size() - 1) + 1;
}

std::size_t Lines::logical_start(std::size_t at) const {
  std::size_t start = line_start(at);
  while (start > 1 && (is_in_string(start) || depths_[start] > 0 || sign(start - 2) == '\\'))
    start = line_start(start - 1);
  return start;
}

std::size_t Lines::after_spaces(std::size_t at) const {
  return std::min(text_.find_first_not_of(spaces, at), text_.size());
}

std::size_t Lines::before_spaces(std::size_t at) const {
  return at == 0 ? 0 : text_.find_last_not_of(spaces, at - 1) + 1;
}

std::size_t Lines::next_sign(std::size_t at) const {
  return std::min(signs_.find_first_not_of(" \t\f#\\\n", at), signs_.size());
}

bool Lines::ends_line(std::size_t at) const {
  const char next = sign(after_spaces(at));
  return next == '\n' || next == '#';
}

bool Lines::is_blank_line(std::size_t start) const {
  return start < text_.size() && text_[after_spaces(start)] == '\n' && !is_in_string(start);
}

bool Lines::is_comment_line(std::size_t start) const { return sign(after_spaces(start)) == '#'; }

bool Lines::relies_on_brackets(const Range& range) const {
  for (std::size_t at = range.begin + 1; at < range.end; ++at) {
    if (signs_[at] == '\n' && signs_[at - 1] != '\\' && depths_[at] == depths_[range.begin]) return true;
  }
  return false;
}

bool Lines::is_python(const Range& range) const {
  if (range.empty()) return true;
  const Span span = source_.text().span(range.begin, range.end - 1);
  for (int number = span.line; number <= span.end_line; ++number) {
    if (source_.text().line(number) != source_.code().line(number)) return false;
  }
  return true;
}

Range Lines::margin(std::size_t at) const {
  Range blanks{line_start(at), after_spaces(line_start(at))};
  blanks.begin += this->at(blanks).rfind('\f') + 1;
  return blanks;
}

std::string Lines::indentation(const Stmt* statement) const {
  const std::string own(at(margin(logical_start(range(statement).begin))));
  return follows_its_header(statement) ? own + step_ : own;
}

bool Lines::begins_line(const Stmt* statement) const {
  const std::size_t begin = range(statement).begin;
  return before_spaces(begin) == logical_start(begin);
}

bool Lines::ends_line(const Stmt* statement) const {
  const std::size_t end = after_spaces(range(statement).end);
  return ends_line(sign(end) == ';' ? end + 1 : end);
}

bool Lines::follows_its_header(const Stmt* statement) const {
  return source_.parent(statement) != nullptr && !begins_line(source_.block_of(statement).front());
}

}  // namespace whygrad::edits
