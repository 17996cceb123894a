// `keras.random`: TensorFlow's stateless draws, each with the next seed of a sequence.
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/ops_table.hpp"

namespace whygrad::dsl {
namespace {

using keras::SeedGenerator;

// An integer gives the same draw every time.
Value next_seed(const Args& args) {
  const Value& seed = args["seed"];
  if (seed.is_integer()) return make_tuple({seed, 0});
  SeedGenerator& seeds =
      seed.is_none() ? keras::Backend::current().shared_seeds() : args.object<SeedGenerator>("seed");
  return make_tuple(values_of(seeds.next_pair()));
}

// The signature is `shape`, two parameters of the distribution, `dtype` and `seed`.
Value keras_draw(const Args& args, const char* function) {
  const Value dtype = args.has("dtype") ? args["dtype"] : call(library_value("keras.backend.floatx"), {});
  return call_tf(function, {args["shape"], next_seed(args), args[1], args[2], dtype});
}

}  // namespace

void add_keras_random(const Table& library) {
  library.add_class("keras.random.SeedGenerator");
  const Table random(library, "keras.random");
  random.add("SeedGenerator", "seed=None, name=None",
             [](const Args& args) { return make<SeedGenerator>(args[0], args[1]); });
  constexpr std::string_view normal = "shape, mean=0.0, stddev=1.0, dtype=None, seed=None";
  random.add("normal", normal, keras_draw, "random.stateless_normal");
  random.add("truncated_normal", normal, keras_draw, "random.stateless_truncated_normal");
  random.add("uniform", "shape, minval=0.0, maxval=1.0, dtype=None, seed=None", keras_draw,
             "random.stateless_uniform");
  random.add("randint", "shape, minval, maxval, dtype='int32', seed=None", keras_draw,
             "random.stateless_uniform");
  random.add("categorical", "logits, num_samples, dtype='int32', seed=None", [](const Args& args) {
    return call_tf("cast",
                   {call_tf("random.stateless_categorical", {args[0], args[1], next_seed(args)}), args[2]});
  });
  random.add("dropout", "inputs, rate, noise_shape=None, seed=None", [](const Args& args) {
    return call_tf("nn.experimental.stateless_dropout",
                   {args[0], args[1], next_seed(args), Value(), args[2]});
  });
}

}  // namespace whygrad::dsl
