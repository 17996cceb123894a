// Queries the gradient of every trainable weight of a saved model, for made-up inputs and a loss that suits
// each output.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/saved/saved_model.hpp"
#include "importers/dsl/program.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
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
  Layer* normalization = nullptr;  // one that is given the input as it is
};

// `RandomContrast` and its kin, which by default keep values between 0 and 255.
bool clips_to_pixels(const Config& config) {
  const Value& range = config["value_range"];
  return range.is_sequence() && range.items().size() == 2 && equals(range.items()[1], 255);
}

void gather_expectations(Model& model, const KerasTensor* input, Expectation& found) {
  std::set<const KerasTensor*> raw{input};
  for (const Node* node : model.nodes()) {
    const auto entry = std::find_if(node->inputs.begin(), node->inputs.end(),
                                    [&](const Ref<KerasTensor>& x) { return raw.contains(x.get()); });
    if (entry == node->inputs.end()) continue;
    if (node->layer->builtin() == nullptr) continue;
    auto* wrapped = node->layer->builtin()->config()["layer"].as<Layer>();
    Layer* layer = wrapped != nullptr && node->layer->type() != "Bidirectional" ? wrapped : node->layer.get();
    if (layer->builtin() == nullptr) continue;
    const Config& config = layer->builtin()->config();
    if (auto* inner = dynamic_cast<Model*>(layer); inner != nullptr && !inner->nodes().empty()) {
      const Placeholders inputs = placeholders_in(inner->input());
      gather_expectations(
          *inner, inputs[std::min<std::size_t>(entry - node->inputs.begin(), inputs.size() - 1)].get(),
          found);
    } else if (layer->type() == "Embedding") {
      found.ids = std::min(found.ids > 0 ? found.ids : INT64_MAX, config.count("input_dim"));
    } else if (layer->type() == "Rescaling") {
      found.pixels = found.pixels || (config["scale"].is_number() && config.number("scale") < 0.01);
    } else if (layer->type() == "Normalization" && entry->get() == input && !config.flag("invert")) {
      found.normalization = layer;
    } else if (layer->weights().empty()) {
      found.pixels = found.pixels || clips_to_pixels(config);
      for (const Ref<KerasTensor>& output : node->outputs) raw.insert(output.get());
    }
  }
}

// A Normalization layer knows the mean and variance of the real data. Far from them, a trained model would
// seem saturated or dead.
Tensor scaled_like_the_data(const Tensor& noise, const Layer& normalization) {
  const Config& config = normalization.builtin()->config();
  Shape spread(noise.rank(), 1);
  for (const std::int64_t axis : config.has("axis") ? config.integers("axis") : Shape()) {
    const std::int64_t kept = tensor::resolve_axis("Normalization", axis, noise.rank());
    spread[kept] = noise.extent(kept);
  }
  const auto statistic = [&](const char* name) {
    const Weight* adapted = normalization.own_weight(name);
    const Tensor values =
        as_tensor(adapted != nullptr ? Value(adapted->variable.read()) : config[name], noise.dtype());
    return ops::reshape(values, values.size() == 1 ? Shape() : spread);
  };
  const Tensor deviation = tensor_from(library_value("tf.sqrt"), {statistic("variance")});
  const Tensor scaled = ops::add(statistic("mean"), ops::multiply(noise, deviation));
  // A NaN among the statistics is the layer's fault, and must not be blamed on the input.
  return scaled.array().summary().nans + scaled.array().summary().infinities == 0 ? scaled : noise;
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

Tensor synthetic_input(Model& model, const KerasTensor& input, std::int64_t batch) {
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
    if (!is_floating(input.dtype)) return ops::ones(shape, input.dtype);  // likely a mask
    const Tensor noise = ops::random_normal(shape, input.dtype);
    return expected.normalization != nullptr ? scaled_like_the_data(noise, *expected.normalization) : noise;
  });
}

struct OutputLoss {
  Value function;
  std::string name;
  double weight = 1;
};

OutputLoss suitable_loss(const Tensor& output) {
  const trace::Trace& trace = Context::current().trace();
  const bool normalized = trace.text(trace.producer(output.id()).op) == "Softmax";
  // A cross-entropy would bypass a softmax over one unit, and so hide the op to blame.
  const bool squashed = Backend::current().logits.find(output) && !(normalized && output.extent(-1) == 1);
  const std::string name = squashed && normalized ? "sparse_categorical_crossentropy"
                           : squashed             ? "binary_crossentropy"
                                                  : "mean_squared_error";
  return {library_value("keras.losses." + name), name};
}

// Of the kind that a loss of this name takes: class ids, one-hot rows, zeros and ones, or any numbers.
Tensor random_targets(const std::string& loss, const Shape& shape) {
  const auto is_named = [name = snake_case(loss)](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
  };
  if (!shape.empty() && is_named({"categorical", "kl", "kullback"})) {
    const Tensor ids =
        ops::random_integers(Shape(shape.begin(), shape.end() - 1), 0, shape.back(), DType::int64);
    if (is_named({"sparse"})) return ops::cast(ids, DType::float32);
    return tensor_from(library_value("tf.one_hot"), {ids, shape.back()});
  }
  if (is_named({"binary", "bce", "hinge", "dice", "tversky", "poisson", "logarithmic", "msle"}))
    return ops::cast(ops::random_integers(shape, 0, 2, DType::int64), DType::float32);
  return ops::random_normal(shape);
}

Tensor synthetic_loss(const Tensor& output, const OutputLoss& loss) {
  trace::Trace& trace = Context::current().trace();
  const autodiff::FrameGuard at_last_layer(trace.producer(output.id()).frame);
  const Tensor targets = synthetic("targets", [&] { return random_targets(loss.name, output.shape()); });
  const Tensor losses = tensor_from(loss.function, {targets, output});
  const autodiff::CallGuard call(trace.intern(loss.name));
  Tensor mean = ops::cast(ops::reduce_mean(losses), DType::float32);
  if (loss.weight == 1) return mean;
  const autodiff::CallGuard weighting(trace.intern("loss_weights"));
  return ops::multiply(mean, ops::constant(Array::scalar(DType::float32, loss.weight)));
}

// `compiled` is a tuple with None or (loss, name, weight) for each output. If it is anything else, each
// output gets a loss that suits it. Names the losses in `used`.
Tensor total_loss(const Tensors& outputs, const Value& compiled, std::set<std::string>& used) {
  if (compiled.is_sequence() && compiled.items().size() != outputs.size())
    throw unsupported("a compiled loss for outputs that are nested like these");
  Tensor total;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Value given = compiled.is_sequence() ? compiled.items()[index] : Value::unset();
    if (outputs[index].size() == 0 || given.is_none()) continue;
    const OutputLoss loss =
        given.is_set() ? OutputLoss{given.items()[0], given.items()[1].text(), given.items()[2].number()}
                       : suitable_loss(outputs[index]);
    used.insert(loss.name);
    const Tensor term = synthetic_loss(outputs[index], loss);
    total = total ? ops::add(total, term) : term;
  }
  return total;
}

std::string what_is_made_up(const std::string& shapes, const std::set<std::string>& losses,
                            const Value& compiled) {
  std::string names;
  for (const std::string& name : losses) names += fmt::format("{}`{}`", names.empty() ? "" : " and ", name);
  const bool has_weights = Execution::current().program.saved_model != nullptr;
  return fmt::format("{} random inputs of shape {}, and {}{} against random targets, with `training=True`{}",
                     has_weights ? "the weights are the saved ones, and the data is synthetic:"
                                 : "weights and data are synthetic: seeded initial weights,",
                     shapes, compiled.is_sequence() ? "the compiled " : "", names,
                     compiled.is_text()
                         ? fmt::format(". The model was compiled with `{}`, which whygrad does not have",
                                       clipped(compiled.text()))
                     : has_weights && compiled.is_none() ? ". The model was saved without a loss"
                                                         : "");
}

// What each batch normalization needs to see enough values of a channel.
std::int64_t batch_for_statistics(Model& model) {
  std::int64_t batch = smallest_batch;
  for (const Ref<Layer>& layer : model.flattened()) {
    auto* graph = dynamic_cast<Model*>(layer.get());
    if (graph == nullptr) continue;
    for (const Node* node : graph->nodes()) {
      if (node->layer->type() != "BatchNormalization") continue;
      const Shape sample(node->outputs[0]->shape.begin() + 1, node->outputs[0]->shape.end());
      if (std::any_of(sample.begin(), sample.end(), [](std::int64_t extent) { return extent < 1; })) continue;
      const std::int64_t channels =
          std::max<std::int64_t>(node->layer->own_weight("moving_mean")->variable.value().size(), 1);
      const std::int64_t places = std::max<std::int64_t>(tensor::element_count(sample) / channels, 1);
      batch = std::max(batch, (values_per_statistic + places - 1) / places);
    }
  }
  return batch;
}

std::int64_t batch_size_for(Model& model, const Placeholders& inputs) {
  std::int64_t elements = 1;
  for (const Ref<KerasTensor>& input : inputs) {
    if (input->shape.empty()) continue;
    if (input->shape[0] > 0) return input->shape[0];
    elements = std::max(elements, tensor::element_count(Shape(input->shape.begin() + 1, input->shape.end())));
  }
  return std::clamp(elements_per_batch / elements, batch_for_statistics(model), largest_batch);
}

// Calls the model with `training=True` under a tape, and asks that for the gradient of each trainable weight.
void query_weights(Model& model, const Tensors& inputs,
                   const std::function<Tensor(const Value&)>& objective) {
  Context& context = Context::current();
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers, true);
  autodiff::Tape tape;
  tape.begin();
  Tensor loss =
      objective(model.call({{inputs.size() == 1 ? Value(inputs[0]) : Value(inputs)}, {{"training", true}}}));
  for (const Tensor& penalty : tensors_in(Value(model.losses())))
    loss = ops::add(loss, ops::cast(penalty, loss.dtype()));
  context.bind(context.trace().intern("loss"), loss, context.frame());
  tape.end();
  autodiff::GradientQuery query{{loss}};
  for (const Ref<Weight>& weight : model.trainable_weights())
    query.sources.push_back(weight->variable.value());
  if (query.sources.empty())
    throw tensor::value_error(fmt::format("the model `{}` has no trainable weights", model.name()));
  tape.gradient(query);
}

void differentiate_on_synthetic_data(Model& model, const Value& compiled) {
  Context& context = Context::current();
  const Placeholders declared = placeholders_in(model.input());
  const std::int64_t batch = batch_size_for(model, declared);
  Tensors inputs;
  std::string shapes;
  for (const Ref<KerasTensor>& input : declared) {
    inputs.push_back(synthetic_input(model, *input, batch));
    shapes += (shapes.empty() ? "" : " and ") + describe_shape(inputs.back().shape());
  }
  const auto objective = [&](const Value& outputs) {
    std::set<std::string> used;
    Tensor total = total_loss(tensors_in(outputs), compiled, used);
    if (!total) throw tensor::value_error(fmt::format("the outputs of `{}` are empty", model.name()));
    context.trace().run.notices.push_back({what_is_made_up(shapes, used, compiled)});
    return total;
  };
  query_weights(model, inputs, objective);
}

}  // namespace

void add_model_examination(const Table& library) {
  add_saved_weights(library);
  library.add(examine_model_function, "model, guessed_shapes, losses", [](const Args& args) {
    const autodiff::CallGuard unnamed(trace::Symbol::empty);
    if (args.flag(1))
      Execution::current().notice("unknown dimensions of the input were guessed; `--input-shape` sets them");
    differentiate_on_synthetic_data(args.object<Model>(0), args[2]);
    return Value();
  });
}

}  // namespace whygrad::dsl::keras
