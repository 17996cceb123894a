#include "viz/graph/places.hpp"

#include <fmt/core.h>

#include "engine/trace/notebook_cell.hpp"
#include "viz/graph/lettering.hpp"

namespace whygrad::graph {
namespace {

constexpr int longest_place = 32;

}  // namespace

bool is_generated_line(std::string_view line) {
  constexpr std::size_t longest_written_line = 500;
  return line.size() > longest_written_line;
}

std::string place_in_file(const trace::Trace& trace, const trace::Location& location) {
  const trace::Span& span = location.span;
  if (span.column == 0 || !is_generated_line(trace.source_line(location.file, span.line)))
    return trace::line_words(trace, location);
  const std::string_view code = trace.source_text(location);
  return code.starts_with('"') ? clipped(code, longest_place) : fmt::format("column {}", span.column);
}

std::string place_text(const trace::Trace& trace, const trace::Location& location) {
  if (!location.known()) return "";
  if (trace.files.size() <= 1 || trace::cell_of(trace, location.file) != nullptr)
    return place_in_file(trace, location);
  const std::string& path = trace.text(location.file);
  return fmt::format("{}:{}", clipped(path.substr(path.rfind('/') + 1), longest_place), location.span.line);
}

std::string with_place(std::string words, std::string_view separator, const trace::Trace& trace,
                       const trace::Location& location) {
  if (location.known()) words.append(separator).append(place_text(trace, location));
  return words;
}

}  // namespace whygrad::graph
