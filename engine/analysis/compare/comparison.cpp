#include "engine/analysis/compare/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/compare/finding_changes.hpp"
#include "engine/analysis/compare/op_partings.hpp"
#include "engine/analysis/compare/source_changes.hpp"

namespace whygrad::compare {
namespace {

void tell_once(Comparison& comparison, std::string sentence) {
  if (!contains(comparison.left_out, sentence)) comparison.left_out.push_back(std::move(sentence));
}

void tell_of_gaps(Comparison& comparison, Side side) {
  const std::string_view name = side_name(side);
  if (!comparison.runs[side].caveat.empty())
    tell_once(comparison, fmt::format("{}: {}", name, comparison.runs[side].caveat));
  for (const Examination& process : comparison.runs[side].processes) {
    if (has_unexplained_crash(process) && !process.trace->run.hit_a_limit()) {
      const Failure& failure = *process.trace->run.failure;
      tell_once(comparison, fmt::format("{} failed for a reason that no finding explains: {}: {}", name,
                                        failure.type, failure.message.substr(0, failure.message.find('\n'))));
    } else if (checked_nothing(process.diagnosis)) {
      tell_once(comparison, fmt::format("{} got to no gradient of any source", name));
    }
    for (const CoverageGap& gap : process.diagnosis.coverage.gaps)
      tell_once(comparison, fmt::format("{}: {}", name, gap.message));
  }
}

void tell_of_steps(Comparison& comparison, const Pairing& pairing) {
  if (comparison.common_steps == 0) return;
  for (const Side side : sides) {
    const std::int64_t steps = pairing.diagnosis(side).coverage.steps;
    if (steps <= comparison.common_steps) continue;
    tell_once(comparison, fmt::format("only {} has {}, of which just the findings count", side_name(side),
                                      steps_text({comparison.common_steps, steps - 1})));
  }
  if (!have_comparable_ops(pairing)) {
    tell_once(comparison, fmt::format("the ops, since OLD was run by {} and NEW by {}",
                                      pairing.trace(Side::old_run).run.producer,
                                      pairing.trace(Side::new_run).run.producer));
  } else if (comparison.steps_by_op.empty()) {
    tell_once(comparison, "the ops, since no query was recorded op by op in both runs");
  }
}

// The op that is named may be a later one than the first, or none.
void tell_of_unrecorded_parting(Comparison& comparison) {
  if (!comparison.step || comparison.steps_by_op.empty()) return;
  const Range steps = comparison.step->steps;
  const auto holds_them = [&](const Range& range) {
    return range.first <= steps.first && steps.last <= range.last;
  };
  if (std::ranges::any_of(comparison.steps_by_op, holds_them) ||
      !comparison.runs.after.processes.front().trace->run.recorded)
    return;
  tell_once(comparison,
            fmt::format("the ops of {}, where the runs part; record both with `--steps {}:{}`",
                        steps_text(steps), std::max<std::int64_t>(steps.first - 1, 0), steps.last));
}

void tell_of_lone_line(Comparison& comparison, const Pairing& pairing, const Both<QueryLine>& line) {
  const Side side = line.before.empty() ? Side::new_run : Side::old_run;
  if (checked_nothing(pairing.diagnosis(other(side)))) return;
  const Trace& trace = pairing.trace(side);
  const Location place = trace.location(trace.queries[line[side].front()].frame);
  tell_once(comparison, fmt::format("only {} makes the query at {}:{}", side_name(side),
                                    trace.text(place.file), place.span.line));
}

// Ranks mostly change alike, and then the first tells of it.
void add_source_changes(Comparison& comparison, std::vector<SourceChange> changes) {
  for (SourceChange& change : changes) {
    const bool is_told = std::ranges::any_of(comparison.sources, [&](const SourceChange& told) {
      return told.places.after.process != change.places.after.process && told.patterns == change.patterns &&
             told.kinds.before == change.kinds.before && told.kinds.after == change.kinds.after;
    });
    if (!is_told) comparison.sources.push_back(std::move(change));
  }
}

void take_earlier(std::optional<StepParting>& first, std::optional<StepParting> found) {
  if (found && (!first || found->steps < first->steps)) first = std::move(found);
}

void compare_lines(Comparison& comparison, const Pairing& pairing, bool is_first) {
  for (const Both<QueryLine>& line : pairing.lines) {
    if (line.before.empty() || line.after.empty()) {
      tell_of_lone_line(comparison, pairing, line);
      if (ended_early(pairing.trace(line.before.empty() ? Side::old_run : Side::new_run))) continue;
    }
    const LineReadings readings(pairing, line);
    if (readings.segments.empty()) continue;
    add_source_changes(comparison, source_changes(readings));
    take_earlier(comparison.step, first_differing_step(readings));
    if (!is_first || line.before.empty() || line.after.empty()) continue;
    if (Losses losses = losses_of(readings);
        !losses.readings.before.empty() || !losses.readings.after.empty())
      comparison.losses.push_back(std::move(losses));
  }
}

void compare_processes(Comparison& comparison, const Pairing& pairing, bool is_first) {
  compare_lines(comparison, pairing, is_first);
  OpPartings partings = op_partings(pairing);
  if (is_first) comparison.steps_by_op = partings.steps;
  const auto rank = [](const std::vector<OpParting>& ops) {
    return std::pair(ops.back().kind != OpParting::Kind::structure, ops.front().step);
  };
  if (!partings.first.empty() && (comparison.ops.empty() || rank(partings.first) < rank(comparison.ops)))
    comparison.ops = std::move(partings.first);
}

// A source without a name goes by its line or its code, which is no name that anybody changed.
void list_renamed(Comparison& comparison, const Pairing& pairing) {
  std::set<std::string_view> sources;
  for (const QueryVerdict& query : pairing.diagnosis(Side::new_run).queries) {
    for (const SourceVerdict& source : query.sources) sources.insert(source.name);
  }
  for (const auto& [before, after] : pairing.sources.before) {
    if (before != after && sources.contains(after) &&
        (before + after).find_first_of(" (") == std::string::npos)
      comparison.renamed.push_back({before, after});
  }
}

// A gap that OLD has too, under findings that both have, is no news.
bool is_new_unchecked(const Comparison& comparison, Severity fail_on, bool has_new_findings) {
  const std::vector<Examination>& processes = comparison.runs.after.processes;
  if (std::ranges::any_of(processes, has_unexplained_crash)) return true;
  if (has_new_findings) return false;
  std::set<CoverageGap::Kind> old_gaps;
  for (const Examination& process : comparison.runs.before.processes) {
    for (const CoverageGap& gap : process.diagnosis.coverage.gaps) old_gaps.insert(gap.kind);
  }
  return std::ranges::any_of(processes, [&](const Examination& process) {
    const auto is_news = [&](const CoverageGap& gap) { return !old_gaps.contains(gap.kind); };
    return outcome(process, fail_on) == Outcome::unchecked ||
           std::ranges::any_of(process.diagnosis.coverage.gaps, is_news);
  });
}

// As an empty file is. A program that crashed before its first query is a run that a mended one may follow.
bool is_blank(const Examination& process) {
  return checked_nothing(process.diagnosis) && !process.trace->run.crashed();
}

}  // namespace

std::string_view to_string(GradientKind kind) {
  constexpr std::string_view names[] = {"finite",          "zero",         "None",  "frozen",
                                        "NaN or infinite", "not measured", "absent"};
  return names[static_cast<std::size_t>(kind)];
}

const Finding* Comparison::finding(const FindingChange& change, Side side) const {
  const Place& place = change.places[side];
  return place.finding ? &process(side, place).diagnosis.findings[*place.finding] : nullptr;
}

Comparison compare_runs(Both<ComparedRun> runs, Severity fail_on) {
  Comparison comparison{std::move(runs)};
  for (const Side side : sides) tell_of_gaps(comparison, side);
  const std::vector<Pairing> pairings = pair_processes(comparison);
  comparison.findings = finding_changes(comparison, pairings, fail_on);
  const auto has_nothing = [&](Side side) { return checked_nothing(pairings.front().diagnosis(side)); };
  comparison.common_steps = std::ranges::any_of(sides, has_nothing) ? 0 : pairings.front().common_steps();
  for (const Pairing& pairing : pairings)
    compare_processes(comparison, pairing, &pairing == &pairings.front());
  if (!comparison.ops.empty()) {
    const OpParting& op = comparison.ops.front();
    const bool is_in_structure = op.kind == OpParting::Kind::structure;
    take_earlier(
        comparison.step,
        StepParting{{op.step, op.step},
                    is_in_structure ? "the ops differ, while the loss and the gradients are still alike"
                                    : "values differ, while the loss and the gradients are still alike",
                    op.places});
  }
  list_renamed(comparison, pairings.front());
  tell_of_steps(comparison, pairings.front());
  tell_of_unrecorded_parting(comparison);

  const bool has_new_findings = std::ranges::any_of(comparison.findings, &FindingChange::fails);
  if (has_new_findings) comparison.verdict = Verdict::new_findings;
  if (is_new_unchecked(comparison, fail_on, has_new_findings)) {
    comparison.verdict = Verdict::unchecked;
  } else if (!has_new_findings && std::ranges::all_of(comparison.runs.before.processes, is_blank)) {
    comparison.verdict = Verdict::unchecked;
    comparison.unchecked = Side::old_run;
  }
  return comparison;
}

}  // namespace whygrad::compare
