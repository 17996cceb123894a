#include "engine/autodiff/backstage.hpp"
#include "engine/layers/catalog.hpp"
#include "engine/layers/sweep.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"

namespace whygrad::layers {
namespace {

Layer* plain_copy(Layer& layer) { return remake_layer(layer, layer.config(), plain_copy); }

class Bidirectional final : public Layer {
 public:
  explicit Bidirectional(Config config) : Layer(std::move(config)) {
    if (config_.has("merge_mode"))
      merging_ = static_cast<Merging>(config_.choice("merge_mode", {"concat", "sum", "ave", "mul"}));
    const Layer& forward = recurrent("layer");
    add_part(copy_of(forward, "forward_", forward.config().flag("go_backwards")));
    if (!config_.has("backward_layer")) {
      add_part(copy_of(forward, "backward_", !forward.config().flag("go_backwards")));
      return;
    }
    const Layer& backward = recurrent("backward_layer");
    for (const char* setting : {"return_sequences", "return_state"}) {
      if (forward.config().flag(setting) != backward.config().flag(setting))
        throw config_.error(std::string("the two layers differ in ") + setting);
    }
    add_part(copy_of(backward, "", backward.config().flag("go_backwards")));
  }

  void reset_states() override {
    for (Layer* part : parts_) part->reset_states();
  }

 private:
  enum class Merging : std::uint8_t { concatenated, summed, averaged, multiplied, apart };

  const Layer& recurrent(const char* setting) const {
    const Layer* given = config_[setting].layer;
    if (given == nullptr || !given->config().has("go_backwards"))
      throw config_.must_be(setting, "a recurrent layer");
    return *given;
  }

  static Layer* copy_of(const Layer& layer, const std::string& prefix, bool backwards) {
    Config config = layer.config();
    config.set("name", layer.name().starts_with(prefix) ? layer.name() : prefix + layer.name());
    config.set("go_backwards", backwards);
    config.set("zero_output_for_mask", config["return_sequences"]);
    return remake_layer(layer, config, plain_copy);
  }

  std::string_view call_signature() const override { return sequence_signature; }

  Tensors merged(const Tensor& forward, const Tensor& backward) const {
    using namespace ops;
    if (merging_ == Merging::apart) return {forward, backward};
    if (merging_ == Merging::concatenated) return {concat({forward, backward}, -1)};
    if (merging_ == Merging::multiplied) return {forward * backward};
    return {merging_ == Merging::averaged ? (forward + backward) / 2 : forward + backward};
  }

  Item call(const Config& call) override {
    const Tensors states = tensors_in(call["initial_state"]);
    const auto middle = states.begin() + std::ssize(states) / 2;
    const Tensor mask = mask_of(call);
    const auto run = [&](Layer& layer, const Tensors& initial) {
      return tensors_in(layer({call.tensor("sequences"), initial.empty() ? Item() : Item(initial), mask}));
    };
    const Tensors forward = run(*parts_[0], {states.begin(), middle});
    const Tensors backward = run(*parts_[1], {middle, states.end()});
    const bool sequences = parts_[0]->config().flag("return_sequences");
    Tensors results = merged(forward[0], sequences ? ops::reverse(backward[0], {1}) : backward[0]);
    for (const Tensor& result : results) Backend::current().masks.attach(result, sequences ? mask : Tensor());
    results.insert(results.end(), forward.begin() + 1, forward.end());
    results.insert(results.end(), backward.begin() + 1, backward.end());
    return results.size() == 1 ? Item(results[0]) : Item(results);
  }

  Merging merging_ = Merging::apart;
};

// All steps go through the layer as one batch.
class TimeDistributed final : public Layer {
 public:
  explicit TimeDistributed(Config config) : Layer(std::move(config)) {
    if (config_["layer"].layer == nullptr) throw config_.must_be("layer", "a layer");
    add_part(config_["layer"].layer);
    passes_mask_ = true;
  }

 private:
  static Tensor as_one_batch(const Tensor& x) {
    Shape shape(x.shape().begin() + 1, x.shape().end());
    shape[0] *= x.extent(0);
    return ops::reshape(x, shape);
  }

  Item call(const Config& call) override {
    const Tensor& x = checked_input(call, 3);
    const Tensor mask = mask_of(call);
    const Item result = (*parts_[0])(
        {as_one_batch(x), Item(mask && mask.rank() > 2 ? as_one_batch(mask) : Tensor()).named("mask")});
    if (!result.tensor || result.tensor.rank() == 0) throw error("the layer inside must give one batch");
    Shape shape = result.tensor.shape();
    shape[0] = x.extent(1);
    shape.insert(shape.begin(), x.extent(0));
    return ops::reshape(result.tensor, shape);
  }
};

// In training, divides the kernel of the layer inside by its largest singular value before each call.
class SpectralNormalization final : public Layer {
 public:
  explicit SpectralNormalization(Config config)
      : Layer(std::move(config)), iterations_(config_.count("power_iterations")) {
    if (iterations_ > most_iterations) config_.refuse("more than 1000 power iterations");
    if (config_["layer"].layer == nullptr) throw config_.must_be("layer", "a layer");
    add_part(config_["layer"].layer);
  }

 private:
  static constexpr std::int64_t most_iterations = 1000;  // they run untraced, beyond the limit on ops

  void build(const Config& call) override {
    Layer& inner = *parts_[0];
    inner.build_for(checked_input(call, 1).shape());
    kernel_ = inner.own_weight(inner.type() == "Embedding" ? "embeddings" : "kernel");
    if (kernel_ == nullptr) throw config_.must_be("layer", "a layer with a kernel or embeddings");
    const Function initializer = initializers().make("TruncatedNormal", {Item(0.02).named("stddev")});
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

  Item call(const Config& call) override {
    if (training()) normalize_kernel();
    return (*parts_[0])({call.tensor("inputs")});
  }

  std::int64_t iterations_;
  Weight* kernel_ = nullptr;
  Weight* direction_ = nullptr;  // the estimate of the first right singular vector
};

class Lambda final : public Layer {
 public:
  explicit Lambda(Config config) : Layer(std::move(config)) {
    if (!config_["function"].function) throw config_.must_be("function", "a function");
    if (config_.has("mask")) config_.refuse("a mask function");
  }
  bool keeps_batch_axis() const override { return false; }

 private:
  Item call(const Config& call) override {
    Items arguments = config_["arguments"].items;
    arguments.insert(arguments.begin(), call["inputs"].named(""));
    return config_["function"].function(arguments);
  }
};

}  // namespace

void add_wrapper_layers(Catalog& catalog) {
  catalog.add<Bidirectional>("Bidirectional", "layer, merge_mode='concat', backward_layer=None");
  catalog.add<TimeDistributed>("TimeDistributed", "layer");
  catalog.add<SpectralNormalization>("SpectralNormalization", "layer, power_iterations=1");
  catalog.add<Lambda>("Lambda", "function, output_shape=None, mask=None, arguments=None");
}

}  // namespace whygrad::layers
