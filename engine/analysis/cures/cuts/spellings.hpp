#pragma once

#include <optional>
#include <string>

#include "engine/analysis/cures/changes.hpp"

// The ways in which people write a stop, a cast and the like.
namespace whygrad::analysis {

// It is a function or a constant of TensorFlow, PyTorch or Keras.
bool is_of_a_framework(Place place);

// `x`, of `x.f(...)`. Null if `x` is a module, or `f` is none of these names.
const Expr* method_receiver(Place place, std::string_view names);
// `x`, of `x.f(...)` and of `module.f(x, ...)`.
const Expr* first_operand(Place place);
// Its arguments after that one, counted from 0.
const Expr* later_argument(Place place, std::size_t position, std::string_view keyword);
// The call whose method is called on this; else the expression around it.
Place consumer(Place place);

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

// The `x = ...` that has it as its whole value. Otherwise null.
const Expr* assigned_name(Place value);
// The reads of that name.
std::vector<Place> reads_of_result(Place value);

// One of its words is such as `target`, `teacher` or `frozen`.
bool names_a_fixed_part(std::string_view code);
// Only such parts lose their gradient, so the cut may be meant.
bool starves_only_fixed_parts(const Finding& finding);

}  // namespace whygrad::analysis
