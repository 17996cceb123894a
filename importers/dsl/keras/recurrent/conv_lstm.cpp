#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/ops/blocks.hpp"
#include "engine/ops/convolution.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/recurrent/stepping.hpp"
#include "importers/dsl/keras/recurrent/sweep.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// An LSTM whose inputs and states are images, and whose products are convolutions.
class ConvLstm final : public Builtin {
 public:
  ConvLstm(const Setup& setup, std::int64_t axes)
      : Builtin(setup),
        filters_(config_.count("filters")),
        window_(config_.counts("kernel_size", axes)),
        sliding_{.strides = config_.counts("strides", axes),
                 .dilations = config_.counts("dilation_rate", axes),
                 .same = config_.choice("padding", {"valid", "same"}) == 1},
        activations_(activation_setting(), activation_setting("recurrent_activation")) {
    add_seed_generator();
    kernel_recipe_ = recipe("kernel");
    recurrent_recipe_ = recipe("recurrent");
    bias_recipe_ = recipe("bias");
    if (config_.flag("unit_forget_bias"))
      bias_recipe_.initializer = with_unit_forget_bias(bias_recipe_.initializer, filters_, policy_.weights);
  }

  void reset_states() override { sweep_.forget(); }
  Value compute_mask(const Value& /*inputs*/, const Value& mask) override { return sweep_.mask_after(mask); }

 private:
  std::string_view call_signature() const override { return sequence_signature; }
  bool follows(const std::string& setting) const override { return Sweep::follows(setting); }
  std::int64_t sequence_rank() const { return std::ssize(window_) + 3; }
  std::int64_t channel_axis() const { return channels_first(config_) ? 2 : -1; }

  void build(const Shapes& inputs) override {
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_cell(path, path + "conv_lstm_cell/");
    channels_ = extent_at(checked_shape(inputs[0], sequence_rank(), true), channel_axis());
    const std::int64_t width = lstm_cell.gates * filters_;
    kernel_ = add_weight("kernel", joined(window_, {channels_, width}), kernel_recipe_);
    recurrent_ = add_weight("recurrent_kernel", joined(window_, {filters_, width}), recurrent_recipe_);
    if (config_.flag("use_bias")) bias_ = add_weight("bias", {width}, bias_recipe_);
  }

  Value compute(const Config& call) override {
    const Tensor given = floats(call, sequence_rank(), true);
    require_extent(given, channel_axis(), channels_);
    const Tensor x = move_axis(given, channel_axis(), -1);
    const Shape frame = joined({x.extent(0)}, part_of(x.shape(), 2));
    const Shape state =
        tensor::SlidingWindow(config_.owner(), frame, window_, sliding_).output_shape(filters_);
    const Tensors input_noise = dropout_masks("dropout", frame, lstm_cell.gates);
    const Tensors state_noise = dropout_masks("recurrent_dropout", state, lstm_cell.gates);
    const Tensor kernel = read(kernel_);
    const Tensor recurrent = read(recurrent_);
    const Tensor bias = read(bias_);
    const auto one_step = [&](const Tensor& input, const Tensors& states) -> Tensors {
      Tensor fed = noisy_product(input, input_noise, kernel, [&](const Tensor& a, const Tensor& b) {
        return convolution(a, b, sliding_);
      });
      if (bias) fed = bias_add(fed, bias);
      const Tensor recalled =
          noisy_product(states[0], state_noise, recurrent,
                        [](const Tensor& a, const Tensor& b) { return convolution(a, b, {.same = true}); });
      const Tensors next = lstm_step(activations_, fed + recalled, states[1]);
      return {next[0], next[0], next[1]};
    };
    Tensors first = sweep_.first_states(call, Tensors(lstm_cell.states, zeros(state, policy_.compute)));
    if (channels_first(config_) && call.has("initial_state")) {
      for (Tensor& part : first) part = move_axis(part, 1, -1);
    }
    const Tensors results = in_data_format(sweep_.run(x, mask_of(call), first, one_step));
    return config_.flag("return_state") ? make_tuple(values_of(results)) : Value(results[0]);
  }

  Tensors in_data_format(Tensors results) const {
    if (!channels_first(config_)) return results;
    TensorNotes& masks = Backend::current().masks;
    for (Tensor& result : results) {
      const Tensor mask = masks.find(result);
      result = move_axis(result, -1, -std::ssize(window_) - 1);
      masks.attach(result, mask);
    }
    return results;
  }

  std::int64_t filters_;
  Shape window_;
  Sliding sliding_;
  CellActivations activations_;
  Recipe kernel_recipe_;
  Recipe recurrent_recipe_;
  Recipe bias_recipe_;
  std::int64_t channels_ = 0;
  Weight* kernel_ = nullptr;
  Weight* recurrent_ = nullptr;
  Weight* bias_ = nullptr;
  Sweep sweep_{layer_, config_};
};

}  // namespace

void add_conv_lstm_layers(Catalog& catalog) {
  const std::string signature =
      "filters, kernel_size, strides=1, padding='valid', data_format=None, dilation_rate=1, "
      "activation='tanh', "
      "recurrent_activation='sigmoid', use_bias=True" +
      weight_parameters({{"kernel", "glorot_uniform"}, {"recurrent", "orthogonal"}, {"bias", "zeros"}}) +
      ", unit_forget_bias=True, dropout=0.0, recurrent_dropout=0.0, seed=None" +
      std::string(sweep_parameters);
  for (std::int64_t axes = 1; axes <= 3; ++axes)
    catalog.add<ConvLstm>(fmt::format("ConvLSTM{}D", axes), signature, axes);
}

}  // namespace whygrad::dsl::keras
