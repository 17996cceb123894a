#include "engine/tensor/sorting.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace whygrad::tensor {
namespace {

template <typename T>
bool is_not_a_number(const T& x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

// A strict order even with NaN.
template <typename T>
bool comes_before(const void* elements, std::int64_t a, std::int64_t b) {
  const T* x = static_cast<const T*>(elements);
  return x[a] < x[b] || (is_not_a_number(x[b]) && !is_not_a_number(x[a]));
}

// Compares elements by position, so that one instance of each algorithm serves every dtype.
class Order {
 public:
  explicit Order(const Array& x)
      : elements_(x.data<void>()),
        before_(visit_any(x.dtype(), []<typename T>(const T&) { return &comes_before<T>; })) {}

  bool operator()(std::int64_t a, std::int64_t b) const { return before_(elements_, a, b); }

 private:
  const void* elements_;
  bool (*before_)(const void*, std::int64_t, std::int64_t);
};

}  // namespace

Array index_of_extreme(const Array& x, std::int64_t axis, bool largest) {
  const AxisView view = view_around(x.shape(), axis);
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  Array result = Array::uninitialized(DType::int64, shape);
  visit_arithmetic(x.dtype(), [&]<typename T>(T) {
    for (std::int64_t line = 0; line < result.size(); ++line) {
      const T* elements = x.data<T>() + view.position(line, 0);
      std::int64_t best = 0;
      for (std::int64_t i = 1; i < view.extent; ++i) {
        const T held = elements[best * view.inner];
        const T next = elements[i * view.inner];
        if ((largest ? next > held : next < held) || (is_not_a_number(held) && !is_not_a_number(next)))
          best = i;
      }
      result.mutable_data<std::int64_t>()[line] = best;
    }
  });
  return result;
}

Array sorting_order(const Array& x, std::int64_t axis, bool descending) {
  Array result = Array::uninitialized(DType::int64, x.shape());
  if (x.size() == 0) return result;
  const AxisView view = view_around(x.shape(), axis);
  const Order before(x);
  std::vector<std::int64_t> positions(view.extent);
  for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
    const std::int64_t start = view.position(line, 0);
    for (std::int64_t i = 0; i < view.extent; ++i) positions[i] = start + i * view.inner;
    std::stable_sort(positions.begin(), positions.end(), [&](std::int64_t a, std::int64_t b) {
      return descending ? before(b, a) : before(a, b);
    });
    for (std::int64_t i = 0; i < view.extent; ++i) {
      result.mutable_data<std::int64_t>()[start + i * view.inner] = (positions[i] - start) / view.inner;
    }
  }
  return result;
}

Array first_occurrences(const Array& x) {
  const Array order = sorting_order(x, 0, false);
  const auto* sorted = order.data<std::int64_t>();
  Array result = Array::uninitialized(DType::int64, x.shape());
  auto* first = result.mutable_data<std::int64_t>();
  visit_any(x.dtype(), [&]<typename T>(const T&) {
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const bool repeats = i > 0 && x.data<T>()[sorted[i - 1]] == x.data<T>()[sorted[i]];
      first[sorted[i]] = repeats ? first[sorted[i - 1]] : sorted[i];
    }
  });
  return result;
}

Array insertion_points(const Array& sorted, const Array& values, bool right) {
  Array result = Array::uninitialized(DType::int64, values.shape());
  const std::int64_t length = sorted.shape().back();
  visit_numeric(sorted.dtype(), [&]<typename T>(T) {
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const T* row = sorted.data<T>() + i / values.shape().back() * length;
      const T value = values.data<T>()[i];
      const T* place =
          right ? std::upper_bound(row, row + length, value) : std::lower_bound(row, row + length, value);
      result.mutable_data<std::int64_t>()[i] = place - row;
    }
  });
  return result;
}

}  // namespace whygrad::tensor
