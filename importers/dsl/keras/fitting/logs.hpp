#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl::keras {

// `pythonify_logs`: a new dict with sorted keys, and Python floats for the tensors.
Value plain_logs(const Value& logs);
// What `evaluate` returns for these plain logs: one value, or a list in the order of the model's metrics.
Value ordered_results(const Value& model, const Value& logs);

}  // namespace whygrad::dsl::keras
