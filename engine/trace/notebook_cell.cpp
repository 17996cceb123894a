#include "engine/trace/notebook_cell.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include <fmt/core.h>

#include "engine/trace/trace.hpp"

namespace whygrad::trace {
namespace {

int saved_column(const SavedLine& saved, int column) {
  if (column < 1) return 0;
  const auto is_before = [&](int escape) { return escape < column; };
  const std::int64_t moved = std::int64_t{saved.column} + (column - 1) +
                             std::count_if(saved.escapes.begin(), saved.escapes.end(), is_before);
  return static_cast<int>(std::min<std::int64_t>(moved, std::numeric_limits<int>::max()));
}

}  // namespace

std::string NotebookCell::path() const { return fmt::format("{}:cell {}", notebook, number); }

Span NotebookCell::saved_span(const Span& span) const {
  const auto has = [&](int line) { return line >= 1 && line <= std::ssize(saved_lines); };
  if (!has(span.line)) return {};
  const SavedLine& first = saved_lines[span.line - 1];
  Span saved{first.line, saved_column(first, std::max(span.column, 1))};
  if (has(span.end_line)) {
    saved.end_line = saved_lines[span.end_line - 1].line;
    saved.end_column = saved_column(saved_lines[span.end_line - 1], span.end_column);
  }
  return saved;
}

const NotebookCell* cell_of(const Trace& trace, Symbol file) {
  const auto found = std::ranges::find(trace.files, file, &SourceFile::path);
  return found != trace.files.end() ? found->cell.get() : nullptr;
}

const NotebookCell* cell_of(const Trace& trace, const std::string& path) {
  const auto found = std::ranges::find_if(
      trace.files, [&](const SourceFile& file) { return trace.text(file.path) == path; });
  return found != trace.files.end() ? found->cell.get() : nullptr;
}

std::string line_words(const Trace& trace, const Location& location) {
  const NotebookCell* cell = cell_of(trace, location.file);
  return cell != nullptr ? fmt::format("line {} of cell {}", location.span.line, cell->number)
                         : fmt::format("line {}", location.span.line);
}

}  // namespace whygrad::trace
