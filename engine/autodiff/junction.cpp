#include "engine/autodiff/junction.hpp"

#include <algorithm>
#include <iterator>

#include "engine/autodiff/dry_run.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

Tensors floating_among(const Tensors& tensors) {
  Tensors floating;
  std::copy_if(tensors.begin(), tensors.end(), std::back_inserter(floating),
               [](const Tensor& x) { return tensor::is_floating(x.dtype()); });
  return floating;
}

void add_junction(const Tensors& results, const Tensors& inputs, Junction kind) {
  if (DryRun* dry = DryRun::in_step()) dry->hear_junction(inputs, results);
  for (Recording* listener : RunState::current().listeners) {
    if (listener->cares_about(inputs))
      listener->add({.inputs = inputs, .results = results, .reads = Reads::nothing, .junction = kind});
  }
}

}  // namespace

void join(const Tensors& results, const Tensors& inputs, Junction kind) {
  const Tensors floating = floating_among(results);
  if (floating.empty()) return;
  add_junction(floating, floating_among(inputs), kind);
  if (floating.size() > 1) add_junction(floating, floating, Junction::graph);
}

Key next_key() { return RunState::current().next_key; }

}  // namespace whygrad::autodiff
