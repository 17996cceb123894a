// The shapes of what a layer gives for KerasTensors.
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/input_spec.hpp"
#include "importers/dsl/keras/core/trial.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

// The layer's results, with KerasTensors of no node in place of the tensors.
Value try_layer(Layer& layer, const Arguments& symbolic, const Arguments& filled) {
  attach_stand_in_masks(symbolic, filled);
  const autodiff::Guard<Value> training(Backend::current().training, Backend::current().training);
  return nest::map(layer.call(filled), [](const Value& leaf) {
    if (!leaf.is_framework_tensor()) return leaf;
    const Ref<KerasTensor> found(make<KerasTensor>(nullptr, leaf.tensor().shape(), leaf.tensor().dtype()));
    if (const Tensor mask = Backend::current().masks.find(leaf.tensor()))
      found->mask_rank = std::min(mask.rank(), leaf.tensor().rank());
    return Value(found);
  });
}

// Keras calls the layer once, so a second call must change nothing. Empty if it would.
Placeholders try_again(Layer& layer, const Arguments& arguments, StandIn trial) {
  const autodiff::Guard<bool> pure(Execution::current().keeps_python_changes, false);
  const autodiff::Guard<bool> in_trial(Backend::current().in_trial, true);
  Placeholders results;
  try {
    autodiff::untraced(
        [&] { results = placeholders_in(try_layer(layer, arguments, with_stand_ins(arguments, trial))); });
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

// Which extents of the inputs are unknown.
struct Unknowns {
  bool batch = false;
  bool other = false;
};

Unknowns unknowns_of(const Arguments& arguments) {
  Unknowns unknown;
  for (const Ref<KerasTensor>& input : placeholders_in(Value(leaves_of(arguments)))) {
    for (std::size_t axis = 0; axis < input->shape.size(); ++axis) {
      if (input->shape[axis] < 0) (axis == 0 ? unknown.batch : unknown.other) = true;
    }
  }
  return unknown;
}

bool needs_two_trials(Layer& layer, Unknowns unknown) {
  return unknown.other || (unknown.batch && runs_program_code(layer));
}

// `first` is what the layer gave for `trial`. An extent that differs in a second one is unknown.
Value generalized(const Value& first, Layer& layer, const Arguments& arguments, StandIn trial) {
  const Unknowns unknown = unknowns_of(arguments);
  const bool twice = needs_two_trials(layer, unknown);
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
                          : axis == 0      ? unknown.batch && shape[axis] % trial.batch == 0
                                           : unknown.other && shape[axis] == trial.other;
      if (varies && (twice || shape[axis] == 1)) shape[axis] = -1;
    }
    Value result = make<KerasTensor>(nullptr, shape, found->dtype);
    result.as<KerasTensor>()->mask_rank = found->mask_rank;
    return result;
  });
}

Value plain_outputs(Layer& layer, const Arguments& arguments, StandIn trial) {
  if (!needs_two_trials(layer, unknowns_of(arguments))) trial.batch = 1;
  Value first;
  plain_trial([&] { first = try_layer(layer, arguments, with_stand_ins(arguments, trial)); });
  return generalized(first, layer, arguments, trial);
}

// Whether Keras has no other way to the layer's shapes than to trace its `call`.
bool is_traced_for_shapes(Layer& layer) {
  if (overrides(layer, "compute_output_shape") || overrides(layer, "compute_output_spec")) return false;
  return layer.builtin() == nullptr || layer.builtin()->is_traced_for_shapes();
}

// Unset if only a plain trial can tell.
Value traced_outputs(Layer& layer, const Arguments& arguments) {
  Value first;
  const auto as_one_step = [&](const Arguments& placeholders) {
    call_as_step(placeholders, [&](const Arguments& examples) {
      first = try_layer(layer, arguments, examples);
      return Value();
    });
  };
  try {
    if (!traced_trial(arguments, as_one_step)) return Value::unset();
  } catch (const tensor::Refusal&) {
    throw;
  } catch (const Error& failure) {
    const bool wants_value = failure.provocation == tensor::Provocation::value_in_graph;
    // Beyond the batch, the tracer can take a known extent for an unknown one.
    if (!wants_value && unknowns_of(arguments).other) {
      Execution::current().fault = trace::FrameId::none;
      return Value::unset();
    }
    if (layer.builtin() == nullptr) throw;
    throw Error(
        "NotImplementedError",
        fmt::format("We could not automatically infer the shape of the Lambda's output: {}", failure.what()),
        "give the Lambda layer its `output_shape`")
        .provoked_by(failure.provocation);
  }
  return generalized(first, layer, arguments, {});
}

// What to try after the first guess has failed. A window may be wider than it, and a matrix of zeros has no
// inverse. A program may also have its batch size written into `call`, and then the failure names it.
std::vector<StandIn> later_guesses(const std::string& failure, Unknowns unknown) {
  constexpr std::size_t most_guesses = 6;
  constexpr std::int64_t largest_batch = 1024;
  std::vector<StandIn> guesses{{.other = 96, .zeros = false}};
  for (std::size_t at = 0; unknown.batch && guesses.size() < most_guesses;) {
    at = failure.find_first_of("123456789", at);
    if (at == std::string::npos) break;
    const std::int64_t batch = std::strtoll(&failure[at], nullptr, 10);
    const auto is_tried = [&](const StandIn& guess) { return guess.batch == batch; };
    if (batch <= largest_batch && std::none_of(guesses.begin(), guesses.end(), is_tried))
      guesses.push_back({.batch = batch});
    at = failure.find_first_not_of("0123456789", at);
  }
  return guesses;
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
  Value outputs = is_traced_for_shapes(layer) ? traced_outputs(layer, arguments) : Value::unset();
  if (outputs.is_set()) return outputs;
  const std::optional<Caught> failure = attempt([&] { outputs = plain_outputs(layer, arguments, {}); });
  if (!failure) return outputs;
  const Unknowns unknown = unknowns_of(arguments);
  // An outer trial makes its own further guesses.
  if (Backend::current().in_trial || (!unknown.other && !runs_program_code(layer))) failure->rethrow();
  for (const StandIn guess : later_guesses(str(failure->exception), unknown)) {
    if (!attempt([&] { outputs = plain_outputs(layer, arguments, guess); })) return outputs;
  }
  failure->rethrow();
}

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
