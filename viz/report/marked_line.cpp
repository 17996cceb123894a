#include "viz/report/marked_line.hpp"

#include <algorithm>

#include "engine/trace/text.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

// `from` and `to` are byte offsets.
MarkedLine stretch_around(std::string_view line, std::size_t from, std::size_t to) {
  constexpr int lead_in = 30;  // what is shown of a longer line before the mark
  const bool fits = trace::byte_offset(line, widest_line + 1) == line.size();
  std::size_t start = 0;
  if (!fits && from > trace::byte_offset(line, widest_line - 2 * lead_in)) {
    start = from - lead_in;
    while (start < from && (line[start] & 0xC0) == 0x80) ++start;
  }
  const std::size_t end = std::max(from, start + trace::byte_offset(line.substr(start), widest_line + 1));
  const std::size_t marked_end = std::clamp(to, from, end);
  return {.before = (start > 0 ? "..." : "") + printable(line.substr(start, from - start)),
          .marked = printable(line.substr(from, marked_end - from)),
          .after = printable(line.substr(marked_end, end - marked_end)) + (end < line.size() ? "..." : "")};
}

}  // namespace

MarkedLine marked_line(std::string_view line, int number, const trace::Span& span) {
  std::size_t from = std::min(line.find_first_not_of(" \t"), line.size());
  std::size_t to = line.find_last_not_of(" \t") + 1;
  if (number == span.line && span.column > 0) from = trace::byte_offset(line, span.column);
  if (number == span.end_line && span.end_column > 0) to = trace::byte_offset(line, span.end_column);
  if (span.end_line == 0 && span.column > 0) to = trace::byte_offset(line, span.column + 1);
  return stretch_around(line, from, to);
}

}  // namespace whygrad::report
