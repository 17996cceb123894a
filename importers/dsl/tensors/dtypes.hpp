#pragma once

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// The class of NumPy's scalars of this dtype: `np.float32`.
std::string_view numpy_scalar_path(DType dtype);

void add_dtypes(Library& library);

}  // namespace whygrad::dsl
