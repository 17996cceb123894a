#pragma once

#include <memory>
#include <string>

#include "engine/autodiff/op.hpp"

namespace whygrad::autodiff {

// An op whose gradient, if any, is the program's own: a custom gradient, or one that it may register.
struct UserOp {
  std::string name;
  bool asks_registry = false;
  std::function<Tensors(const Tensors& inputs)> replay;  // the forward function, for finite differences
  bool writes_state = false;
  bool by_library = false;
};

// The end of a graph's function, conditional or loop, which is no op. See junction.hpp.
enum class Junction : std::uint8_t { none, graph, branch };

// One op of a tape, unpacked for a backward pass.
struct Record {
  trace::NodeId node = trace::NodeId::none;  // none if the op was not traced
  trace::Flow flow = trace::Flow::differentiable;
  Home home = Home::framework;
  Junction junction = Junction::none;
  std::uint32_t input_count = 0;
  Tensors tensors;  // the inputs, then the results
  const Rule* rule = nullptr;
  std::shared_ptr<const UserOp> user_op;

  std::span<const Tensor> inputs() const { return std::span(tensors).first(input_count); }
  std::span<const Tensor> results() const { return std::span(tensors).subspan(input_count); }
};

// Tells the versions of a variable apart, which its key does not.
inline Key version_key(const Tensor& x) {
  return x.is_variable() ? variable_key_bit | trace::row(x.id()) : x.key();
}

inline trace::Stats stats_of(const Array& x) {
  const tensor::Summary summary = x.summary();
  const auto saturated = [](std::int64_t count) {
    return count > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(count);
  };
  return {x.size(),
          summary.zeros,
          saturated(summary.nans),
          saturated(summary.infinities),
          summary.min,
          summary.max,
          summary.mean,
          summary.norm};
}

}  // namespace whygrad::autodiff
