#include "importers/dsl/runtime/provocation.hpp"

#include <cmath>

#include "engine/trace/run.hpp"

namespace whygrad::dsl {

bool holds_non_finite(const Tensor& tensor) {
  if (!tensor::is_floating(tensor.dtype())) return false;
  const tensor::Summary summary = tensor.array().summary();
  return summary.nans > 0 || summary.infinities > 0;
}

Provocation provocation_in(const Value& value) {
  if (value.is_none()) return Provocation::none_value;
  const bool non_finite = value.is_tensor() ? holds_non_finite(value.tensor())
                                            : value.is(Kind::real) && !std::isfinite(value.number());
  return non_finite ? Provocation::non_finite : Provocation::other;
}

Provocation provocation_named_in(std::string_view message) {
  if (trace::speaks_of_non_finite(message)) return Provocation::non_finite;
  return trace::speaks_of_missing_gradient(message) ? Provocation::none_value : Provocation::other;
}

}  // namespace whygrad::dsl
