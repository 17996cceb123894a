#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/serialization.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Layer& wrapped_layer(const Config& config) {
  auto* layer = config["layer"].as<Layer>();
  if (layer == nullptr) throw config.must_be("layer", "a layer");
  return *layer;
}

class Bidirectional final : public Builtin {
 public:
  explicit Bidirectional(const Setup& setup) : Builtin(setup) {
    if (config_.has("merge_mode"))
      merging_ = static_cast<Merging>(config_.choice("merge_mode", {"concat", "sum", "ave", "mul"}));
    Layer& forward = recurrent("layer");
    add_direction("forward", forward, "forward_", setting(forward, "go_backwards"));
    if (!config_.has("backward_layer")) {
      add_direction("backward", forward, "backward_", !setting(forward, "go_backwards"));
      return;
    }
    Layer& backward = recurrent("backward_layer");
    for (const char* name : {"return_sequences", "return_state"}) {
      if (setting(forward, name) != setting(backward, name))
        throw config_.error(std::string("the two layers differ in ") + name);
    }
    add_direction("backward", backward, "", setting(backward, "go_backwards"));
  }

 private:
  enum class Merging : std::uint8_t { concatenated, summed, averaged, multiplied, apart };

  static bool setting(Layer& layer, const std::string& name) {
    return truth(dsl::attribute(Value(&layer), name));
  }

  Layer& recurrent(const char* name) const {
    if (config_[name].as<Layer>() == nullptr || !find_attribute(config_[name], "go_backwards").is_set())
      throw config_.must_be(name, "a recurrent layer");
    return *config_[name].as<Layer>();
  }

  void add_direction(const std::string& direction, Layer& like, const std::string& prefix, bool backwards) {
    const std::string name = like.name().starts_with(prefix) ? like.name() : prefix + like.name();
    const Ref<Layer> copy = copy_layer(like, {{"name", name}, {"go_backwards", backwards}});
    dsl::set_attribute(copy, "zero_output_for_mask", setting(like, "return_sequences"));
    add_part(*copy);
    store_attribute(layer_, direction + "_layer", copy);
  }

  void build(const Shapes& inputs) override {
    for (const Ref<Layer>& part : parts_) part->build_for(inputs[0]);
  }

  std::string_view call_signature() const override {
    return "sequences, initial_state=None, mask=None, training=None";
  }

  Tensors merged(const Tensor& forward, const Tensor& backward) const {
    using namespace ops;
    if (merging_ == Merging::apart) return {forward, backward};
    if (merging_ == Merging::concatenated) return {concat({forward, backward}, -1)};
    if (merging_ == Merging::multiplied) return {forward * backward};
    return {merging_ == Merging::averaged ? (forward + backward) / 2 : forward + backward};
  }

  Value compute(const Config& call) override {
    const Tensors states = tensors_in(call["initial_state"]);
    const auto middle = states.begin() + std::ssize(states) / 2;
    const Tensor mask = mask_of(call);
    const auto run = [&](Layer& layer, const Tensors& initial) {
      return tensors_in(invoke(Value(&layer), {{call["sequences"]},
                                               {{"initial_state", initial.empty() ? Value() : Value(initial)},
                                                {"mask", mask},
                                                {"training", call["training"]}}}));
    };
    const Tensors forward = run(*parts_[0], {states.begin(), middle});
    const Tensors backward = run(*parts_[1], {middle, states.end()});
    if (forward.empty() || backward.empty()) throw error("the layers inside must give tensors");
    const bool sequences = setting(*parts_[0], "return_sequences");
    Tensors results = merged(forward[0], sequences ? ops::reverse(backward[0], {1}) : backward[0]);
    for (const Tensor& result : results) Backend::current().masks.attach(result, sequences ? mask : Tensor());
    results.insert(results.end(), forward.begin() + 1, forward.end());
    results.insert(results.end(), backward.begin() + 1, backward.end());
    return results.size() == 1 ? Value(results[0]) : make_tuple(values_of(results));
  }

  Merging merging_ = Merging::apart;
};

class TimeDistributed final : public Builtin {
 public:
  explicit TimeDistributed(const Setup& setup) : Builtin(setup) {
    add_part(wrapped_layer(config_));
    passes_mask_ = true;
  }

 private:
  std::string_view call_signature() const override { return "inputs, training=None, mask=None"; }

  void build(const Shapes& inputs) override {
    Shape step = checked_shape(inputs[0], 3);
    step.erase(step.begin() + 1);
    parts_[0]->build_for(step);
  }

  // Whether the layer treats each sample by itself: it has no statistics, no noise and no code of the
  // program.
  bool is_per_sample() const {
    const Layers inside = parts_[0]->flattened();
    return std::all_of(inside.begin(), inside.end(), [](const Ref<Layer>& layer) {
      return layer->builtin() != nullptr && !layer->has_program_class() &&
             layer->builtin()->keeps_batch_axis() && layer->own().non_trainable.empty() &&
             layer->own().seed_generators.empty() && layer->activity_regularizer.is_none();
    });
  }

  Tensor run_inner(const Tensor& x, const Tensor& mask, const Value& training) const {
    Arguments arguments{{x}};
    if (mask && parts_[0]->takes("mask")) set_keyword(arguments, "mask", mask);
    if (parts_[0]->takes("training")) set_keyword(arguments, "training", training);
    Tensor result = tensor_in(parts_[0]->forward(std::move(arguments)));
    if (!result || result.rank() == 0) throw error("the layer inside must give one batch");
    return result;
  }

  static Tensor as_one_batch(const Tensor& x) {
    Shape shape(x.shape().begin() + 1, x.shape().end());
    shape[0] *= x.extent(0);
    return ops::reshape(x, shape);
  }

  Value compute(const Config& call) override {
    const Tensor x = checked_input(call, 3);
    const Tensor mask = mask_of(call);
    if (!is_per_sample()) {
      const Tensors masks = mask ? ops::unstack(mask, 1) : Tensors();
      Tensors steps = ops::unstack(x, 1);
      for (std::size_t time = 0; time < steps.size(); ++time)
        steps[time] = run_inner(steps[time], time < masks.size() ? masks[time] : Tensor(), call["training"]);
      return ops::stack(steps, 1);
    }
    // All steps as one batch give the same numbers, in a far smaller graph.
    const Tensor result =
        run_inner(as_one_batch(x), mask && mask.rank() > 2 ? as_one_batch(mask) : Tensor(), call["training"]);
    Shape shape = result.shape();
    shape[0] = x.extent(1);
    shape.insert(shape.begin(), x.extent(0));
    return ops::reshape(result, shape);
  }
};

// In training, divides the kernel of the layer inside by its largest singular value before each call.
class SpectralNormalization final : public Builtin {
 public:
  explicit SpectralNormalization(const Setup& setup)
      : Builtin(setup), iterations_(config_.count("power_iterations")) {
    if (iterations_ > most_iterations) config_.refuse("more than 1000 power iterations");
    add_part(wrapped_layer(config_));
  }

 private:
  static constexpr std::int64_t most_iterations = 1000;  // they run untraced, beyond the limit on ops

  std::string_view call_signature() const override { return "inputs, training=False"; }

  void build(const Shapes& inputs) override {
    Layer& inner = *parts_[0];
    inner.build_for(checked_shape(inputs[0], 1));
    kernel_ =
        Ref<Weight>(stored_attribute(inner, inner.own_weight("kernel") != nullptr ? "kernel" : "embeddings"));
    if (!kernel_) throw config_.must_be("layer", "a layer with a kernel or embeddings");
    layer_.own().track(kernel_);
    const Value initializer = initializers().make("TruncatedNormal", {{}, {{"stddev", 0.02}}});
    direction_ = add_weight("vector_u", {1, kernel_->variable.shape().back()}, {initializer}, false);
  }

  // No gradient is meant to cross the power iteration, so the Trace shows no path into the writes.
  void normalize_kernel() const {
    using namespace ops;
    Tensor kernel = kernel_->variable.value();
    if (kernel.array().summary().zeros == kernel.size()) return;
    Tensor right = direction_->variable.value();
    autodiff::untraced([&] {
      const Tensor matrix = reshape(kernel, {-1, kernel.extent(-1)});
      Tensor image;
      for (std::int64_t iteration = 0; iteration < iterations_; ++iteration) {
        image = matmul(l2_normalize(matmul(right, matrix, false, true), {}, fuzz * fuzz), matrix);
        right = l2_normalize(image, {}, fuzz * fuzz);
      }
      kernel = kernel / reduce_sum(image * right);
    });
    direction_->variable.assign(right);
    kernel_->variable.assign(kernel);
  }

  Value compute(const Config& call) override {
    if (training()) normalize_kernel();
    return parts_[0]->call({{call["inputs"]}});
  }

  std::int64_t iterations_;
  Ref<Weight> kernel_;
  Weight* direction_ = nullptr;  // the estimate of the first right singular vector
};

class Lambda final : public Builtin {
 public:
  explicit Lambda(const Setup& setup) : Builtin(setup) {
    if (!is_callable(config_["function"])) throw config_.must_be("function", "a function");
    building_ = Building::at_first_call;
    passes_mask_ = config_.has("mask");
  }
  bool keeps_batch_axis() const override { return false; }
  bool is_traced_for_shapes() const override { return !config_.has("output_shape"); }

  Value compute_mask(const Value& inputs, const Value& mask) override {
    return is_callable(config_["mask"]) ? invoke(config_["mask"], {{inputs, mask}}) : config_["mask"];
  }

 private:
  std::string_view call_signature() const override { return "inputs, mask=None, training=None"; }

  Value compute(const Config& call) override {
    const Value function = config_["function"];
    Arguments arguments{{call["inputs"]}, entries_of(config_["arguments"])};
    const Signature* signature = signature_of(function);
    const auto expects = [&](const char* name) {
      return signature != nullptr && signature->find(name) < signature->parameters.size();
    };
    if (expects("mask")) set_keyword(arguments, "mask", mask_of(call));
    if (expects("training")) set_keyword(arguments, "training", call["training"]);
    return invoke(function, std::move(arguments));
  }
};

}  // namespace

void add_wrapper_layers(Catalog& catalog) {
  catalog.add<Bidirectional>("Bidirectional", "layer, merge_mode='concat', backward_layer=None");
  catalog.add<TimeDistributed>("TimeDistributed", "layer");
  catalog.add<SpectralNormalization>("SpectralNormalization", "layer, power_iterations=1");
  catalog.add<Lambda>("Lambda", "function, output_shape=None, mask=None, arguments=None");
}

}  // namespace whygrad::dsl::keras
