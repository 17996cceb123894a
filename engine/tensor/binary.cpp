#include <cmath>
#include <functional>
#include <type_traits>

#include <fmt/core.h>

#include "engine/tensor/cpu.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/memory.hpp"
#include "engine/tensor/transcendental.hpp"
#include "engine/tensor/walk.hpp"

namespace whygrad::tensor {
namespace {

// One run of a broadcast. A step is 1, or 0 for an operand that is repeated.
template <typename T, typename Result = T>
struct BinaryLoop {
  const T* x;
  std::int64_t x_step;
  const T* y;
  std::int64_t y_step;
  Result* result;
  std::int64_t size;

  template <typename Function>
  [[gnu::always_inline]] void operator()(Function function) const {
    Result* __restrict to = result;
    for (std::int64_t i = 0; i < size; ++i)
      to[i] = static_cast<Result>(function(x[i * x_step], y[i * y_step]));
  }

  // Spells out the cases for the compiler, which is worth its time only for what large models do.
  template <typename Function>
  WHYGRAD_VECTORIZED void vectorized(Function function) const {
    if constexpr (std::is_same_v<T, float>) {
      if (x_step == 1 && y_step == 1) return BinaryLoop{x, 1, y, 1, result, size}(function);
      if (x_step == 1 && y_step == 0) return BinaryLoop{x, 1, y, 0, result, size}(function);
      if (x_step == 0 && y_step == 1) return BinaryLoop{x, 0, y, 1, result, size}(function);
    }
    (*this)(function);
  }
};

template <typename T, typename Result, typename Body>
Array for_each_run(std::string_view op, const Array& x, const Array& y, DType dtype, Body body) {
  Array result = Array::uninitialized(dtype, broadcast_or_throw(op, x.shape(), y.shape()));
  auto* const to = result.mutable_data<Result>();
  const auto is_flat = [&result](const Array& operand) {
    return operand.size() == result.size() || operand.size() == 1;
  };
  if (is_flat(x) && is_flat(y)) {
    body(BinaryLoop<T, Result>{x.data<T>(), x.size() == 1 ? 0 : 1, y.data<T>(), y.size() == 1 ? 0 : 1, to,
                               result.size()});
    return result;
  }
  const Shape& shape = result.shape();
  for (Walk walk(shape, {broadcast_strides(x.shape(), shape), broadcast_strides(y.shape(), shape)});
       !walk.done(); walk.advance()) {
    body(BinaryLoop<T, Result>{x.data<T>() + walk.offset(0), walk.step(0), y.data<T>() + walk.offset(1),
                               walk.step(1), to + walk.position(), walk.length()});
  }
  return result;
}

template <typename T>
T floor_modulo(T x, T y) {
  T remainder = 0;
  if constexpr (std::is_floating_point_v<T>) {
    remainder = std::fmod(x, y);
  } else {
    if (y == 0) throw invalid_argument("integer division by zero");
    if (y != -1) remainder = x % y;
  }
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

template <typename T>
T floor_quotient(T x, T y) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::floor(x / y);
  } else {
    return y == -1 ? -x : (x - floor_modulo(x, y)) / y;
  }
}

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    if (exponent == 1) return base;
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if (exponent < 0) throw invalid_argument("`Pow` cannot raise an integer to a negative power");
    T product = 1;
    for (; exponent > 0; exponent /= 2, base *= base) {
      if (exponent % 2 == 1) product *= base;
    }
    return product;
  }
}

template <typename T>
void combine_floating(Binary function, BinaryLoop<T> each) {
  switch (function) {
    case Binary::divide:
      return each.vectorized(std::divides<T>());
    case Binary::divide_no_nan:
      return each([](T x, T y) { return y == 0 ? 0 : x / y; });
    case Binary::multiply_no_nan:
      return each([](T x, T y) { return y == 0 ? 0 : x * y; });
    case Binary::xlogy:
      return each([](T x, T y) { return x == 0 ? 0 : x * std::log(y); });
    case Binary::xlog1py:
      return each([](T x, T y) { return x == 0 ? 0 : x * std::log1p(y); });
    case Binary::xdivy:
      return each([](T x, T y) { return x == 0 ? 0 : x / y; });
    case Binary::atan2:
      return each([](T y, T x) { return std::atan2(y, x); });
    case Binary::polygamma:
      return each([](T order, T x) { return polygamma(static_cast<int>(order), x); });
    case Binary::sqrt_grad:
      return each([](T grad, T y) { return grad == 0 ? 0 : grad / (2 * y); });
    case Binary::rsqrt_grad:
      return each([](T grad, T y) { return grad == 0 ? 0 : (grad * y) * (y * y) / -2; });
    case Binary::reciprocal_grad:
      return each([](T grad, T y) { return grad == 0 ? 0 : -grad * y * y; });
    case Binary::tanh_grad:
      return each.vectorized([](T grad, T y) { return grad * (1 - y * y); });
    case Binary::sigmoid_grad:
      return each.vectorized([](T grad, T y) { return grad * y * (1 - y); });
    case Binary::relu_grad:
      return each.vectorized([](T grad, T y) { return grad * (y > 0 ? T{1} : T{0}); });
    case Binary::relu6_grad:
      return each.vectorized([](T grad, T y) { return grad * (((y > 0) & (y < 6)) ? T{1} : T{0}); });
    case Binary::elu_grad:
      return each([](T grad, T y) { return y < 0 ? grad * (y + 1) : grad; });
    default:
      return;
  }
}

template <typename T>
void combine(Binary function, BinaryLoop<T> each) {
  switch (function) {
    case Binary::add:
      return each.vectorized(std::plus<T>());
    case Binary::subtract:
      return each.vectorized(std::minus<T>());
    case Binary::multiply:
      return each.vectorized(std::multiplies<T>());
    case Binary::floor_divide:
      return each(floor_quotient<T>);
    case Binary::floor_mod:
      return each(floor_modulo<T>);
    case Binary::pow:
      return each(power<T>);
    case Binary::maximum:
      return each.vectorized([](T x, T y) { return ((x < y) | std::isnan(y)) ? y : x; });
    case Binary::minimum:
      return each.vectorized([](T x, T y) { return ((y < x) | std::isnan(y)) ? y : x; });
    case Binary::squared_difference:
      return each.vectorized([](T x, T y) { return (x - y) * (x - y); });
    default:
      if constexpr (std::is_floating_point_v<T>) combine_floating(function, each);
  }
}

template <typename T>
void compare(Comparison comparison, BinaryLoop<T, Bool> each) {
  switch (comparison) {
    case Comparison::equal:
      return each(std::equal_to<T>());
    case Comparison::not_equal:
      return each(std::not_equal_to<T>());
    case Comparison::less:
      return each(std::less<T>());
    case Comparison::less_equal:
      return each(std::less_equal<T>());
    case Comparison::greater:
      return each(std::greater<T>());
    case Comparison::greater_equal:
      return each(std::greater_equal<T>());
  }
}

}  // namespace

Shape broadcast_or_throw(std::string_view op, const Shape& a, const Shape& b) {
  if (std::optional<Shape> shape = broadcast_shapes(a, b)) return std::move(*shape);
  throw invalid_argument(fmt::format("`{}`: incompatible shapes {} and {}", op, describe(a), describe(b)),
                         "counted from the last axis, two extents must be equal or one of them 1");
}

Array map(std::string_view op, Binary function, const Array& x, const Array& y) {
  require_same_dtype(op, x, y);
  if (function == Binary::add && x.dtype() == DType::string) {
    // The characters are not counted while they live, but a string that doubles in a loop is stopped.
    return for_each_run<std::string, std::string>(op, x, y, x.dtype(), [](auto each) {
      each([&each](const std::string& a, const std::string& b) {
        const Reservation room(each.size, std::ssize(a) + std::ssize(b));
        return a + b;
      });
    });
  }
  if (function >= Binary::divide) require_floating(op, x);
  require_numeric(op, x);
  // Not for integers, where an unused entry of the palette could raise.
  if (const Array::Coded* coded = x.coded(); coded != nullptr && y.rank() == 0 && is_floating(x.dtype()))
    return Array::from_palette(coded->codes, map(op, function, coded->palette, y));
  return narrowed(visit_numeric(x.dtype(), [&]<typename T>(T) {
    return for_each_run<T, T>(op, x, y, x.dtype(), [function](auto each) { combine(function, each); });
  }));
}

Array map(std::string_view op, Comparison comparison, const Array& x, const Array& y) {
  require_same_dtype(op, x, y);
  return visit_any(x.dtype(), [&]<typename T>(const T&) {
    return for_each_run<T, Bool>(op, x, y, DType::boolean,
                                 [comparison](auto each) { compare(comparison, each); });
  });
}

Array map(std::string_view op, Logic logic, const Array& x, const Array& y) {
  require_boolean(op, x);
  require_boolean(op, y);
  return for_each_run<Bool, Bool>(op, x, y, DType::boolean, [logic](auto each) {
    each([logic](Bool a, Bool b) { return logic == Logic::both ? a & b : a | b; });
  });
}

Array select(std::string_view op, const Array& condition, const Array& x, const Array& y) {
  require_boolean(op, condition);
  require_same_dtype(op, x, y);
  const Shape shape = broadcast_or_throw(op, condition.shape(), broadcast_or_throw(op, x.shape(), y.shape()));
  Array result = Array::uninitialized(x.dtype(), shape);
  Walk walk(shape, {broadcast_strides(condition.shape(), shape), broadcast_strides(x.shape(), shape),
                    broadcast_strides(y.shape(), shape)});
  visit_any(x.dtype(), [&]<typename T>(const T&) {
    for (; !walk.done(); walk.advance()) {
      const Bool* chosen = condition.data<Bool>() + walk.offset(0);
      // Indexed by the condition, which is too random to branch on.
      const T* const from[] = {y.data<T>() + walk.offset(2), x.data<T>() + walk.offset(1)};
      const std::int64_t steps[] = {walk.step(2), walk.step(1)};
      T* to = result.mutable_data<T>() + walk.position();
      for (std::int64_t i = 0; i < walk.length(); ++i) {
        const bool side = chosen[i * walk.step(0)] != 0;
        to[i] = from[side][i * steps[side]];
      }
    }
  });
  return result;
}

}  // namespace whygrad::tensor
