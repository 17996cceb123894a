#include "app/cli/run/trial/first_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include <fmt/core.h>

namespace whygrad::cli {
namespace {

using namespace std::chrono_literals;

// A trial that ended with the last query would make such a finding vanish, whatever the edit.
bool follows_last_query(const analysis::Finding& finding, const trace::Trace& trace) {
  if (trace.queries.empty()) return true;
  const auto first = std::ranges::find(trace.gradient_reads, finding.frame, &trace::GradientRead::frame);
  return first != trace.gradient_reads.end() && first->moment >= (trace.queries.end() - 1)->moment;
}

}  // namespace

std::string TrialBounds::text() const {
  const std::string last = end ? fmt::format(" {} {} {}", end->step, end->queries, end->updates) : "";
  return fmt::format("{} {}{}", steps, processes, last);
}

FirstRun::FirstRun(std::span<const analysis::Examination> processes, Milestones milestones, WallTime began,
                   int stop_after)
    : milestones_(std::move(milestones)), began_(began), stop_after_(stop_after) {
  for (const analysis::Examination& process : processes) {
    const trace::Trace& trace = *process.trace;
    trainers_ += !trace.queries.empty() || trace.run.rank ? 1 : 0;
    steps_ = std::max(steps_, process.diagnosis.coverage.steps);
    was_cut_short_by_fault_ |= process.diagnosis.failure_explained || !trace.skipped_losses.empty();
    for (const analysis::Finding& finding : process.diagnosis.findings)
      has_finding_at_end_ |= !finding.fixes.empty() && follows_last_query(finding, trace);
  }
}

TrialBounds FirstRun::bounds_for(std::int64_t wanted_steps) const {
  TrialBounds bounds{.steps = std::max<std::int64_t>(wanted_steps, 1), .processes = trainers_};
  // A job that a fault stopped, or made skip its steps, was meant to take more.
  if (!was_cut_short_by_fault_ && has_finding_at_end_) {
    bounds.steps = steps_ + 1;
  } else if (!was_cut_short_by_fault_) {
    bounds.steps = std::min(bounds.steps, steps_);
    const auto progress = [](const Milestone& at) { return std::tie(at.step, at.queries, at.updates); };
    for (const std::vector<Milestone>& process : milestones_) {
      const Milestone& last = process.back();
      if (last.is_end && (!bounds.end || progress(*bounds.end) < progress(last))) bounds.end = last;
    }
  }
  if (stop_after_ > 0) bounds.steps = std::min<std::int64_t>(bounds.steps, stop_after_);
  bounds.time = patience_for(bounds.steps);
  return bounds;
}

WallTime FirstRun::began_to_train() const {
  WallTime first = ended_;
  for (const std::vector<Milestone>& process : milestones_) first = std::min(first, process.front().time);
  return first;
}

// The least is for what the first run found in a cache, such as a compiled model.
std::chrono::seconds FirstRun::patience_for(std::int64_t steps) const {
  if (const char* given = std::getenv("WHYGRAD_TRIAL_SECONDS"); given != nullptr && std::atoi(given) > 0)
    return std::chrono::seconds(std::atoi(given));
  constexpr int factor = 5;
  WallTime there = milestones_.empty() ? ended_ : began_;
  for (const std::vector<Milestone>& process : milestones_) {
    const auto past = std::ranges::find_if(process, [&](const Milestone& at) { return at.step > steps; });
    there = std::max(there, past != process.end() ? past->time : ended_);
  }
  return 60s + factor * std::chrono::ceil<std::chrono::seconds>(there - began_);
}

}  // namespace whygrad::cli
