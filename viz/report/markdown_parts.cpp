#include "viz/report/markdown_parts.hpp"

#include <fmt/core.h>

#include "viz/report/excerpt.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

std::string remark_items(const std::vector<Remark>& remarks) {
  std::string text;
  for (const Remark& remark : remarks) {
    for (const std::string& line : remark.lines)
      text += fmt::format("- **{}:** {}\n", remark.title, markdown_prose(line));
  }
  return text.empty() ? text : text + '\n';
}

std::string fix_section(const trace::Trace& trace, const analysis::Finding& finding,
                        const analysis::Fix& fix) {
  Terminal diff({});
  for (const DiffLine& line : diff_lines(fix, trace.text(finding.location.file)))
    diff.write(line.kind == DiffLine::Kind::place ? "@@ " : line.sign()).write(line.text).end_line();
  return fmt::format("**{}:** {}\n\n{}{}", fix_heading(finding, fix), markdown_prose(fix.title),
                     fenced(diff, "diff"), remark_items(remarks_on(fix)));
}

}  // namespace

std::string markdown_literal(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("\\`*_[]<>|&~#$").find(letter) != std::string_view::npos) escaped += '\\';
    if (letter == '/' && escaped.ends_with(":/")) escaped += "&#8203;";
    escaped += letter;
    if (letter == '@') escaped += "&#8203;";
  }
  return escaped;
}

// In a table a bar ends the cell even within code, unless it is escaped.
std::string markdown_prose(const analysis::Spans& spans, bool in_table) {
  constexpr std::size_t longest = 2000;
  std::string text;
  for (const analysis::TextSpan& span : spans) {
    const std::string shown = clipped(printable(span.text), longest);
    const bool safe = !shown.empty() && !text.ends_with('`') &&
                      shown.find_first_of(in_table ? "`|" : "`") == std::string::npos;
    const std::string marked = span.is_code ? "`" + shown + "`" : shown;
    text += span.is_code && safe ? marked : markdown_literal(marked);
  }
  return text;
}

std::string markdown_prose(std::string_view sentence, bool in_table) {
  return markdown_prose(analysis::spans_of(sentence), in_table);
}

std::string fenced(const Terminal& block, std::string_view language) {
  if (block.text().empty()) return "";
  std::string fence = "```";
  while (block.text().find(fence) != std::string::npos) fence += fence;
  return fmt::format("{0}{2}\n{1}{0}\n\n", fence, block.text(), language);
}

std::string folded(std::string_view title, std::string_view body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

std::string markdown_table(const std::vector<Row>& rows) {
  if (rows.empty()) return "";
  std::string text;
  for (const Row& row : rows) {
    for (const Cell& cell : row) {
      const bool trouble = cell.style == Style::error || cell.style == Style::warning;
      text += fmt::format("| {0}{1}{0} ", trouble ? "**" : "", markdown_prose(cell.text, true));
    }
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (std::size_t column = 0; column < row.size(); ++column) text += "| --- ";
    text += "|\n";
  }
  return text + '\n';
}

std::string finding_section(const trace::Trace& trace, const analysis::Finding& finding) {
  std::string text = fmt::format("#### {} `{}`: {}\n\n", to_string(finding.severity), finding.rule,
                                 markdown_prose(finding.message.spans()));
  Terminal excerpt({});
  Excerpt(trace, finding.location, finding.label, finding.related).write(excerpt, Style::plain);
  text += fenced(excerpt);

  const std::vector<Remark> remarks = remarks_on(trace, finding);
  text += remark_items(remarks);
  for (const analysis::Fix& fix : offered_fixes(finding)) text += fix_section(trace, finding, fix);
  Terminal path({});
  for (const Remark& remark : remarks) path.table(remark.table);
  return path.text().empty() ? text : text + folded("Path from source to target", fenced(path));
}

}  // namespace whygrad::report
