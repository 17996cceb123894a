#pragma once

#include "importers/dsl/keras/core/builtin.hpp"

namespace whygrad::dsl::keras {

// What a recurrent layer is called with, and the settings that a Sweep reads.
inline constexpr std::string_view sequence_signature =
    "sequences, initial_state=None, mask=None, training=False";
inline constexpr std::string_view sweep_parameters =
    ", return_sequences=False, return_state=False, go_backwards=False, stateful=False, unroll=False, "
    "zero_output_for_mask=False";

// Takes a step at each time of a sequence, as the settings of a recurrent layer ask.
class Sweep {
 public:
  // From an input and the states: the output, then the new states.
  using Step = std::function<Tensors(const Tensor& x, const Tensors& states)>;

  Sweep(Layer& layer, const Config& settings) : layer_(layer), settings_(settings) {}

  // Whether `run` reads this setting.
  static bool follows(const std::string& setting) { return setting == "zero_output_for_mask"; }
  // What `compute_mask` gives.
  Value mask_after(const Value& mask) const;

  // The call's `initial_state`, or else the states carried from the last call, or else `zeros`.
  Tensors first_states(const Config& call, Tensors zeros) const;
  // Gives the output, then the last states.
  Tensors run(const Tensor& x, const Tensor& mask, Tensors states, const Step& step);
  void forget();

 private:
  void carry(const Tensors& states);

  Layer& layer_;
  const Config& settings_;
  Weights carried_;  // from the last call, if `stateful`
};

}  // namespace whygrad::dsl::keras
