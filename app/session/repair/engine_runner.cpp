#include "app/session/repair/engine_runner.hpp"

#include <algorithm>

namespace whygrad::session {
namespace {

// What all the cheap runs of one search may take: a few tenths of a second.
constexpr double cheap_ops = 50'000;
constexpr double elements_per_op = 200;
// Plain Python leaves nothing in a Trace, and an edit may make a loop endless, so each run has limits too.
constexpr std::int64_t cheap_limit_on_steps = 2'000'000;
constexpr std::int64_t cheap_limit_on_ops = 200'000;

// The steps that were only watched count like those that were recorded.
double work_of(const analysis::Examination& run) {
  double work = static_cast<double>(run.trace->nodes.size());
  for (const trace::Value& value : run.trace->values)
    work += static_cast<double>(std::max<std::int64_t>(value.stats.size, 0)) / elements_per_op;
  const analysis::Coverage& coverage = run.diagnosis.coverage;
  const std::int64_t full = trace::count_in(coverage.full);
  return full == 0 ? work : work * static_cast<double>(coverage.steps) / static_cast<double>(full);
}

bool ran_out(const trace::Run& run) {
  return run.failure && run.hit_a_limit() &&
         (run.failure->type == "TimeoutError" || run.failure->type == "ResourceExhaustedError");
}

}  // namespace

ExaminedRun EngineRunner::run(const Trial& trial) {
  constexpr const char* too_large = "the model is too large to run again unasked; `--diff` tries the fix";
  Options options = session_.options_;
  options.progress = progress_;
  const bool is_cheap = effort_ == Effort::cheap;
  if (is_cheap) {
    if (spent_ > cheap_ops || spent_ + work_of(session_.examination()) > cheap_ops)
      return {.problem = too_large};
    options.limits.steps = std::min(options.limits.steps, cheap_limit_on_steps);
    options.limits.ops = std::min(options.limits.ops, cheap_limit_on_ops);
  }
  Session edited = session_.edited(trial.edits, std::move(options));
  if (is_cheap && ran_out(edited.trace().run)) {
    spent_ = 2 * cheap_ops;
    return {.problem = too_large};
  }
  edited.analyze();
  if (is_cheap) spent_ += work_of(edited.examination());
  return {{std::move(edited.examination_)}, std::move(edited.sources_)};
}

}  // namespace whygrad::session
