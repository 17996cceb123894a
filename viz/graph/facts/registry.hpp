#pragma once

#include <algorithm>
#include <string_view>

#include "engine/trace/data_flow.hpp"

// What the gradient registry says of an op.
namespace whygrad::graph::registry {

inline constexpr std::string_view has_gradient = "has a gradient";
inline constexpr std::string_view gives_none = "no gradient: gives None";
inline constexpr std::string_view raises = "no entry: a query raises";

// As it was when the node ran. Empty for what is no op of the framework.
inline std::string_view state_of(const trace::Node& node) {
  using trace::Flow;
  if (node.role == trace::Role::custom) return "has its own gradient function";
  if (node.role != trace::Role::op && node.role != trace::Role::in_place) return {};
  const auto any_input = [&](Flow flow) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [flow](const trace::Edge& edge) { return edge.flow == flow; });
  };
  if (any_input(Flow::unregistered)) return raises;
  if (any_input(Flow::differentiable)) return has_gradient;
  return any_input(Flow::non_differentiable) || any_input(Flow::stop_gradient) ? gives_none : "";
}

}  // namespace whygrad::graph::registry
