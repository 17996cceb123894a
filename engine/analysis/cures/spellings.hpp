#pragma once

#include <optional>
#include <string>

#include "engine/analysis/cures/editing.hpp"

// The ways in which people write a stop, a cast and the like.
namespace whygrad::analysis::cures {

// It is a function or a constant of TensorFlow, PyTorch or Keras.
bool is_of_a_framework(Place place);

// `x`, of `x.f(...)` and of `module.f(x, ...)`.
const Expr* first_operand(Place place);
// Its arguments after that one, counted from 0.
const Expr* later_argument(Place place, std::size_t position, std::string_view keyword);

// `x`, of `x.detach()`, `x.data`, `tf.stop_gradient(x)` and so on. Otherwise null.
const Expr* stopped_operand(Place place);

struct Cast {
  const Expr* operand = nullptr;
  std::string dtype;  // `float32`; empty if the code does not say, as in `x.type_as(y)`

  explicit operator bool() const { return operand != nullptr; }
  bool is_to_whole_numbers() const;
};
Cast cast_at(Place place);
// `float32`, of `tf.float32`, `torch.float` and `"float32"`. Otherwise empty.
std::string dtype_named(Place place);

}  // namespace whygrad::analysis::cures
