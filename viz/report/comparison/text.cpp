#include "viz/report/comparison/text.hpp"

#include "viz/report/comparison/formats.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/excerpt.hpp"
#include "viz/report/messages.hpp"

namespace whygrad::report {
namespace {

constexpr std::size_t change_indent = 2;

void write_runs(Terminal& out, const compare::Comparison& comparison) {
  for (const compare::Side side : compare::sides) {
    const compare::ComparedRun& run = comparison.runs[side];
    out.write(side_name(side), Style::strong)
        .write(" ")
        .prose(run.name + ": " + coverage_text(run.processes.front()));
  }
}

// A new finding is told in full, since it is what the reader has to mend.
void write_change(Terminal& out, const compare::Comparison& comparison, const Change& change) {
  const compare::Place& place = change.places.after;
  if (change.topic == Change::Topic::added && place.finding) {
    const analysis::Examination& process = comparison.process(compare::Side::new_run, place);
    write_finding(out, *process.trace, process.diagnosis.findings[*place.finding]);
  } else {
    out.write(change.title, change.style).write(": ").prose(change.text);
    if (change.topic == Change::Topic::parting) {
      write_both_lines(out, comparison, change);
    } else {
      for (const compare::Side side : change.located) {
        out.pad_to(change_indent).write("--> ", Style::frame);
        out.write(place_text(comparison, side, change.places[side])).end_line();
      }
    }
  }
  if (!change.remark.empty()) out.pad_to(change_indent).write("= ", Style::frame).prose(change.remark);
}

}  // namespace

void write_both_lines(Terminal& out, const compare::Comparison& comparison, const Change& change) {
  for (const compare::Side side : change.located) {
    const compare::Place& place = change.places[side];
    Excerpt(*comparison.process(side, place).trace, place.location, std::string(side_name(side)))
        .write(out, change.style);
  }
}

void write_summary(Terminal& out, const compare::Comparison& comparison, const Options& options) {
  constexpr Style styles[] = {Style::good, Style::warning, Style::error};
  const Summary summary = summarize(comparison, options);
  out.paragraph();
  out.write(summary.verdict, styles[static_cast<std::size_t>(summary.tone)])
      .write(": ")
      .prose(summary.detail);
}

std::string comparison_text(const compare::Comparison& comparison, const Options& options) {
  Terminal out(options);
  write_runs(out, comparison);
  std::optional<Change::Topic> topic;
  for (const Change& change : changes_of(comparison, options)) {
    if (std::exchange(topic, change.topic) != change.topic) {
      out.paragraph();
      out.write("==> " + std::string(heading_of(change.topic)) + " <==", Style::strong).end_line();
    }
    write_change(out, comparison, change);
  }
  for (const analysis::Examination& process : comparison.runs.after.processes) {
    if (analysis::has_unexplained_crash(process)) write_failure(out, process);
  }
  out.paragraph();
  out.write("compared", Style::strong).write(": ").prose(compared_text(comparison));
  if (!comparison.renamed.empty())
    out.write("renamed", Style::strong).write(": ").prose(renamed_text(comparison));
  for (const std::string& sentence : comparison.left_out)
    out.write("not compared", Style::warning).write(": ").prose(sentence);
  write_summary(out, comparison, options);
  return out.text();
}

}  // namespace whygrad::report
