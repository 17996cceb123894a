#pragma once

#include "engine/layers/layer.hpp"

// Every layer, under its Keras 3 name. A file of layers lists its own in one `add_` function.
namespace whygrad::layers {

struct LayerClass {
  std::string name;
  std::string signature;  // with the common parameters
  std::function<Layer*(Config)> make;

  Layer* construct(const Items& arguments) const;
};

// A layer without weights or state is one function of its settings and its input.
using Transform = std::function<Tensor(const Config& config, const Tensor& x)>;
enum class Masks : std::uint8_t { dropped, passed };

class Catalog {
 public:
  static const Catalog& standard();

  // `extra` follows the Config in the call of the constructor.
  template <typename Class, typename... Extra>
  void add(const std::string& name, const std::string& signature, Extra... extra) {
    add_class(name, signature, [=](Config config) -> Layer* {
      return Backend::current().make<Class>(std::move(config), extra...);
    });
  }
  // `rank` is the input's, or 0 for any.
  void add_transform(const std::string& name, const std::string& signature, std::int64_t rank, Masks masks,
                     const Transform& transform);
  void add_alias(const std::string& alias, const std::string& name) { aliases_[alias] = name; }

  // Null if there is none.
  const LayerClass* find(const std::string& name) const;
  const std::vector<LayerClass>& classes() const { return classes_; }
  const std::map<std::string, std::string>& aliases() const { return aliases_; }

 private:
  void add_class(std::string name, const std::string& signature, std::function<Layer*(Config)> make);

  std::vector<LayerClass> classes_;
  std::map<std::string, std::string> aliases_;
};

// Throws as the constructor would.
Layer* make_layer(const std::string& type, const Items& arguments);

// A new layer like `layer`, of these settings and its own name. `copy_of` replaces the layers among them.
Layer* remake_layer(const Layer& layer, Config settings, const std::function<Layer*(Layer&)>& copy_of);

// Sets the statistics of a Normalization layer to those of `data`.
void adapt(Layer& layer, const Tensor& data);

// The zeros that a recurrent layer or cell starts from.
Tensors initial_states(Layer& cell, std::int64_t batch);

// `kernel_initializer='glorot_uniform', bias_initializer='zeros'`, and then their regularizers and
// constraints.
struct WeightDefault {
  const char* stem;
  const char* initializer;
};
std::string weight_parameters(std::initializer_list<WeightDefault> weights);

// Under `data_format='channels_first'`, runs `work` with the channels moved to the end.
Tensor with_channels_last(const Config& config, const Tensor& x,
                          const std::function<Tensor(const Tensor&)>& work);
bool channels_first(const Config& config);

void add_dense_layers(Catalog& catalog);
void add_convolution_layers(Catalog& catalog);
void add_pooling_layers(Catalog& catalog);
void add_reshaping_layers(Catalog& catalog);
void add_image_layers(Catalog& catalog);
void add_augmentation_layers(Catalog& catalog);
void add_merging_layers(Catalog& catalog);
void add_activation_layers(Catalog& catalog);
void add_normalization_layers(Catalog& catalog);
void add_scaling_layers(Catalog& catalog);
void add_noise_layers(Catalog& catalog);
void add_recurrent_layers(Catalog& catalog);
void add_cell_layers(Catalog& catalog);
void add_conv_lstm_layers(Catalog& catalog);
void add_wrapper_layers(Catalog& catalog);
void add_attention_layers(Catalog& catalog);
void add_functional_layers(Catalog& catalog);
void add_sequential_layers(Catalog& catalog);

}  // namespace whygrad::layers
