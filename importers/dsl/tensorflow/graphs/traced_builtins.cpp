#include "importers/dsl/tensorflow/graphs/traced_builtins.hpp"

#include <algorithm>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"

namespace whygrad::dsl {
namespace {

Value first_argument(const TracedCall& call) {
  if (call.args.values().empty()) return {};
  const Value& first = call.args[0];
  if (call.native.native.signature.parameters[0].passing != Signature::Passing::star) return first;
  return first.items().empty() ? Value() : first.items()[0];
}

}  // namespace

Value python_number(const TracedCall& call) {
  if (!first_argument(call).is(Kind::variable)) return Value::unset();
  throw value_in_graph("AttributeError", "'SymbolicTensor' object has no attribute 'numpy'");
}

Value cast_to_number(const TracedCall& call) {
  const Value x = first_argument(call);
  if (!x.is_framework_tensor()) return Value::unset();
  if (call.tracer.autograph)
    return call_library("tf.cast",
                        {x, make_dtype(call.args.function() == "int" ? DType::int32 : DType::float32)});
  if (!is_graph_tensor(x)) return python_number(call);
  throw value_in_graph("TypeError",
                       fmt::format("{}() argument must be a string or a real number, not 'SymbolicTensor'",
                                   call.args.function()));
}

Value length_of_tensor(const TracedCall& call) {
  const Value& x = call.args[0];
  if (!call.tracer.autograph) return Value::unset();
  if (is_instance(x, "tf.data.Dataset")) return call_method(x, "cardinality");
  if (!x.is_framework_tensor()) return Value::unset();
  const StaticShape shape = is_graph_tensor(x) ? call.tracer.read_shape(x) : x.tensor().shape();
  if (shape && shape->empty()) throw Error("ValueError", "len requires a non-scalar tensor");
  return shape && shape->front() >= 0 ? Value(shape->front()) : item(call_library("tf.shape", {x}), 0);
}

Value range_of_tensors(const TracedCall& call) {
  Values bounds = call.args.values();
  if (bounds[2].is_integer() && bounds[2].integer() == 1) bounds.resize(call.args.has(1) ? 2 : 1);
  if (!call.tracer.autograph ||
      std::none_of(bounds.begin(), bounds.end(), std::mem_fn(&Value::is_framework_tensor)))
    return Value::unset();
  if (bounds.size() < 3)
    bounds.back() = call_library("tf.maximum", {bounds.back(), bounds.size() == 2 ? bounds[0] : Value(0)});
  return call_library("tf.range", std::move(bounds));
}

Value absolute_value(const TracedCall& call) {
  return call.args[0].is_framework_tensor() ? call.as_step(Tracer::Nature::op) : Value::unset();
}

Value enumerate_dataset(const TracedCall& call) {
  if (!call.tracer.autograph || !is_instance(call.args[0], "tf.data.Dataset")) return Value::unset();
  return call_method(call.args[0], "enumerate", {{call.args[1]}});
}

Value zip_of_datasets(const TracedCall& call) {
  if (!call.tracer.autograph || !is_instance(first_argument(call), "tf.data.Dataset")) return Value::unset();
  return call_library("tf.data.Dataset.zip", {call.args[0]});
}

Value of_dataset(const TracedCall& call) {
  const bool is_data =
      is_instance(call.args[0], "tf.data.Dataset") || is_instance(call.args[0], "tf.data.Iterator");
  if (!is_data) return Value::unset();
  return call.args.function() == "iter" ? call.as_step(Tracer::Nature::effect)
                                        : call_method(call.args[0], "get_next");
}

Value has_no_numpy(const TracedCall& call) {
  const bool asks = is_graph_tensor(call.args[0]) && call.args[1].is_text() && call.args[1].text() == "numpy";
  return asks ? Value(false) : Value::unset();
}

}  // namespace whygrad::dsl
