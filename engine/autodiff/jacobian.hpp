#pragma once

#include "engine/autodiff/query.hpp"

namespace whygrad::autodiff {

// One backward pass for each element of the query's single target, or of one row of it.
Tensors compute_jacobians(QueryRun& query, const Route& route);
Tensors compute_batch_jacobian(QueryRun& query, const Route& route);

}  // namespace whygrad::autodiff
