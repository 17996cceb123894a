#pragma once

#include <array>
#include <initializer_list>

#include "engine/tensor/shape.hpp"

namespace whygrad::tensor {

// The strides by which an array of shape `from` is read as if it had been broadcast to `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);

// Visits a shape in row-major order, a run at a time, with the position in each of up to three strided
// operands. Axes that all operands step through evenly are merged, so that runs are as long as they can be.
class Walk {
 public:
  Walk(const Shape& shape, std::initializer_list<Shape> operand_strides);

  bool done() const { return done_; }
  void advance();

  std::int64_t position() const { return position_; }  // of the run's first element, in a contiguous array
  std::int64_t length() const { return run_.extent; }
  std::int64_t offset(std::size_t operand) const { return offsets_[operand]; }
  std::int64_t step(std::size_t operand) const { return run_.strides[operand]; }

 private:
  using PerOperand = std::array<std::int64_t, 3>;
  struct Axis {
    std::int64_t extent = 1;
    std::int64_t index = 0;
    PerOperand strides{};
  };

  Axis run_;
  std::vector<Axis> outer_;  // innermost first
  PerOperand offsets_{};
  std::int64_t position_ = 0;
  bool done_ = false;
};

}  // namespace whygrad::tensor
