#include <algorithm>

#include <fmt/core.h>

#include "engine/edits/rewrite.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::edits {
namespace {

bool is_blank_or_comment(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  return first == std::string_view::npos || line[first] == '#';
}

std::string indented(std::string_view code, std::string_view indentation) {
  std::string lines;
  for (const std::string& line : trace::split_lines(code))
    lines.append(indentation).append(line).push_back('\n');
  return lines;
}

// The file's own step of indentation.
std::string_view indentation_step(const Source& source) {
  for (const Stmt* statement : source.statements()) {
    const std::string_view indentation = source.text().indentation(statement->extent.line);
    if (!indentation.empty()) return indentation;
  }
  return "    ";
}

}  // namespace

// It shares its lines with nothing but comments.
bool Rewrite::stands_alone(const Stmt* statement) const {
  if (statement == nullptr) return false;
  const Text& text = source_.text();
  const Span& extent = statement->extent;
  const std::string_view last = text.line(extent.end_line);
  return std::ssize(text.indentation(extent.line)) + 1 == extent.column &&
         is_blank_or_comment(last.substr(trace::byte_offset(last, extent.end_column)));
}

Rewrite& Rewrite::insert_lines(int before_line, std::string lines) {
  const Text& text = source_.text();
  const std::size_t at = text.offset(before_line, 1);
  // The last line of a file or a cell may have no end, and then neither has the new last one.
  if (at > 0 && text.whole()[at - 1] != '\n') std::rotate(lines.rbegin(), lines.rbegin() + 1, lines.rend());
  edits_.push_back({source_.path(), text.span(at, at), std::move(lines)});
  return *this;
}

Rewrite& Rewrite::reindent(Lines lines, std::string_view from, std::string_view to) {
  for (int number = lines.first; number <= lines.last; ++number) {
    const std::string_view line = source_.text().line(number);
    if (!line.empty() && line.starts_with(from))
      replace_text({number, 1, number, static_cast<int>(from.size()) + 1}, to);
  }
  return *this;
}

Rewrite& Rewrite::replace(const Stmt* statement, std::string_view pattern, const Operands& operands) {
  if (statement == nullptr) return fail();
  if (pattern.find('\n') == std::string_view::npos)
    return substitute(statement->extent, as_python(pattern), operands);
  if (!stands_alone(statement)) return fail();
  const std::string_view indentation = source_.text().indentation(statement->extent.line);
  const std::string lines = indented(filled(pattern, operands), indentation);
  return failed_ ? *this
                 : replace_text(statement->extent,
                                lines.substr(indentation.size(), lines.size() - indentation.size() - 1));
}

Rewrite& Rewrite::insert_before(const Stmt* anchor, std::string_view pattern, const Operands& operands) {
  if (!stands_alone(anchor)) return fail();
  const int line = anchor->extent.line;
  return insert_lines(line, indented(filled(pattern, operands), source_.text().indentation(line)));
}

Rewrite& Rewrite::insert_after(const Stmt* anchor, std::string_view pattern, const Operands& operands) {
  if (!stands_alone(anchor)) return fail();
  const std::string lines =
      indented(filled(pattern, operands), source_.text().indentation(anchor->extent.line));
  return failed_ ? *this : insert_lines(anchor->extent.end_line + 1, lines);
}

Rewrite& Rewrite::remove(const Stmt* statement) {
  if (!stands_alone(statement)) return fail();
  if (source_.block_of(statement).size() == 1) return replace_text(statement->extent, "pass");
  edits_.push_back({source_.path(), {statement->extent.line, 1, statement->extent.end_line + 1, 1}, ""});
  return *this;
}

Rewrite& Rewrite::move(const Stmt* anchor, int before_line, const Stmt* first, const Stmt* last) {
  if (!stands_alone(anchor) || !stands_alone(first) || !stands_alone(last)) return fail();
  const Text& text = source_.text();
  const Lines lines{first->extent.line, last->extent.end_line};
  const std::string_view from = text.indentation(lines.first);
  const std::string_view to = text.indentation(anchor->extent.line);
  bool stays = true;
  for (int number = before_line; number < lines.first; ++number)
    stays &= is_blank_or_comment(text.line(number));
  for (int number = lines.last + 1; number < before_line; ++number)
    stays &= is_blank_or_comment(text.line(number));
  if (stays) return reindent({std::min(before_line, lines.first), lines.last}, from, to);

  std::string moved;
  for (int number = lines.first; number <= lines.last; ++number) {
    const std::string_view line = text.line(number);
    moved += !line.empty() && line.starts_with(from) ? fmt::format("{}{}\n", to, line.substr(from.size()))
                                                     : fmt::format("{}\n", line);
  }
  edits_.push_back({source_.path(), {lines.first, 1, lines.last + 1, 1}, ""});
  return insert_lines(before_line, std::move(moved));
}

Rewrite& Rewrite::move_before(const Stmt* anchor, const Stmt* first, const Stmt* last) {
  return anchor != nullptr ? move(anchor, anchor->extent.line, first, last) : fail();
}

Rewrite& Rewrite::move_after(const Stmt* anchor, const Stmt* first, const Stmt* last) {
  return anchor != nullptr ? move(anchor, anchor->extent.end_line + 1, first, last) : fail();
}

Rewrite& Rewrite::wrap(const Stmt* first, const Stmt* last, std::string_view header,
                       const Operands& operands) {
  if (!stands_alone(first) || !stands_alone(last)) return fail();
  const std::string_view indentation = source_.text().indentation(first->extent.line);
  insert_before(first, header, operands);
  return reindent({first->extent.line, last->extent.end_line}, indentation,
                  fmt::format("{}{}", indentation, indentation_step(source_)));
}

Rewrite& Rewrite::unwrap(const Stmt* with) {
  const auto* node = as<syntax::With>(with);
  if (node == nullptr || !stands_alone(with) || !stands_alone(node->body.front()) ||
      node->body.front()->span == with->span)
    return fail();
  const Text& text = source_.text();
  edits_.push_back({source_.path(), {with->span.line, 1, with->span.end_line + 1, 1}, ""});
  return reindent({with->span.end_line + 1, with->extent.end_line},
                  text.indentation(node->body.front()->extent.line), text.indentation(with->span.line));
}

}  // namespace whygrad::edits
