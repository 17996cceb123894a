#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace whygrad::tensor {

// Five element types store all dtypes, which keeps kernels few:
//   float: float16, bfloat16, float32     double: float64     std::int64_t: every integer
//   Bool: boolean                         std::string: string
// `narrowed` rounds or wraps a result to what its dtype can hold.
enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  boolean,
  string
};

inline constexpr std::size_t dtype_count = static_cast<std::size_t>(DType::string) + 1;

using Bool = std::uint8_t;

constexpr bool is_floating(DType dtype) { return dtype <= DType::float64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
constexpr bool is_numeric(DType dtype) { return dtype <= DType::int64; }

// TensorFlow's names: `float32`, `bool`.
std::string_view dtype_name(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

// The gap between 1 and the next number of a floating dtype.
double epsilon(DType dtype);

// These call `visitor(T{})` with the type that stores `dtype`: `[&]<typename T>(T) { ... }`.
template <typename Visitor>
decltype(auto) visit_floating(DType dtype, Visitor&& visitor) {
  if (dtype == DType::float64) return visitor(double{});
  return visitor(float{});
}

template <typename Visitor>
decltype(auto) visit_numeric(DType dtype, Visitor&& visitor) {
  if (is_floating(dtype)) return visit_floating(dtype, visitor);
  return visitor(std::int64_t{});
}

template <typename Visitor>
decltype(auto) visit_arithmetic(DType dtype, Visitor&& visitor) {
  if (dtype == DType::boolean) return visitor(Bool{});
  return visit_numeric(dtype, visitor);
}

template <typename Visitor>
decltype(auto) visit_any(DType dtype, Visitor&& visitor) {
  if (dtype == DType::string) return visitor(std::string{});
  return visit_arithmetic(dtype, visitor);
}

}  // namespace whygrad::tensor
