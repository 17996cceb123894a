#include "engine/analysis/views/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace whygrad::analysis {
namespace {

using trace::Range;

std::span<const TimelineSample> samples_in(const std::vector<TimelineSample>& samples, Range steps) {
  const auto first = std::partition_point(samples.begin(), samples.end(), [&](const TimelineSample& sample) {
    return sample.steps.last < steps.first;
  });
  const auto end = std::partition_point(
      first, samples.end(), [&](const TimelineSample& sample) { return sample.steps.first <= steps.last; });
  return {first, end};
}

// The root of a sum of squares, which neither overflows nor underflows on the way.
class NormOfParts {
 public:
  void add(double part) {
    if (part > largest_) {
      sum_ = 1 + sum_ * (largest_ / part) * (largest_ / part);
      largest_ = part;
    } else if (part > 0) {
      sum_ += (part / largest_) * (part / largest_);
    }
  }
  double total() const { return largest_ * std::sqrt(sum_); }

 private:
  double largest_ = 0;
  double sum_ = 0;
};

// The sources of a span need not have had their extremes at the same step, so these give only bounds.
Reading joint_norm(const TimelineSample& sample, std::span<const std::uint32_t> sources) {
  if (sources.empty() || sample.sources.empty()) return Reading::of(ReadingKind::unmeasured, sample.steps);
  if (sources.size() == 1) return sample.sources[sources.front()];
  Reading joint{.kinds = 0, .steps = sample.sources.front().steps};
  NormOfParts low;
  NormOfParts high;
  for (const std::uint32_t source : sources) {
    const Reading& part = sample.sources[source];
    joint.kinds |= part.kinds;
    if (part.is(ReadingKind::finite)) low.add(part.low);
    high.add(part.high);
  }
  joint.low = low.total();
  joint.high = high.total();
  joint.is_bound = joint.low != joint.high;
  return joint;
}

Reading joint_update(const TimelineSample& sample, std::span<const std::uint32_t> sources) {
  Reading joint = joint_norm(sample, sources);
  if (!joint.has(ReadingKind::finite)) return joint;
  NormOfParts weights;
  for (const std::uint32_t source : sources) {
    if (sample.sources[source].has_number()) weights.add(sample.weights[source]);
  }
  const double share = joint.high / weights.total();
  if (!std::isfinite(share)) return Reading::of(ReadingKind::from_zero, sample.steps);
  joint.low = joint.high = share;
  return joint;
}

// Kept passes are exact. A span speaks for the steps that they leave out.
template <typename Read>
Reading over_samples(const Timeline& timeline, Range steps, Read read) {
  Reading all = Reading::of(ReadingKind::unmeasured, steps);
  std::vector<std::int64_t> known;
  for (const TimelineSample& pass : samples_in(timeline.passes, steps)) {
    const Reading reading = read(pass);
    if (reading.is(ReadingKind::unmeasured)) continue;
    all = over_both(all, reading);
    if (known.empty() || known.back() != pass.steps.first) known.push_back(pass.steps.first);
  }
  for (const auto& line : timeline.spans) {
    for (const TimelineSample& span : samples_in(line.second, steps)) {
      const Range shared{std::max(steps.first, span.steps.first), std::min(steps.last, span.steps.last)};
      const auto kept = std::upper_bound(known.begin(), known.end(), shared.last) -
                        std::lower_bound(known.begin(), known.end(), shared.first);
      const bool leaves_steps_out = kept <= shared.last - shared.first;
      // Of the several passes of a watched step, the trace may keep just one.
      const bool may_leave_passes_out =
          span.recorded.first == span.recorded.last && !timeline.period_at(shared.first).is_full;
      if (!leaves_steps_out && !may_leave_passes_out) continue;
      const Reading reading = read(span);
      if (leaves_steps_out || reading.low != reading.high) all = over_both(all, reading);
    }
  }
  return all;
}

}  // namespace

const Period& Timeline::period_at(std::int64_t step) const {
  return *std::partition_point(periods.begin(), periods.end() - 1,
                               [&](const Period& period) { return period.last < step; });
}

const Period* Timeline::graph_period(std::int64_t step) const {
  const Period* found = nullptr;
  for (const Period& period : periods) {
    if (found != nullptr && period.first > step) break;
    if (period.is_full) found = &period;
  }
  return found;
}

std::int64_t Timeline::next_stop(std::int64_t step, int direction) const {
  if (periods.empty()) return step;
  const Period& here = period_at(step);
  if (direction > 0) return std::min(here.last + 1, steps() - 1);
  return step > here.first ? here.first : period_at(here.first - 1).first;
}

const ModelPart* Timeline::find(std::string_view path) const {
  if (path.empty()) return &parts.front();
  const auto found = parts_by_path.find(path);
  return found == parts_by_path.end() ? nullptr : &parts[found->second];
}

const ModelPart* Timeline::find(trace::VariableId variable) const {
  const std::size_t at = trace::row(variable);
  const bool is_source = at < source_of_variable.size() && source_of_variable[at] != trace::no_row;
  return is_source ? &source(source_of_variable[at]) : nullptr;
}

const TimelineSample* Timeline::pass(trace::QueryId id) const {
  const auto found = std::ranges::find(passes, id, &TimelineSample::query);
  return found == passes.end() ? nullptr : &*found;
}

Reading Timeline::loss(Range steps) const {
  Reading all = over_samples(*this, steps, [](const TimelineSample& sample) { return sample.loss; });
  for (auto step = std::lower_bound(skipped_losses.begin(), skipped_losses.end(), steps.first);
       step != skipped_losses.end() && *step <= steps.last; ++step)
    all = over_both(all, Reading::of(ReadingKind::non_finite, {*step, *step}));
  return all;
}

Reading Timeline::gradient(std::span<const std::uint32_t> sources, Range steps) const {
  return over_samples(*this, steps,
                      [&](const TimelineSample& sample) { return joint_norm(sample, sources); });
}

Reading Timeline::gradient_in(std::span<const std::uint32_t> sources, trace::QueryId id) const {
  const TimelineSample* kept = pass(id);
  return kept == nullptr ? Reading{} : joint_norm(*kept, sources);
}

Reading Timeline::update(std::span<const std::uint32_t> sources, Range steps) const {
  Reading all = Reading::of(ReadingKind::unmeasured, steps);
  for (const TimelineSample& sample : samples_in(updates, steps))
    all = over_both(all, joint_update(sample, sources));
  const auto is_idle = [&](std::uint32_t number) {
    return source(number).idle_from.value_or(INT64_MAX) <= steps.first;
  };
  if (all.is(ReadingKind::unmeasured) && !sources.empty() && std::ranges::all_of(sources, is_idle))
    return Reading::of(ReadingKind::none, steps);
  return all;
}

Reading Timeline::reading(Measure measure, std::span<const std::uint32_t> sources, Range steps) const {
  if (measure == Measure::loss) return loss(steps);
  return measure == Measure::gradient ? gradient(sources, steps) : update(sources, steps);
}

bool is_within(std::string_view path, std::string_view module) {
  if (module.empty() || path == module) return true;
  return path.starts_with(module) && (path[module.size()] == '.' || path[module.size()] == '/');
}

}  // namespace whygrad::analysis
