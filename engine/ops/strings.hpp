#pragma once

#include <string_view>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// A negative precision or width means the default. `fill` is empty or one of printf's flags.
Tensor as_string(const Tensor& x, std::int64_t precision = -1, bool scientific = false, bool shortest = false,
                 std::int64_t width = -1, std::string_view fill = {});
Tensor string_to_number(const Tensor& x, DType dtype = DType::float32);

Tensor string_length(const Tensor& x);  // in bytes
Tensor string_lower(const Tensor& x);
Tensor string_upper(const Tensor& x);
Tensor string_strip(const Tensor& x);
// Elementwise; the parts broadcast.
Tensor string_join(const Tensors& parts, std::string_view separator);
// All the elements as one string.
Tensor string_reduce_join(const Tensor& x, std::string_view separator);
// One string into a vector. An empty separator stands for runs of white space.
Tensor string_split(const Tensor& x, std::string_view separator);

}  // namespace whygrad::ops
