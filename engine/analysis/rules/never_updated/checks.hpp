#pragma once

#include "engine/analysis/rule.hpp"

// The ways in which no step uses a gradient.
namespace whygrad::analysis::rules::unstepped {

inline constexpr Exemption only_measures{
    "only-measures",
    "the program takes no step at all and computes with the gradients, which may be all that it wants",
    R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
fisher = torch.zeros(2)
for sample in torch.rand(3, 2):
    optimizer.zero_grad()
    (w * sample).square().sum().backward()
    fisher += w.grad.square()
)",
    Dialect::pytorch};

inline constexpr Exemption frozen_by_clearing{
    "frozen-by-clearing",
    "dropping the gradients of some of an optimizer's parameters is a way to freeze them",
    R"(layer = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
layer(torch.ones(2)).sum().backward()
layer.bias.grad = None
optimizer.step()
)",
    Dialect::pytorch};

// unheld.cpp
void check_unheld_parameters(const AnalysisContext& context, Findings& findings);

// empty_steps.cpp
void check_cleared_gradients(const AnalysisContext& context, Findings& findings);
void check_steps_without_passes(const AnalysisContext& context, Findings& findings);

}  // namespace whygrad::analysis::rules::unstepped
