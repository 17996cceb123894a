// `np.random`, its RandomState and its Generator, which share most of their functions.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/ops/linalg.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"
#include "engine/tensor/sampler.hpp"
#include "importers/dsl/functions/numpy_common.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using tensor::Sampler;
using Sample = Value (*)(const Args&, Sampler&);

class SamplerObject final : public Object {
 public:
  SamplerObject(std::string_view path, Sampler sampler) : sampler(std::move(sampler)), path_(path) {}
  std::string_view class_path() const override { return path_; }

  Sampler sampler;

 private:
  std::string_view path_;
};

Sampler& shared_sampler() {
  Execution& execution = Execution::current();
  execution.before_change("using np.random");
  Value& slot = execution.slots["np.random"];
  if (slot.is_none()) slot = make<SamplerObject>("np.random.RandomState", Sampler::legacy(0));
  return slot.as<SamplerObject>()->sampler;
}

Value with_shared_sampler(const Args& args, Sample sample) { return sample(args, shared_sampler()); }

Value with_own_sampler(const Args& args, Sample sample) {
  Execution::current().before_change("drawing from a generator");
  return sample(args, args.self<SamplerObject>().sampler);
}

// A missing seed is drawn, so that runs stay deterministic and generators differ.
std::uint64_t seed_of(const Args& args, std::int64_t largest) {
  const std::int64_t seed = args.has("seed") ? args.integer("seed") : shared_sampler().integer(0, UINT32_MAX);
  if (seed < 0 || seed > largest) throw bad_value(args, "the seed is negative or too large");
  return seed;
}

// One draw for each element of `size`, or else of the parameters, which broadcast to it.
template <typename T>
Tensor draw_each(const Args& args, const Shape* size, std::initializer_list<const char*> keys,
                 const std::function<T(T, T)>& draw) {
  constexpr DType dtype = std::is_integral_v<T> ? DType::int64 : DType::float64;
  Tensors parameters;
  Shape shape = size != nullptr ? *size : Shape{};
  for (const char* key : keys) {
    parameters.push_back(args.tensor(key, dtype));
    if (!parameters.back()) throw args.wrong_type(key, "a number");
    shape = tensor::broadcast_or_throw(args.function(), shape, parameters.back().shape());
  }
  if (size != nullptr && shape != *size) throw bad_value(args, "the parameters do not broadcast to `size`");
  std::vector<Array> spread;
  for (const Tensor& parameter : parameters) spread.push_back(tensor::broadcast(parameter.array(), shape));
  Array drawn = Array::uninitialized(dtype, shape);
  const auto parameter = [&](std::size_t which, std::int64_t i) {
    return which < spread.size() ? spread[which].data<T>()[i] : T{};
  };
  for (std::int64_t i = 0; i < drawn.size(); ++i)
    drawn.mutable_data<T>()[i] = draw(parameter(0, i), parameter(1, i));
  return ops::record_without_gradient("Random", parameters, drawn);
}

// NumPy gives a Python number where there is no `size`.
Value as_sample(const Args& args, const Tensor& drawn) {
  if (drawn.rank() > 0 || args.has("size")) return drawn;
  return to_python(drawn);
}

Tensor draw_reals(const Args& args, std::initializer_list<const char*> keys,
                  const std::function<double(double, double)>& draw) {
  const std::optional<Shape> size = args.axes("size");
  return draw_each<double>(args, size ? &*size : nullptr, keys, draw);
}

double within(const Args& args, double value, double low, double high) {
  if (value >= low && value <= high) return value;
  throw bad_value(args, "a parameter lies outside the range that the distribution allows");
}

double not_negative(const Args& args, double value) { return within(args, value, 0, HUGE_VAL); }

template <double (Sampler::*draw)()>
Value standard_sample(const Args& args, Sampler& sampler) {
  const Tensor drawn = draw_reals(args, {}, [&](double, double) { return (sampler.*draw)(); });
  return as_sample(args, ops::cast(drawn, dtype_or(args, "dtype", DType::float64)));
}

template <double (Sampler::*draw)()>
Value sample_of_extents(const Args& args, Sampler& sampler) {
  const Shape shape = args.integers("extents");
  const Tensor drawn = draw_each<double>(args, &shape, {}, [&](double, double) { return (sampler.*draw)(); });
  return shape.empty() ? to_python(drawn) : drawn;
}

template <double (Sampler::*draw)()>
Value located_sample(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"loc", "scale"}, [&](double centre, double scale) {
                     return centre + not_negative(args, scale) * (sampler.*draw)();
                   }));
}

Value sample_uniform(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"low", "high"}, [&](double low, double high) {
                     return low + (high - low) * sampler.uniform();
                   }));
}

Value sample_lognormal(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"mean", "sigma"}, [&](double mean, double sigma) {
                     return std::exp(mean + not_negative(args, sigma) * sampler.normal());
                   }));
}

Value sample_exponential(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"scale"}, [&](double scale, double) {
                     return not_negative(args, scale) * sampler.exponential();
                   }));
}

Value sample_gamma(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"shape", "scale"}, [&](double shape, double scale) {
                     return not_negative(args, scale) * sampler.gamma(not_negative(args, shape));
                   }));
}

Value sample_beta(const Args& args, Sampler& sampler) {
  return as_sample(args, draw_reals(args, {"a", "b"}, [&](double a, double b) {
                     return sampler.beta(not_negative(args, a), not_negative(args, b));
                   }));
}

Value sample_binomial(const Args& args, Sampler& sampler) {
  const Tensor drawn = draw_reals(args, {"n", "p"}, [&](double trials, double chance) {
    return static_cast<double>(
        sampler.binomial(std::llround(within(args, trials, 0, 1e15)), within(args, chance, 0, 1)));
  });
  return as_sample(args, ops::cast(drawn, DType::int64));
}

Value sample_poisson(const Args& args, Sampler& sampler) {
  const Tensor drawn = draw_reals(args, {"lam"}, [&](double rate, double) {
    return static_cast<double>(sampler.poisson(within(args, rate, 0, 1e15)));
  });
  return as_sample(args, ops::cast(drawn, DType::int64));
}

Value sample_integers(const Args& args, Sampler& sampler) {
  const std::optional<Shape> size = args.axes("size");
  const bool from_zero = !args.has("high");
  const std::int64_t excluded = args.flag("endpoint") ? 0 : 1;
  const Tensor drawn =
      draw_each<std::int64_t>(args, size ? &*size : nullptr, {"low", from_zero ? "low" : "high"},
                              [&](std::int64_t low, std::int64_t high) {
                                if (from_zero) low = 0;
                                if (low > high || (low == high && excluded == 1))
                                  throw bad_value(args, "`low` must be below `high`");
                                return sampler.integer(low, high - excluded);
                              });
  return as_sample(args, ops::cast(drawn, dtype_or(args, "dtype", DType::int64)));
}

// A number stands for the integers below it.
Tensor population_of(const Args& args, const char* key) {
  return is_scalar(args[key]) ? positions_up_to(args.integer(key)) : args.tensor(key);
}

Value sample_choice(const Args& args, Sampler& sampler) {
  // One string from a list is a string again, so only its position is drawn.
  const Value& given = args["a"];
  const bool picks_text =
      given.is_sequence() && !args.has("size") &&
      std::all_of(given.items().begin(), given.items().end(), std::mem_fn(&Value::is_text));
  const Tensor population = picks_text ? positions_up_to(length(given)) : population_of(args, "a");
  const Tensor weights = args.tensor("p", DType::float64);
  const std::vector<double> chances = weights ? weights.array().to_doubles() : std::vector<double>{};
  std::int64_t possible = population.extent(0);
  if (weights) {
    const bool sums_to_one = std::abs(std::accumulate(chances.begin(), chances.end(), 0.0) - 1) < 4e-4;
    if (weights.shape() != Shape{possible} || weights.array().summary().min < 0 || !sums_to_one) {
      throw bad_value(args, "`p` must hold one probability for each item, and sum to 1");
    }
    possible -= weights.array().summary().zeros;
  }
  Array positions = Array::uninitialized(DType::int64, integers_or(args, "size"));
  if (positions.size() > possible && (possible == 0 || !args.flag("replace"))) {
    throw bad_value(args, "cannot take more items than there are");
  }
  const Shape chosen = sampler.choose(population.extent(0), positions.size(), args.flag("replace"), chances);
  if (picks_text) return item(given, chosen.front());
  std::copy(chosen.begin(), chosen.end(), positions.mutable_data<std::int64_t>());
  return ops::gather(
      population, ops::record_without_gradient("Random", weights ? Tensors{weights} : Tensors{}, positions));
}

Value sample_permutation(const Args& args, Sampler& sampler) {
  const Tensor population = population_of(args, "x");
  return ops::gather(population, integer_tensor(sampler.permutation(population.extent(0))));
}

Value shuffle_in_place(const Args& args, Sampler& sampler) {
  const Value& target = args["x"];
  if (target.is(Kind::array) && !is_scalar(target)) {
    overwrite(target, sample_permutation(args, sampler).tensor());
    return {};
  }
  if (!target.is(Kind::list)) throw args.wrong_type("x", "a list or an array");
  const Values items = target.items();
  const Shape order = sampler.permutation(std::ssize(items));
  for (std::size_t i = 0; i < items.size(); ++i) target.items()[i] = items[order[i]];
  return {};
}

// The shape `size`, followed by an axis for the elements of a vector.
Shape size_and_vector(const Args& args, const Tensor& vector) {
  if (vector.rank() != 1) throw bad_value(args, "the first parameter must be a vector");
  Shape shape = integers_or(args, "size");
  shape.push_back(vector.size());
  return shape;
}

Value sample_multivariate_normal(const Args& args, Sampler& sampler) {
  const Tensor mean = args.tensor("mean", DType::float64);
  const Shape shape = size_and_vector(args, mean);
  const Tensors factors = ops::svd(args.tensor("cov", DType::float64));
  const Tensor standard =
      draw_each<double>(args, &shape, {}, [&](double, double) { return sampler.normal(); });
  return mean + ops::matvec(factors[1] * ops::sqrt(factors[0]), standard);
}

Value sample_dirichlet(const Args& args, Sampler& sampler) {
  const Shape shape = size_and_vector(args, args.tensor("alpha"));
  const Tensor parts = draw_each<double>(args, &shape, {"alpha"}, [&](double alpha, double) {
    return sampler.gamma(not_negative(args, alpha));
  });
  return parts / ops::reduce_sum(parts, Axes{-1}, true);
}

enum Offered : std::uint8_t { by_legacy = 1, by_generator = 2, by_both = 3 };

struct Distribution {
  const char* names;
  const char* signature;
  Sample sample;
  Offered offered = by_both;
};

constexpr Distribution distributions[] = {
    {"rand", "*extents", sample_of_extents<&Sampler::uniform>, by_legacy},
    {"randn", "*extents", sample_of_extents<&Sampler::normal>, by_legacy},
    {"random", "size=None, dtype=None", standard_sample<&Sampler::uniform>},
    {"random_sample", "size=None, dtype=None", standard_sample<&Sampler::uniform>, by_legacy},
    {"standard_normal", "size=None, dtype=None", standard_sample<&Sampler::normal>},
    {"randint", "low, high=None, size=None, dtype=None, endpoint=False", sample_integers, by_legacy},
    {"integers", "low, high=None, size=None, dtype=None, endpoint=False", sample_integers, by_generator},
    {"uniform", "low=0.0, high=1.0, size=None", sample_uniform},
    {"normal", "loc=0.0, scale=1.0, size=None", located_sample<&Sampler::normal>},
    {"laplace", "loc=0.0, scale=1.0, size=None", located_sample<&Sampler::laplace>},
    {"lognormal", "mean=0.0, sigma=1.0, size=None", sample_lognormal},
    {"exponential", "scale=1.0, size=None", sample_exponential},
    {"gamma", "shape, scale=1.0, size=None", sample_gamma},
    {"beta", "a, b, size=None", sample_beta},
    {"binomial", "n, p, size=None", sample_binomial},
    {"poisson", "lam=1.0, size=None", sample_poisson},
    {"multivariate_normal", "mean, cov, size=None", sample_multivariate_normal},
    {"dirichlet", "alpha, size=None", sample_dirichlet},
    {"choice", "a, size=None, replace=True, p=None", sample_choice},
    {"permutation", "x", sample_permutation},
    {"shuffle", "x", shuffle_in_place},
};

}  // namespace

void add_numpy_random(const Table& library) {
  constexpr std::string_view legacy_class = "np.random.RandomState";
  constexpr std::string_view generator_class = "np.random.Generator";
  library.add_class(legacy_class);
  library.add_class(generator_class);

  const Table random(library, "np.random");
  random.add("seed", "seed=None", [](const Args& args) {
    shared_sampler() = Sampler::legacy(seed_of(args, UINT32_MAX));
    return Value();
  });
  random.add("RandomState", "seed=None", [](const Args& args) {
    return make<SamplerObject>("np.random.RandomState", Sampler::legacy(seed_of(args, UINT32_MAX)));
  });
  random.add("default_rng", "seed=None", [](const Args& args) {
    if (args[0].as<SamplerObject>() != nullptr) return args[0];
    return make<SamplerObject>("np.random.Generator", Sampler::modern(seed_of(args, INT64_MAX)));
  });

  for (const Distribution& distribution : distributions) {
    const std::string as_method = std::string("self, ") + distribution.signature;
    if ((distribution.offered & by_legacy) != 0) {
      random.add(distribution.names, distribution.signature, with_shared_sampler, distribution.sample);
      Table(library, legacy_class).add(distribution.names, as_method, with_own_sampler, distribution.sample);
    }
    if ((distribution.offered & by_generator) != 0) {
      Table(library, generator_class)
          .add(distribution.names, as_method, with_own_sampler, distribution.sample);
    }
  }
}

}  // namespace whygrad::dsl
