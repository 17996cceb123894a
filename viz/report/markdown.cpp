#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/markdown_parts.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

std::string tables_section(const analysis::Examination& examination) {
  std::string sources;
  for (const SourceTable& table : source_tables(examination)) {
    sources += fmt::format("**{}**\n\n{}", markdown_prose(table.title), markdown_table(table.rows));
    if (!table.error.empty()) sources += markdown_prose(table.error) + "\n\n";
  }
  return markdown_table(component_table(examination)) + (sources.empty() ? "" : folded("Sources", sources));
}

// A comment on a pull request has a size limit, and the end of a log says the most.
std::string output_section(const std::string& output) {
  constexpr std::size_t most_lines = 40;
  constexpr std::size_t widest = 200;
  const std::vector<std::string> lines = trace::split_lines(output);
  if (lines.empty()) return "";
  const std::size_t skipped = lines.size() - std::min(lines.size(), most_lines);
  Terminal block({});
  if (skipped > 0) block.write("... " + count_text(skipped, "earlier line")).end_line();
  for (std::size_t index = skipped; index < lines.size(); ++index) {
    block.write(clipped(printable(lines[index]), widest)).end_line();
  }
  return folded("Output", fenced(block));
}

std::string input_section(const analysis::Examination& examination, const Options& options) {
  const trace::Trace& trace = *examination.trace;
  std::string text = fmt::format("**Coverage:** {}\n\n", markdown_prose(coverage_text(examination)));
  const std::vector<std::string>& left_out = examination.diagnosis.coverage.left_out;
  for (const std::string& part : left_out) text += fmt::format("- {}\n", markdown_prose(part));
  if (!left_out.empty()) text += "\n";
  for (const analysis::CoverageGap& gap : examination.diagnosis.coverage.gaps) {
    if (&gap == limit_gap(examination)) continue;  // it follows the findings, with its line
    const trace::Location place = trace.location(gap.frame);
    text += fmt::format(
        "> **gap:** {}\n",
        markdown_prose(gap.message + (place.known() ? ", at " + location_text(trace, place) : "")));
    text += gap.help.empty() ? "\n" : fmt::format(">\n> **help:** {}\n\n", markdown_prose(gap.help));
  }
  for (const trace::Notice& notice : trace.run.notices)
    text += fmt::format("> note: {}\n\n", markdown_prose(notice.message));
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (is_shown(finding, options)) text += finding_section(trace, finding);
  }
  Terminal failure({});
  write_failure(failure, examination);
  return text + fenced(failure) + tables_section(examination) + output_section(trace.run.output);
}

}  // namespace

std::string render_markdown(Examinations examinations, const Options& options) {
  const Summary summary = summarize(examinations, options);
  std::string text = fmt::format("## whygrad: {}\n\n{}\n\n", summary.verdict, markdown_prose(summary.detail));
  for (const analysis::Examination& examination : examinations) {
    if (repeats_another_rank(examinations, examination)) continue;
    text += fmt::format("### {}\n\n", markdown_literal(printable(input_title(examination))));
    text += input_section(examination, options);
  }
  text.pop_back();
  return text;
}

}  // namespace whygrad::report
