// Seeded, stateless and generator-held random numbers.
#include "importers/dsl/functions/tf_random.hpp"

#include "engine/autodiff/context.hpp"
#include "engine/tensor/seeds.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using autodiff::Context;
using ops::Randomness;
using tensor::Philox;
using Draw = Tensor (*)(const Args&, const Randomness&);

class StreamGenerator final : public Object {
 public:
  explicit StreamGenerator(std::int64_t seed) : stream(start(seed)) {}
  std::string_view class_path() const override { return "tf.random.Generator"; }

  static Philox start(std::int64_t seed) {
    return {0, seed < 0 ? ~std::uint64_t{0} : 0, static_cast<std::uint64_t>(seed)};
  }

  Philox stream;
};

// Through ops, so that a gradient reaches the mean and the deviation.
Tensor shifted_and_scaled(const Args& args, Tensor standard) {
  if (!is_plain(args["stddev"], 1)) standard = standard * args.tensor("stddev", standard.dtype());
  if (!is_plain(args["mean"], 0)) standard = standard + args.tensor("mean", standard.dtype());
  return standard;
}

Tensor draw_normal(const Args& args, const Randomness& from) {
  return shifted_and_scaled(args, ops::random_normal(args.integers("shape"), args.dtype("dtype"), from));
}

Tensor draw_truncated(const Args& args, const Randomness& from) {
  return shifted_and_scaled(args, ops::truncated_normal(args.integers("shape"), args.dtype("dtype"), from));
}

Tensor draw_uniform(const Args& args, const Randomness& from) {
  const DType dtype = args.dtype("dtype");
  const Shape shape = args.integers("shape");
  if (tensor::is_integer(dtype)) {
    if (!args.has("maxval")) throw bad_value(args, "an integer dtype needs `maxval`");
    return ops::random_integers(shape, args.integer("minval"), args.integer("maxval"), dtype, from);
  }
  Tensor unit = ops::random_uniform(shape, dtype, from);
  if (is_plain(args["minval"], 0) && !args.has("maxval")) return unit;
  const Tensor low = args.tensor("minval", dtype);
  const Tensor high = args.has("maxval") ? args.tensor("maxval", dtype) : ops::scalar(1, dtype);
  return unit * (high - low) + low;
}

Tensor draw_categorical(const Args& args, const Randomness& from) {
  return ops::categorical(args.tensor("logits"), args.integer("num_samples"),
                          dtype_or(args, "dtype", DType::int64), from);
}

Tensor draw_dropout(const Args& args, const Randomness& from) {
  const Tensor x = args.tensor("x");
  std::optional<Shape> noise = args.axes("noise_shape");
  for (std::size_t axis = 0; noise && noise->size() == x.shape().size() && axis < noise->size(); ++axis) {
    if ((*noise)[axis] < 0) (*noise)[axis] = x.shape()[axis];
  }
  return ops::dropout(x, args.number("rate"), noise, from);
}

Tensor with_op_seed(const Args& args, Draw draw) { return draw(args, seeded_by(args)); }

Tensor with_seed_pair(const Args& args, Draw draw) {
  const Shape seeds = args.integers("seed");
  if (seeds.size() != 2)
    throw tensor::invalid_argument("a stateless seed is a pair of integers, such as `[1, 2]`");
  Philox stream = Philox::stateless(seeds[0], seeds[1]);
  return draw(args, {.stream = &stream});
}

Tensor with_generator(const Args& args, Draw draw) {
  Execution::current().before_change("drawing from a generator");
  tensor::Philox& stream = args.self<StreamGenerator>().stream;
  // A trial call of a layer, or the tracing of a graph, draws nothing in TensorFlow.
  tensor::Philox trial = stream;
  return draw(args, {.stream = Context::current().rehearsing() ? &trial : &stream});
}

Tensor draw_gamma(const Args& args, const Randomness& from) {
  const DType dtype = args.dtype("dtype");
  const Tensor alpha = args.tensor("alpha", dtype);
  if (!args.has("beta")) return ops::random_gamma(args.integers("shape"), alpha, from);
  const Tensor beta = args.tensor("beta", dtype);
  return ops::random_gamma(args.integers("shape"), alpha + ops::zeros_like(beta), from) / beta;
}

Tensor draw_poisson(const Args& args, const Randomness& from) {
  return ops::random_poisson(args.integers("shape"), args.tensor("lam"), args.dtype("dtype"), from);
}

void add_tf_generators(const Table& library) {
  library.add_class("tf.random.Generator");
  const Table generator(library, "tf.random.Generator");
  generator.add("from_seed", "seed, alg=None",
                [](const Args& args) { return make<StreamGenerator>(args.integer(0)); });
  generator.add("from_non_deterministic_state", "alg=None",
                [](const Args&) { return make<StreamGenerator>(Context::current().seeds().next_op_seed()); });
  generator.add("reset_from_seed", "self, seed", [](const Args& args) {
    Context::current().before_side_effect("seeding a generator");
    args.self<StreamGenerator>().stream = StreamGenerator::start(args.integer("seed"));
    return Value();
  });
  constexpr std::string_view normal = "self, shape, mean=0.0, stddev=1.0, dtype='float32'";
  generator.add("normal", normal, with_generator, draw_normal);
  generator.add("truncated_normal", normal, with_generator, draw_truncated);
  generator.add("uniform", "self, shape, minval=0, maxval=None, dtype='float32'", with_generator,
                draw_uniform);
}

}  // namespace

Randomness seeded_by(const Args& args) {
  if (!args.has("seed")) return {};
  return {.seed = args.integer("seed")};
}

Tensor uniform_between(double low, double high, const Randomness& from) {
  return ops::random_uniform({}, DType::float32, from) * (high - low) + low;
}

void add_tf_random(const Table& library) {
  const Table random(library, "tf.random");
  random.add("set_seed", "seed", [](const Args& args) {
    Context::current().seeds() = args.has(0) ? tensor::Seeds(args.integer(0)) : tensor::Seeds();
    return Value();
  });

  constexpr std::string_view normal = "shape, mean=0.0, stddev=1.0, dtype='float32', seed=None";
  random.add("normal", normal, with_op_seed, draw_normal);
  random.add("truncated_normal", normal, with_op_seed, draw_truncated);
  random.add("uniform", "shape, minval=0, maxval=None, dtype='float32', seed=None", with_op_seed,
             draw_uniform);
  random.add("categorical", "logits, num_samples, dtype=None, seed=None", with_op_seed, draw_categorical);
  random.add("poisson", "shape, lam, dtype='float32', seed=None", with_op_seed, draw_poisson);
  random.add("gamma", "shape, alpha, beta=None, dtype='float32', seed=None", with_op_seed, draw_gamma);
  random.add("shuffle", "value, seed=None",
             [](const Args& args) { return ops::random_shuffle(args.tensor(0), seeded_by(args)); });

  constexpr std::string_view stateless_normal = "shape, seed, mean=0.0, stddev=1.0, dtype='float32'";
  random.add("stateless_normal", stateless_normal, with_seed_pair, draw_normal);
  random.add("stateless_truncated_normal", stateless_normal, with_seed_pair, draw_truncated);
  random.add("stateless_uniform", "shape, seed, minval=0, maxval=None, dtype='float32'", with_seed_pair,
             draw_uniform);
  random.add("stateless_categorical", "logits, num_samples, seed, dtype=None", with_seed_pair,
             draw_categorical);

  const Table nn(library, "tf.nn");
  nn.add("dropout", "x, rate, noise_shape=None, seed=None", with_op_seed, draw_dropout);
  nn.add("experimental.stateless_dropout", "x, rate, seed, rng_alg=None, noise_shape=None", with_seed_pair,
         draw_dropout);
  add_tf_generators(library);
}

}  // namespace whygrad::dsl
