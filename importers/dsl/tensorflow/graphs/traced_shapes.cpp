#include "importers/dsl/tensorflow/graphs/traced_shapes.hpp"

#include <algorithm>
#include <functional>

#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/examples.hpp"

namespace whygrad::dsl {
namespace {

// The program has shown that a made-up example has the wrong shape.
void replace_example(Tracer& tracer, const Value& symbol, const Shape& shape) {
  const Tensor example = tracer.frame->resolve(symbol).tensor();
  const Value replacement = tracer.dry([&] { return refilled(example, shape); });
  tracer.shapes->declare(replacement.tensor(), tracer.shapes->of(example));
  *tracer.frame->find(*symbol_of(symbol)) = replacement;
  tracer.faithful = false;
}

}  // namespace

Value static_shape_of(const TracedCall& call) {
  return is_graph_tensor(call.args[0]) ? attribute(call.args[0], "shape") : Value::unset();
}

Value set_static_shape(const TracedCall& call) {
  Tracer& tracer = call.tracer;
  if (!is_graph_tensor(call.args[0])) return Value::unset();
  const StaticShape stated = to_static_shape(call.args[1]);
  const bool returns = !call.args.function().starts_with('.');
  const Value symbol = call.args[0];
  const Tensor example = tracer.frame->resolve(symbol).tensor();
  const StaticShape known = tracer.shapes->of(example);
  StaticShape merged = stated ? stated : known;
  Shape likely = merged.value_or(example.shape());
  for (std::size_t axis = 0; stated && axis < likely.size(); ++axis) {
    const bool same_rank = std::ssize(likely) == example.rank();
    if (likely[axis] < 0 && known && same_rank) (*merged)[axis] = (*known)[axis];
    if (likely[axis] < 0) likely[axis] = same_rank ? example.shape()[axis] : 1;
  }
  if (!covers(known, likely)) {
    throw error("ValueError", "Shapes {} and {} are incompatible", describe(known), describe(stated));
  }
  if (likely != example.shape()) replace_example(tracer, symbol, likely);
  const Value result = returns ? call.as_step(Tracer::Nature::object) : symbol;
  tracer.shapes->declare(tracer.frame->resolve(result).tensor(), merged);
  return returns ? result : Value();
}

Value partly_static_shape(const TracedCall& call) {
  if (!is_graph_tensor(call.args[0])) return Value::unset();
  const StaticShape shape = call.tracer.read_shape(call.args[0]);
  if (!shape) return call_library("tf.shape", {call.args[0]});
  Values extents = values_of(*shape);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if ((*shape)[axis] < 0) extents[axis] = item(call_library("tf.shape", {call.args[0]}), axis);
  }
  return make_tuple(std::move(extents));
}

Value with_known_sizes(const TracedCall& call) {
  for (const Value& sizes : call.args.values()) {
    if (!sizes.is_sequence() ||
        std::none_of(sizes.items().begin(), sizes.items().end(), std::mem_fn(&Value::is_none)))
      continue;
    throw Error(is_instance(sizes, "tf.TensorShape") ? "ValueError" : "TypeError",
                fmt::format("Failed to convert elements of {} to Tensor.", clipped(str(sizes))),
                "a dimension that is unknown while tracing is None in `x.shape`: use `tf.shape(x)`");
  }
  return Value::unset();
}

Value traced_reshape(const TracedCall& call) {
  with_known_sizes(call);
  Tracer& tracer = call.tracer;
  const Value& x = call.args[0];
  const Value& sizes = call.args[1];
  const auto is_size = [](const Value& extent) { return extent.is_integer() && extent.integer() >= 0; };
  if (!is_graph_tensor(x) || !sizes.is_sequence() ||
      !std::all_of(sizes.items().begin(), sizes.items().end(), is_size))
    return Value::unset();
  const Tensor example = tracer.frame->resolve(x).tensor();
  if (!tracer.shapes->affects_shapes(example)) return Value::unset();
  const Shape shape = to_integers(sizes);
  if (!tracer.faithful && example.size() != tensor::element_count(shape) && !tracer.shapes->of(example))
    replace_example(tracer, x, shape);
  Value result = call.as_step(Tracer::Nature::op);
  tracer.shapes->declare(tracer.frame->resolve(result).tensor(), shape);
  return result;
}

Value traced_unstack(const TracedCall& call) {
  if (!is_graph_tensor(call.args[0]) || call.args.has("num")) return Value::unset();
  const StaticShape shape = call.tracer.shapes->of(call.tracer.frame->resolve(call.args[0]).tensor());
  if (shape && (*shape)[tensor::resolve_axis("Unpack", call.args.integer("axis"), std::ssize(*shape))] >= 0)
    return Value::unset();
  throw Error("ValueError", fmt::format("Cannot infer argument `num` from shape {}", describe(shape)),
              "that dimension is unknown while tracing: pass `num`, or loop over `tf.range`");
}

Value with_known_ranks(const TracedCall& call) {
  call.tracer.require_known_ranks(Value(call.args.values()));
  return Value::unset();
}

}  // namespace whygrad::dsl
