#include "importers/dsl/keras/core/trial.hpp"

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/scratch_graph.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"

namespace whygrad::dsl::keras {
namespace {

Shape stand_in_shape(Shape shape, StandIn stand_in) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = axis == 0 ? stand_in.batch : stand_in.other;
  }
  return shape;
}

class TrialScope {
  Execution& execution_ = Execution::current();
  autodiff::Guard<bool> keeping_{execution_.keeps_python_changes,
                                 !execution_.discards_changes() || in_dry_run()};
  autodiff::Guard<bool> trial_{Backend::current().in_trial, true};
};

}  // namespace

Arguments with_stand_ins(const Arguments& arguments, StandIn stand_in) {
  return map_leaves_of(arguments, [&](const Value& leaf) -> Value {
    const auto* symbolic = leaf.as<KerasTensor>();
    if (symbolic == nullptr) return leaf;
    const Shape shape = stand_in_shape(symbolic->shape, stand_in);
    return stand_in.zeros || !is_floating(symbolic->dtype) ? ops::zeros(shape, symbolic->dtype)
                                                           : ops::random_uniform(shape, symbolic->dtype);
  });
}

void attach_stand_in_masks(const Arguments& symbolic, const Arguments& filled) {
  const Values given = leaves_of(symbolic);
  const Values tensors = leaves_of(filled);
  for (std::size_t index = 0; index < given.size(); ++index) {
    const auto* like = given[index].as<KerasTensor>();
    if (like == nullptr || !like->mask_rank) continue;
    const Tensor x = tensors.at(index).tensor();
    Shape shape = x.shape();
    shape.resize(*like->mask_rank);
    Backend::current().masks.attach(x, ops::ones(shape, DType::boolean));
  }
}

void plain_trial(const std::function<void()>& work) {
  const TrialScope scope;
  autodiff::lasting([&] { autodiff::untraced(work); });
}

bool traced_trial(const Arguments& arguments, const std::function<void(const Arguments&)>& work) {
  const TrialScope scope;
  const bool traced_already = in_dry_run();
  const auto is_input = [&](const Value& leaf) {
    return leaf.as<KerasTensor>() != nullptr || (traced_already && leaf.is(Kind::tensor));
  };
  Values inputs = leaves_of(arguments);
  std::erase_if(inputs, std::not_fn(is_input));
  for (Value& input : inputs) {
    if (const auto* symbolic = input.as<KerasTensor>())
      input = make<TensorType>(symbolic->dtype, symbolic->shape, stand_in_shape(symbolic->shape, {}));
  }
  try {
    trace_in_scratch_graph(inputs, [&](const Values& placeholders) {
      std::size_t next = 0;
      work(map_leaves_of(arguments,
                         [&](const Value& leaf) { return is_input(leaf) ? placeholders.at(next++) : leaf; }));
    });
    return true;
  } catch (const tensor::Refusal& refusal) {
    // If the limit is not the tracer's alone, the plain trial meets it too.
    if (refusal.provocation != tensor::Provocation::engine_limit) throw;
    Execution::current().fault = trace::FrameId::none;
    return false;
  }
}

void leave_repeated_trial() {
  if (Backend::current().in_trial) Execution::current().before_change("it makes or builds a layer");
}

}  // namespace whygrad::dsl::keras
