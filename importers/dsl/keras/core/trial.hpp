#pragma once

#include <functional>

#include "importers/dsl/keras/core/values.hpp"

// `keras.backend.compute_output_spec`: a call that leaves no trace, and changes no variable. The weights that
// it makes last, and so does what it does to Python's objects.
namespace whygrad::dsl::keras {

// What stands for the unknown extents and contents of KerasTensors.
struct StandIn {
  std::int64_t batch = 2;
  std::int64_t other = 8;
  bool zeros = true;
};

Arguments with_stand_ins(const Arguments& arguments, StandIn stand_in = {});
// Gives each tensor a mask where the KerasTensor that it stands for has one.
void attach_stand_in_masks(const Arguments& symbolic, const Arguments& filled);

// Runs `work` on values. That serves for Keras's own layers, and where whygrad cannot trace the program's.
void plain_trial(const std::function<void()>& work);
// Traces `work` as Keras does, with placeholders for all but eager tensors. False if that meets a limit of
// whygrad's.
bool traced_trial(const Arguments& arguments, const std::function<void(const Arguments&)>& work);

// Abandons a trial that Keras would not make, before it takes a name or makes a weight.
void leave_repeated_trial();

}  // namespace whygrad::dsl::keras
