#include "engine/layers/sweep.hpp"

#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/layers/backend.hpp"
#include "engine/ops/core.hpp"

namespace whygrad::layers {
namespace {

using namespace ops;

trace::Scope step_scope(trace::ScopeKind kind, const std::string& name, std::int64_t step = 0) {
  autodiff::Context& context = autodiff::Context::current();
  return {.kind = kind,
          .name = context.trace().intern(name),
          .frame = context.frame(),
          .iteration = static_cast<std::uint32_t>(step)};
}

}  // namespace

Tensors Sweep::first_states(const Config& call, Tensors zeros) const {
  if (!call.has("initial_state"))
    return carried_.empty() || carried_[0].shape() != zeros[0].shape() ? zeros : carried_;
  Tensors states = tensors_in(call["initial_state"]);
  if (states.size() != zeros.size())
    throw call.error(
        fmt::format("it has {} states, but `initial_state` has {}", zeros.size(), states.size()));
  return states;
}

Tensors Sweep::run(const Tensor& x, const Tensor& mask, Tensors states, const Step& step) {
  const Tensors inputs = unstack(x, 1);
  Shape mask_shape{x.extent(0), x.extent(1)};
  mask_shape.resize(x.rank(), 1);
  const Tensors counts = mask ? unstack(reshape(mask, mask_shape), 1) : Tensors();
  const Tensor nothing = mask || inputs.empty() ? zeros(states.back().shape(), x.dtype()) : Tensor();
  Tensor output = nothing;
  Tensors outputs;
  {
    const autodiff::ScopeGuard loop(step_scope(trace::ScopeKind::loop, "steps"));
    for (std::int64_t pass = 0; pass < x.extent(1); ++pass) {
      const autodiff::ScopeGuard iteration(
          step_scope(trace::ScopeKind::iteration, std::to_string(pass), pass));
      const std::int64_t time = settings_.flag("go_backwards") ? x.extent(1) - 1 - pass : pass;
      const Tensors next = step(inputs[time], states);
      output = mask ? where(counts[time], next[0], settings_.flag("zero_output_for_mask") ? nothing : output)
                    : next[0];
      outputs.push_back(output);
      for (std::size_t index = 0; index < states.size(); ++index)
        states[index] = mask ? where(counts[time], next[index + 1], states[index]) : next[index + 1];
    }
  }
  carry(states);
  if (settings_.flag("return_sequences")) {
    output = stack(outputs, 1);
    Backend::current().masks.attach(output, mask);
  }
  states.insert(states.begin(), output);
  return states;
}

void Sweep::carry(const Tensors& states) {
  if (!settings_.flag("stateful") || autodiff::Context::current().rehearsing()) return;
  carried_.clear();
  for (const Tensor& state : states) carried_.push_back(stop_gradient(state));
}

}  // namespace whygrad::layers
