#include "engine/autodiff/context.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/bridge.hpp"
#include "importers/dsl/keras/keras.hpp"

namespace whygrad::dsl {
namespace {

// `module` ends in a dot.
void add_family(const Table& library, const std::string& module, const layers::Family& family,
                bool with_lower_case) {
  for (const layers::FunctionClass& known : family.classes) {
    const std::string path = module + known.name;
    library.add_class(path);
    library.add(path, any_arguments, [&known, path](const Args& args) {
      const layers::Config config(known.name, known.signature, to_items(collected(args)));
      return make<ConfiguredFunction>(path, config, known.make(config));
    });
    const std::string lower = layers::snake_case(known.name);
    if (with_lower_case && lower != known.name) library.alias(module + lower, path);
  }
  if (with_lower_case)
    library.add(module + "get", "identifier", [&family](const Args& args) {
      return args.has(0) ? from_item(layers::Item(family.get(to_item(args[0])))) : Value();
    });
}

// These take KerasTensors too.
void add_named_function(const Table& library, const std::string& paths, const layers::NamedFunction& known) {
  library.deferring().add(paths, any_arguments, [&known](const Args& args) {
    layers::Items arguments = to_items(collected(args));
    const bool plain_numbers = !arguments.empty() && !arguments[0].tensor && known.signature.starts_with('x');
    if (plain_numbers) arguments[0] = layers::as_tensor(arguments[0], DType::float32);
    return from_item(known.function()(arguments));
  });
}

Value set_random_seed(const Args& args) {
  layers::Backend::current().set_seed(args.integer(0));
  for (const char* path : {"tf.random.set_seed", "np.random.seed"}) {
    if (standard_library().find(path) != nullptr) call(library_value(path), {args[0]});
  }
  return {};
}

Value to_categorical(const Args& args) {
  const autodiff::HomeGuard host(trace::Home::host);
  Tensor classes = to_array(args[0], DType::int64);
  if (classes.rank() > 1 && classes.extent(-1) == 1) classes = ops::squeeze(classes, {-1});
  return ops::one_hot(classes, args.has(1) ? args.integer(1) : largest_index(classes) + 1, DType::float64);
}

Value set_policy(const Args& args) {
  layers::Backend::current().policy = layers::Policy::from(to_item(args[0]));
  return {};
}

}  // namespace

void add_keras_functions(const Table& library) {
  add_family(library, "keras.initializers.", layers::initializers(), true);
  add_family(library, "keras.regularizers.", layers::regularizers(), true);
  add_family(library, "keras.constraints.", layers::constraints(), true);
  add_family(library, "keras.optimizers.schedules.", layers::schedules(), false);
  add_family(library, "keras.losses.", layers::loss_classes(), false);
  for (const layers::NamedFunction& known : layers::activations())
    add_named_function(
        library,
        "keras.activations." + known.name + " keras.ops." + known.name + " keras.ops.nn." + known.name,
        known);
  for (const layers::NamedFunction& known : layers::loss_functions())
    add_named_function(library, "keras.losses." + known.name + " keras.metrics." + known.name, known);
  const Table reductions(library, "keras.losses.Reduction");
  reductions.constant("NONE", "none");
  reductions.constant("SUM", "sum");
  reductions.constant("SUM_OVER_BATCH_SIZE", "sum_over_batch_size");
  library.add("keras.activations.get", "identifier",
              [](const Args& args) { return from_item(layers::Item(layers::activation(to_item(args[0])))); });

  library.add("keras.utils.set_random_seed", "seed", set_random_seed);
  library.add("keras.utils.to_categorical", "x, num_classes=None", to_categorical);
  library.add(
      "keras.mixed_precision.set_global_policy keras.config.set_dtype_policy keras.backend.set_floatx "
      "keras.config.set_floatx",
      "policy", set_policy);
  library.add("keras.backend.epsilon keras.config.epsilon", "",
              [](const Args&) { return Value(layers::fuzz); });
  library.add("keras.backend.floatx keras.config.floatx", "", [](const Args&) {
    return Value(std::string(dtype_name(layers::Backend::current().policy.weights)));
  });
  library.add("keras.backend.clear_session keras.utils.clear_session", "free_memory=True", [](const Args&) {
    layers::Backend::current().forget_names();
    return Value();
  });
}

}  // namespace whygrad::dsl
