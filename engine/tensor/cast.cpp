#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include <fmt/core.h>

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {
namespace {

// To nearest, ties to even.
float drop_mantissa_bits(float x, int count) {
  if (!std::isfinite(x)) return x;
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t dropped = (1U << count) - 1;
  return std::bit_cast<float>((bits + dropped / 2 + ((bits >> count) & 1U)) & ~dropped);
}

float to_bfloat16(float x) { return drop_mantissa_bits(x, 16); }

float to_float16(float x) {
  const float size = std::fabs(x);
  if (size >= 65520) return std::copysign(HUGE_VALF, x);
  // Subnormal halves are the multiples of 2^-24, which is the spacing of floats above 0.5.
  if (size < 0x1p-14F) return std::copysign((size + 0.5F) - 0.5F, x);
  return drop_mantissa_bits(x, 13);
}

template <typename T, typename Function>
void transform_in_place(Array& x, Function function) {
  T* elements = x.mutable_data<T>();
  std::transform(elements, elements + x.size(), elements, function);
}

template <typename Narrow>
void wrap_to(Array& x) {
  transform_in_place<std::int64_t>(x, [](std::int64_t wide) { return static_cast<Narrow>(wide); });
}

template <typename To, typename From>
void convert(const From* from, Array& result) {
  // What does not fit an integer becomes its lowest value, as on the processors that TensorFlow runs on.
  const double bound = result.dtype() == DType::int64 ? 0x1p63 : 0x1p31;
  std::transform(from, from + result.size(), result.mutable_data<To>(), [=](From x) {
    if constexpr (std::is_same_v<To, Bool>) {
      return static_cast<To>(x != 0);
    } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      return static_cast<To>(std::fabs(x) < bound ? x : -bound);
    } else {
      return static_cast<To>(x);
    }
  });
}

}  // namespace

Array narrowed(Array fresh) {
  switch (fresh.dtype()) {
    case DType::float16:
      transform_in_place<float>(fresh, to_float16);
      break;
    case DType::bfloat16:
      transform_in_place<float>(fresh, to_bfloat16);
      break;
    case DType::uint8:
      wrap_to<std::uint8_t>(fresh);
      break;
    case DType::int8:
      wrap_to<std::int8_t>(fresh);
      break;
    case DType::uint16:
      wrap_to<std::uint16_t>(fresh);
      break;
    case DType::int16:
      wrap_to<std::int16_t>(fresh);
      break;
    case DType::int32:
      wrap_to<std::int32_t>(fresh);
      break;
    default:
      break;
  }
  return fresh;
}

Array cast(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::string || dtype == DType::string) {
    throw Error("UnimplementedError",
                fmt::format("`Cast` cannot convert {} to {}", dtype_name(x.dtype()), dtype_name(dtype)),
                "use `tf.strings.to_number` or `tf.strings.as_string`");
  }
  if (const Array::Coded* coded = x.coded())
    return Array::from_palette(coded->codes, cast(coded->palette, dtype));
  Array result = Array::uninitialized(dtype, x.shape());
  visit_arithmetic(x.dtype(), [&]<typename From>(From) {
    visit_arithmetic(dtype, [&]<typename To>(To) { convert<To>(x.data<From>(), result); });
  });
  return narrowed(std::move(result));
}

}  // namespace whygrad::tensor
