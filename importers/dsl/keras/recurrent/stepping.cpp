#include "importers/dsl/keras/recurrent/stepping.hpp"

#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// `bias` may be empty.
Tensor noisy_affine(const Tensor& x, const Tensors& masks, const Tensor& matrix, const Tensor& bias) {
  const Tensor product =
      noisy_product(x, masks, matrix, [](const Tensor& a, const Tensor& b) { return matmul(a, b); });
  return bias ? bias_add(product, bias) : product;
}

}  // namespace

std::string cell_parameters(const CellKind& cell, const std::string& more) {
  const std::string shared =
      "use_bias=True" +
      weight_parameters({{"kernel", "glorot_uniform"}, {"recurrent", "orthogonal"}, {"bias", "zeros"}}) +
      ", dropout=0.0, recurrent_dropout=0.0, seed=None" + more;
  if (&cell == &simple_cell) return "units, activation='tanh', " + shared;
  return "units, activation='tanh', recurrent_activation='sigmoid', " + shared + ", implementation=2, " +
         (&cell == &gru_cell ? "reset_after=True" : "unit_forget_bias=True");
}

Tensor noisy_product(const Tensor& x, const Tensors& masks, const Tensor& kernel,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& product) {
  if (masks.size() < 2) return product(masks.empty() ? x : x * masks[0], kernel);
  Tensors gates = split(kernel, std::ssize(masks), -1);
  for (std::size_t gate = 0; gate < gates.size(); ++gate) gates[gate] = product(x * masks[gate], gates[gate]);
  return concat(gates, -1);
}

Tensors lstm_step(const CellActivations& activations, const Tensor& gate_inputs, const Tensor& memory) {
  const Tensors gates = split(gate_inputs, 4, -1);
  const Tensor admitted = activations.gate(gates[0]);
  const Tensor kept = activations.gate(gates[1]) * memory;
  const Tensor next_memory = kept + admitted * activations.squashed(gates[2]);
  const Tensor shown = activations.gate(gates[3]);
  return {shown * activations.squashed(next_memory), next_memory};
}

Value with_unit_forget_bias(const Value& initializer, std::int64_t units, DType dtype) {
  if (initializer.is_none()) return initializer;
  return make<Wrapper>(initializer, [=](const Arguments&) -> Value {
    const auto drawn = [&](std::int64_t gates) {
      return initial_value(initializer, {gates * units}, dtype, "bias");
    };
    return concat({drawn(1), ones({units}, dtype), drawn(2)}, 0);
  });
}

Stepping::Stepping(const Setup& setup, const CellKind* cell)
    : Builtin(setup),
      cell_(cell),
      units_(config_.count("units")),
      activations_(activation_setting(), activation_setting("recurrent_activation")) {
  // In the order in which Keras draws seeds.
  if (cell == &simple_cell) add_seed_generator();
  kernel_recipe_ = recipe("kernel");
  recurrent_recipe_ = recipe("recurrent");
  bias_recipe_ = recipe("bias");
  if (cell != &simple_cell) add_seed_generator();
  if (config_.flag("unit_forget_bias"))
    bias_recipe_.initializer = with_unit_forget_bias(bias_recipe_.initializer, units_, policy_.weights);
}

Tensors Stepping::zero_states(std::int64_t batch) const {
  return Tensors(cell_->states, zeros({batch, units_}, policy_.compute));
}

void Stepping::add_weights(std::int64_t features) {
  const std::int64_t width = units_ * cell_->gates;
  kernel_ = add_weight("kernel", {features, width}, kernel_recipe_);
  recurrent_ = add_weight("recurrent_kernel", {units_, width}, recurrent_recipe_);
  if (config_.flag("use_bias"))
    bias_ = add_weight("bias", config_.flag("reset_after") ? Shape{2, width} : Shape{width}, bias_recipe_);
}

Stepping::Noise Stepping::draw_noise(const Tensor& x) const {
  const bool by_gate = config_.rate("recurrent_dropout") > 0 || equals(config_["implementation"], 1);
  const std::int64_t count = by_gate ? cell_->gates : 1;
  return {dropout_masks("dropout", {x.extent(0), x.extent(-1)}, count),
          dropout_masks("recurrent_dropout", {x.extent(0), units_}, count)};
}

Stepping::Operands Stepping::operands_for(const Tensor& x, const Noise& noise) const {
  require_extent(x, -1, kernel_->variable.shape()[0]);
  Operands made{read(kernel_), {read(recurrent_)}, {read(bias_), {}}, noise};
  if (config_.flag("reset_after") && bias_ != nullptr) made.biases = unstack(made.biases[0]);
  if (cell_ == &gru_cell && !config_.flag("reset_after"))
    made.recurrent = split_sizes(made.recurrent[0], {2 * units_, units_}, 1);
  return made;
}

Tensors Stepping::step(const Operands& operands, const Tensor& x, const Tensors& states) const {
  const Tensor fed = noisy_affine(x, operands.noise.input, operands.kernel, operands.biases[0]);
  Tensors state_masks = operands.noise.state;
  if (operands.recurrent.size() == 2 && !state_masks.empty()) state_masks.pop_back();  // the candidate's
  const Tensor recalled = noisy_affine(states[0], state_masks, operands.recurrent[0], operands.biases[1]);
  if (cell_ == &simple_cell) return {activations_.squashed(fed + recalled)};
  if (cell_ == &gru_cell) return {gru_step(operands, fed, recalled, states[0])};
  return lstm_step(activations_, fed + recalled, states[1]);
}

Tensor Stepping::gru_step(const Operands& operands, const Tensor& fed, const Tensor& recalled,
                          const Tensor& state) const {
  const bool resets_after = operands.recurrent.size() == 1;
  const Tensors from_input = split(fed, 3, 1);
  const Tensors from_state = split(recalled, resets_after ? 3 : 2, 1);
  const Tensor update = activations_.gate(from_input[0] + from_state[0]);
  const Tensor reset = activations_.gate(from_input[1] + from_state[1]);
  const Tensors& masks = operands.noise.state;
  const Tensor memory = resets_after
                            ? reset * from_state[2]
                            : noisy_affine(reset * state, masks.empty() ? masks : Tensors{masks.back()},
                                           operands.recurrent[1], {});
  const Tensor candidate = activations_.squashed(from_input[2] + memory);
  const Tensor kept = update * state;
  return kept + (1 - update) * candidate;
}

Value Stepping::attribute(const std::string& name) {
  if (name == "output_size") return units_;
  if (name != "state_size") return Builtin::attribute(name);
  return cell_->states == 1 ? Value(units_) : Value(Values(cell_->states, units_));
}

}  // namespace whygrad::dsl::keras
