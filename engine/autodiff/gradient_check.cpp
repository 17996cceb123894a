#include "engine/autodiff/gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include <fmt/core.h>

namespace whygrad::autodiff {
namespace {

using Numbers = std::vector<double>;

// The slope of sum(incoming * outputs) along one element of one input.
struct Slope {
  double value = 0;
  double doubt = HUGE_VAL;  // how far rounding, curvature, a kink or a jump may have moved it
  bool flat = false;        // no output changed, on one side at least

  bool is_level() const { return flat && value == 0; }
};

struct Sample {
  double claimed = 0;
  Slope numeric;
  bool level_nearby = false;  // on a step too narrow for `numeric` to see

  bool is_level() const { return level_nearby || numeric.is_level(); }
  bool is_sloped() const {
    return !level_nearby && !numeric.flat && std::fabs(numeric.value) > numeric.doubt;
  }
  bool is_telling() const { return is_level() || numeric.doubt <= size() / 2; }
  double size() const { return std::max(std::fabs(claimed), std::fabs(numeric.value)); }
  double excess() const { return std::max(0.0, std::fabs(claimed - numeric.value) - numeric.doubt); }
};

Numbers floating_elements(std::span<const Tensor> tensors) {
  Numbers all;
  for (const Tensor& x : tensors) {
    if (!tensor::is_floating(x.dtype())) continue;
    const Numbers elements = x.array().to_doubles();
    all.insert(all.end(), elements.begin(), elements.end());
  }
  return all;
}

class Differences {
 public:
  Differences(RunState& run, const Record& record, const Backward& pass, std::size_t input)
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

  bool reproduces_outputs() { return outputs_at(0, x_.number(0)) == outputs_; }

  // Outputs that equal the input may do so by chance, as `x * x` does at 0 and 1.
  bool passes_on_change(std::int64_t element) {
    const double moved = Array::scalar(x_.dtype(), x_.number(element) * 1.01 + 0.001).number();
    return outputs_at(element, moved)[element] == moved;
  }

  // The element passes unchanged between bounds. A ReLU does not count: there, a gradient without a mask is
  // the usual slip, while on a clamp it is the usual way to keep a value in range and still train it.
  bool only_clamps(std::int64_t element) {
    constexpr double far = 1e4;
    const double low = outputs_at(element, -far)[element];
    const double high = outputs_at(element, far)[element];
    if (!(low < high) || (low == 0 && high == far)) return false;
    const double inside = Array::scalar(x_.dtype(), 0.7 * low + 0.3 * high).number();
    return outputs_[element] == std::clamp(x_.number(element), low, high) &&
           outputs_at(element, inside)[element] == inside;
  }

  // A quantizer whose scale follows its largest element has a slope there, and stands on steps elsewhere.
  bool stands_on_a_step(std::int64_t element, const Sample& sample) const {
    return sample.is_level() && outputs_[element] != 0;
  }

  Sample sample(std::int64_t element, double claimed) {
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

 private:
  struct Change {
    double amount = 0;
    double rounding = 0;
    bool none = true;
  };

  Numbers outputs_at(std::int64_t element, double value) {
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

  Change change_at(std::int64_t element, double value) {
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
  Slope slope_at(std::int64_t element, double step) {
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

  RunState& run_;
  const UserOp& op_;
  Tensors inputs_;
  std::size_t varied_;
  Array x_;
  Numbers weights_;
  Numbers outputs_;
  double epsilon_;
};

// All of a small tensor. Of a large one: the largest claim, the extremes of the input, and an even spread.
std::vector<std::int64_t> elements_to_try(const Numbers& x, const Numbers& claimed) {
  const std::int64_t size = std::ssize(x);
  const std::int64_t spread = size > 100'000 ? 3 : 12;
  std::vector<std::int64_t> elements(std::min(size, spread));
  std::iota(elements.begin(), elements.end(), 0);
  if (size <= spread) return elements;
  // Multiples of the golden ratio fall into step with no row length.
  for (std::int64_t& element : elements)
    element = static_cast<std::int64_t>(std::fmod(0.6180339887 * static_cast<double>(element), 1) *
                                        static_cast<double>(size));
  const auto smaller = [](double a, double b) { return std::fabs(a) < std::fabs(b); };
  elements.push_back(std::max_element(claimed.begin(), claimed.end(), smaller) - claimed.begin());
  elements.push_back(std::min_element(x.begin(), x.end()) - x.begin());
  elements.push_back(std::max_element(x.begin(), x.end()) - x.begin());
  return elements;
}

std::optional<double> multiple_of(const Tensor& incoming, const Tensor& claimed) {
  if (incoming.shape() != claimed.shape() || !tensor::is_floating(incoming.dtype())) return std::nullopt;
  const Numbers from = incoming.array().to_doubles();
  const Numbers to = claimed.array().to_doubles();
  const double factor = std::inner_product(from.begin(), from.end(), to.begin(), 0.0) /
                        std::inner_product(from.begin(), from.end(), from.begin(), 0.0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (!(std::fabs(to[i] - factor * from[i]) <=
          8 * tensor::epsilon(claimed.dtype()) * std::fabs(to[i]) + 1e-12 * std::fabs(from[i])))
      return std::nullopt;
  }
  return factor;
}

void judge(std::vector<Sample> samples, trace::GradientCheck& check) {
  const auto any = [&samples](bool (Sample::*holds)() const) {
    return std::any_of(samples.begin(), samples.end(), std::mem_fn(holds));
  };
  check.flat_or_identity = check.flat_or_identity || (any(&Sample::is_level) && !any(&Sample::is_sloped));
  std::erase_if(samples, [](const Sample& sample) { return !sample.is_telling(); });
  if (samples.empty()) {
    check.skipped = "finite differences are too noisy here, or every point tried is at a kink";
    return;
  }
  double size = 0;
  for (const Sample& sample : samples) size = std::max(size, sample.size());
  const Sample& worst =
      *std::max_element(samples.begin(), samples.end(),
                        [](const Sample& a, const Sample& b) { return a.excess() < b.excess(); });
  check.claimed = worst.claimed;
  check.numeric = worst.numeric.value;
  check.error = size > 0 ? worst.excess() / size : 0;
}

std::string reason_to_skip(const Record& record, const Backward& pass, const Tensor& input,
                           const Tensor& claimed) {
  if (record.user_op->writes_state) return "the function writes to a variable";
  if (claimed.shape() != input.shape() || claimed.dtype() != input.dtype()) {
    return fmt::format("the gradient is {} {} but the input is {} {}", tensor::dtype_name(claimed.dtype()),
                       tensor::describe(claimed.shape()), tensor::dtype_name(input.dtype()),
                       tensor::describe(input.shape()));
  }
  const auto non_finite = [](const Tensor& x) { return stats_of(x.array()).non_finite(); };
  const bool spoilt = non_finite(input) || non_finite(claimed) ||
                      std::any_of(pass.grads.begin(), pass.grads.end(), non_finite) ||
                      std::any_of(pass.results.begin(), pass.results.end(), non_finite);
  return spoilt ? "a value or a gradient is not finite" : "";
}

trace::GradientCheck check_input(RunState& run, const Record& record, const Backward& pass, std::size_t index,
                                 const Tensor& claimed) {
  const Tensor& input = pass.input(index);
  trace::GradientCheck check{
      .node = record.node, .input = input.id(), .skipped = reason_to_skip(record, pass, input, claimed)};
  if (!check.skipped.empty()) return check;
  const Numbers x = input.array().to_doubles();
  const Numbers claims = claimed.array().to_doubles();
  std::vector<Sample> samples;
  if (pass.grads.size() == 1) check.multiple_of_incoming = multiple_of(pass.grad(), claimed);
  bool is_identity = floating_elements(pass.results) == x;
  const bool passes_through = !is_identity && check.multiple_of_incoming == 1.0;
  bool is_clamp = passes_through;
  bool has_steps = false;
  try {
    Differences differences(run, record, pass, index);
    if (!differences.reproduces_outputs()) {
      check.skipped = "the function gives another result when it is called again";
      return check;
    }
    for (const std::int64_t element : elements_to_try(x, claims)) {
      samples.push_back(differences.sample(element, claims[element]));
      is_identity = is_identity && differences.passes_on_change(element);
      is_clamp = is_clamp && differences.only_clamps(element);
      has_steps = has_steps || (passes_through && differences.stands_on_a_step(element, samples.back()));
    }
  } catch (const std::exception& error) {
    check.skipped = fmt::format("the function cannot be called again: {}", error.what());
    return check;
  }
  check.flat_or_identity = is_identity || is_clamp || has_steps;
  judge(std::move(samples), check);
  return check;
}

// Unset if the gradient function cannot be called again.
std::optional<bool> claims_from_nothing(RunState& run, const Rule& rule, Backward pass, std::size_t input) {
  try {
    const Rehearsal rehearsal(run);
    Tensors zeros;
    for (const Tensor& grad : pass.grads) zeros.push_back(constant(Array::zeros(grad.dtype(), grad.shape())));
    pass.grads = zeros;
    const Tensor claimed = rule(pass).at(input);
    return claimed && stats_of(claimed.array()).norm > 0;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

void check_user_gradient(RunState& run, const Record& record, const Rule& rule, const Backward& pass,
                         const Tensors& claimed) {
  const auto is_zero = [](const Tensor& grad) {
    return grad.size() == 0 || stats_of(grad.array()).all_zero();
  };
  if (record.node == trace::NodeId::none || std::all_of(pass.grads.begin(), pass.grads.end(), is_zero))
    return;
  // Later calls too, since the first may see only zeros or other special values.
  const std::int64_t calls =
      ++run.user_gradients_run_at[run.trace.location(run.trace.nodes[record.node].frame)];
  if (calls != 1 && calls != 2 && calls != 8) return;
  for (std::size_t i = 0; i < claimed.size(); ++i) {
    if (!pass.wants(i) || !claimed[i] || pass.input(i).size() == 0) continue;
    trace::GradientCheck check = check_input(run, record, pass, i, claimed[i]);
    if (check.flat_or_identity) check.ignores_incoming = claims_from_nothing(run, rule, pass, i);
    run.trace.evidence.gradient_checks.push_back(std::move(check));
  }
}

}  // namespace whygrad::autodiff
