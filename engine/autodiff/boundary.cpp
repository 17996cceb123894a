#include "engine/autodiff/boundary.hpp"

#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

// A node for each, since one component of an element does not depend on the others.
Tensors move_each(std::string_view op, Inputs values, Home destination, trace::Role role, trace::Flow flow) {
  const HomeGuard home(destination);
  Tensors moved;
  for (const Tensor& value : values)
    moved.push_back(
        emit({.op = op, .role = role, .flow = flow, .rule = pass_through}, {value}, value.array()));
  return moved;
}

Tensor move_to(Home destination, std::string_view op, const Tensor& x) {
  if (x.home() == destination) return x;
  const HomeGuard home(destination);
  return record(op, {x}, x.array(), pass_through);
}

}  // namespace

Tensor to_host(const Tensor& x) { return move_to(Home::host, "numpy", x); }

Tensor to_framework(const Tensor& x) { return move_to(Home::framework, "Const", x); }

Tensors write_state(std::string_view op, Inputs values) {
  return move_each(op, values, Home::state, trace::Role::write, trace::Flow::state_write);
}

Tensors read_state(std::string_view op, Inputs contents) {
  return move_each(op, contents, Home::framework, trace::Role::op, trace::Flow::differentiable);
}

}  // namespace whygrad::autodiff
