#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

double periods_at(const Config& config, double step) {
  const double periods = step / config.number("decay_steps");
  return config.flag("staircase") ? std::floor(periods) : periods;
}

double exponential_decay(const Config& config, double step) {
  return config.number("initial_learning_rate") *
         std::pow(config.number("decay_rate"), periods_at(config, step));
}

double inverse_time_decay(const Config& config, double step) {
  return config.number("initial_learning_rate") /
         (1 + config.number("decay_rate") * periods_at(config, step));
}

double polynomial_decay(const Config& config, double step) {
  const double periods = periods_at(config, step);
  const double done =
      config.flag("cycle") ? periods / std::max(std::ceil(periods), 1.0) : std::min(periods, 1.0);
  const double last = config.number("end_learning_rate");
  return last + (config.number("initial_learning_rate") - last) * std::pow(1 - done, config.number("power"));
}

double piecewise_decay(const Config& config, double step) {
  const Values boundaries = collect(config["boundaries"]);
  const auto passed = std::count_if(boundaries.begin(), boundaries.end(),
                                    [step](const Value& boundary) { return step > to_number(boundary); });
  return to_number(item(config["values"], passed));
}

double cosine_decay(const Config& config, double step) {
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
}

double restarting_cosine_decay(const Config& config, double step) {
  const double growth = config.number("t_mul");
  double done = step / config.number("first_decay_steps");
  const double restarts =
      std::floor(growth == 1 ? done : std::log(1 - done * (1 - growth)) / std::log(growth));
  const double length = std::pow(growth, restarts);
  done = (done - (growth == 1 ? restarts : (1 - length) / (1 - growth))) / length;
  const double cosine =
      std::pow(config.number("m_mul"), restarts) * (1 + std::cos(std::numbers::pi * done)) / 2;
  return config.number("initial_learning_rate") *
         ((1 - config.number("alpha")) * cosine + config.number("alpha"));
}

struct Schedule {
  const char* name;
  const char* signature;
  double (*rate)(const Config& config, double step);
};

constexpr Schedule all_schedules[] = {
    {"ExponentialDecay",
     "initial_learning_rate, decay_steps, decay_rate, staircase=False, name='ExponentialDecay'",
     exponential_decay},
    {"InverseTimeDecay",
     "initial_learning_rate, decay_steps, decay_rate, staircase=False, name='InverseTimeDecay'",
     inverse_time_decay},
    {"PolynomialDecay",
     "initial_learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, "
     "name='PolynomialDecay'",
     polynomial_decay},
    {"PiecewiseConstantDecay", "boundaries, values, name='PiecewiseConstant'", piecewise_decay},
    {"CosineDecay",
     "initial_learning_rate, decay_steps, alpha=0.0, name='CosineDecay', warmup_target=None, warmup_steps=0",
     cosine_decay},
    {"CosineDecayRestarts",
     "initial_learning_rate, first_decay_steps, t_mul=2.0, m_mul=1.0, alpha=0.0, name='SGDRDecay'",
     restarting_cosine_decay},
};

void initialize_schedule(const Value& self, const Config& given) {
  for (const char* period : {"decay_steps", "first_decay_steps"}) {
    if (given.lists(period) && !(given.number(period) > 0)) throw given.must_be(period, "above 0");
  }
  if (given.lists("values") && length(given["values"]) != length(given["boundaries"]) + 1)
    throw given.must_be("values", "a list of one more number than `boundaries`");
  store_settings(self, given);
}

// One rate for each of the steps.
Value scheduled_rates(const Args& args, const Schedule* schedule) {
  const Config config = settings_of(args[0], schedule->signature);
  const Tensor steps = to_tensor(args["step"]);
  std::vector<double> rates = steps.array().to_doubles();
  for (double& rate : rates) rate = schedule->rate(config, rate);
  return ops::constant(Array::from_doubles(DType::float32, steps.shape(), rates));
}

}  // namespace

void add_schedules(const Table& library) {
  const std::string base = "keras.optimizers.schedules.LearningRateSchedule";
  add_object_class(library, base);
  library.add(base + ".__call__", "self, step", [](const Args& args) -> Value {
    throw error("NotImplementedError", "Learning rate schedule '{}' must override `__call__(self, step)`.",
                type_name(args[0]));
  });
  for (const Schedule& schedule : all_schedules) {
    const std::string path = std::string("keras.optimizers.schedules.") + schedule.name;
    add_object_class(library, path, base);
    add_initializer(library, path, schedule.signature, initialize_schedule);
    library.add(path + ".__call__", "self, step", scheduled_rates, &schedule);
  }
}

}  // namespace whygrad::dsl::keras
