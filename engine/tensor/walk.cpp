#include "engine/tensor/walk.hpp"

#include <algorithm>

namespace whygrad::tensor {

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides(to.size(), 0);
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const std::int64_t extent = from[from.size() - back];
    if (extent != 1) strides[to.size() - back] = stride;
    stride *= extent;
  }
  return strides;
}

Walk::Walk(const Shape& shape, std::initializer_list<Shape> operand_strides) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    done_ = done_ || shape[axis] == 0;
    if (shape[axis] == 1) continue;
    Axis next{.extent = shape[axis]};
    std::transform(operand_strides.begin(), operand_strides.end(), next.strides.begin(),
                   [axis](const Shape& strides) { return strides[axis]; });
    Axis& last = outer_.empty() ? run_ : outer_.back();
    const auto continues = [&last](std::int64_t inner, std::int64_t outer) {
      return inner * last.extent == outer;
    };
    if (last.extent == 1) {
      last = next;
    } else if (std::equal(last.strides.begin(), last.strides.end(), next.strides.begin(), continues)) {
      last.extent *= next.extent;
    } else {
      outer_.push_back(next);
    }
  }
}

void Walk::advance() {
  position_ += run_.extent;
  for (Axis& axis : outer_) {
    const bool wraps = ++axis.index == axis.extent;
    const std::int64_t moved = wraps ? 1 - axis.extent : 1;
    for (std::size_t operand = 0; operand < offsets_.size(); ++operand)
      offsets_[operand] += moved * axis.strides[operand];
    if (!wraps) return;
    axis.index = 0;
  }
  done_ = true;
}

}  // namespace whygrad::tensor
