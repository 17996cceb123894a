#include <cctype>
#include <utility>

#include <fmt/core.h>

#include "viz/report/comparison/formats.hpp"
#include "viz/report/comparison/text.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/markdown_parts.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

std::string change_markdown(const compare::Comparison& comparison, const Change& change) {
  const compare::Place& place = change.places.after;
  const std::string remark = markdown_prose(change.remark);
  if (change.topic == Change::Topic::added && place.finding) {
    const analysis::Examination& process = comparison.process(compare::Side::new_run, place);
    return finding_section(*process.trace, process.diagnosis.findings[*place.finding]) +
           (remark.empty() ? "" : "> " + remark + "\n\n");
  }
  std::string text = fmt::format("**{}:** {}", markdown_literal(change.title), markdown_prose(change.text));
  if (!remark.empty()) text += "; " + remark;
  Terminal lines({});
  if (change.topic == Change::Topic::parting) {
    write_both_lines(lines, comparison, change);
  } else {
    for (const compare::Side side : change.located)
      text += fmt::format(" ({})",
                          markdown_literal(printable(place_text(comparison, side, change.places[side]))));
  }
  return text + "\n\n" + fenced(lines);
}

}  // namespace

std::string comparison_markdown(const compare::Comparison& comparison, const Options& options) {
  const Summary summary = summarize(comparison, options);
  std::string text = fmt::format("## whygrad: {}\n\n{}\n\n", summary.verdict, markdown_prose(summary.detail));
  for (const compare::Side side : compare::sides) {
    const compare::ComparedRun& run = comparison.runs[side];
    text += fmt::format("- **{}:** {}: {}\n", side_name(side), markdown_literal(printable(run.name)),
                        markdown_prose(coverage_text(run.processes.front())));
  }
  text += fmt::format("- **Compared:** {}\n", compared_text(comparison));
  if (!comparison.renamed.empty())
    text += fmt::format("- **Renamed:** {}\n", markdown_prose(renamed_text(comparison)));
  for (const std::string& sentence : comparison.left_out)
    text += fmt::format("- **Not compared:** {}\n", markdown_prose(sentence));
  text += '\n';
  std::optional<Change::Topic> topic;
  for (const Change& change : changes_of(comparison, options)) {
    if (std::exchange(topic, change.topic) != change.topic) {
      std::string heading(heading_of(change.topic));
      heading.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(heading.front())));
      text += fmt::format("### {}\n\n", heading);
    }
    text += change_markdown(comparison, change);
  }
  text.pop_back();
  return text;
}

}  // namespace whygrad::report
