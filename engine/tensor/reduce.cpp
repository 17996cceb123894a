#include "engine/tensor/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "engine/tensor/cpu.hpp"
#include "engine/tensor/walk.hpp"

namespace whygrad::tensor {
namespace {

template <typename T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;

// Independent partial sums let the compiler use vector instructions without reordering additions.
WHYGRAD_VECTORIZED double sum_floats(const float* x, std::int64_t size) {
  constexpr int width = 16;
  double partial[width] = {};
  std::int64_t done = 0;
  for (; done + width <= size; done += width) {
    for (int lane = 0; lane < width; ++lane) partial[lane] += x[done + lane];
  }
  double total = 0;
  for (int lane = 0; done > 0 && lane < width; ++lane) total += partial[lane];
  for (; done < size; ++done) total += x[done];
  return total;
}

WHYGRAD_VECTORIZED void add_floats(const float* x, double* totals, std::int64_t size) {
  for (std::int64_t i = 0; i < size; ++i) totals[i] += x[i];
}

template <typename T, typename Combine>
void accumulate(const Array& x, Array& totals, Combine combine) {
  constexpr bool sums_floats = std::is_same_v<T, float> && std::is_same_v<Combine, std::plus<>>;
  for (Walk walk(x.shape(), {broadcast_strides(totals.shape(), x.shape())}); !walk.done(); walk.advance()) {
    const T* from = x.data<T>() + walk.position();
    auto* to = totals.mutable_data<Accumulator<T>>() + walk.offset(0);
    if constexpr (sums_floats) {
      if (walk.step(0) == 0) *to += sum_floats(from, walk.length());
      if (walk.step(0) != 0) add_floats(from, to, walk.length());
    } else {
      const std::int64_t step = walk.step(0);
      for (std::int64_t i = 0; i < walk.length(); ++i)
        to[i * step] = combine(to[i * step], Accumulator<T>{from[i]});
    }
  }
}

template <typename T>
Array totals_of(Reduction reduction, const Array& x, const Shape& kept) {
  using Total = Accumulator<T>;
  constexpr bool floating = std::is_floating_point_v<T>;
  Array totals = Array::uninitialized(floating ? DType::float64 : DType::int64, kept);
  const auto run = [&](Total initial, auto combine) {
    std::fill_n(totals.mutable_data<Total>(), totals.size(), initial);
    accumulate<T>(x, totals, combine);
    return totals;
  };
  constexpr Total infinity = std::numeric_limits<Total>::infinity();
  switch (reduction) {
    case Reduction::product:
      return run(1, std::multiplies<>());
    case Reduction::max:
      return run(floating ? -infinity : lowest(x.dtype()).integer(),
                 [](Total a, Total b) { return a < b || std::isnan(b) ? b : a; });
    case Reduction::min:
      return run(floating ? infinity : highest(x.dtype()).integer(),
                 [](Total a, Total b) { return b < a || std::isnan(b) ? b : a; });
    default:
      run(0, std::plus<>());
  }
  if (reduction == Reduction::mean && totals.size() > 0) {
    const std::int64_t count = x.size() / totals.size();
    auto* sums = totals.mutable_data<Total>();
    if (floating || count > 0)
      std::for_each(sums, sums + totals.size(), [count](Total& sum) { sum /= static_cast<Total>(count); });
  }
  return totals;
}

}  // namespace

Array reduce(Reduction reduction, const Array& x, const Shape& kept) {
  return cast(visit_arithmetic(x.dtype(), [&]<typename T>(T) { return totals_of<T>(reduction, x, kept); }),
              x.dtype());
}

Array scan(Reduction reduction, const Array& x, std::int64_t axis, bool exclusive, bool reverse) {
  if (x.size() == 0) return x;
  Array result = Array::uninitialized(x.dtype(), x.shape());
  const AxisView view = view_around(x.shape(), axis);
  visit_numeric(x.dtype(), [&]<typename T>(T) {
    for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
      Accumulator<T> total = reduction == Reduction::product ? 1 : 0;
      for (std::int64_t i = 0; i < view.extent; ++i) {
        const std::int64_t at = view.position(line, reverse ? view.extent - 1 - i : i);
        const Accumulator<T> before = total;
        total = reduction == Reduction::product ? total * x.data<T>()[at] : total + x.data<T>()[at];
        result.mutable_data<T>()[at] = static_cast<T>(exclusive ? before : total);
      }
    }
  });
  return narrowed(std::move(result));
}

Array highest(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return Array::scalar(dtype, 65504);
    case DType::bfloat16:
      return Array::scalar(dtype, 0x1.fep127);
    case DType::float32:
      return Array::scalar(dtype, std::numeric_limits<float>::max());
    case DType::float64:
      return Array::scalar(dtype, std::numeric_limits<double>::max());
    case DType::int8:
      return Array::scalar(dtype, INT8_MAX);
    case DType::uint16:
      return Array::scalar(dtype, UINT16_MAX);
    case DType::int16:
      return Array::scalar(dtype, INT16_MAX);
    case DType::int32:
      return Array::scalar(dtype, INT32_MAX);
    case DType::int64:
      return Array::from_integers(dtype, {}, {INT64_MAX});
    default:
      return Array::scalar(dtype, UINT8_MAX);
  }
}

Array lowest(DType dtype) {
  if (is_floating(dtype)) return Array::scalar(dtype, -highest(dtype).number());
  return Array::from_integers(dtype, {}, {dtype == DType::boolean ? 0 : ~highest(dtype).integer()});
}

}  // namespace whygrad::tensor
