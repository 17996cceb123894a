#include "viz/report/html/panes.hpp"

#include <map>

#include <fmt/core.h>

#include "viz/graph/places.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/html/finding_card.hpp"
#include "viz/report/html/parts.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr std::size_t widest_source_line = 240;
constexpr std::size_t longest_whole_file = 2000;
constexpr int context_lines = 8;

std::string code_text(std::string_view code) { return escaped(clipped(printable(code), widest_source_line)); }

std::string failure_html(const analysis::Examination& examination) {
  const trace::Trace& trace = *examination.trace;
  if (!trace.run.failure || trace.run.hit_a_limit()) return "";
  const trace::Failure& failure = *trace.run.failure;
  if (trace.run.interrupted()) return R"(<p class="notice">the program was stopped with Ctrl-C</p>)";
  const bool explained = examination.diagnosis.failure_explained;
  return fmt::format(
      R"(<article class="card {}"><header><b>{}</b><span class="place">{}</span></header><h3>{}</h3>{}<p>{}</p></article>)",
      explained ? "note" : "error", explained ? "the program then failed" : "the program failed",
      escaped(location_text(trace, trace.location(failure.frame))),
      html_prose(exception_text(failure.type, failure.message)),
      excerpt_html(trace, trace.location(failure.frame), "", "primary"),
      html_prose(explained ? failure.help : failure_help(examination)));
}

std::string gap_html(const trace::Trace& trace, const analysis::CoverageGap& gap) {
  const trace::Location place = trace.location(gap.frame);
  return fmt::format(
      R"(<article class="card gap warning"><header><b>not checked</b><span class="place">{}</span></header><h3>{}</h3>{}<p>{}</p></article>)",
      escaped(location_text(trace, place)), html_prose(gap.message),
      excerpt_html(trace, place, "", "primary"), html_prose(gap.help));
}

std::string coverage_html(const analysis::Examination& examination) {
  const trace::Ranges& full = examination.diagnosis.coverage.full;
  std::string steps;
  for (const trace::Range& range : full) steps += (steps.empty() ? "" : ", ") + trace::ranges_text({range});
  const bool names_them_all = full.empty() || steps == trace::ranges_text(full);
  std::string text = html_prose(coverage_text(examination));
  for (const std::string& part : examination.diagnosis.coverage.left_out) text += "<br>" + html_prose(part);
  return fmt::format(R"(<div class="notice coverage"><b>Coverage:</b> {}{}</div>)", text,
                     names_them_all ? "" : html_disclosure("All steps recorded op by op", steps));
}

// All of a short file; of a long one, the lines around its findings.
std::vector<bool> lines_to_show(const trace::SourceFile& file,
                                const std::map<int, analysis::Severity>& marked, bool recorded) {
  std::vector<bool> shown(file.lines.size() + 1);
  for (int line = 1; line <= std::ssize(file.lines); ++line) {
    const auto near = marked.lower_bound(line - context_lines);
    shown[line] = file.lines.size() <= longest_whole_file ||
                  (near != marked.end() && near->first <= line + context_lines);
    if (graph::is_generated_line(file.lines[line - 1])) shown[line] = false;
    // A recorder leaves blank the lines that it does not need.
    if (recorded && file.lines[line - 1].empty()) shown[line] = false;
  }
  return shown;
}

std::string file_html(const analysis::Examination& examination, const trace::SourceFile& file,
                      const Options& options) {
  std::map<int, analysis::Severity> marked;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (finding.location.file == file.path && is_shown(finding, options))
      marked.emplace(finding.location.span.line, finding.severity);
  }
  const std::vector<bool> shown = lines_to_show(file, marked, examination.trace->run.recorded);
  std::string lines;
  for (int line = 1; line <= std::ssize(file.lines); ++line) {
    if (!shown[line]) continue;
    lines +=
        fmt::format(R"(<div class="line{}{}{}" data-line="{}"><b>{}</b><code>{}</code></div>)"
                    "\n",
                    !lines.empty() && !shown[line - 1] ? " after-gap" : "", marked.contains(line) ? " " : "",
                    marked.contains(line) ? to_string(marked[line]) : "", line_key({file.path, {line}}), line,
                    code_text(file.lines[line - 1]));
  }
  if (lines.empty()) return "";
  return fmt::format(R"(<h4 class="file">{}</h4>{})", escaped(examination.trace->text(file.path)), lines);
}

std::string output_html(std::string_view output) {
  constexpr std::size_t longest = 20'000;
  if (output.empty()) return "";
  const bool shortened = output.size() > longest;
  return fmt::format(R"(<h4 class="file">Output</h4><pre class="output">{}{}</pre>)", shortened ? "…" : "",
                     escaped(output.substr(shortened ? output.size() - longest : 0)));
}

std::string source_table_html(const SourceTable& table, const SourceTable& whole) {
  std::string text = html_table(table.rows, true);
  if (whole.rows.size() > table.rows.size())
    text +=
        html_disclosure(fmt::format("All {} sources", whole.rows.size() - 1), html_table(whole.rows, true));
  if (!table.error.empty()) text += R"(<p class="raised">)" + html_prose(table.error) + "</p>";
  return fmt::format(R"(<div class="card flush"><h4>{}</h4>{}</div>)", html_prose(table.title), text);
}

std::string pane_html(std::string_view name, std::string_view title, std::string_view contents) {
  return fmt::format(
      R"(<section class="pane {0}" aria-label="{1}"><h2 class="pane-title">{1}</h2>{2}</section>)"
      "\n",
      name, title, contents);
}

}  // namespace

std::string findings_pane(const analysis::Examination& examination, const Options& options) {
  std::string text = coverage_html(examination);
  std::string notes;
  std::size_t note_count = 0;
  for (const trace::Notice& notice : examination.trace->run.notices)
    text += R"(<p class="notice">)" + html_prose(notice.message) + "</p>";
  const std::vector<analysis::Finding>& findings = examination.diagnosis.findings;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const bool shown = is_shown(findings[index], options);
    (shown ? text : notes) += finding_card(examination, index);
    note_count += shown ? 0 : 1;
  }
  text += failure_html(examination);
  for (const analysis::CoverageGap& gap : examination.diagnosis.coverage.gaps)
    text += gap_html(*examination.trace, gap);
  if (findings.size() == note_count) {
    const Summary summary = summarize({&examination, 1}, with_notes(options));
    text += fmt::format(R"(<article class="card {}"><header><b>{}</b></header><p>{}</p></article>)",
                        summary.tone == Summary::Tone::good ? "good" : "warning", escaped(summary.verdict),
                        html_prose(summary.detail));
  }
  if (note_count > 0) text += html_disclosure(count_text(note_count, "note"), notes);
  return pane_html("findings", "Findings", text);
}

// The script puts the tables of the step shown before these, which are of the whole run.
std::string sources_pane(const analysis::Examination& examination) {
  const std::vector<SourceTable> tables = source_tables(examination);
  const std::vector<SourceTable> whole_tables = source_tables(examination, true);
  std::string text;
  for (std::size_t index = 0; index < tables.size(); ++index)
    text += source_table_html(tables[index], whole_tables[index]);
  if (!text.empty())
    text = R"(<details class="whole-run" open><summary>Over the whole run</summary>)" + text + "</details>";
  const std::vector<Row> components = component_table(examination);
  if (!components.empty())
    text += R"(<h2>Components</h2><div class="card flush">)" + html_table(components, true) + "</div>";
  return pane_html("sources", "Sources", text);
}

std::string code_pane(const analysis::Examination& examination, const Options& options) {
  std::string files;
  for (const trace::SourceFile& file : examination.trace->files)
    files += file_html(examination, file, options);
  if (files.empty()) files = R"(<p class="file">This input has no lines of code to show.</p>)";
  return pane_html("code", "Code", files + output_html(examination.trace->run.output));
}

}  // namespace whygrad::report
