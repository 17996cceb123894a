#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "viz/report/terminal.hpp"

namespace whygrad::report {

struct Mark {
  std::string file;
  trace::Span span;
  std::string label;
};

// Source lines with carets under the place that a message is about, and dashes under related ones.
class Excerpt {
 public:
  // Gives an empty line for one that was not kept.
  using LineReader = std::function<std::string_view(const std::string& file, int line)>;

  Excerpt(Mark primary, LineReader read_line);
  // The trace must outlive the excerpt.
  Excerpt(const trace::Trace& trace, const trace::Location& primary, std::string label,
          const std::vector<analysis::Label>& related = {});

  // The width of the line numbers, by which notes below are indented too.
  std::size_t gutter() const;
  bool shows_source() const;
  void write(Terminal& out, Style carets) const;

 private:
  struct Underline;

  std::vector<Underline> underlines(const std::string& file) const;
  void write_file(Terminal& out, const std::string& file, Style carets) const;
  void write_source(Terminal& out, int line, std::string_view text) const;

  std::vector<Mark> marks_;  // the primary one first
  LineReader read_line_;
};

}  // namespace whygrad::report
