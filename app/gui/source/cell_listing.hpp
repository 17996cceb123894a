#pragma once

#include <QString>
#include <QStringList>
#include <optional>
#include <vector>

#include "engine/trace/location.hpp"
#include "importers/dsl/notebook/cells.hpp"

namespace whygrad::gui {

// A notebook's code as one text: each cell below a heading, with its own line numbers.
class CellListing {
 public:
  CellListing() = default;
  explicit CellListing(const std::vector<dsl::CodeCell>& cells);
  // Of those of the trace's files that are cells.
  explicit CellListing(const trace::Trace& trace);

  struct Place {
    int cell = 0;
    int line = 0;  // 0 for a heading
  };

  bool empty() const { return places_.empty(); }
  QString text() const { return lines_.join('\n'); }
  // One for each line of the text.
  std::vector<int> line_numbers() const;
  // Where a span of a cell lies in the text. Unknown if that cell is not listed.
  trace::Span listed(int cell, trace::Span span) const;
  std::optional<Place> place_of(int listed_line) const;

 private:
  void add(int cell, const std::vector<std::string>& lines);

  QStringList lines_;
  std::vector<Place> places_;
};

}  // namespace whygrad::gui
