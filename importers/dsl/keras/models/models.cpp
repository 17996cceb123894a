#include "importers/dsl/keras/models/models.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {

bool Network::keeps_batch_axis() const {
  return std::all_of(nodes_.begin(), nodes_.end(), [](const Node* node) {
    const Builtin* part = node->layer->builtin();
    return part != nullptr && !node->layer->has_program_class() &&
           dynamic_cast<const Network*>(part) == nullptr && part->keeps_batch_axis();
  });
}

Value Network::attribute(const std::string& name) {
  const bool plural = name == "inputs" || name == "outputs";
  if (!plural && name != "input_shape" && name != "output_shape" && name != "output_names")
    return Value::unset();
  if (name == "output_names" && !takes_any_input_) return Value::unset();  // a Sequential model has none
  const Value end = name.starts_with("input") ? input() : output();
  if (!end.is_set())
    throw dsl::error("AttributeError", "Sequential model '{}' has no defined {} yet.", layer_.name(), name);
  Values found;
  for (const Ref<KerasTensor>& tensor : placeholders_in(end))
    found.push_back(plural ? Value(tensor)
                           : dsl::attribute(tensor, name == "output_names" ? "name" : "shape"));
  return found.size() == 1 && name.ends_with("shape") ? found[0] : Value(std::move(found));
}

Value Network::run_nodes(const Values& inputs, const Config& call) const {
  if (inputs.size() != inputs_.size())
    throw error(fmt::format("it has {} inputs, but got {}", inputs_.size(), inputs.size()));
  const std::vector<const Node*> nodes = nodes_;
  const Value outputs = output();
  const Values masks = nest::flatten(call["mask"]);
  std::map<const KerasTensor*, Value> values;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Tensor x = conformed(inputs[index], *inputs_[index]);
    if (index < masks.size()) Backend::current().masks.attach(x, tensor_in(masks[index]));
    values[inputs_[index].get()] = x;
  }
  std::map<const KerasTensor*, const Node*> last_use;
  for (const Node* node : nodes) {
    for (const Ref<KerasTensor>& used : node->inputs) last_use[used.get()] = node;
  }
  for (const Ref<KerasTensor>& kept : placeholders_in(outputs)) last_use[kept.get()] = nullptr;
  const auto look_up = [&](const Value& leaf) {
    const auto* symbolic = leaf.as<KerasTensor>();
    if (symbolic != nullptr && !values.contains(symbolic))
      throw error("its graph uses a KerasTensor of another");
    return symbolic != nullptr ? values[symbolic] : leaf;
  };
  for (const Node* node : nodes) {
    Arguments arguments = map_leaves_of(node->arguments, look_up);
    // The model's own `training` overrides the one that the graph was built with.
    if (call.has("training")) set_keyword(arguments, "training", call["training"]);
    Values results = nest::flatten(dsl::call(node->layer, std::move(arguments)));
    std::erase_if(results, [](const Value& result) { return !result.is_tensor(); });
    if (results.size() != node->outputs.size())
      throw error(
          fmt::format("`{}` gave another number of results than when it was built", node->layer->name()));
    for (std::size_t index = 0; index < results.size(); ++index)
      values.emplace(node->outputs[index].get(), results[index]);
    for (const Ref<KerasTensor>& used : node->inputs) {
      if (last_use[used.get()] == node) values.erase(used.get());
    }
  }
  const Value result = nest::map(outputs, look_up);
  return result.is_sequence() && result.items().size() == 1 ? result.items()[0] : result;
}

void Model::set_attribute(const std::string& name, const Value& value) {
  if (name == "layers")
    throw Error("AttributeError",
                "`Model.layers` attribute is reserved and should not be used. Please use another name.");
  Layer::set_attribute(name, value);
}

std::string Model::summary() {
  std::map<const Layer*, std::string> shapes;
  for (const Node* node : nodes()) {
    for (const Ref<KerasTensor>& input : node->inputs)
      shapes.emplace(input->node->layer.get(), describe_shape(input->shape));
    if (!node->outputs.empty()) shapes[node->layer.get()] = describe_shape(node->outputs.front()->shape);
  }
  const auto row = [](std::string_view layer, std::string_view shape, std::string_view size) {
    return fmt::format("{:<48} {:<26} {:>12}\n", layer, shape, size);
  };
  std::string text = fmt::format("Model: \"{}\"\n", name()) + row("Layer (type)", "Output Shape", "Param #");
  for (const Ref<Layer>& layer : layers()) {
    text += row(fmt::format("{} ({})", layer->name(), layer->type()),
                shapes.contains(layer.get()) ? shapes[layer.get()] : "?",
                std::to_string(count_elements(layer->weights())));
  }
  const std::int64_t total = count_elements(weights());
  const std::int64_t learning = count_elements(trainable_weights());
  return text + fmt::format("Total params: {}\nTrainable params: {}\nNon-trainable params: {}\n", total,
                            learning, total - learning);
}

Tensor Network::conformed(const Value& given, const KerasTensor& declared) const {
  Tensor x = as_tensor(given, declared.dtype);
  const Shape& wanted = declared.shape;
  if (x.rank() == std::ssize(wanted) + 1 && x.extent(-1) == 1) x = ops::squeeze(x, {-1});
  if (x.rank() + 1 == std::ssize(wanted) && wanted.back() == 1) x = ops::expand_dims(x, -1);
  TensorNotes& masks = Backend::current().masks;
  if (given.is(Kind::tensor)) masks.attach(x, masks.find(given.tensor()));
  // Only a functional model, which takes any input, checks the extents too.
  bool fits = x.rank() == std::ssize(wanted);
  for (std::int64_t axis = 1; takes_any_input_ && fits && axis < x.rank(); ++axis)
    fits = wanted[axis] < 0 || wanted[axis] == x.extent(axis);
  if (fits) return x;
  throw error(fmt::format("it expects an input of shape {}, but got {}", describe_shape(wanted),
                          describe_shape(x.shape())),
              x.rank() + 1 == std::ssize(wanted) ? "the first axis is the batch" : "");
}

}  // namespace whygrad::dsl::keras
