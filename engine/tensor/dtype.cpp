#include "engine/tensor/dtype.hpp"

#include <array>
#include <limits>

namespace whygrad::tensor {
namespace {

constexpr std::array<std::string_view, dtype_count> dtype_names = {
    "float16", "bfloat16", "float32", "float64", "uint8", "int8",
    "uint16",  "int16",    "int32",   "int64",   "bool",  "string"};

}  // namespace

std::string_view dtype_name(DType dtype) { return dtype_names[static_cast<std::size_t>(dtype)]; }

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < dtype_names.size(); ++i) {
    if (dtype_names[i] == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

double epsilon(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return 0x1p-10;
    case DType::bfloat16:
      return 0x1p-7;
    case DType::float32:
      return std::numeric_limits<float>::epsilon();
    default:
      return std::numeric_limits<double>::epsilon();
  }
}

}  // namespace whygrad::tensor
