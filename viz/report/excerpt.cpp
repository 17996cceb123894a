#include "viz/report/excerpt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {

// The part of a line that is shown, and the cells of it that a mark covers.
struct Window {
  std::string text;
  std::size_t indent = 0;
  std::size_t cells = 1;
};

namespace {

constexpr int widest_line = 140;  // in code points
constexpr int lead_in = 30;       // what is shown of a longer line before the mark
constexpr int most_lines_of_a_mark = 4;

// `from` and `to` are byte offsets.
Window window_around(std::string_view line, std::size_t from, std::size_t to) {
  const bool fits = trace::byte_offset(line, widest_line + 1) == line.size();
  std::size_t start = 0;
  if (!fits && from > trace::byte_offset(line, widest_line - 2 * lead_in)) {
    start = from - lead_in;
    while (start < from && (line[start] & 0xC0) == 0x80) ++start;
  }
  const std::size_t end = start + trace::byte_offset(line.substr(start), widest_line + 1);
  const std::string before = (start > 0 ? "..." : "") + printable(line.substr(start, from - start));
  const std::size_t marked_end = std::clamp(to, from, std::max(from, end));
  const std::string marked = printable(line.substr(from, marked_end - from));
  const std::string after = printable(line.substr(marked_end, std::max(end, marked_end) - marked_end));
  return {.text = before + marked + after + (end < line.size() ? "..." : ""),
          .indent = display_width(before),
          .cells = std::max<std::size_t>(display_width(marked), 1)};
}

// Where a span does not say, it covers the line without its margins.
Window window_of(const trace::Span& span, int number, std::string_view line) {
  std::size_t from = std::min(line.find_first_not_of(" \t"), line.size());
  std::size_t to = line.find_last_not_of(" \t") + 1;
  if (number == span.line && span.column > 0) from = trace::byte_offset(line, span.column);
  if (number == span.end_line && span.end_column > 0) to = trace::byte_offset(line, span.end_column);
  if (span.end_line == 0 && span.column > 0) to = trace::byte_offset(line, span.column + 1);
  return window_around(line, from, to);
}

int last_line_shown(const trace::Span& span) {
  const bool short_enough = span.end_line > span.line && span.end_line - span.line < most_lines_of_a_mark;
  return short_enough ? span.end_line : span.line;
}

Excerpt::LineReader line_reader(const trace::Trace& trace) {
  return [&trace](const std::string& file, int line) -> std::string_view {
    for (const trace::SourceFile& source : trace.files) {
      if (trace.text(source.path) == file) return trace.source_line(source.path, line);
    }
    return {};
  };
}

}  // namespace

struct Excerpt::Underline {
  int line = 0;
  Window window;
  std::string label;
  bool primary = false;
};

Excerpt::Excerpt(Mark primary, LineReader read_line)
    : marks_{std::move(primary)}, read_line_(std::move(read_line)) {}

Excerpt::Excerpt(const trace::Trace& trace, const trace::Location& primary, std::string label,
                 const std::vector<analysis::Label>& related)
    : Excerpt({trace.text(primary.file), primary.span, std::move(label)}, line_reader(trace)) {
  for (const analysis::Label& other : related) {
    if (!other.location.known()) continue;
    marks_.push_back({trace.text(other.location.file), other.location.span, other.text});
  }
}

std::size_t Excerpt::gutter() const {
  int last = 0;
  for (const Mark& mark : marks_) last = std::max(last, last_line_shown(mark.span));
  return std::to_string(last).size();
}

bool Excerpt::shows_source() const {
  return std::any_of(marks_.begin(), marks_.end(),
                     [&](const Mark& mark) { return !read_line_(mark.file, mark.span.line).empty(); });
}

void Excerpt::write(Terminal& out, Style carets) const {
  std::vector<std::string> files_shown;
  for (const Mark& mark : marks_) {
    if (mark.file.empty() && mark.span.line == 0) continue;
    const bool has_source = !read_line_(mark.file, mark.span.line).empty();
    if (has_source && std::count(files_shown.begin(), files_shown.end(), mark.file) > 0) continue;
    out.pad_to(gutter()).write(&mark == &marks_.front() ? "--> " : "::: ", Style::frame);
    out.write(location_text(mark.file, mark.span));
    if (!has_source && !mark.label.empty()) out.write(": " + mark.label);
    out.end_line();
    if (!has_source) continue;
    write_file(out, mark.file, carets);
    files_shown.push_back(mark.file);
  }
}

std::vector<Excerpt::Underline> Excerpt::underlines(const std::string& file) const {
  std::vector<Underline> found;
  for (const Mark& mark : marks_) {
    if (mark.file != file || read_line_(file, mark.span.line).empty()) continue;
    for (int offset = 0; offset <= last_line_shown(mark.span) - mark.span.line; ++offset) {
      const int number = mark.span.line + offset;
      const std::string_view line = read_line_(file, number);
      if (!line.empty())
        found.push_back({number, window_of(mark.span, number, line), "", &mark == &marks_[0]});
    }
    found.back().label = mark.label;
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.line < b.line; });
  return found;
}

void Excerpt::write_file(Terminal& out, const std::string& file, Style carets) const {
  out.pad_to(gutter()).write(" |", Style::frame).end_line();
  const Underline* previous = nullptr;
  for (const Underline& underline : underlines(file)) {
    const int skipped = previous == nullptr ? 0 : underline.line - previous->line - 1;
    const std::string_view between = read_line_(file, underline.line - 1);
    if (skipped == 1 && !between.empty()) {
      write_source(out, underline.line - 1, window_around(between, 0, 0).text);
    } else if (skipped > 0) {
      out.write("...", Style::frame).end_line();
    }
    const bool shown_already = skipped < 0 && previous->window.text == underline.window.text;
    if (!shown_already) write_source(out, underline.line, underline.window.text);

    const Style style = underline.primary ? carets : Style::frame;
    out.pad_to(gutter()).write(" |", Style::frame).write(std::string(underline.window.indent + 1, ' '));
    out.write(std::string(underline.window.cells, underline.primary ? '^' : '-'), style);
    out.write(" ").write(clipped(printable(underline.label), widest_line), style).end_line();
    previous = &underline;
  }
}

void Excerpt::write_source(Terminal& out, int line, std::string_view text) const {
  out.write(fmt::format("{:>{}} |", line, gutter()), Style::frame).write(" ").write(text).end_line();
}

}  // namespace whygrad::report
