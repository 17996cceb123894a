#include <algorithm>
#include <cmath>
#include <type_traits>

#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/transcendental.hpp"

namespace whygrad::tensor {
namespace {

template <typename T>
struct UnaryLoop {
  const T* from;
  T* to;
  std::int64_t size;

  template <typename Function>
  void operator()(Function function) const {
    for (std::int64_t i = 0; i < size; ++i) to[i] = static_cast<T>(function(from[i]));
  }
};

template <typename T>
void map_numeric(Unary function, UnaryLoop<T> each) {
  switch (function) {
    case Unary::negate:
      return each([](T x) { return -x; });
    case Unary::abs:
      return each([](T x) { return x <= 0 ? 0 - x : x; });
    case Unary::sign:
      return each([](T x) { return x > 0 ? 1 : (x < 0 ? -1 : x); });
    case Unary::square:
      return each([](T x) { return x * x; });
    case Unary::relu:
      return each([](T x) { return x <= 0 ? 0 : x; });
    case Unary::relu6:
      return each([](T x) { return std::clamp<T>(x, 0, 6); });
    default:
      return each([](T x) { return x; });  // an integer is round already
  }
}

template <typename T>
void map_floating(Unary function, UnaryLoop<T> each) {
  if constexpr (std::is_same_v<T, float>) {
    if (function == Unary::exp) return exp_floats(each.from, each.to, each.size);
    if (function == Unary::tanh) return tanh_floats(each.from, each.to, each.size);
    if (function == Unary::sigmoid) return sigmoid_floats(each.from, each.to, each.size);
  }
  switch (function) {
    case Unary::round:
      return each([](T x) { return std::nearbyint(x); });
    case Unary::floor:
      return each([](T x) { return std::floor(x); });
    case Unary::ceil:
      return each([](T x) { return std::ceil(x); });
    case Unary::sqrt:
      return each([](T x) { return std::sqrt(x); });
    case Unary::rsqrt:
      return each([](T x) { return 1 / std::sqrt(x); });
    case Unary::reciprocal:
      return each([](T x) { return 1 / x; });
    case Unary::exp:
      return each([](T x) { return std::exp(x); });
    case Unary::expm1:
      return each([](T x) { return std::expm1(x); });
    case Unary::log:
      return each([](T x) { return std::log(x); });
    case Unary::log1p:
      return each([](T x) { return std::log1p(x); });
    case Unary::erf:
      return each([](T x) { return std::erf(x); });
    case Unary::erfc:
      return each([](T x) { return std::erfc(x); });
    case Unary::lgamma:
      return each([](T x) { return std::lgamma(x); });
    case Unary::sin:
      return each([](T x) { return std::sin(x); });
    case Unary::cos:
      return each([](T x) { return std::cos(x); });
    case Unary::tan:
      return each([](T x) { return std::tan(x); });
    case Unary::asin:
      return each([](T x) { return std::asin(x); });
    case Unary::acos:
      return each([](T x) { return std::acos(x); });
    case Unary::atan:
      return each([](T x) { return std::atan(x); });
    case Unary::sinh:
      return each([](T x) { return std::sinh(x); });
    case Unary::cosh:
      return each([](T x) { return std::cosh(x); });
    case Unary::tanh:
      return each([](T x) { return std::tanh(x); });
    case Unary::asinh:
      return each([](T x) { return std::asinh(x); });
    case Unary::acosh:
      return each([](T x) { return std::acosh(x); });
    case Unary::atanh:
      return each([](T x) { return std::atanh(x); });
    case Unary::sigmoid:
      return each([](T x) { return 1 / (1 + std::exp(-x)); });
    case Unary::softplus:
      return each([](T x) { return std::max<T>(x, 0) + std::log1p(std::exp(-std::fabs(x))); });
    case Unary::softsign:
      return each([](T x) { return x / (1 + std::fabs(x)); });
    case Unary::elu:
      return each([](T x) { return x < 0 ? std::expm1(x) : x; });
    default:
      return map_numeric(function, each);
  }
}

}  // namespace

Array map(std::string_view op, Unary function, const Array& x) {
  if (function >= Unary::sqrt) require_floating(op, x);
  require_numeric(op, x);
  Array result = Array::uninitialized(x.dtype(), x.shape());
  visit_numeric(x.dtype(), [&]<typename T>(T) {
    const UnaryLoop<T> each{x.data<T>(), result.mutable_data<T>(), x.size()};
    if constexpr (std::is_floating_point_v<T>) {
      map_floating(function, each);
    } else {
      map_numeric(function, each);
    }
  });
  return narrowed(std::move(result));
}

}  // namespace whygrad::tensor
