// The shapes of what a layer gives for KerasTensors.
#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/input_spec.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

// What stands for the unknown extents and contents in one trial call.
struct Trial {
  std::int64_t batch = 2;
  std::int64_t other = 8;
  bool zeros = true;
};

Arguments filled_for(const Arguments& arguments, Trial trial) {
  return map_leaves_of(arguments, [&](const Value& leaf) -> Value {
    const auto* symbolic = leaf.as<KerasTensor>();
    if (symbolic == nullptr) return leaf;
    Shape shape = symbolic->shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? trial.batch : trial.other;
    }
    Tensor filled = trial.zeros || !is_floating(symbolic->dtype)
                        ? ops::zeros(shape, symbolic->dtype)
                        : ops::random_uniform(shape, symbolic->dtype);
    if (symbolic->mask_rank) {
      shape.resize(*symbolic->mask_rank);
      Backend::current().masks.attach(filled, ops::ones(shape, DType::boolean));
    }
    return filled;
  });
}

// The layer's results, with KerasTensors of no node in place of the tensors.
Value try_layer(Layer& layer, const Arguments& arguments, Trial trial) {
  const autodiff::Guard<Value> training(Backend::current().training, Backend::current().training);
  return nest::map(layer.call(filled_for(arguments, trial)), [](const Value& leaf) {
    if (!leaf.is_framework_tensor()) return leaf;
    const Ref<KerasTensor> found(make<KerasTensor>(nullptr, leaf.tensor().shape(), leaf.tensor().dtype()));
    if (const Tensor mask = Backend::current().masks.find(leaf.tensor()))
      found->mask_rank = std::min(mask.rank(), leaf.tensor().rank());
    return Value(found);
  });
}

// Keras calls the layer once, so a second call must change nothing. Empty if it would.
Placeholders try_again(Layer& layer, const Arguments& arguments, Trial trial) {
  const autodiff::Guard<bool> pure(Execution::current().keeps_python_changes, false);
  const autodiff::Guard<bool> in_trial(Backend::current().in_trial, true);
  Placeholders results;
  try {
    autodiff::untraced([&] { results = placeholders_in(try_layer(layer, arguments, trial)); });
  } catch (const tensor::Refusal& refusal) {
    if (refusal.type != "RuntimeError") throw;
  } catch (const Error&) {
    // It works for some extents only, as when it halves them, and the first call's are among them.
  }
  return results;
}

bool runs_program_code(Layer& layer) {
  return layer.builtin() == nullptr || !layer.builtin()->keeps_batch_axis() || layer.has_program_class();
}

// An extent that differs between two trials is unknown.
Value outputs_by_trial(Layer& layer, const Arguments& arguments, bool unknown_batch, bool unknown_other,
                       Trial trial) {
  const bool twice = unknown_other || (unknown_batch && runs_program_code(layer));
  if (!twice) trial.batch = 1;
  Value first;
  trial_call([&] { first = try_layer(layer, arguments, trial); });
  const Placeholders second =
      twice ? try_again(layer, arguments, {trial.batch + 1, 2 * trial.other, trial.zeros}) : Placeholders();
  std::size_t next = 0;
  return nest::map(first, [&](const Value& leaf) {
    const auto* found = leaf.as<KerasTensor>();
    if (found == nullptr) return leaf;
    Shape shape = found->shape;
    const Shape* other = next < second.size() ? &second[next++]->shape : nullptr;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const bool varies = other != nullptr ? other->size() != shape.size() || (*other)[axis] != shape[axis]
                          : axis == 0      ? unknown_batch && shape[axis] % trial.batch == 0
                                           : unknown_other && shape[axis] == trial.other;
      if (varies && (twice || shape[axis] == 1)) shape[axis] = -1;
    }
    Value result = make<KerasTensor>(nullptr, shape, found->dtype);
    result.as<KerasTensor>()->mask_rank = found->mask_rank;
    return result;
  });
}

Value declared_outputs(Layer& layer, const CallSpec& spec) {
  const Value method = attribute(Value(&layer), "compute_output_shape");
  const Placeholders inputs = placeholders_in(spec.first());
  const ProgramLines lines;
  return map_shapes(call(method, spec.shapes_for(method)), [&](const Shape& shape) {
    Value result = make<KerasTensor>(nullptr, shape, layer.policy().compute);
    if (layer.supports_masking && !inputs.empty() && inputs[0]->mask_rank)
      result.as<KerasTensor>()->mask_rank = std::min(*inputs[0]->mask_rank, std::ssize(shape));
    return result;
  });
}

}  // namespace

Value outputs_by_trials(Layer& layer, const Arguments& arguments) {
  bool unknown_batch = false;
  bool unknown_other = false;
  for (const Ref<KerasTensor>& input : placeholders_in(Value(leaves_of(arguments)))) {
    for (std::size_t axis = 0; axis < input->shape.size(); ++axis) {
      if (input->shape[axis] < 0) (axis == 0 ? unknown_batch : unknown_other) = true;
    }
  }
  Value outputs;
  const auto failure =
      attempt([&] { outputs = outputs_by_trial(layer, arguments, unknown_batch, unknown_other, {}); });
  if (!failure) return outputs;
  if (!unknown_other && !runs_program_code(layer)) failure->rethrow();
  // A window may be wider than the first guess, and a matrix of zeros has no inverse.
  return outputs_by_trial(layer, arguments, unknown_batch, unknown_other, {.other = 96, .zeros = false});
}

Arguments stand_ins_for(const Arguments& arguments) { return filled_for(arguments, {}); }

Value infer_outputs(Layer& layer, const Arguments& arguments) {
  const CallSpec spec(layer, map_leaves_of(arguments, [](const Value& leaf) {
                        return leaf.is(Kind::array) ? Value(tensor_in(leaf)) : leaf;
                      }));
  check_input_spec(layer, spec.first());
  layer.build_for_call(spec);
  // Only a trial shows which results the program's `compute_mask` gives a mask.
  const bool declares = overrides(layer, "compute_output_shape") && !overrides(layer, "compute_mask");
  return declares ? declared_outputs(layer, spec) : outputs_by_trials(layer, arguments);
}

}  // namespace whygrad::dsl::keras
