#include "engine/layers/models.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/shapes.hpp"

namespace whygrad::layers {

Model::Model(Config config) : Layer(std::move(config)) { casts_inputs_ = false; }

std::vector<Layer*> Model::layers() const {
  std::vector<Layer*> found = parts_;
  std::erase_if(found, [](const Layer* layer) { return layer->is_operation(); });
  return found;
}

void Model::reset_states() {
  for (Layer* layer : flattened()) {
    if (dynamic_cast<Model*>(layer) == nullptr) layer->reset_states();
  }
}

bool Model::keeps_batch_axis() const {
  return std::all_of(parts_.begin(), parts_.end(), [](const Layer* part) {
    return dynamic_cast<const Model*>(part) == nullptr && part->keeps_batch_axis();
  });
}

std::string Model::summary() {
  std::map<const Layer*, std::string> shapes;
  for (const Node* node : nodes()) {
    for (const Placeholder* input : node->inputs)
      shapes.emplace(input->node->layer, describe_shape(input->shape));
    if (!node->outputs.empty()) shapes[node->layer] = describe_shape(node->outputs.front().shape);
  }
  const auto row = [](std::string_view layer, std::string_view shape, std::string_view size) {
    return fmt::format("{:<48} {:<26} {:>12}\n", layer, shape, size);
  };
  std::string text = fmt::format("Model: \"{}\"\n", name()) + row("Layer (type)", "Output Shape", "Param #");
  for (Layer* layer : layers()) {
    text +=
        row(fmt::format("{} ({})", layer->name(), layer->type()),
            shapes.contains(layer) ? shapes[layer] : "?", std::to_string(count_elements(layer->weights())));
  }
  const std::int64_t total = count_elements(weights());
  const std::int64_t learning = count_elements(trainable_weights());
  return text + fmt::format("Total params: {}\nTrainable params: {}\nNon-trainable params: {}\n", total,
                            learning, total - learning);
}

Tensor Model::conformed(const Item& given, const Placeholder& declared) const {
  Tensor x = as_tensor(given, declared.dtype);
  const Shape& wanted = declared.shape;
  if (x.rank() == std::ssize(wanted) + 1 && x.extent(-1) == 1) x = ops::squeeze(x, {-1});
  if (x.rank() + 1 == std::ssize(wanted) && wanted.back() == 1) x = ops::expand_dims(x, -1);
  bool fits = x.rank() == std::ssize(wanted);
  for (std::int64_t axis = 1; fits && axis < x.rank(); ++axis)
    fits = wanted[axis] < 0 || wanted[axis] == x.extent(axis);
  if (fits) return x;
  throw error(fmt::format("it expects an input of shape {}, but got {}", describe_shape(wanted),
                          describe_shape(x.shape())),
              x.rank() + 1 == std::ssize(wanted) ? "the first axis is the batch" : "");
}

}  // namespace whygrad::layers
