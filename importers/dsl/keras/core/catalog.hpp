#pragma once

#include "importers/dsl/keras/core/builtin.hpp"

// Every layer, under its Keras 3 name. A file of layers lists its own in one `add_` function.
namespace whygrad::dsl::keras {

struct LayerClass {
  using Maker = std::function<std::unique_ptr<Builtin>(const Setup&)>;

  std::string name;
  std::string path;
  std::string own_parameters;
  Maker make;

  // With the parameters that every layer takes.
  std::string signature() const;
  // `__init__`
  void initialize(Layer& layer, Arguments arguments) const;
};

// The arguments of a layer's `__init__`. Refuses those that Keras has and this library lacks.
Config layer_settings(const std::string& owner, std::string_view own_parameters, Arguments arguments);

// A layer without weights or state is one function of its settings and its input.
using Transform = std::function<Tensor(const Config& config, const Tensor& x)>;
enum class Masks : std::uint8_t { dropped, passed };

class Catalog {
 public:
  static const Catalog& standard();

  // `extra` follows the Setup in the call of the constructor.
  template <typename Class, typename... Extra>
  void add(const std::string& name, const std::string& signature, Extra... extra) {
    add_class(name, signature, [=](const Setup& setup) -> std::unique_ptr<Builtin> {
      return std::make_unique<Class>(setup, extra...);
    });
  }
  // `rank` is the input's, or 0 for any.
  void add_transform(const std::string& name, const std::string& signature, std::int64_t rank, Masks masks,
                     const Transform& transform,
                     Builtin::Building building = Builtin::Building::at_first_call);
  void add_alias(const std::string& alias, const std::string& name) { aliases_[alias] = name; }

  // Null if there is none.
  const LayerClass* find(const std::string& name) const;
  const std::vector<LayerClass>& classes() const { return classes_; }
  const std::map<std::string, std::string>& aliases() const { return aliases_; }

 private:
  void add_class(std::string name, const std::string& signature, LayerClass::Maker make);

  std::vector<LayerClass> classes_;
  std::map<std::string, std::string> aliases_;
};

// Throws as the constructor would.
Ref<Layer> make_layer(const std::string& type, Arguments arguments);

// Sets the statistics of a Normalization layer to those of `data`.
void adapt(Layer& layer, const Value& data);

// The methods that only some of the classes have.
void add_convolution_methods(const Table& library);
void add_recurrent_methods(const Table& library);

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

}  // namespace whygrad::dsl::keras
