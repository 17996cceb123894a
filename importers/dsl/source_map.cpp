#include <algorithm>

#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/trace.hpp"
#include "importers/dsl/program.hpp"

namespace whygrad::dsl {

trace::Span CellLines::within(trace::Span span) const {
  if (span.line > 0) span.line -= lines_before;
  if (span.end_line > 0) span.end_line -= lines_before;
  return span;
}

std::size_t cell_at(const std::vector<CellLines>& cells, int line) {
  const auto after = std::ranges::lower_bound(cells, line, {}, &CellLines::lines_before);
  return after == cells.begin() ? 0 : after - cells.begin() - 1;
}

SourceMap::SourceMap(const Program& program, trace::Trace& trace) : cells_(program.cells) {
  if (cells_.empty()) {
    files_.push_back(trace.intern(program.name));
    trace.files.push_back({files_.back(), program.lines});
  }
  for (const CellLines& part : cells_) {
    const auto first = program.lines.begin() + part.lines_before;
    files_.push_back(trace.intern(part.cell->path()));
    trace.files.push_back({files_.back(), {first, first + part.line_count}, part.cell});
  }
}

trace::Location SourceMap::locate(const trace::Span& span) const {
  if (cells_.empty()) return {files_.front(), span};
  const std::size_t position = cell_at(cells_, span.line);
  return {files_[position], cells_[position].within(span)};
}

}  // namespace whygrad::dsl
