#include "engine/tensor/movement.hpp"

#include <algorithm>

#include "engine/tensor/walk.hpp"

namespace whygrad::tensor {
namespace {

template <typename T>
void copy_strided(const T* from, std::int64_t from_step, T* to, std::int64_t to_step, std::int64_t count) {
  if (from_step == 1 && to_step == 1) {
    std::copy_n(from, count, to);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, *from);
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  }
}

template <typename T, typename Combine>
void combine_blocks(Array& target, const Blocks& blocks, const Array& values, Combine combine) {
  const auto* numbers = blocks.numbers.data<std::int64_t>();
  for (std::int64_t block = 0; block < blocks.numbers.size(); ++block) {
    if (numbers[block] < 0) continue;
    const T* from = values.data<T>() + block * blocks.length;
    T* to = target.mutable_data<T>() + numbers[block] * blocks.length;
    std::transform(to, to + blocks.length, from, to, combine);
  }
}

// Empty unless all are coded, and alike.
std::vector<Array> codes_of_one_palette(const std::vector<Array>& parts) {
  std::vector<Array> codes;
  for (const Array& part : parts) {
    if (part.coded() == nullptr ||
        part.coded()->palette.to_doubles() != parts.front().coded()->palette.to_doubles())
      return {};
    codes.push_back(part.coded()->codes);
  }
  return codes;
}

}  // namespace

Window& Window::narrow(std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  if (count > 0) offset += start * strides[axis];
  if (count > 1) strides[axis] *= step;
  shape[axis] = count;
  return *this;
}

Array read_window(const Array& x, const Window& window) {
  if (const Array::Coded* coded = x.coded())
    return Array::from_palette(read_window(coded->codes, window), coded->palette);
  Array result = Array::uninitialized(x.dtype(), window.shape);
  visit_any(x.dtype(), [&]<typename T>(const T&) {
    for (Walk walk(window.shape, {window.strides}); !walk.done(); walk.advance()) {
      copy_strided(x.data<T>() + window.offset + walk.offset(0), walk.step(0),
                   result.mutable_data<T>() + walk.position(), 1, walk.length());
    }
  });
  return result;
}

void write_window(Array& target, const Window& window, const Array& values) {
  visit_any(target.dtype(), [&]<typename T>(const T&) {
    for (Walk walk(window.shape, {window.strides}); !walk.done(); walk.advance()) {
      copy_strided(values.data<T>() + walk.position(), 1,
                   target.mutable_data<T>() + window.offset + walk.offset(0), walk.step(0), walk.length());
    }
  });
}

Array broadcast(const Array& x, const Shape& shape) {
  if (element_count(shape) == x.size()) return x.reshaped(shape);
  return read_window(x, {shape, broadcast_strides(x.shape(), shape)});
}

Array permute(const Array& x, const Axes& permutation) {
  if (std::is_sorted(permutation.begin(), permutation.end())) return x;
  const Shape strides = strides_of(x.shape());
  Window window;
  for (const std::int64_t axis : permutation) {
    window.shape.push_back(x.shape()[axis]);
    window.strides.push_back(strides[axis]);
  }
  return read_window(x, window);
}

Array join(const std::vector<Array>& parts, std::int64_t axis) {
  if (const std::vector<Array> codes = codes_of_one_palette(parts); !codes.empty())
    return Array::from_palette(join(codes, axis), parts.front().coded()->palette);
  Shape shape = parts.front().shape();
  shape[axis] = 0;
  for (const Array& part : parts) shape[axis] += part.shape()[axis];
  Array result = Array::uninitialized(parts.front().dtype(), shape);
  std::int64_t start = 0;
  for (const Array& part : parts) {
    write_window(result, Window::whole(shape).narrow(axis, start, part.shape()[axis]), part);
    start += part.shape()[axis];
  }
  return result;
}

Array read_blocks(const Array& x, const Blocks& blocks, Shape shape) {
  const auto* numbers = blocks.numbers.data<std::int64_t>();
  const Array::Coded* coded = x.coded();
  if (coded != nullptr &&
      std::none_of(numbers, numbers + blocks.numbers.size(), [](auto n) { return n < 0; }))
    return Array::from_palette(read_blocks(coded->codes, blocks, std::move(shape)), coded->palette);
  Array result = Array::uninitialized(x.dtype(), std::move(shape));
  visit_any(x.dtype(), [&]<typename T>(const T& zero) {
    for (std::int64_t block = 0; block < blocks.numbers.size(); ++block) {
      const bool absent = numbers[block] < 0;
      const T* from = absent ? &zero : x.data<T>() + numbers[block] * blocks.length;
      copy_strided(from, absent ? 0 : 1, result.mutable_data<T>() + block * blocks.length, 1, blocks.length);
    }
  });
  return result;
}

Array write_blocks(Array target, const Blocks& blocks, const Array& values, Scatter how) {
  if (how == Scatter::replace) {
    visit_any(target.dtype(), [&]<typename T>(const T&) {
      combine_blocks<T>(target, blocks, values, [](const T&, const T& value) { return value; });
    });
    return target;
  }
  visit_numeric(target.dtype(), [&]<typename T>(T) {
    if (how == Scatter::add) return combine_blocks<T>(target, blocks, values, [](T a, T b) { return a + b; });
    combine_blocks<T>(target, blocks, values, [how](T a, T b) {
      if (how == Scatter::subtract) return a - b;
      return how == Scatter::max ? std::max(a, b) : std::min(a, b);
    });
  });
  return narrowed(std::move(target));
}

}  // namespace whygrad::tensor
