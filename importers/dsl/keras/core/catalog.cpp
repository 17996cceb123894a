#include "importers/dsl/keras/core/catalog.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

// What every layer's constructor takes, after its own arguments.
constexpr std::string_view common_layer_parameters[] = {
    "name", "trainable", "dtype", "activity_regularizer", "input_shape", "input_dim", "autocast"};

// Arguments of Keras's layers that are off by default, and can only be off here.
constexpr std::string_view lacking_parameters[] = {"lora_rank",
                                                   "lora_alpha",
                                                   "quantization_config",
                                                   "gptq_unpacked_column_size",
                                                   "renorm",
                                                   "renorm_clipping",
                                                   "sliding_window",
                                                   "use_gate",
                                                   "input_tensor",
                                                   "bounding_box_format",
                                                   "weights"};

// A class may list a common parameter itself, to give it a position.
std::string with_common_parameters(std::string_view own) {
  std::string whole = std::string(own) + ", *";
  for (const std::string_view name : common_layer_parameters) {
    if (parsed(own).find(name) == parsed(own).parameters.size())
      whole += fmt::format(", {}={}", name, name == "trainable" || name == "autocast" ? "True" : "None");
  }
  return whole;
}

class TransformLayer final : public Builtin {
 public:
  TransformLayer(const Setup& setup, std::int64_t rank, Masks masks, Transform transform, Building building)
      : Builtin(setup), rank_(rank), transform_(std::move(transform)) {
    passes_mask_ = masks == Masks::passed;
    building_ = building;
  }

 private:
  Value compute(const Config& call) override {
    const Tensor x = call.tensor("inputs");
    if (rank_ > 0 && x.rank() != rank_)
      throw error(
          fmt::format("the input must have {} axes, but has shape {}", rank_, tensor::describe(x.shape())));
    return transform_(config_, x);
  }

  std::int64_t rank_;
  Transform transform_;
};

}  // namespace

Config layer_settings(const std::string& owner, std::string_view own_parameters, Arguments arguments) {
  const std::string signature = with_common_parameters(own_parameters);
  std::erase_if(arguments.keywords, [&](const Keyword& keyword) {
    if (parsed(signature).takes_keyword(keyword.name)) return false;
    if (std::count(std::begin(lacking_parameters), std::end(lacking_parameters), keyword.name) == 0) {
      throw Error("ValueError",
                  fmt::format("Unrecognized keyword arguments passed to {}: {}", owner,
                              clipped(repr(make_dict({keyword})))),
                  suggestion(keyword.name, parameter_names(signature)));
    }
    if (truth(keyword.value)) throw unsupported(fmt::format("`{}` with `{}`", owner, keyword.name));
    return true;
  });
  return {owner, signature, std::move(arguments)};
}

std::string LayerClass::signature() const { return with_common_parameters(own_parameters); }

void LayerClass::initialize(Layer& layer, Arguments arguments) const {
  const Setup setup{layer, layer_settings(name, own_parameters, std::move(arguments))};
  layer.initialize(setup.config);
  layer.adopt(make(setup));
  if (setup.config.has("weights")) layer.build_for({});  // an `Embedding` needs no input for that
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

void Catalog::add_class(std::string name, const std::string& signature, LayerClass::Maker make) {
  std::string path = name == "Functional" ? "keras.models.Functional" : "keras.layers." + name;
  classes_.push_back({std::move(name), std::move(path), signature, std::move(make)});
}

void Catalog::add_transform(const std::string& name, const std::string& signature, std::int64_t rank,
                            Masks masks, const Transform& transform, Builtin::Building building) {
  add<TransformLayer>(name, signature, rank, masks, transform, building);
}

const LayerClass* Catalog::find(const std::string& name) const {
  const auto alias = aliases_.find(name);
  for (const LayerClass& known : classes_) {
    if (known.name == (alias != aliases_.end() ? alias->second : name)) return &known;
  }
  return nullptr;
}

Ref<Layer> make_layer(const std::string& type, Arguments arguments) {
  return Ref<Layer>(call(library_value(Catalog::standard().find(type)->path), std::move(arguments)));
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

}  // namespace whygrad::dsl::keras
