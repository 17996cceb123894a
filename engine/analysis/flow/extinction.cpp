#include "engine/analysis/flow/extinction.hpp"

#include <algorithm>

namespace whygrad::analysis {
namespace {

constexpr double float32_noise = 1e-6;

bool only_noise_left(const TraceIndex& index, const BackwardStep& step, const Stats& outgoing) {
  const OpKind kind = index.kind(index.trace.nodes[step.node]);
  if (kind != OpKind::squash && kind != OpKind::softmax) return false;
  const Gradient* incoming = main_incoming(step);
  if (incoming == nullptr || !outgoing.measured() || outgoing.non_finite() || outgoing.all_zero())
    return false;
  // A logarithm after the op sends a huge gradient that the op rightly scales back, hence the cap.
  return outgoing.norm <= float32_noise * std::min(incoming->stats.norm, 1.0);
}

// The values whose uses send them gradients that cancel, but for rounding.
std::vector<ValueId> cancelled_to_noise(const Trace& trace, const Query& query) {
  std::vector<ValueId> cancelled;
  SparseMap<ValueId, double> largest_part;
  for (const BackwardStep& step : query.steps) {
    for (const Gradient& sum : step.incoming) {
      const bool is_small =
          sum.stats.norm > 0 && sum.stats.norm <= float32_noise * largest_part.get(sum.value);
      if (!is_small || sum.stats.non_finite()) continue;
      // In double precision, such a remainder is a true result.
      if (trace.text(trace.values[sum.value].dtype) != "float64") cancelled.push_back(sum.value);
    }
    for (const Gradient& part : step.outgoing)
      largest_part[part.value] = std::max(largest_part.get(part.value), part.stats.norm);
  }
  return cancelled;
}

}  // namespace

IdSet<ValueId> fed_by_noise_alone(const TraceIndex& index, const Query& query) {
  const auto leaves_noise = [&](const BackwardStep& step) {
    return !step.outgoing.empty() && only_noise_left(index, step, step.outgoing.front().stats);
  };
  const std::vector<ValueId> cancelled = cancelled_to_noise(index.trace, query);
  if (cancelled.empty() && std::none_of(query.steps.begin(), query.steps.end(), leaves_noise)) return {};

  IdSet<ValueId> noise_alone;
  for (const ValueId value : cancelled) noise_alone.insert(value);
  IdSet<ValueId> got_signal;
  IdSet<ValueId> got_noise;
  std::vector<ValueId> candidates;
  for (const BackwardStep& step : query.steps) {
    const bool passes_noise =
        std::all_of(step.incoming.begin(), step.incoming.end(), [&](const Gradient& in) {
          return in.stats.all_zero() || noise_alone.contains(in.value) ||
                 (got_noise.contains(in.value) && !got_signal.contains(in.value));
        });
    for (const Gradient& out : step.outgoing) {
      if (out.stats.all_zero()) continue;
      if (!passes_noise && !only_noise_left(index, step, out.stats)) {
        got_signal.insert(out.value);
      } else if (got_noise.insert(out.value)) {
        candidates.push_back(out.value);
      }
    }
  }
  for (const ValueId value : candidates) {
    if (!got_signal.contains(value)) noise_alone.insert(value);
  }
  return noise_alone;
}

bool extinguished(const TraceIndex& index, const BackwardStep& step, const Stats& outgoing) {
  return outgoing.all_zero() || only_noise_left(index, step, outgoing);
}

std::vector<Extinction> find_extinctions(const TraceIndex& index, const BackwardPass& pass,
                                         const IdSet<ValueId>& noise, ValueId source) {
  const auto is_dead = [&](const Gradient& gradient) {
    return gradient.stats.all_zero() || noise.contains(gradient.value);
  };
  std::vector<Extinction> found;
  IdSet<ValueId> seen;
  for (std::vector<ValueId> pending{source}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Contribution& part : pass.contributions(value)) {
      const std::vector<Gradient>& incoming = part.step->incoming;
      if (!std::all_of(incoming.begin(), incoming.end(), is_dead)) {
        found.push_back({part.step, value, !extinguished(index, *part.step, *part.stats)});
        continue;
      }
      for (const Gradient& gradient : incoming) {
        if (seen.insert(gradient.value)) pending.push_back(gradient.value);
      }
    }
  }
  return found;
}

}  // namespace whygrad::analysis
