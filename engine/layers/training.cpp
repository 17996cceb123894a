#include "engine/layers/training.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"

namespace whygrad::layers {
namespace {

using autodiff::Context;

// Large inputs get a small batch. Batch normalization needs at least two samples.
constexpr std::int64_t elements_per_batch = 1 << 16;
constexpr std::int64_t smallest_batch = 2;
constexpr std::int64_t largest_batch = 16;

Tensor whole_loss(Model& model, const Item& inputs, const Objective& objective, bool training) {
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers, true);
  Tensor loss = objective(model({inputs.named(""), Item(training).named("training")}));
  for (const Tensor& penalty : model.losses()) loss = ops::add(loss, ops::cast(penalty, loss.dtype()));
  Context& context = Context::current();
  context.bind(context.trace().intern("loss"), loss, context.frame());
  return loss;
}

Tensor differentiate(Model& model, const Item& inputs, const Objective& objective,
                     std::vector<Update>& updates) {
  autodiff::Tape tape;
  tape.begin();
  Tensor loss = whole_loss(model, inputs, objective, true);
  tape.end();
  autodiff::GradientQuery query{{loss}};
  const std::vector<Weight*> weights = model.trainable_weights();
  if (weights.empty())
    throw tensor::value_error(fmt::format("the model `{}` has no trainable weights", model.name()));
  for (const Weight* weight : weights) query.sources.push_back(weight->variable.value());
  const Tensors gradients = tape.gradient(query);
  for (std::size_t index = 0; index < weights.size(); ++index)
    updates.push_back({gradients[index], weights[index]->variable, weights[index]->constraint});
  return loss;
}

// What the first layers that have weights, or that rescale, take an input to be.
struct Expectation {
  std::int64_t ids = 0;  // how many an embedding knows
  bool pixels = false;
};

void gather_expectations(Model& model, const Placeholder* input, Expectation& found) {
  std::set<const Placeholder*> raw{input};
  for (const Node* node : model.nodes()) {
    const auto entry = std::find_if(node->inputs.begin(), node->inputs.end(),
                                    [&](const Placeholder* x) { return raw.contains(x); });
    if (entry == node->inputs.end()) continue;
    Layer* layer = node->layer->type() == "TimeDistributed" ? node->layer->parts()[0] : node->layer;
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

std::int64_t batch_size_for(const std::vector<const Placeholder*>& inputs) {
  std::int64_t elements = 1;
  for (const Placeholder* input : inputs) {
    if (input->shape.empty()) continue;
    if (input->shape[0] > 0) return input->shape[0];
    elements = std::max(elements, tensor::element_count(Shape(input->shape.begin() + 1, input->shape.end())));
  }
  return std::clamp(elements_per_batch / elements, smallest_batch, largest_batch);
}

}  // namespace

Objective compiled_objective(Model& model, const Item& losses, const Item& shares, const Item& targets) {
  return [&model, losses, shares, targets](const Item& outputs) {
    const Items results = outputs.is_nested() ? outputs.items : Items{outputs};
    const auto placeholders =
        model.nodes().empty() ? std::vector<const Placeholder*>() : placeholders_in(model.output());
    Tensor total;
    for (std::size_t index = 0; index < results.size(); ++index) {
      std::string name = results[index].key;
      if (name.empty() && index < placeholders.size()) name = placeholders[index]->node->layer->name();
      const auto pick = [&](const Item& given) {
        if (given.is(Item::Kind::dict)) return given[name].named("");
        return (given.is(Item::Kind::list) && given.items.size() == results.size() ? given.items[index]
                                                                                   : given)
            .named("");
      };
      if (pick(losses).is_none()) continue;
      Tensor term = tensor_from(batch_loss(pick(losses)), {pick(targets), results[index].named("")});
      if (!pick(shares).is_none()) term = ops::multiply(term, as_tensor(pick(shares), term.dtype()));
      total = total ? ops::add(total, term) : term;
    }
    if (!total) throw tensor::value_error("No loss to compute.", "give `compile` a `loss`");
    return total;
  };
}

double run_batch(Model& model, const Item& inputs, const Objective& objective, Optimizer* optimizer) {
  if (optimizer == nullptr) {
    double loss = 0;
    autodiff::untraced([&] { loss = whole_loss(model, inputs, objective, false).array().number(); });
    return loss;
  }
  std::vector<Update> updates;
  const Tensor loss = differentiate(model, inputs, objective, updates);
  optimizer->apply(updates);
  return loss.array().number();
}

void differentiate_on_synthetic_data(Model& model) {
  Context& context = Context::current();
  const std::vector<const Placeholder*> declared = placeholders_in(model.input());
  const std::int64_t batch = batch_size_for(declared);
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
  std::vector<Update> unused;
  differentiate(model, inputs, objective, unused);
}

}  // namespace whygrad::layers
