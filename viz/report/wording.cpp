#include "viz/report/wording.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "viz/report/coverage_text.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

using analysis::Severity;

void append_phrase(std::string& text, std::string_view separator, std::string_view phrase) {
  if (!text.empty()) text += separator;
  text += phrase;
}

struct Tally {
  std::size_t errors = 0;
  std::size_t warnings = 0;
  std::size_t notes = 0;
  std::size_t ignored = 0;
  std::size_t queries = 0;
  std::size_t components = 0;
  std::size_t broken_components = 0;
  std::size_t recorder_notices = 0;  // which tell what a recording left out or changed
  std::size_t failed = 0;            // these two count inputs
  std::size_t without_query = 0;
  bool has_made_up_data = false;
  std::map<analysis::CoverageGap::Kind, std::string_view> gaps;  // each with its summary
};

Tally tally_up(Examinations examinations) {
  Tally tally;
  for (const analysis::Examination& examination : examinations) {
    const analysis::Diagnosis& diagnosis = examination.diagnosis;
    for (const analysis::Finding& finding : diagnosis.findings) {
      tally.errors += finding.severity == Severity::error;
      tally.warnings += finding.severity == Severity::warning;
      tally.notes += finding.severity == Severity::note;
    }
    for (const auto& finding : diagnosis.ignored) tally.ignored += finding.severity != Severity::note;
    for (const auto& component : diagnosis.components) tally.broken_components += !component.causes.empty();
    tally.components += diagnosis.components.size();
    if (!asks_about_nothing(examination)) tally.queries += diagnosis.queries.size();
    if (examination.trace->run.recorded)
      tally.recorder_notices = std::max(tally.recorder_notices, examination.trace->run.notices.size());
    for (const analysis::CoverageGap& gap : diagnosis.coverage.gaps)
      tally.gaps.emplace(gap.kind, gap_summary(gap));
    tally.has_made_up_data |= !diagnosis.coverage.made_up_datasets.empty();
    if (examination.trace->run.hit_a_limit()) continue;  // its gap tells
    if (analysis::has_unexplained_crash(examination)) {
      ++tally.failed;
    } else if (lacks_a_query(examination)) {
      ++tally.without_query;
    }
  }
  return tally;
}

std::string what_went_unchecked(const Tally& tally, Examinations examinations) {
  const std::size_t inputs = examinations.size();
  const auto subject = [&](std::size_t count) {
    return inputs == 1 ? std::string("the program") : fmt::format("{} of {} inputs", count, inputs);
  };
  std::string text;
  if (tally.failed > 0) text = subject(tally.failed) + " failed for a reason that no finding explains";
  if (tally.without_query == 0) return text;
  if (inputs == 1) return no_query_text(*examinations.front().trace);
  append_phrase(text, "; ", "no gradient query in " + subject(tally.without_query));
  return text;
}

std::string summary_detail(const Tally& tally, Examinations examinations, const Options& options) {
  const std::size_t inputs = examinations.size();
  std::string text = what_went_unchecked(tally, examinations);
  if (tally.queries > 0 ||
      (text.empty() && tally.components == 0 && !tally.gaps.contains(analysis::CoverageGap::Kind::limit))) {
    append_phrase(text, "; ", count_text(tally.queries, "gradient query", "gradient queries") + " checked");
    if (inputs > 1) text += fmt::format(" in {} inputs", inputs);
  }
  if (tally.components > 0) append_phrase(text, "; ", count_text(tally.components, "component") + " probed");
  if (tally.broken_components > 0) text += fmt::format(", {} with a cut", tally.broken_components);
  if (tally.has_made_up_data) append_phrase(text, "; ", "the data is made up");
  for (const auto& gap : tally.gaps) append_phrase(text, "; ", gap.second);
  if (tally.recorder_notices > 0)
    append_phrase(text, "; ", count_text(tally.recorder_notices, "note") + " on the recording");
  if (const std::string fixes = fixes_text(examinations); !fixes.empty()) append_phrase(text, "; ", fixes);
  if (tally.ignored > 0) append_phrase(text, "; ", count_text(tally.ignored, "finding") + " ignored");
  if (tally.notes > 0) {
    const bool shown = is_shown({.severity = Severity::note}, options);
    append_phrase(text, "; ", count_text(tally.notes, "note") + (shown ? "" : " (see --notes)"));
  }
  return text;
}

std::set<std::pair<std::string_view, analysis::Status>> statuses_seen(
    const analysis::Examination& examination) {
  std::set<std::pair<std::string_view, analysis::Status>> seen;
  for (const analysis::QueryVerdict& query : examination.diagnosis.queries) {
    for (const analysis::SourceVerdict& source : query.sources) seen.emplace(source.name, source.status);
  }
  return seen;
}

}  // namespace

std::string location_text(std::string_view file, const trace::Span& span) {
  if (span.line <= 0) return std::string(file);
  if (span.column <= 0) return fmt::format("{}:{}", file, span.line);
  return fmt::format("{}:{}:{}", file, span.line, span.column);
}

std::string location_text(const trace::Trace& trace, const trace::Location& location) {
  return location_text(trace.text(location.file), location.span);
}

std::string count_text(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::string names_text(const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 12;
  const std::size_t shown = names.size() <= most_names ? names.size() : most_names - 1;
  std::string text;
  for (std::size_t index = 0; index < shown; ++index) append_phrase(text, ", ", "`" + names[index] + "`");
  return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

std::string occurrence_text(const analysis::Finding& finding) {
  std::string text;
  if (finding.repeats > 1) text = fmt::format("{} times", finding.repeats);
  if (finding.first_step) append_phrase(text, ", ", fmt::format("first at step {}", *finding.first_step));
  if (!finding.ranks.empty()) {
    append_phrase(text, ", ",
                  (finding.ranks.size() == 1 ? "on rank " : "on ranks ") +
                      trace::ranges_text(trace::ranges_of(finding.ranks)));
  }
  return text;
}

std::string exemption_text(const analysis::Finding& finding) {
  return finding.exemption ? finding.exemption->name + ": " + finding.exemption->reason : "";
}

std::string cut_text(const trace::Trace& trace, const analysis::FurtherCut& cut) {
  const std::string place = cut.location.known() ? " at " + location_text(trace, cut.location) : "";
  return fmt::format("{}{}: {}", cut.rule, place, cut.message);
}

std::vector<std::string> call_stack(const trace::Trace& trace, trace::FrameId frame, Length length) {
  constexpr std::size_t most_calls = 5;
  std::vector<std::pair<std::string, std::size_t>> calls;
  while (frame != trace::FrameId::none && trace.frames()[frame].caller != trace::FrameId::none) {
    const trace::Frame& callee = trace.frames()[frame];
    const std::string& function = trace.text(callee.function);
    const std::string call = fmt::format("{}called at {}", function.empty() ? "" : "in `" + function + "`, ",
                                         location_text(trace, trace.location(callee.caller)));
    if (calls.empty() || calls.back().first != call) calls.emplace_back(call, 0);
    ++calls.back().second;
    frame = callee.caller;
  }
  std::vector<std::string> lines;
  lines.reserve(calls.size());
  for (const auto& [call, count] : calls) {
    lines.push_back(count == 1 ? call : fmt::format("{} ({} times)", call, count));
  }
  if (length == Length::brief && lines.size() > most_calls + 1) {
    lines[most_calls - 1] = fmt::format("... {} more calls", lines.size() - most_calls);
    lines.erase(lines.begin() + most_calls, lines.end() - 1);
  }
  return lines;
}

bool lacks_a_query(const analysis::Examination& examination) {
  return analysis::checked_nothing(examination.diagnosis) &&
         analysis::outcome(examination) == analysis::Outcome::unchecked;
}

bool asks_about_nothing(const analysis::Examination& examination) {
  const std::vector<analysis::QueryVerdict>& queries = examination.diagnosis.queries;
  return !queries.empty() &&
         std::all_of(queries.begin(), queries.end(), [](const auto& query) { return query.sources.empty(); });
}

std::string no_query_text(const trace::Trace& trace) {
  if (!trace.queries.empty()) return "no gradient query had a source";
  return trace.run.recorded || trace.run.truncated ? "no gradient query was recorded"
                                                   : "the program asked for no gradient";
}

std::string failure_help(const analysis::Examination& examination) {
  const std::optional<trace::Failure>& failure = examination.trace->run.failure;
  std::string help = failure ? failure->help : "";
  if (!examination.diagnosis.coverage.made_up_datasets.empty())
    append_phrase(help, "\n",
                  "the data is made up, so this may not happen with the real data; `whygrad run` tells");
  return help;
}

const analysis::CoverageGap* limit_gap(const analysis::Examination& examination) {
  const std::vector<analysis::CoverageGap>& gaps = examination.diagnosis.coverage.gaps;
  const auto found =
      std::ranges::find(gaps, analysis::CoverageGap::Kind::limit, &analysis::CoverageGap::kind);
  return found == gaps.end() ? nullptr : &*found;
}

std::string exception_text(const std::string& type, const std::string& message) {
  std::string text = type;
  const std::size_t start = message.find_first_not_of(" \r\n");
  if (start != std::string::npos) {
    append_phrase(text, ": ", message.substr(start, message.find_first_of("\r\n", start) - start));
  }
  return text;
}

std::string brief_exception_text(const std::string& type, const std::string& message) {
  constexpr std::size_t widest = 130;
  return clipped(printable(exception_text(type, message)), widest);
}

bool is_shown(const analysis::Finding& finding, const Options& options) {
  return finding.severity != Severity::note || options.notes || options.fail_on == Severity::note;
}

std::string input_title(const analysis::Examination& examination) {
  const std::optional<int>& rank = examination.trace->run.rank;
  if (!rank) return examination.name;
  const std::string ranked = fmt::format("rank {}", *rank);
  return examination.name == ranked ? ranked : fmt::format("{} ({})", examination.name, ranked);
}

bool repeats_another_rank(Examinations all, const analysis::Examination& examination) {
  const trace::Run& run = examination.trace->run;
  if (&examination == all.data() || !run.rank) return false;
  const analysis::Examination& before = *(&examination - 1);
  const analysis::Diagnosis& diagnosis = examination.diagnosis;
  // Equal coverages list the same ranks, so the two are of one run.
  return diagnosis.coverage.ranks.size() > 1 && diagnosis.coverage == before.diagnosis.coverage &&
         before.trace->run.rank < run.rank && !run.crashed() && diagnosis.findings.empty() &&
         !diagnosis.queries.empty() && statuses_seen(examination) == statuses_seen(before);
}

Summary summarize(Examinations examinations, const Options& options) {
  const Tally tally = tally_up(examinations);
  Summary summary{.detail = summary_detail(tally, examinations, options)};
  if (tally.errors > 0) summary.verdict = count_text(tally.errors, "error");
  if (tally.warnings > 0) append_phrase(summary.verdict, ", ", count_text(tally.warnings, "warning"));

  const bool unchecked = tally.failed + tally.without_query > 0 ||
                         outcome(examinations, options.fail_on) == analysis::Outcome::unchecked;
  if (tally.errors > 0 || unchecked) {
    summary.tone = Summary::Tone::error;
  } else if (tally.warnings + tally.broken_components + tally.gaps.size() > 0 ||
             outcome(examinations, Severity::warning) != analysis::Outcome::healthy) {
    summary.tone = Summary::Tone::warning;
  }
  if (!summary.verdict.empty()) return summary;

  const bool spotless = summary.tone == Summary::Tone::good && tally.ignored == 0 &&
                        outcome(examinations, options.fail_on) == analysis::Outcome::healthy;
  if (unchecked) {
    summary.verdict = tally.queries > 0 ? "not fully checked" : "not checked";
  } else if (tally.queries == 0 && tally.broken_components > 0) {
    summary.verdict = count_text(tally.broken_components, "broken component");
  } else {
    summary.verdict = spotless ? "healthy" : "no errors or warnings";
  }
  return summary;
}

}  // namespace whygrad::report
