#pragma once

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// The class of NumPy's scalars of this dtype: `np.float32`.
std::string_view numpy_scalar_path(DType dtype);

void add_dtypes(const Table& library);

}  // namespace whygrad::dsl
