#include "app/gui/source/cell_listing.hpp"

#include <QRegularExpression>
#include <algorithm>

#include "app/gui/look/text.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::gui {

CellListing::CellListing(const std::vector<dsl::CodeCell>& cells) {
  for (const dsl::CodeCell& code : cells) add(code.cell->number, code.lines);
}

CellListing::CellListing(const trace::Trace& trace) {
  for (const trace::SourceFile& file : trace.files) {
    if (file.cell != nullptr) add(file.cell->number, file.lines);
  }
}

void CellListing::add(int cell, const std::vector<std::string>& lines) {
  constexpr int longest_listed_line = 4000;
  // QTextDocument would begin a line of its own at these.
  static const QRegularExpression line_breaks(R"([\n\r\x{2029}\x{fdd0}\x{fdd1}])");
  if (!empty()) {
    lines_ << QString();
    places_.push_back({cell});
  }
  lines_ << QString("# ── cell %1 ──").arg(cell);
  places_.push_back({cell});
  int number = 0;
  for (const std::string& line : lines) {
    lines_ << to_qt(line).left(longest_listed_line).replace(line_breaks, " ");
    places_.push_back({cell, ++number});
  }
}

std::vector<int> CellListing::line_numbers() const {
  std::vector<int> numbers(places_.size());
  std::ranges::transform(places_, numbers.begin(), &Place::line);
  return numbers;
}

trace::Span CellListing::listed(int cell, trace::Span span) const {
  const auto found = std::ranges::find_if(
      places_, [&](const Place& place) { return place.cell == cell && place.line == span.line; });
  if (span.line < 1 || found == places_.end()) return {};
  const int line = static_cast<int>(found - places_.begin()) + 1;
  return {line, span.column, span.end_line == span.line ? line : 0, span.end_column};
}

std::optional<CellListing::Place> CellListing::place_of(int listed_line) const {
  if (listed_line < 1 || listed_line > std::ssize(places_) || places_[listed_line - 1].line == 0)
    return std::nullopt;
  return places_[listed_line - 1];
}

}  // namespace whygrad::gui
