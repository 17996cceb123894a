#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "viz/report/report.hpp"

namespace whygrad::report {

enum class Style : std::uint8_t { plain, strong, faint, frame, error, warning, note, good };

Style style_of(analysis::Severity severity);
Style style_of(analysis::Status status);

struct Cell {
  std::string text;
  Style style = Style::plain;
};

using Row = std::vector<Cell>;

// Text for a terminal. All that goes in is made printable here, so no caller can forget to.
class Terminal {
 public:
  explicit Terminal(const Options& options) : color_(options.color), width_(options.width) {}

  Terminal& write(std::string_view text, Style style = Style::plain);
  Terminal& pad_to(std::size_t column);
  void end_line();

  // Ends the line. What does not fit the terminal continues below, at the present column.
  void prose(std::string_view text, Style style = Style::plain);
  // Aligned columns, beginning at the present one. A row's last cell may overhang.
  void table(const std::vector<Row>& rows);
  // Separates what follows by an empty line, unless it is the beginning.
  void paragraph();

  const std::string& text() const { return text_; }

 private:
  bool color_;
  std::size_t width_;
  std::size_t column_ = 0;
  std::string text_;
};

}  // namespace whygrad::report
