#include "engine/autodiff/op.hpp"

#include <algorithm>

#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

using trace::Flow;

Tensors emit_many(Event event, Inputs inputs, std::vector<Array> arrays) {
  Tensors results(arrays.size());
  emit(std::move(event), inputs, arrays, results);
  return results;
}

std::vector<Array> run_kernel(const Kernel& kernel, Inputs inputs) {
  std::vector<Array> arrays;
  for (const Tensor& input : inputs) arrays.push_back(input.array());
  return kernel(arrays);
}

}  // namespace

Tensor record(std::string_view op, Inputs inputs, Array result, Rule rule, Reads reads) {
  return emit({.op = op, .rule = std::move(rule), .reads = reads}, inputs, std::move(result));
}

Tensors record_many(std::string_view op, Inputs inputs, std::vector<Array> results, Rule rule) {
  return emit_many({.op = op, .rule = std::move(rule)}, inputs, std::move(results));
}

Tensor record_without_gradient(std::string_view op, Inputs inputs, Array result) {
  return emit({.op = op, .flow = Flow::non_differentiable}, inputs, std::move(result));
}

Tensor record_shape_read(std::string_view op, Inputs inputs, Array result) {
  return emit({.op = op, .flow = Flow::shape_only}, inputs, std::move(result));
}

Tensors record_unregistered(std::string_view op, Inputs inputs, Kernel kernel) {
  std::vector<Array> results = run_kernel(kernel, inputs);
  const auto replay = [kernel = std::move(kernel)](const Tensors& changed) {
    Tensors replayed;
    for (Array& result : run_kernel(kernel, changed)) replayed.push_back(constant(std::move(result)));
    return replayed;
  };
  const Flow flow = registered_flow(RunState::current().registry.find(op));
  return emit_many(
      {.op = op, .flow = flow, .user_op = std::make_shared<UserOp>(UserOp{std::string(op), true, replay})},
      inputs, std::move(results));
}

Tensor record_cut(std::string_view op, const Tensor& x, Flow flow) {
  return emit({.op = op, .flow = flow, .rule = pass_through}, {x}, x.array());
}

Tensor constant(Array value, std::string_view op) {
  return emit({.op = op, .role = trace::Role::constant}, std::span<const Tensor>(), std::move(value));
}

void add_operands(const Tensor& result, Inputs operands) {
  RunState& run = RunState::current();
  if (!run.traced() || result.id() == trace::ValueId::none) return;
  trace::Node& node = run.trace.nodes[run.trace.values[result.id()].producer];
  for (const Tensor& operand : operands) {
    const auto reads_it = [&operand](const trace::Edge& edge) { return edge.from == operand.id(); };
    // An op that had nothing to do gives back an older value, whose node must not point forwards.
    if (trace::row(operand.id()) >= node.outputs.first ||
        std::any_of(node.inputs.begin(), node.inputs.end(), reads_it))
      continue;
    Flow flow = result.home() == Home::host ? Flow::leaves_framework : Flow::non_differentiable;
    if (operand.home() != Home::framework) flow = Flow::data;
    node.inputs.push_back({operand.id(), flow});
    if (node.role == trace::Role::constant)
      node.role = result.home() == Home::host ? trace::Role::host : trace::Role::op;
  }
}

}  // namespace whygrad::autodiff
