#pragma once

#include <cstdint>

#include "importers/dsl/runtime/value.hpp"

// In a graph, a tensor knows the op that made it, and Keras's cross-entropies use that to get behind a
// `tf.nn.softmax` or a `tf.sigmoid`. Our tensors do not, so the latest results of those two are remembered.
namespace whygrad::dsl {

enum class Squashing : std::uint8_t { sigmoid, softmax };

// Gives back `result`.
Tensor remember_logits(Squashing op, const Tensor& logits, Tensor result);
// Empty unless that op made `result` lately.
Tensor recent_logits(Squashing op, const Tensor& result);

}  // namespace whygrad::dsl
