#include "app/session/repair/trials.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/compare/finding_changes.hpp"
#include "engine/analysis/history/loss_curve.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::session {
namespace {

constexpr int most_cheap_trials = 32;
constexpr int most_engine_trials = 400;
constexpr int most_job_trials = 16;
// Enough to show what a fix does to the next step. A recorder takes as many op by op from the start.
constexpr std::int64_t steps_at_a_fault = 3;
constexpr std::int64_t most_late_steps = 16;

}  // namespace

// Late steps far apart would fill the recording before its end. The earlier ones are then only watched, which
// still measures each gradient.
void NeededSteps::add(const NeededSteps& more) {
  count = std::max(count, more.count);
  if (!late || !more.late) {
    if (more.late) late = more.late;
    return;
  }
  const trace::Range both{std::min(late->first, more.late->first), std::max(late->last, more.late->last)};
  late = both.last - both.first < most_late_steps ? both : std::max(*late, *more.late);
}

Trials::Trials(const ExaminedRun& original, Runner& runner, const RepairOptions& options)
    : runner_(runner),
      options_(options),
      original_{edits::Revision(original.sources), std::make_shared<ExaminedRun>(original)},
      bound_(!runner.is_pure()                 ? most_job_trials
             : options.effort == Effort::cheap ? most_cheap_trials
                                               : most_engine_trials) {
  std::int64_t steps = 1;
  for (const analysis::Examination& process : original.processes) {
    if (process.trace->run.crashed()) return;
    steps = std::max(steps, process.diagnosis.coverage.steps);
  }
  original_steps_ = steps;
}

// The steps after the fault's own count too, since that one may rightly have no gradient once it is mended,
// as a batch with an empty mask has. No more than the job had, so that a short one is stopped before it saves
// its results again.
NeededSteps Trials::steps_for(proof::FindingId id) const {
  const trace::Trace& trace = *original_.run->processes[id.process].trace;
  const analysis::Finding& finding = original_.finding(id);
  const std::int64_t seen_in = finding.query == trace::QueryId::none ? finding.first_step.value_or(0)
                                                                     : trace.queries[finding.query].step;
  const std::int64_t last = seen_in + steps_at_a_fault - 1;
  NeededSteps steps{std::max(compare::steps_to_show(trace, finding), last + 1)};
  // A second loop with an optimizer of its own counts from 0 again, behind the first.
  for (const trace::QueryId query : trace.queries.ids()) {
    if (finding.query == trace::QueryId::none || query >= finding.query) break;
    steps.count = std::max(steps.count, trace.queries[query].step + 2);
  }
  steps.count = std::min(steps.count, original_steps_.value_or(steps.count));
  if (seen_in >= steps_at_a_fault) {
    const std::int64_t onset = std::min(finding.first_step.value_or(seen_in), seen_in);
    steps.late = {std::max(onset, last - most_late_steps + 1), last};
  }
  return steps;
}

std::optional<NeededSteps> Trials::more_than(const NeededSteps& steps) const {
  NeededSteps more = steps;
  more.count += static_cast<std::int64_t>(analysis::settling_steps.value);
  more.count = std::min(more.count, original_steps_.value_or(more.count));
  if (more.count <= steps.count) return std::nullopt;
  return more;
}

Version Trials::run_plain(const NeededSteps& steps, int repeat, std::string purpose) {
  return run(original_.revision, steps, std::move(purpose), repeat);
}

Version Trials::run(edits::Revision revision, const NeededSteps& steps, std::string purpose, int repeat) {
  for (const Made& made : made_) {
    if (made.edits == revision.edits() && made.steps == steps && made.repeat == repeat)
      return {std::move(revision), made.run};
  }
  auto result = std::make_shared<ExaminedRun>();
  if (count_ == bound_) {
    result->problem = options_.effort == Effort::cheap
                          ? "there are too many fixes to try unasked; `--diff` tries them"
                          : fmt::format("the search had used up its {} trials", bound_);
  } else if (!is_cancelled()) {
    const Trial trial{revision.edits(), revision.texts(), steps.count,
                      steps.late,       ++count_,         std::move(purpose)};
    if (options_.announce) options_.announce(trial);
    try {
      *result = runner_.run(trial);
      if (result->problem.empty() && result->processes.empty()) result->problem = "the trial left no trace";
    } catch (const trace::InputError&) {
      result = nullptr;
    }
    if (!are_pure()) made_.push_back({revision.edits(), steps, repeat, result});
  }
  if (is_cancelled())
    result = std::make_shared<ExaminedRun>(ExaminedRun{.problem = "the search was cancelled"});
  return {std::move(revision), std::move(result)};
}

}  // namespace whygrad::session
