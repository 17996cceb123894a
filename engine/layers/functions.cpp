#include "engine/layers/functions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include "engine/layers/backend.hpp"
#include "engine/ops/core.hpp"

namespace whygrad::layers {
namespace {

Function of_weight(const std::function<Tensor(const Tensor&)>& body) {
  return [body](const Items& arguments) -> Item {
    return body(Config("weight function", "x", arguments).tensor("x"));
  };
}

Function make_penalty(const Config& config) {
  const double l1 = config.has("l1") ? config.number("l1") : 0;
  const double l2 = config.has("l2") ? config.number("l2") : 0;
  return of_weight([=](const Tensor& x) {
    using namespace ops;
    if (l2 == 0) return l1 == 0 ? scalar_like(x, 0) : l1 * reduce_sum(abs(x));
    const Tensor squares = l2 * reduce_sum(square(x));
    return l1 == 0 ? squares : l1 * reduce_sum(abs(x)) + squares;
  });
}

// MaxNorm, MinMaxNorm and UnitNorm.
Function make_norm_limit(const Config& config) {
  const auto setting = [&](const char* name, double otherwise) {
    return config.has(name) ? config.number(name) : otherwise;
  };
  const double low = setting("min_value", config.has("max_value") ? 0 : 1);
  const double high = setting("max_value", 1);
  const double rate = setting("rate", 1);
  return of_weight([=, axes = config.integers("axis")](const Tensor& x) {
    using namespace ops;
    const Tensor norms = sqrt(reduce_sum(square(x), axes, true));
    return x * (rate * minimum(maximum(norms, low), high) + (1 - rate) * norms) / (fuzz + norms);
  });
}

Function of_step(const std::function<double(double)>& body) {
  return [body](const Items& arguments) -> Item {
    return body(Config("schedule", "step", arguments).number("step"));
  };
}

double periods_at(const Config& config, double step) {
  const double periods = step / config.number("decay_steps");
  return config.flag("staircase") ? std::floor(periods) : periods;
}

Function make_exponential_decay(const Config& config) {
  return of_step([config](double step) {
    return config.number("initial_learning_rate") *
           std::pow(config.number("decay_rate"), periods_at(config, step));
  });
}

Function make_inverse_time_decay(const Config& config) {
  return of_step([config](double step) {
    return config.number("initial_learning_rate") /
           (1 + config.number("decay_rate") * periods_at(config, step));
  });
}

Function make_polynomial_decay(const Config& config) {
  return of_step([config](double step) {
    const double periods = periods_at(config, step);
    const double done =
        config.flag("cycle") ? periods / std::max(std::ceil(periods), 1.0) : std::min(periods, 1.0);
    const double last = config.number("end_learning_rate");
    return last +
           (config.number("initial_learning_rate") - last) * std::pow(1 - done, config.number("power"));
  });
}

Function make_piecewise_decay(const Config& config) {
  const Shape boundaries = config.integers("boundaries");
  const Items& values = config["values"].items;
  if (values.size() != boundaries.size() + 1 ||
      !std::all_of(values.begin(), values.end(), std::mem_fn(&Item::is_number)))
    throw config.must_be("values", "a list of one more number than `boundaries`");
  return of_step([boundaries, values](double step) {
    return values[std::lower_bound(boundaries.begin(), boundaries.end(), step) - boundaries.begin()].number;
  });
}

Function make_cosine_decay(const Config& config) {
  return of_step([config](double step) {
    double peak = config.number("initial_learning_rate");
    if (config.has("warmup_target")) {
      const double warmup = config.number("warmup_steps");
      if (step < warmup) return peak + (config.number("warmup_target") - peak) * step / warmup;
      peak = config.number("warmup_target");
      step -= warmup;
    }
    const double cosine =
        (1 + std::cos(std::numbers::pi * std::min(step / config.number("decay_steps"), 1.0))) / 2;
    return peak * ((1 - config.number("alpha")) * cosine + config.number("alpha"));
  });
}

}  // namespace

Function Family::get(const Item& given) const {
  if (given.is_none() || given.function) return given.function;
  return make(given.is(Item::Kind::dict) ? given["class_name"] : given, given["config"].items);
}

Function Family::make(const Item& name, Items settings) const {
  for (const FunctionClass& known : classes) {
    if (known.name != name.text && snake_case(known.name) != name.text) continue;
    std::erase_if(settings,
                  [&](const Item& setting) { return !Config::takes(known.signature, setting.key); });
    return known.make(Config(known.name, known.signature, settings));
  }
  throw tensor::value_error(fmt::format("{} is no {} that `whygrad check` knows", name.describe(), noun));
}

Function NamedFunction::function() const {
  return [this](const Items& arguments) -> Item { return body(Config(name, signature, arguments)); };
}

const Family& regularizers() {
  static const Family family{"regularizer",
                             {{"L1", "l1=0.01", make_penalty},
                              {"L2", "l2=0.01", make_penalty},
                              {"L1L2", "l1=0.0, l2=0.0", make_penalty},
                              {"l1_l2", "l1=0.0, l2=0.0", make_penalty}}};
  return family;
}

const Family& constraints() {
  static const Family family{
      "constraint",
      {{"MaxNorm", "max_value=2, axis=0", make_norm_limit},
       {"MinMaxNorm", "min_value=0.0, max_value=1.0, rate=1.0, axis=0", make_norm_limit},
       {"UnitNorm", "axis=0", make_norm_limit},
       {"NonNeg", "", [](const Config&) { return of_weight(ops::relu); }}}};
  return family;
}

const Family& schedules() {
  static const Family family{
      "schedule",
      {{"ExponentialDecay", "initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None",
        make_exponential_decay},
       {"InverseTimeDecay", "initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None",
        make_inverse_time_decay},
       {"PolynomialDecay",
        "initial_learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, name=None",
        make_polynomial_decay},
       {"PiecewiseConstantDecay", "boundaries, values, name=None", make_piecewise_decay},
       {"CosineDecay",
        "initial_learning_rate, decay_steps, alpha=0.0, name=None, warmup_target=None, warmup_steps=0",
        make_cosine_decay}}};
  return family;
}

}  // namespace whygrad::layers
