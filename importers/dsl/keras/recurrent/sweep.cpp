#include "importers/dsl/keras/recurrent/sweep.hpp"

#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/classes.hpp"

namespace whygrad::dsl::keras {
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
  if (!call.has("initial_state")) {
    if (carried_.size() != zeros.size() || zeros.empty()) return zeros;
    if (carried_[0]->variable.shape() != zeros[0].shape())
      throw layer_.error("If an RNN is stateful, the batch size of the input sequences must stay the same.");
    for (std::size_t index = 0; index < zeros.size(); ++index)
      zeros[index] = cast(carried_[index]->variable.read(), zeros[index].dtype());
    return zeros;
  }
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
  Tensor nothing = inputs.empty() && !states.empty() ? zeros_like(states.back()) : Tensor();
  Tensor output = nothing;
  Tensors outputs;
  {
    const autodiff::ScopeGuard loop(step_scope(trace::ScopeKind::loop, "steps"));
    for (std::int64_t pass = 0; pass < x.extent(1); ++pass) {
      const autodiff::ScopeGuard iteration(
          step_scope(trace::ScopeKind::iteration, std::to_string(pass), pass));
      const std::int64_t time = settings_.flag("go_backwards") ? x.extent(1) - 1 - pass : pass;
      const Tensors next = step(inputs[time], states);
      if (mask && pass == 0) output = nothing = zeros(next[0].shape(), next[0].dtype());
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

Value Sweep::mask_after(const Value& mask) const {
  const Values masks = nest::flatten(mask);
  return settings_.flag("return_sequences") && !masks.empty() ? masks[0] : Value();
}

// No gradient is meant to reach the next call, so the Trace shows no path into the variables.
void Sweep::carry(const Tensors& states) {
  if (!settings_.flag("stateful") || Backend::current().in_trial) return;
  for (std::size_t index = 0; index < states.size(); ++index) {
    const Array& state = states[index].array();
    if (index == carried_.size())
      carried_.push_back(
          make_weight(zeros(state.shape(), state.dtype()), "rnn_state", false, layer_.declared()));
    carried_[index]->variable.assign(constant(state));
  }
  if (!stored_attribute(layer_, "states").is_set())
    store_attribute(layer_, "states", Value(values_of(carried_)));
}

void Sweep::forget() {
  for (const Ref<Weight>& state : carried_)
    state->variable.assign(zeros(state->variable.shape(), state->variable.dtype()));
}

}  // namespace whygrad::dsl::keras
