#include "importers/dsl/tensorflow/graphs/symbols.hpp"

#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"

namespace whygrad::dsl {
namespace {

// What `symbol` stands for just now. Throws if it is out of scope.
Value present_value(const Value& symbol) {
  const GraphStage* stage = current_stage();
  if (stage == nullptr) throw out_of_scope(symbol, nullptr);
  return stage->frame->resolve(symbol);
}

// An attribute that only the real object knows. The Library's members are found by the class.
Value own_attribute(const Value& symbol, const std::string& name) {
  Tracer* tracer = active_tracer();
  if (tracer == nullptr || name == "__class__" ||
      find_member(standard_library().find(class_path(symbol)), name) != nullptr)
    return Value::unset();
  return tracer->add_step({symbol}, [name](const Values& known) { return find_attribute(known[0], name); });
}

// Const methods of Object still have to hand the object on.
Value as_value(const Object& object) { return Value(const_cast<Object*>(&object)); }

}  // namespace

const Symbol* symbol_of(const Value& value) {
  if (is_graph_tensor(value)) return static_cast<const GraphTensor*>(value.object());
  if (value.is(Kind::variable)) return value.as<GraphVariable>();
  return value.is(Kind::other) ? value.as<GraphObject>() : nullptr;
}

bool holds_symbol(const Value& structure) { return any_leaf(structure, symbol_of); }

Error value_in_graph(const char* type, const std::string& message) {
  return Error(
             type, message,
             "a compiled function is traced before its tensors have values: compute with `tf` functions, or "
             "return the tensor and read it outside")
      .provoked_by(tensor::Provocation::value_in_graph);
}

GraphTensor::GraphTensor(Symbol symbol, std::string name, const Value& example)
    : TensorLike(Kind::tensor),
      Symbol(std::move(symbol)),
      name(std::move(name)),
      dtype(example.tensor().dtype()),
      path_(dsl::class_path(example) == "types.EagerTensor" ? "types.SymbolicTensor"
                                                            : dsl::class_path(example)),
      example_shape_(example.tensor().shape()) {}

Tensor GraphTensor::current() const {
  const Value value = present_value(as_value(*this));
  if (active_tracer() != nullptr)
    throw value_in_graph("TypeError", "must be real number, not SymbolicTensor");
  return value.tensor();
}

void GraphTensor::store(const Tensor& contents) { tensor_like(present_value(Value(this))).store(contents); }

std::string GraphTensor::shape_text() const {
  const GraphStage* stage = current_stage();
  const Value* example = stage != nullptr ? stage->frame->find(*this) : nullptr;
  return describe(example != nullptr && example->is_tensor() ? static_shape(example->tensor())
                                                             : example_shape_);
}

std::string GraphTensor::repr() const {
  return fmt::format("<tf.Tensor '{}' shape={} dtype={}>", name, shape_text(), tensor::dtype_name(dtype));
}

std::string GraphTensor::str() const {
  const std::string shape = shape_text();
  return fmt::format("Tensor(\"{}\"{}, dtype={})", name, shape.starts_with('(') ? ", shape=" + shape : "",
                     tensor::dtype_name(dtype));
}

std::optional<std::string> GraphTensor::formatted(std::string_view spec) const {
  if (spec.empty()) return str();
  throw value_in_graph("TypeError", "unsupported format string passed to SymbolicTensor.__format__");
}

Value GraphTensor::attribute(const std::string& wanted) {
  if (wanted == "numpy")
    throw value_in_graph("AttributeError", "'SymbolicTensor' object has no attribute 'numpy'");
  if (wanted == "dtype") return make_dtype(dtype);
  if (wanted == "name") return name;
  Tracer* tracer = active_tracer();
  if (tracer == nullptr || (wanted != "shape" && wanted != "ndim")) return own_attribute(Value(this), wanted);
  const StaticShape shape = tracer->read_shape(Value(this));
  if (wanted == "shape") return shape_value(shape);
  return shape ? Value(shape->size()) : Value();
}

void GraphTensor::set_attribute(const std::string& wanted, const Value& value) {
  const auto work = [wanted](const Values& known) {
    dsl::set_attribute(known[0], wanted, known[1]);
    return Value();
  };
  Tracer* tracer = active_tracer();
  tracer != nullptr ? tracer->add_step({Value(this), value}, work)
                    : work({present_value(Value(this)), value});
}

bool GraphTensor::is_true() {
  present_value(Value(this));
  return TensorLike::is_true();
}

std::optional<std::int64_t> GraphTensor::length() const {
  if (active_tracer() == nullptr) return TensorLike::length();
  throw value_in_graph("TypeError", fmt::format("len is not well defined for a symbolic Tensor ({}). Please "
                                                "call `x.shape` rather than `len(x)` for shape information.",
                                                name));
}

Stream GraphTensor::iterate() {
  if (active_tracer() != nullptr) throw not_allowed_in_graph("Iterating over a symbolic `tf.Tensor`");
  return dsl::iterate(present_value(Value(this)));
}

bool GraphTensor::contains(const Value&) {
  throw value_in_graph("TypeError", "argument of type 'SymbolicTensor' is not iterable");
}

Value GraphObject::attribute(const std::string& name) { return own_attribute(Value(this), name); }

Stream GraphObject::iterate() {
  if (active_tracer() == nullptr) return dsl::iterate(present_value(Value(this)));
  throw unsupported(fmt::format("a Python loop over a `{}` inside a compiled function", path_));
}

// The body of the `with` statement is a function that the step calls back.
void GraphObject::manage(const std::function<void(const Value&)>& body) {
  Tracer* tracer = active_tracer();
  if (tracer == nullptr) return dsl::manage(present_value(Value(this)), body);
  tracer->refuse_in_generator(path_);
  const Value inside = make<Wrapper>(Value(), [&, autograph = tracer->autograph](const Arguments& entered) {
    tracer->autograph = autograph;
    body(entered.positional[0]);
    return Value();
  });
  tracer->add_step({Value(this)}, [inside](const Values& known) {
    dsl::manage(known[0], [&](const Value& entered) { current_stage()->call_back(inside, {{entered}}); });
    return Value();
  });
}

}  // namespace whygrad::dsl
