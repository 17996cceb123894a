#include "importers/dsl/tensorflow/graphs/loop_variables.hpp"

#include <algorithm>

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/tensor_arrays.hpp"

namespace whygrad::dsl {
namespace {

Value with_invariants(const Value& types, const Value& invariants, const std::string& name) {
  if (invariants.is_none()) return types;
  const auto relaxed = [&](const Value& leaf, const Value& invariant) {
    const auto* type = leaf.as<TensorType>();
    if (type == nullptr || invariant.is_none()) return leaf;
    const StaticShape shape =
        to_static_shape(is_instance(invariant, "tf.TensorSpec") ? attribute(invariant, "shape") : invariant);
    if (covers(shape, type->likely)) return type->reshaped(shape, type->likely);
    throw error("ValueError",
                "{} has shape {} before the loop, which does not conform with the shape invariant {}.", name,
                describe(type->shape), describe(shape));
  };
  if (!zip_leaves(types, invariants, [](const Value&, const Value&) { return true; }))
    throw error("TypeError", "{} does not have the same nested structure as its shape invariant.", name);
  return zip_map(types, invariants, relaxed);
}

// With `shapes`, a dimension must also stay known.
void require_same_type(const Value& before, const Value& after, const std::string& name,
                       StaticShapes* shapes) {
  if (after.is_none() && !before.is_none())
    throw error("ValueError", "{} is None at the end of the iteration.", name);
  const auto* type = before.as<TensorType>();
  if (type == nullptr || !after.is(Kind::tensor)) {
    if (accepts(before, type_of_value(after))) return;
    throw error("TypeError", "{} does not have the same type after one iteration.", name);
  }
  const Tensor x = after.tensor();
  if (x.dtype() != type->dtype) {
    throw error("TypeError", "{} has dtype {} before the loop, but dtype {} after one iteration", name,
                tensor::dtype_name(type->dtype), tensor::dtype_name(x.dtype()));
  }
  const bool is_lost = shapes != nullptr && !covers(type->shape, shapes->of(x)) && !shapes->is_estimated(x);
  if (covers(type->shape, x.shape()) && !is_lost) return;
  throw Error("ValueError",
              fmt::format("{} has shape {} before the loop, but shape {} after one iteration.", name,
                          describe(type->shape), describe(static_shape(x))),
              "start it with the shape that it will have, collect the passes in a `tf.TensorArray`, or state "
              "`shape_invariants`");
}

}  // namespace

LoopVariables::LoopVariables(Tracer& tracer, const GraphLoop& loop) : tracer_(tracer), loop_(loop) {
  initial_ = with_tensors(make_tuple(loop.initial));
  for (std::size_t index = 0; index < loop.initial.size(); ++index) {
    for_each_leaf(tracer.frame->resolve(initial_.items()[index]), [&](const Value& leaf) {
      if (!leaf.is_set() || leaf.is_none() || leaf.is(Kind::tensor) || is_made_by_each_call(leaf)) return;
      throw error("TypeError", "{} is a `{}`, which a loop of a graph cannot carry", name(index),
                  type_name(leaf));
    });
  }
  find_types();
}

std::string LoopVariables::name(std::size_t index) const {
  return loop_.names.empty() ? fmt::format("loop variable {}", index)
                             : fmt::format("'{}'", loop_.names[index]);
}

void LoopVariables::find_types() {
  types_ = type_of_value(tracer_.frame->resolve(initial_));
  for (std::size_t index = 0; index < std::min(loop_.invariants.size(), loop_.initial.size()); ++index)
    types_.items()[index] = with_invariants(types_.items()[index], loop_.invariants[index], name(index));
}

Value LoopVariables::placeholders() const {
  return tracer_.placeholders(tracer_.frame->resolve(initial_), types_);
}

bool LoopVariables::some_undefined() const {
  const Values& values = initial_.items();
  return !loop_.names.empty() && std::any_of(values.begin(), values.end(), [](const Value& value) {
    return !value.is_set() || value.is_none();
  });
}

std::string LoopVariables::define_like(const Values& examples) {
  std::string names;
  Values values = initial_.items();
  for (std::size_t index = 0; index < values.size(); ++index) {
    Value& value = values[index];
    if (value.is_set() && !value.is_none()) continue;
    if (any_leaf(examples[index], [](const Value& leaf) { return !leaf.is(Kind::tensor); })) {
      throw error("ValueError", "{} {} before the loop", name(index),
                  value.is_set() ? "is not allowed to be None" : "must be defined");
    }
    value = tracer_.add_step(
        {}, [types = type_of_value(examples[index])](const Values&) { return stand_in(types); });
    names += (names.empty() ? "" : ", ") + loop_.names[index];
  }
  initial_ = make_tuple(std::move(values));
  find_types();
  return names;
}

void LoopVariables::require_unchanged(const Values& examples) const {
  const bool relaxes_shapes = loop_.iterable.is_set() && is_instance(loop_.iterable, "tf.data.Dataset");
  for (std::size_t index = 0; index < examples.size(); ++index) {
    const Value& before = types_.items()[index];
    if (!same_structure(before, examples[index])) {
      throw Error("TypeError",
                  fmt::format("{} does not have the same nested structure after one iteration.", name(index)),
                  "collect a loop's tensors in a `tf.TensorArray`");
    }
    zip_leaves(before, examples[index], [&](const Value& type, const Value& after) {
      require_same_type(type, after, name(index), relaxes_shapes ? nullptr : tracer_.shapes.get());
      return true;
    });
  }
}

bool LoopVariables::shapes_vary() const {
  return any_leaf(Value(loop_.invariants), std::not_fn(&Value::is_none)) ||
         any_leaf(tracer_.frame->resolve(initial_), [](const Value& leaf) {
           return leaf.as<TensorArray>() != nullptr && leaf.as<TensorArray>()->grows;
         });
}

}  // namespace whygrad::dsl
