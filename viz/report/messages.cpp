#include "viz/report/messages.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/excerpt.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/tables.hpp"

namespace whygrad::report {
namespace {

bool says_nothing(const Remark& remark) {
  return remark.table.empty() && (remark.lines.empty() || remark.lines.front().empty());
}

void write_message(Terminal& out, std::string_view level, Style style, std::string_view message,
                   const Excerpt& excerpt, std::vector<Remark> remarks) {
  out.paragraph();
  out.write(level, style).write(": ", Style::strong).prose(message, Style::strong);
  excerpt.write(out, style);

  std::erase_if(remarks, says_nothing);
  if (excerpt.shows_source() && !remarks.empty())
    out.pad_to(excerpt.gutter()).write(" |", Style::frame).end_line();
  for (const Remark& remark : remarks)
    write_remark(out, remark, excerpt.gutter(), remark.title == "help" ? Style::note : Style::strong);
}

// Empty if the message names them all, one by one or by patterns.
std::string unnamed_sources(const analysis::Finding& finding) {
  const analysis::Spans spans = finding.message.spans();
  const auto is_pattern = [](const analysis::TextSpan& span) {
    return span.is_code && span.text.find_first_of("*{") != std::string::npos;
  };
  const auto is_named = [&](const std::string& name) {
    return std::ranges::find(spans, analysis::TextSpan{name, true}) != spans.end();
  };
  const bool is_told = std::ranges::any_of(finding.message.effect, is_pattern) ||
                       std::ranges::all_of(finding.sources, is_named);
  return is_told ? "" : names_text(finding.sources);
}

std::vector<std::string> briefs(const trace::Trace& trace, const std::vector<analysis::FurtherCut>& faults,
                                Length length) {
  constexpr std::size_t most_cuts = 6;
  std::vector<std::string> lines;
  lines.reserve(faults.size());
  for (const analysis::FurtherCut& cut : faults) lines.push_back(cut_text(trace, cut));
  if (length == Length::brief && lines.size() > most_cuts) {
    lines[most_cuts - 1] = fmt::format("... {} more", lines.size() - most_cuts + 1);
    lines.resize(most_cuts);
  }
  return lines;
}

// What a framework's exception says below its first line.
std::vector<std::string> further_lines(const std::string& message) {
  constexpr std::size_t most_lines = 8;
  std::vector<std::string> lines = trace::split_lines(message);
  std::erase_if(lines,
                [](const std::string& line) { return line.find_first_not_of(' ') == std::string::npos; });
  if (!lines.empty()) lines.erase(lines.begin());
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.back() = "...";
  }
  return lines;
}

void write_gap(Terminal& out, const trace::Trace& trace, const analysis::CoverageGap& gap) {
  const bool is_limit = gap.kind == analysis::CoverageGap::Kind::limit;
  write_message(out, "gap", Style::warning, gap.message, Excerpt(trace, trace.location(gap.frame), ""),
                {{"stack", call_stack(trace, is_limit ? gap.frame : trace::FrameId::none)},
                 {"help", trace::split_lines(gap.help)}});
}

}  // namespace

std::vector<Remark> remarks_on(const trace::Trace& trace, const analysis::Finding& finding, Length length) {
  std::vector<Remark> remarks = {
      {"stack", call_stack(trace, finding.frame, length)},
      {"why", {finding.reason}},
      {"evidence", finding.evidence},
      {"affects", {unnamed_sources(finding)}},
      {"seen", {occurrence_text(finding)}},
      {"path", {}, path_table(trace, finding)},
      {"note",
       {finding.inferred ? "a link of this path was inferred from names and order, not observed" : ""}},
      {"gradient", trace::split_lines(finding.lost)},
      {"leads to", briefs(trace, finding.consequences, length)},
      {"also", briefs(trace, finding.also, length)},
      {"exempt", {exemption_text(finding)}},
      {"help", trace::split_lines(finding.help)},
  };
  std::erase_if(remarks, says_nothing);
  return remarks;
}

void write_remark(Terminal& out, const Remark& remark, std::size_t gutter, Style title) {
  out.pad_to(gutter).write(" = ", Style::frame).write(remark.title + ":", title).write(" ");
  const std::size_t indent = gutter + remark.title.size() + std::string_view(" = : ").size();
  for (const std::string& line : remark.lines) out.pad_to(indent).prose(line);
  out.table(remark.table);
}

void write_finding(Terminal& out, const trace::Trace& trace, const analysis::Finding& finding) {
  const Excerpt excerpt(trace, finding.location, finding.label, finding.related);
  write_message(out, fmt::format("{}[{}]", to_string(finding.severity), finding.rule),
                style_of(finding.severity), finding.message.text(), excerpt, remarks_on(trace, finding));
  write_fixes(out, trace, finding, excerpt.gutter());
}

void write_failure(Terminal& out, const analysis::Examination& examination) {
  const trace::Trace& trace = *examination.trace;
  if (!trace.run.failure) return;
  const trace::Failure& failure = *trace.run.failure;
  if (const analysis::CoverageGap* limit = limit_gap(examination)) return write_gap(out, trace, *limit);
  const Excerpt excerpt(trace, trace.location(failure.frame), "");
  if (trace.run.interrupted()) {
    write_message(out, "note", Style::note, "the program was stopped with Ctrl-C", excerpt, {});
    return;
  }
  if (examination.diagnosis.failure_explained) {
    const std::string exception = brief_exception_text(failure.type, failure.message);
    write_message(out, "note", Style::note, "as a result the program stopped with " + exception, excerpt, {});
    return;
  }
  write_message(out, "error", Style::error, exception_text(failure.type, failure.message), excerpt,
                {{"stack", call_stack(trace, failure.frame)},
                 {"note", further_lines(failure.message)},
                 {"help", trace::split_lines(failure_help(examination))}});
}

void write_notice(Terminal& out, const trace::Trace& trace, const trace::Notice& notice) {
  write_message(out, "note", Style::note, notice.message, Excerpt(trace, trace.location(notice.frame), ""),
                {});
}

void write_coverage(Terminal& out, const analysis::Examination& examination) {
  for (const analysis::CoverageGap& gap : examination.diagnosis.coverage.gaps) {
    if (&gap != limit_gap(examination)) write_gap(out, *examination.trace, gap);
  }
  out.paragraph();
  out.write("coverage", Style::strong).write(": ").prose(coverage_text(examination));
  for (const std::string& part : examination.diagnosis.coverage.left_out) out.pad_to(2).prose(part);
}

void write_input_error(Terminal& out, const trace::InputError& error) {
  const auto read_line = [&](const std::string& /*file*/, int line) {
    return line == error.span.line ? std::string_view(error.source_line) : std::string_view();
  };
  write_message(out, "error", Style::error, error.what(), Excerpt({error.file, error.span, ""}, read_line),
                {{"help", trace::split_lines(error.help)}});
  if (error.suggestion.empty()) return;
  // Neither wrapped nor indented, so that it can be copied.
  out.paragraph();
  out.write("suggestion", Style::note).write(":").end_line();
  for (const std::string& line : trace::split_lines(error.suggestion)) out.write(line).end_line();
}

void write_summary(Terminal& out, Examinations examinations, const Options& options) {
  const Summary summary = summarize(examinations, options);
  const Style trouble = summary.tone == Summary::Tone::error ? Style::error : Style::warning;
  out.paragraph();
  out.write(summary.verdict, summary.tone == Summary::Tone::good ? Style::good : trouble);
  out.write(": ").prose(summary.detail);
}

}  // namespace whygrad::report
