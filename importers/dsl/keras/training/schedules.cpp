#include <algorithm>
#include <cmath>
#include <numbers>

#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Body of_step(const std::function<double(double)>& body) {
  return [body](const Arguments& arguments) -> Value {
    return body(Config("schedule", "step", arguments).number("step"));
  };
}

double periods_at(const Config& config, double step) {
  const double periods = step / config.number("decay_steps");
  return config.flag("staircase") ? std::floor(periods) : periods;
}

Body make_exponential_decay(const Config& config) {
  return of_step([config](double step) {
    return config.number("initial_learning_rate") *
           std::pow(config.number("decay_rate"), periods_at(config, step));
  });
}

Body make_inverse_time_decay(const Config& config) {
  return of_step([config](double step) {
    return config.number("initial_learning_rate") /
           (1 + config.number("decay_rate") * periods_at(config, step));
  });
}

Body make_polynomial_decay(const Config& config) {
  return of_step([config](double step) {
    const double periods = periods_at(config, step);
    const double done =
        config.flag("cycle") ? periods / std::max(std::ceil(periods), 1.0) : std::min(periods, 1.0);
    const double last = config.number("end_learning_rate");
    return last +
           (config.number("initial_learning_rate") - last) * std::pow(1 - done, config.number("power"));
  });
}

Body make_piecewise_decay(const Config& config) {
  const Shape boundaries = config.integers("boundaries");
  const Values values = collect(config["values"]);
  if (values.size() != boundaries.size() + 1 ||
      !std::all_of(values.begin(), values.end(), std::mem_fn(&Value::is_number)))
    throw config.must_be("values", "a list of one more number than `boundaries`");
  return of_step([boundaries, values](double step) {
    return values[std::lower_bound(boundaries.begin(), boundaries.end(), step) - boundaries.begin()].number();
  });
}

Body make_cosine_decay(const Config& config) {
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

const Family& schedules() {
  static const Family family{
      "schedule",
      "keras.optimizers.schedules.",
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

}  // namespace whygrad::dsl::keras
