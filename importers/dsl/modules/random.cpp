// Python's `random`. Each function takes the same bits from the Mersenne Twister as Python 3.11's does.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "engine/tensor/random_bits.hpp"
#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

class PythonRandom final : public Object {
 public:
  explicit PythonRandom(std::uint64_t seed) : bits(tensor::python_bits(seed)) {}
  std::string_view class_path() const override { return "modules.random.Random"; }

  double uniform() const { return bits->next_double(); }
  std::int64_t below(std::int64_t count) const { return tensor::python_randint(*bits, 0, count - 1); }

  std::unique_ptr<tensor::BitSource> bits;
  std::optional<double> spare_normal;  // `gauss` draws two at a time
};

using Draw = Value (*)(const Args&, PythonRandom&);

PythonRandom& shared_random() {
  Execution& execution = Execution::current();
  execution.before_change("using `random`");
  Value& slot = execution.slots["random"];
  if (slot.is_none()) slot = make<PythonRandom>(0);
  return *slot.as<PythonRandom>();
}

// A seed that is missing or comes from the clock is drawn, so that runs stay deterministic.
std::uint64_t python_seed(const Value& seed) {
  if (seed.is_none() || seed.as<Unknown>() != nullptr) return shared_random().bits->next64();
  if (!seed.is_integer()) throw unsupported(fmt::format("`random.seed` of a {}", type_name(seed)));
  const auto bits = static_cast<std::uint64_t>(seed.integer());
  return seed.integer() < 0 ? 0 - bits : bits;
}

Value reseed(const Args& args, PythonRandom& random) {
  random.bits = tensor::python_bits(python_seed(args["a"]));
  random.spare_normal.reset();
  return {};
}

// By Python's operators, so that the parameters may be tensors, and numbers keep their origin.
Value shifted(const Value& start, const Value& scale, double drawn) {
  return binary(syntax::BinaryOp::add, start, binary(syntax::BinaryOp::multiply, scale, drawn));
}

Value draw_uniform(const Args& args, PythonRandom& random) {
  return shifted(args["a"], binary(syntax::BinaryOp::subtract, args["b"], args["a"]), random.uniform());
}

Value draw_gauss(const Args& args, PythonRandom& random) {
  std::optional<double> normal = std::exchange(random.spare_normal, std::nullopt);
  if (!normal) {
    const double angle = random.uniform() * 2 * std::numbers::pi;
    const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
    normal = std::cos(angle) * radius;
    random.spare_normal = std::sin(angle) * radius;
  }
  return shifted(args["mu"], args["sigma"], *normal);
}

// Kinderman and Monahan's ratio of uniforms.
Value draw_normal(const Args& args, PythonRandom& random) {
  const double width = 4 * std::exp(-0.5) / std::sqrt(2.0);
  while (true) {
    const double first = random.uniform();
    const double second = 1 - random.uniform();
    const double normal = width * (first - 0.5) / second;
    if (normal * normal / 4 <= -std::log(second)) return shifted(args["mu"], args["sigma"], normal);
  }
}

Value draw_from_range(const Values& bounds, PythonRandom& random) {
  const Value range = call(library_value("range"), bounds);
  if (length(range) == 0) throw Error("ValueError", "empty range for randrange()");
  return item(range, random.below(length(range)));
}

Value draw_choice(const Args& args, PythonRandom& random) {
  const std::int64_t size = length(args["seq"]);
  if (size == 0) throw Error("IndexError", "Cannot choose from an empty sequence");
  return item(args["seq"], random.below(size));
}

// Empty if all are equally likely.
std::vector<double> cumulative_weights(const Args& args, std::int64_t size) {
  if (args.has("weights") && args.has("cum_weights"))
    throw Error("TypeError", "Cannot specify both weights and cumulative weights");
  const Value& given = args[args.has("weights") ? "weights" : "cum_weights"];
  std::vector<double> totals;
  if (given.is_none()) return totals;
  for (const Value& weight : collect(given)) totals.push_back(to_number(weight));
  if (args.has("weights")) std::partial_sum(totals.begin(), totals.end(), totals.begin());
  if (std::ssize(totals) != size || size == 0)
    throw Error("ValueError", "The number of weights does not match the population");
  if (totals.back() <= 0 || !std::isfinite(totals.back()))
    throw Error("ValueError", "Total of weights must be finite and greater than zero");
  return totals;
}

Value draw_choices(const Args& args, PythonRandom& random) {
  const std::int64_t size = length(args["population"]);
  const std::vector<double> totals = cumulative_weights(args, size);
  Values chosen;
  for (std::int64_t left = args.integer("k"); left > 0; --left) {
    Execution::current().step();
    const double drawn = random.uniform();
    const std::int64_t position =
        totals.empty()
            ? static_cast<std::int64_t>(drawn * static_cast<double>(size))
            : std::upper_bound(totals.begin(), totals.end() - 1, drawn * totals.back()) - totals.begin();
    chosen.push_back(item(args["population"], position));
  }
  return Value(std::move(chosen));
}

Value draw_sample(const Args& args, PythonRandom& random) {
  args.require_default("counts");
  const Value& population = args["population"];
  if (population.is_tensor() || population.is(Kind::dict) || population.is(Kind::set))
    throw Error("TypeError", "Population must be a sequence.  For dicts or sets, use sorted(d).");
  const std::int64_t size = length(population);
  const std::int64_t count = args.integer("k");
  if (count < 0 || count > size) throw Error("ValueError", "Sample larger than population or is negative");
  Heap::require_room(count, 4 * sizeof(Value));

  // Python takes from a list of what is left where that is smaller than a set of what was taken.
  const double set_size =
      21 + (count > 5 ? std::pow(4, std::ceil(std::log(3.0 * static_cast<double>(count)) / std::log(4))) : 0);
  Values chosen;
  if (static_cast<double>(size) <= set_size) {
    Values left = collect(population);
    for (; std::ssize(chosen) < count && !left.empty(); left.pop_back())
      chosen.push_back(std::exchange(left[random.below(std::ssize(left))], Value(left.back())));
  } else {
    for (std::unordered_set<std::int64_t> taken; std::ssize(chosen) < count;) {
      const std::int64_t position = random.below(size);
      if (taken.insert(position).second) chosen.push_back(item(population, position));
    }
  }
  return Value(std::move(chosen));
}

// Through items, as in Python: the rows of an array are views, which this overwrites instead of swapping.
Value shuffle_items(const Args& args, PythonRandom& random) {
  const Value& items = args["x"];
  for (std::int64_t last = length(items) - 1; last > 0; --last) {
    Execution::current().step();
    const std::int64_t other = random.below(last + 1);
    const Value from_other = item(items, other);
    const Value from_last = item(items, last);
    set_item(items, last, from_other);
    set_item(items, other, from_last);
  }
  return {};
}

}  // namespace

void add_python_random(const Table& modules) {
  modules.add_class("modules.random.Random", "", "random.Random");
  const Table functions(modules, "random");
  functions.add("Random", "x=None",
                [](const Args& args) { return make<PythonRandom>(python_seed(args[0])); });
  const Table methods(functions, "Random");
  const auto add = [&](const char* name, const std::string& signature, Draw draw) {
    functions.add(name, signature, [draw](const Args& args) { return draw(args, shared_random()); });
    methods.add(name, signature.empty() ? "self" : "self, " + signature, [draw](const Args& args) {
      args.self<PythonRandom>().before_change();
      return draw(args, args.self<PythonRandom>());
    });
  };
  add("seed", "a=None", reseed);
  add("random", "", [](const Args&, PythonRandom& random) { return Value(random.uniform()); });
  add("uniform", "a, b", draw_uniform);
  add("gauss", "mu=0.0, sigma=1.0", draw_gauss);
  add("normalvariate", "mu=0.0, sigma=1.0", draw_normal);
  add("expovariate", "lambd", [](const Args& args, PythonRandom& random) {
    return binary(syntax::BinaryOp::divide, -std::log(1 - random.uniform()), args["lambd"]);
  });
  add("randrange", "start, stop=None, step=1", [](const Args& args, PythonRandom& random) {
    return draw_from_range({args["start"], args["stop"], args["step"]}, random);
  });
  add("randint", "a, b", [](const Args& args, PythonRandom& random) {
    return draw_from_range({args["a"], binary(syntax::BinaryOp::add, args["b"], 1)}, random);
  });
  add("choice", "seq", draw_choice);
  add("choices", "population, weights=None, *, cum_weights=None, k=1", draw_choices);
  add("sample", "population, k, *, counts=None", draw_sample);
  add("shuffle", "x", shuffle_items);
}

}  // namespace whygrad::dsl
