#include "engine/autodiff/differences.hpp"

namespace whygrad::autodiff {

Numbers floating_elements(std::span<const Tensor> tensors) {
  Numbers all;
  for (const Tensor& x : tensors) {
    if (!tensor::is_floating(x.dtype())) continue;
    const Numbers elements = x.array().to_doubles();
    all.insert(all.end(), elements.begin(), elements.end());
  }
  return all;
}

Differences::Differences(RunState& run, const Record& record, const Backward& pass, std::size_t input)
    : run_(run),
      op_(*record.user_op),
      inputs_(pass.inputs.begin(), pass.inputs.end()),
      varied_(input),
      x_(pass.input(input).array()),
      weights_(floating_elements(pass.grads)),
      outputs_(floating_elements(pass.results)),
      epsilon_(tensor::epsilon(x_.dtype())) {
  for (const Tensor& result : pass.results) {
    if (tensor::is_floating(result.dtype())) epsilon_ = std::max(epsilon_, tensor::epsilon(result.dtype()));
  }
}

bool Differences::reproduces_outputs() { return outputs_at(0, x_.number(0)) == outputs_; }

bool Differences::passes_on_change(std::int64_t element) {
  const double moved = Array::scalar(x_.dtype(), x_.number(element) * 1.01 + 0.001).number();
  return outputs_at(element, moved)[element] == moved;
}

bool Differences::only_clamps(std::int64_t element) {
  constexpr double far = 1e4;
  const double low = outputs_at(element, -far)[element];
  const double high = outputs_at(element, far)[element];
  if (!(low < high) || (low == 0 && high == far)) return false;
  const double inside = Array::scalar(x_.dtype(), 0.7 * low + 0.3 * high).number();
  return outputs_[element] == std::clamp(x_.number(element), low, high) &&
         outputs_at(element, inside)[element] == inside;
}

bool Differences::stands_on_a_step(std::int64_t element, const Sample& sample) const {
  return sample.is_level() && outputs_[element] != 0;
}

Sample Differences::sample(std::int64_t element, double claimed) {
  // The right step depends on the scale at which the function bends, which may be the data's or 1.
  const double magnitude = std::fabs(x_.number(element));
  Sample best{claimed};
  double best_step = 0;
  for (const double scale : {std::max(magnitude, stats_of(x_).rms()), 1.0, magnitude}) {
    const double step = scale * std::cbrt(epsilon_);
    const Slope slope = scale > 0 ? slope_at(element, step) : Slope{};
    if (slope.doubt < best.numeric.doubt) {
      best.numeric = slope;
      best_step = step;
    }
    if (best.numeric.doubt <= 0.01 * best.size()) break;
  }
  // Closer looks, in case the step was too wide for a steep, wavy or finely stepped function.
  for (const double zoom : {16, 256}) {
    if (best_step == 0 || std::fabs(claimed - best.numeric.value) <= 0.01 * best.size()) break;
    const Slope close = slope_at(element, best_step / zoom);
    const bool differs = std::fabs(close.value - best.numeric.value) > close.doubt + best.numeric.doubt;
    if (differs && best.excess() > 0 && !close.is_level()) best.numeric = close;
    best.level_nearby = best.level_nearby || (zoom == 16 && close.is_level());
  }
  return best;
}

Numbers Differences::outputs_at(std::int64_t element, double value) {
  const Rehearsal rehearsal(run_);
  Array moved = x_.clone();
  tensor::visit_floating(moved.dtype(),
                         [&]<typename T>(T) { moved.mutable_data<T>()[element] = static_cast<T>(value); });
  inputs_[varied_] = constant(std::move(moved));
  Numbers outputs = floating_elements(op_.replay(inputs_));
  // A shape that depends on the data leaves nothing to compare.
  if (outputs.size() != outputs_.size()) outputs.assign(outputs_.size(), NAN);
  return outputs;
}

Differences::Change Differences::change_at(std::int64_t element, double value) {
  const Numbers outputs = outputs_at(element, value);
  Change change;
  double largest_term = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double term = std::fabs(weights_[i] * outputs_[i]);
    largest_term = std::max(largest_term, term);
    if (outputs[i] == outputs_[i]) continue;
    change.none = false;
    change.amount += weights_[i] * (outputs[i] - outputs_[i]);
    change.rounding += term * term;
  }
  // An output that did not change may have lost its change to rounding.
  change.rounding = epsilon_ * (change.none ? largest_term : std::sqrt(change.rounding));
  return change;
}

// From four one-sided slopes. On a smooth function the two central ones agree, and the gap between left and
// right halves with the step.
Slope Differences::slope_at(std::int64_t element, double step) {
  const double x = x_.number(element);
  Numbers slopes;
  Slope slope;
  double rounding = 0;
  for (const double offset : {-step, step, -step / 2, step / 2}) {
    const double moved = Array::scalar(x_.dtype(), x + offset).number();
    if (moved == x) return {};
    const Change change = change_at(element, moved);
    slopes.push_back(change.amount / (moved - x));
    rounding = std::max(rounding, change.rounding / std::fabs(moved - x));
    slope.flat = slope.flat || change.none;
  }
  slope.value = (slopes[2] + slopes[3]) / 2;
  const double curvature = std::fabs((slopes[0] + slopes[1]) / 2 - slope.value);
  const double kink = std::fabs(2 * (slopes[3] - slopes[2]) - (slopes[1] - slopes[0]));
  slope.doubt = 2 * curvature + kink + 2 * rounding;
  return std::isfinite(slope.doubt) ? slope : Slope{};
}

}  // namespace whygrad::autodiff
