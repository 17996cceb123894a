#include "importers/dsl/keras/core/graph.hpp"

#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

// A function in a graph. It is called with one list of its inputs.
class Operation final : public Builtin {
 public:
  Operation(const Setup& setup, Value structure, Symbolic::Work work)
      : Builtin(setup), structure_(std::move(structure)), work_(std::move(work)) {
    building_ = Building::at_init;
    takes_any_input_ = true;
  }
  bool keeps_batch_axis() const override { return false; }
  bool is_operation() const override { return true; }

 private:
  Value compute(const Config& call) override {
    const Values known = collect(call["inputs"]);
    std::size_t next = 0;
    return work_(nest::map(structure_, [&](const Value& leaf) {
                   return leaf.as<KerasTensor>() != nullptr ? known.at(next++) : leaf;
                 }).items());
  }

  Value structure_;
  Symbolic::Work work_;
};

}  // namespace

std::string KerasTensor::repr() const {
  return fmt::format("<KerasTensor shape={}, dtype={}>", describe_shape(shape), dtype_name(dtype));
}

Value KerasTensor::attribute(const std::string& name) {
  if (name == "shape") return shape_tuple(shape);
  if (name == "dtype") return dtype_text(dtype);
  if (name == "ndim") return shape.size();
  if (name == "_keras_mask" && mask_rank) {
    return defer({Value(this)},
                 [](const Values& known) { return Value(Backend::current().masks.find(known[0].tensor())); });
  }
  return name == "name" && node != nullptr ? Value(node->layer->name()) : Value::unset();
}

Value KerasTensor::item(const Value& index) {
  return defer({Value(this), index}, [](const Values& known) { return dsl::item(known[0], known[1]); });
}

Stream KerasTensor::iterate() {
  throw Error("NotImplementedError", "Iterating over a symbolic KerasTensor is not supported.");
}

bool KerasTensor::is_true() {
  throw Error("TypeError", "A symbolic KerasTensor cannot be used as a boolean.");
}

Value KerasTensor::defer(const Values& operands, const Work& work) { return call_or_defer(operands, work); }

Placeholders placeholders_in(const Value& nest) {
  Placeholders found;
  for (const Value& leaf : nest::flatten(nest)) {
    if (const Ref<KerasTensor> symbolic{leaf}) found.push_back(symbolic);
  }
  return found;
}

Value call_symbolically(Layer& layer, const Arguments& arguments) {
  const Value outputs = infer_outputs(layer, arguments);
  Node& node = Backend::current().new_node();
  node.layer = layer;
  node.arguments = map_leaves_of(arguments, [](const Value& leaf) { return leaf; });
  // Keras's node shares the dict of keywords that it then fills in, unless it has made a converted copy.
  if (!layer.may_convert(arguments) && layer.takes("training")) {
    CallSpec spec(layer, node.arguments);
    if (!spec.value("training").is_none()) spec.supply("training", spec.value("training"));
    node.arguments = spec.arguments;
  }
  node.inputs = placeholders_in(Value(leaves_of(arguments)));
  node.result = nest::map(outputs, [&](const Value& leaf) -> Value {
    const auto* found = leaf.as<KerasTensor>();
    if (found == nullptr) return leaf;
    node.outputs.emplace_back(make<KerasTensor>(&node, found->shape, found->dtype));
    node.outputs.back()->mask_rank = found->mask_rank;
    return node.outputs.back();
  });
  if (layer.first_node == nullptr) layer.first_node = &node;
  return nest::map(node.result, [](const Value& leaf) { return leaf; });
}

Ref<KerasTensor> source_node(Layer& layer, Shape shape, DType dtype) {
  Node& node = Backend::current().new_node();
  node.layer = layer;
  node.result = make<KerasTensor>(&node, std::move(shape), dtype);
  node.outputs.emplace_back(node.result);
  return node.outputs.back();
}

Value call_or_defer(const Values& operands, const Symbolic::Work& work) {
  const Value structure = nest::map(Value(operands), [](const Value& leaf) { return leaf; });
  const Placeholders inputs = placeholders_in(structure);
  if (inputs.empty()) return work(operands);
  const Ref<Layer> layer(make<Layer>("keras.Layer", Arguments()));
  const Setup setup{*layer, Config("Operation", "name", {{"operation"}})};
  layer->initialize(setup.config);
  layer->adopt(std::make_unique<Operation>(setup, structure, work));
  return layer->call({{Value(values_of(inputs))}});
}

}  // namespace whygrad::dsl::keras
