#include "viz/report/terminal.hpp"

#include <algorithm>

#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

std::string_view escape_sequence(Style style) {
  switch (style) {
    case Style::plain:
      return "";
    case Style::strong:
      return "\x1b[1m";
    case Style::faint:
      return "\x1b[2m";
    case Style::frame:
      return "\x1b[1;94m";
    case Style::error:
      return "\x1b[1;31m";
    case Style::warning:
      return "\x1b[1;33m";
    case Style::note:
      return "\x1b[1;36m";
    case Style::good:
      return "\x1b[1;32m";
  }
  return "";
}

std::vector<std::size_t> column_widths(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(printable(row[column].text)));
    }
  }
  return widths;
}

}  // namespace

Style style_of(analysis::Severity severity) {
  if (severity == analysis::Severity::error) return Style::error;
  return severity == analysis::Severity::warning ? Style::warning : Style::note;
}

Style style_of(analysis::Status status) {
  if (status == analysis::Status::ok) return Style::good;
  const bool useless = status == analysis::Status::none || status == analysis::Status::non_finite;
  return useless ? Style::error : Style::warning;
}

Terminal& Terminal::write(std::string_view text, Style style) {
  const std::string shown = printable(text);
  const bool painted = color_ && style != Style::plain && !shown.empty();
  if (painted) text_ += escape_sequence(style);
  text_ += shown;
  if (painted) text_ += "\x1b[0m";
  column_ += display_width(shown);
  return *this;
}

Terminal& Terminal::pad_to(std::size_t column) {
  if (column > column_) text_.append(column - column_, ' ');
  column_ = std::max(column_, column);
  return *this;
}

void Terminal::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
  column_ = 0;
}

void Terminal::prose(std::string_view text, Style style) {
  constexpr std::size_t narrowest = 30;
  constexpr std::size_t longest = 2000;  // a name from a generated model can fill many screens
  const std::size_t indent = column_;
  const std::size_t room = width_ == 0 ? 0 : std::max(width_, indent + narrowest) - indent;
  for (const std::string& line : wrapped(clipped(printable(text), longest), room)) {
    pad_to(indent).write(line, style).end_line();
  }
}

void Terminal::table(const std::vector<Row>& rows) {
  constexpr std::size_t gap = 2;
  const std::vector<std::size_t> widths = column_widths(rows);
  const std::size_t indent = column_;
  for (const Row& row : rows) {
    std::size_t start = indent;
    for (std::size_t column = 0; column < row.size(); ++column) {
      pad_to(start).write(row[column].text, row[column].style);
      if (widths[column] > 0) start += widths[column] + gap;
    }
    end_line();
  }
}

void Terminal::paragraph() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

}  // namespace whygrad::report
