#pragma once

#include "importers/dsl/keras/core/builtin.hpp"

namespace whygrad::dsl::keras {

struct CellKind {
  const char* layer_class;
  const char* name;  // in the paths of its weights
  std::int64_t gates;
  std::size_t states;
};

inline constexpr CellKind simple_cell{"SimpleRNN", "simple_rnn_cell", 1, 1};
inline constexpr CellKind gru_cell{"GRU", "gru_cell", 3, 1};
inline constexpr CellKind lstm_cell{"LSTM", "lstm_cell", 4, 2};

// The constructor's signature, with `more` before the settings that only some cells have.
std::string cell_parameters(const CellKind& cell, const std::string& more = {});

// The settings `activation` and `recurrent_activation`.
class CellActivations {
 public:
  CellActivations(Value activation, Value gate_activation)
      : activation_(std::move(activation)), gate_activation_(std::move(gate_activation)) {}

  Tensor squashed(const Tensor& x) const { return tensor_from(activation_, {x}); }
  Tensor gate(const Tensor& x) const { return tensor_from(gate_activation_, {x}); }

 private:
  Value activation_;
  Value gate_activation_;
};

// The output and the memory of an LSTM, from the inputs of its four gates along the last axis.
Tensors lstm_step(const CellActivations& activations, const Tensor& gate_inputs, const Tensor& memory);
// `product(x, kernel)`, with dropout's masks on `x`: each gate, a share of the kernel's last axis, may have
// its own.
Tensor noisy_product(const Tensor& x, const Tensors& masks, const Tensor& kernel,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& product);
// Initializes an LSTM's bias with ones for the forget gate.
Value with_unit_forget_bias(const Value& initializer, std::int64_t units, DType dtype);

// The weights and the arithmetic of one step, for a cell and for the layer that has it built in.
class Stepping : public Builtin {
 public:
  Stepping(const Setup& setup, const CellKind* cell);

  std::size_t state_count() const { return cell_->states; }
  Tensors zero_states(std::int64_t batch) const;
  Value attribute(const std::string& name) override;

 protected:
  // Dropout keeps the same masks for all steps of a sequence. There is none, one, or one for each gate.
  struct Noise {
    Tensors input;
    Tensors state;
  };

  // What all steps of one call share.
  struct Operands {
    Tensor kernel;
    Tensors recurrent;  // a GRU that resets before the product has its gates' part, then the candidate's
    Tensors biases;     // a GRU that resets after it has a second one, for the state
    Noise noise;
  };

  void add_weights(std::int64_t features);
  Noise draw_noise(const Tensor& x) const;
  Operands operands_for(const Tensor& x, const Noise& noise) const;
  // The first of the new states is the output.
  Tensors step(const Operands& operands, const Tensor& x, const Tensors& states) const;

  const CellKind* cell_;

 private:
  Tensor gru_step(const Operands& operands, const Tensor& fed, const Tensor& recalled,
                  const Tensor& state) const;

  std::int64_t units_;
  CellActivations activations_;
  Recipe kernel_recipe_;
  Recipe recurrent_recipe_;
  Recipe bias_recipe_;
  Weight* kernel_ = nullptr;
  Weight* recurrent_ = nullptr;
  Weight* bias_ = nullptr;
};

}  // namespace whygrad::dsl::keras
