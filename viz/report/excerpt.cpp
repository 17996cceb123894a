#include "viz/report/excerpt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "viz/report/marked_line.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr int most_lines_of_a_mark = 4;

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
  MarkedLine source;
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
        found.push_back({number, marked_line(line, number, mark.span), "", &mark == &marks_[0]});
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
      write_source(out, underline.line - 1, marked_line(between, underline.line - 1, {}).text());
    } else if (skipped > 0) {
      out.write("...", Style::frame).end_line();
    }
    const bool shown_already = skipped < 0 && previous->source.text() == underline.source.text();
    if (!shown_already) write_source(out, underline.line, underline.source.text());

    const Style style = underline.primary ? carets : Style::frame;
    const std::size_t indent = display_width(underline.source.before);
    const std::size_t cells = std::max<std::size_t>(display_width(underline.source.marked), 1);
    out.pad_to(gutter()).write(" |", Style::frame).write(std::string(indent + 1, ' '));
    out.write(std::string(cells, underline.primary ? '^' : '-'), style);
    out.write(" ").write(clipped(printable(underline.label), widest_line), style).end_line();
    previous = &underline;
  }
}

void Excerpt::write_source(Terminal& out, int line, std::string_view text) const {
  out.write(fmt::format("{:>{}} |", line, gutter()), Style::frame).write(" ").write(text).end_line();
}

}  // namespace whygrad::report
