#pragma once

#include <span>

#include "importers/dsl/keras/core/config.hpp"

namespace whygrad::dsl::keras {

// One of Keras's losses, which is both a function and a class.
struct LossFunction {
  const char* class_name;
  const char* name;
  const char* aliases;   // separated by spaces
  const char* settings;  // as they stand in a signature, each with a comma after it
  // Gives one loss per sample.
  Tensor (*formula)(const Config& settings, const Tensor& truth, const Tensor& guess);

  // From `y_true`, `y_pred` and the settings. `spelling` is what errors call it.
  Tensor operator()(std::string_view spelling, Arguments arguments) const;
};

std::span<const LossFunction> loss_functions();

// `keras.ops.binary_crossentropy`, which takes no mean.
Tensor elementwise_crossentropy(Arguments arguments);

// `y_pred` as a tensor of floats.
Tensor predictions(const Value& given);

}  // namespace whygrad::dsl::keras
