#include "engine/layers/catalog.hpp"

#include <fmt/core.h>

#include "engine/ops/shapes.hpp"

namespace whygrad::layers {
namespace {

// What every layer's constructor takes, after its own arguments.
constexpr std::string_view common_layer_parameters[] = {"name=None",        "trainable=True",
                                                        "dtype=None",       "activity_regularizer=None",
                                                        "input_shape=None", "autocast=True"};

class TransformLayer final : public Layer {
 public:
  TransformLayer(Config config, std::int64_t rank, Masks masks, Transform transform)
      : Layer(std::move(config)), rank_(rank), transform_(std::move(transform)) {
    passes_mask_ = masks == Masks::passed;
  }

 private:
  Item call(const Config& call) override {
    const Tensor& x = call.tensor("inputs");
    if (rank_ > 0 && x.rank() != rank_)
      throw error(
          fmt::format("the input must have {} axes, but has shape {}", rank_, tensor::describe(x.shape())));
    return transform_(config_, x);
  }

  std::int64_t rank_;
  Transform transform_;
};

}  // namespace

Layer* LayerClass::construct(const Items& arguments) const {
  return make(Config(name, signature, arguments));
}

const Catalog& Catalog::standard() {
  static const Catalog catalog = [] {
    Catalog made;
    for (const auto add :
         {add_dense_layers, add_convolution_layers, add_pooling_layers, add_reshaping_layers,
          add_image_layers, add_augmentation_layers, add_merging_layers, add_activation_layers,
          add_normalization_layers, add_scaling_layers, add_noise_layers, add_recurrent_layers,
          add_cell_layers, add_conv_lstm_layers, add_wrapper_layers, add_attention_layers,
          add_functional_layers, add_sequential_layers}) {
      add(made);
    }
    return made;
  }();
  return catalog;
}

void Catalog::add_class(std::string name, const std::string& signature, std::function<Layer*(Config)> make) {
  // A class may list a common parameter itself, to give it a position.
  std::string whole = signature;
  for (const std::string_view parameter : common_layer_parameters) {
    if (!Config::takes(signature, parameter.substr(0, parameter.find('='))))
      whole.append(whole.empty() ? "" : ", ").append(parameter);
  }
  classes_.push_back({std::move(name), std::move(whole), std::move(make)});
}

void Catalog::add_transform(const std::string& name, const std::string& signature, std::int64_t rank,
                            Masks masks, const Transform& transform) {
  add<TransformLayer>(name, signature, rank, masks, transform);
}

const LayerClass* Catalog::find(const std::string& name) const {
  const auto alias = aliases_.find(name);
  for (const LayerClass& known : classes_) {
    if (known.name == (alias != aliases_.end() ? alias->second : name)) return &known;
  }
  return nullptr;
}

Layer* make_layer(const std::string& type, const Items& arguments) {
  return Catalog::standard().find(type)->construct(arguments);
}

Layer* remake_layer(const Layer& layer, Config settings, const std::function<Layer*(Layer&)>& copy_of) {
  if (!settings.has("name")) settings.set("name", layer.name());
  const auto copied = [&](const Item& leaf) {
    return leaf.layer != nullptr ? Item(copy_of(*leaf.layer)) : leaf;
  };
  return make_layer(layer.type(), map_leaves(Item::list(settings.items()), copied).items);
}

std::string weight_parameters(std::initializer_list<WeightDefault> weights) {
  std::string initial;
  std::string regularizer;
  std::string constraint;
  for (const WeightDefault& weight : weights) {
    initial += fmt::format(", {}_initializer='{}'", weight.stem, weight.initializer);
    regularizer += fmt::format(", {}_regularizer=None", weight.stem);
    constraint += fmt::format(", {}_constraint=None", weight.stem);
  }
  return initial + regularizer + ", activity_regularizer=None" + constraint;
}

bool channels_first(const Config& config) {
  return config.has("data_format") && config.choice("data_format", {"channels_last", "channels_first"}) == 1;
}

Tensor with_channels_last(const Config& config, const Tensor& x,
                          const std::function<Tensor(const Tensor&)>& work) {
  return channels_first(config) ? ops::move_axis(work(ops::move_axis(x, 1, -1)), -1, 1) : work(x);
}

}  // namespace whygrad::layers
