#include "engine/autodiff/context.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/keras.hpp"

namespace whygrad::dsl::keras {
namespace {

// With a `base`, which the program may derive from, the classes have lower-case names too.
void add_family(const Table& library, const Family& family, const std::string& base = {}) {
  for (const FunctionClass& known : family.classes) {
    const std::string path = family.module + known.name;
    library.add_class(path, base.empty() ? base : family.module + base);
    library.add(path, any_arguments, [&](const Args& args) { return family.make(known, collected(args)); });
    const std::string lower = snake_case(known.name);
    if (!base.empty() && lower != known.name) library.alias(family.module + lower, path);
  }
  if (base.empty()) return;
  library.add_class(family.module + base);
  library.derivable(family.module + base);
  library.alias("keras." + base, family.module + base);
  library.add(family.module + "get", "identifier",
              [&family](const Args& args) { return family.get(args[0]); });
}

// These take KerasTensors too.
void add_named_function(const Table& library, const std::string& paths, const NamedFunction& known) {
  library.deferring().add(paths, any_arguments, [&known](const Args& args) -> Value {
    Arguments arguments = collected(args);
    if (!arguments.positional.empty() && !arguments.positional[0].is_tensor() &&
        known.signature.starts_with('x'))
      arguments.positional[0] = as_tensor(arguments.positional[0], DType::float32);
    return known(std::move(arguments));
  });
}

Value set_random_seed(const Args& args) {
  Backend::current().set_seed(args.integer(0));
  return {};
}

Value to_categorical(const Args& args) {
  const autodiff::HomeGuard host(trace::Home::host);
  Tensor classes = to_array(args[0], DType::int64);
  if (classes.rank() > 1 && classes.extent(-1) == 1) classes = ops::squeeze(classes, {-1});
  return ops::one_hot(classes, args.has(1) ? args.integer(1) : largest_index(classes) + 1, DType::float64);
}

// It is a NumPy function, which leaves a row of zeros as it is.
Value normalize_rows(const Args& args) {
  const autodiff::HomeGuard host(trace::Home::host);
  Tensor x = to_array(args["x"]);
  if (!is_floating(x.dtype())) x = ops::cast(x, DType::float64);
  const Tensor norms = ops::norm(x, args.number("order"), Axes{args.integer("axis")}, true);
  return ops::divide(x, ops::where(ops::equal(norms, ops::zeros_like(norms)), ops::ones_like(norms), norms));
}

Value set_policy(const Args& args) {
  Backend::current().policy = Policy::from(args[0]);
  return {};
}

}  // namespace

void add_keras_functions(const Table& library) {
  add_family(library, initializers(), "Initializer");
  add_family(library, regularizers(), "Regularizer");
  add_family(library, constraints(), "Constraint");
  for (const NamedFunction& known : activations())
    add_named_function(
        library,
        "keras.activations." + known.name + " keras.ops." + known.name + " keras.ops.nn." + known.name,
        known);
  library.add("keras.activations.get", "identifier", [](const Args& args) { return activation(args[0]); });

  library.add("keras.utils.set_random_seed", "seed", set_random_seed);
  library.constant("keras.__version__", [](const Args&) { return "3.15.1"; });
  library.add("keras.utils.normalize", "x, axis=-1, order=2", normalize_rows);
  library.add("keras.utils.to_categorical", "x, num_classes=None", to_categorical);
  library.add(
      "keras.mixed_precision.set_global_policy keras.config.set_dtype_policy keras.backend.set_floatx "
      "keras.config.set_floatx",
      "policy", set_policy);
  library.add_class("keras.DTypePolicy");
  library.alias("keras.mixed_precision.Policy", "keras.DTypePolicy");
  library.add("keras.DTypePolicy", "name",
              [](const Args& args) { return make<PolicyObject>(Policy::from(args[0])); });
  library.add("keras.mixed_precision.global_policy keras.config.dtype_policy", "",
              [](const Args&) { return make<PolicyObject>(Backend::current().policy); });
  library.add("keras.backend.epsilon keras.config.epsilon", "", [](const Args&) { return Value(fuzz); });
  library.add("keras.backend.floatx keras.config.floatx", "",
              [](const Args&) { return Value(std::string(dtype_name(Backend::current().policy.weights))); });
  library.add("keras.backend.clear_session keras.utils.clear_session", "free_memory=True", [](const Args&) {
    Backend::current().forget_names();
    return Value();
  });
}

}  // namespace whygrad::dsl::keras
