#include "importers/dsl/keras/core/weight.hpp"

#include <algorithm>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/printing.hpp"

namespace whygrad::dsl::keras {
namespace {

Value construct_weight(const Args& args) {
  const std::string name = args.flag("name") ? args.text("name") : Backend::current().unique_name("variable");
  const Value source = args[0].is_text() ? initializers().get(args[0]) : args[0];
  const DType dtype = args.has("dtype") ? args.dtype("dtype") : Backend::current().policy.weights;
  Tensor initial;
  if (!is_callable(source)) {
    initial = args.has("dtype") ? as_tensor(source, dtype) : to_tensor(source);
  } else if (args.has("shape")) {
    initial = initial_value(source, args.integers("shape"), dtype, name);
  } else {
    throw Error("ValueError",
                "When creating a Variable from an initializer, the `shape` argument should be specified.");
  }
  const Ref<Weight> weight = make_weight(initial, name, args.flag("trainable"));
  weight->autocast = args.flag("autocast");
  return weight;
}

// Unlike TensorFlow's, these cast, and give a tensor.
Value assign_weight(const Args& args, void (autodiff::Variable::*write)(const Tensor&) const) {
  const autodiff::Variable& variable = args.self<Weight>().variable;
  Tensor value = as_tensor(args[1], variable.dtype());
  if (write == &autodiff::Variable::assign) {
    variable.assign(value);
    return value;
  }
  if (value.shape() != variable.shape()) value = ops::broadcast_to(value, variable.shape());
  (variable.*write)(value);
  return variable.read();
}

}  // namespace

DType Weight::read_as() const {
  const std::optional<DType> dtype = Backend::current().autocast;
  return dtype && autocast && is_floating(variable.dtype()) ? *dtype : variable.dtype();
}

Tensor Weight::current() const {
  return read_as() == variable.dtype() ? variable.value() : ops::cast(variable.value(), read_as());
}

void Weight::set_trainable(bool learns, trace::FrameId layer) {
  if (std::exchange(trainable, learns) != learns)
    Backend::current().untracked_weights.trainable_changed(*this, layer);
}

std::string Weight::repr() const {
  return fmt::format("<Variable path={}, shape={}, dtype={}, value={}>", variable.name(),
                     describe_shape(variable.shape()), dtype_name(variable.dtype()),
                     array_str(variable.value().array()));
}

Value Weight::attribute(const std::string& attribute_name) {
  if (attribute_name == "name") return name;
  if (attribute_name == "path") return variable.name();
  if (attribute_name == "trainable") return trainable;
  if (attribute_name == "dtype") return dtype_text(read_as());
  if (attribute_name == "ndim") return variable.shape().size();
  if (attribute_name == "regularizer") return regularizer;
  if (attribute_name == "constraint") return constraint;
  if (attribute_name != "value") return VariableObject::attribute(attribute_name);
  return read_as() == variable.dtype() ? make<VariableObject>(variable)
                                       : dsl::call(library_value("tf.identity"), {Value(this)});
}

void Weight::set_attribute(const std::string& attribute_name, const Value& value) {
  before_change();
  if (attribute_name == "trainable") {
    set_trainable(truth(value));
  } else if (attribute_name == "regularizer") {
    regularizer = regularizers().get(value);
  } else if (attribute_name == "constraint") {
    constraint = constraints().get(value);
  } else {
    VariableObject::set_attribute(attribute_name, value);
  }
}

Ref<Weight> make_weight(const Tensor& initial, const std::string& name, bool trainable,
                        trace::FrameId frame) {
  if (name.find('/') != std::string::npos) {
    throw error("ValueError",
                "Argument `name` must be a string and cannot contain character `/`. Received: name={}", name);
  }
  Backend& backend = Backend::current();
  Ref<Weight> weight;
  autodiff::lasting([&] {
    const bool rehearsed = initial.id() == trace::ValueId::none;
    const autodiff::Variable variable(rehearsed ? autodiff::constant(initial.array()) : initial,
                                      {backend.weight_path + name, trainable, frame});
    weight = Ref<Weight>(make<Weight>(variable, name));
  });
  return weight;
}

Tensor initial_value(const Value& initializer, const Shape& shape, DType dtype, const std::string& name) {
  if (std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; })) {
    throw error("ValueError",
                "Shapes used to initialize variables must be fully-defined (no `None` dimensions). Received: "
                "shape={} for variable path='{}{}'",
                describe_shape(shape), Backend::current().weight_path, name);
  }
  Tensor initial;
  autodiff::lasting([&] {
    initial = as_tensor(invoke(initializer, {{shape_tuple(shape)}, {{"dtype", dtype_text(dtype)}}}), dtype);
  });
  if (initial.shape() == shape) return initial;
  throw error("ValueError", "`{}` has shape {}, but its initializer gave {}", name, tensor::describe(shape),
              tensor::describe(initial.shape()));
}

std::int64_t count_elements(const Weights& weights) {
  std::int64_t count = 0;
  for (const Ref<Weight>& weight : weights) count += weight->variable.value().size();
  return count;
}

void add_weight_class(const Table& library) {
  library.add_class("keras.Variable", "tf.types.experimental.TensorLike", "keras.src.backend.Variable");
  library.add("keras.Variable",
              "initializer, shape=None, dtype=None, trainable=True, autocast=True, aggregation='none', "
              "synchronization='auto', name=None",
              construct_weight);
  const Table weight(library, "keras.Variable");
  weight.add("assign", "self, value", assign_weight, &autodiff::Variable::assign);
  weight.add("assign_add", "self, value", assign_weight, &autodiff::Variable::assign_add);
  weight.add("assign_sub", "self, value", assign_weight, &autodiff::Variable::assign_sub);
}

}  // namespace whygrad::dsl::keras
