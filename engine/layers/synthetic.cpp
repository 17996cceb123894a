#include "engine/layers/synthetic.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/layers/training.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"

namespace whygrad::layers {
namespace {

using autodiff::Context;

// Large inputs get a small batch.
constexpr std::int64_t elements_per_batch = 1 << 16;
constexpr std::int64_t smallest_batch = 2;
constexpr std::int64_t largest_batch = 16;
// Normalizing by the statistics of fewer values distorts the gradient, which would be no fault of the model.
constexpr std::int64_t values_per_statistic = 8;

// What the first layers that have weights, or that rescale, take an input to be.
struct Expectation {
  std::int64_t ids = 0;  // how many an embedding knows
  bool pixels = false;
};

// `RandomContrast` and its kin, which by default keep values between 0 and 255.
bool clips_to_pixels(const Config& config) {
  const Items& range = config["value_range"].items;
  return range.size() == 2 && range[1].number == 255;
}

void gather_expectations(Model& model, const Placeholder* input, Expectation& found) {
  std::set<const Placeholder*> raw{input};
  for (const Node* node : model.nodes()) {
    const auto entry = std::find_if(node->inputs.begin(), node->inputs.end(),
                                    [&](const Placeholder* x) { return raw.contains(x); });
    if (entry == node->inputs.end()) continue;
    Layer* wrapped = node->layer->config()["layer"].layer;
    Layer* layer = wrapped != nullptr && node->layer->type() != "Bidirectional" ? wrapped : node->layer;
    const Config& config = layer->config();
    if (auto* inner = dynamic_cast<Model*>(layer); inner != nullptr && !inner->nodes().empty()) {
      const std::vector<const Placeholder*> inputs = placeholders_in(inner->input());
      gather_expectations(
          *inner, inputs[std::min<std::size_t>(entry - node->inputs.begin(), inputs.size() - 1)], found);
    } else if (layer->type() == "Embedding") {
      found.ids = std::min(found.ids > 0 ? found.ids : INT64_MAX, config.count("input_dim"));
    } else if (layer->type() == "Rescaling") {
      found.pixels = found.pixels || (config["scale"].is_number() && config.number("scale") < 0.01);
    } else if (layer->weights().empty()) {
      found.pixels = found.pixels || clips_to_pixels(config);
      for (const Placeholder& output : node->outputs) raw.insert(&output);
    }
  }
}

// Made out of sight, so that the Trace shows one constant.
Tensor synthetic(const std::string& name, const std::function<Tensor()>& draw) {
  Context& context = Context::current();
  Array drawn;
  autodiff::untraced([&] { drawn = draw().array(); });
  context.seeds().next_op_seed();  // a rehearsal leaves the seeds as they were
  Tensor made = ops::constant(drawn);
  context.bind(context.trace().intern(name), made, context.frame());
  return made;
}

Tensor synthetic_input(Model& model, const Placeholder& input, std::int64_t batch) {
  Shape shape = input.shape;
  if (!shape.empty() && shape[0] < 0) shape[0] = batch;
  Expectation expected;
  gather_expectations(model, &input, expected);
  return synthetic(input.node->layer->name(), [&] {
    const auto integers = [&](std::int64_t low, std::int64_t high) {
      return ops::cast(ops::random_integers(shape, low, high, DType::int64), input.dtype);
    };
    if (expected.ids > 0) return integers(expected.ids > 1 ? 1 : 0, expected.ids);  // 0 may be padding
    if (expected.pixels || input.dtype == DType::uint8) return integers(0, 256);
    if (is_floating(input.dtype)) return ops::random_normal(shape, input.dtype);
    return ops::ones(shape, input.dtype);  // likely a mask
  });
}

// Names the loss that it chose in `chosen`.
Tensor synthetic_loss(const Tensor& output, std::set<std::string>& chosen) {
  const trace::Trace& trace = Context::current().trace();
  const trace::Node& last = trace.producer(output.id());
  const autodiff::FrameGuard at_last_layer(last.frame);
  const bool normalized = trace.text(last.op) == "Softmax";
  // A cross-entropy would bypass a softmax over one unit, and so hide the op to blame.
  const bool squashed = Backend::current().logits.find(output) && !(normalized && output.extent(-1) == 1);
  const bool classifies = squashed && normalized;
  const std::string name = classifies ? "sparse_categorical_crossentropy"
                           : squashed ? "binary_crossentropy"
                                      : "mean_squared_error";
  const Tensor targets = synthetic("targets", [&] {
    const Shape& shape = output.shape();
    if (!squashed) return ops::random_normal(shape);
    const Tensor labels = ops::random_integers(classifies ? Shape(shape.begin(), shape.end() - 1) : shape, 0,
                                               classifies ? shape.back() : 2, DType::int64);
    return ops::cast(labels, DType::float32);
  });
  chosen.insert(name);
  const autodiff::CallGuard call(Context::current().trace().intern(name));
  return tensor_from(batch_loss(name), {targets, output});
}

// What each batch normalization needs to see enough values of a channel.
std::int64_t batch_for_statistics(Model& model) {
  std::int64_t batch = smallest_batch;
  for (Layer* layer : model.flattened()) {
    auto* graph = dynamic_cast<Model*>(layer);
    if (graph == nullptr) continue;
    for (const Node* node : graph->nodes()) {
      if (node->layer->type() != "BatchNormalization") continue;
      const Shape sample(node->outputs[0].shape.begin() + 1, node->outputs[0].shape.end());
      if (std::any_of(sample.begin(), sample.end(), [](std::int64_t extent) { return extent < 1; })) continue;
      const std::int64_t channels =
          std::max<std::int64_t>(node->layer->own_weight("moving_mean")->variable.value().size(), 1);
      const std::int64_t places = std::max<std::int64_t>(tensor::element_count(sample) / channels, 1);
      batch = std::max(batch, (values_per_statistic + places - 1) / places);
    }
  }
  return batch;
}

std::int64_t batch_size_for(Model& model, const std::vector<const Placeholder*>& inputs) {
  std::int64_t elements = 1;
  for (const Placeholder* input : inputs) {
    if (input->shape.empty()) continue;
    if (input->shape[0] > 0) return input->shape[0];
    elements = std::max(elements, tensor::element_count(Shape(input->shape.begin() + 1, input->shape.end())));
  }
  return std::clamp(elements_per_batch / elements, batch_for_statistics(model), largest_batch);
}

}  // namespace

void differentiate_on_synthetic_data(Model& model) {
  Context& context = Context::current();
  const std::vector<const Placeholder*> declared = placeholders_in(model.input());
  const std::int64_t batch = batch_size_for(model, declared);
  Tensors inputs;
  std::string shapes;
  for (const Placeholder* input : declared) {
    inputs.push_back(synthetic_input(model, *input, batch));
    shapes += (shapes.empty() ? "" : " and ") + describe_shape(inputs.back().shape());
  }
  const Objective objective = [&](const Item& outputs) {
    Tensor total;
    std::set<std::string> chosen;
    for (const Tensor& output : tensors_in(outputs)) {
      if (output.size() == 0) continue;
      const Tensor term = synthetic_loss(output, chosen);
      total = total ? ops::add(total, term) : term;
    }
    if (!total) throw tensor::value_error(fmt::format("the outputs of `{}` are empty", model.name()));
    std::string names;
    for (const std::string& name : chosen) names += fmt::format("{}`{}`", names.empty() ? "" : " and ", name);
    context.trace().run.notices.push_back({fmt::format(
        "weights and data are synthetic: seeded initial weights, random inputs of shape {}, and {} "
        "against random targets, with `training=True`",
        shapes, names)});
    return total;
  };
  differentiate(model, inputs, objective);
}

}  // namespace whygrad::layers
