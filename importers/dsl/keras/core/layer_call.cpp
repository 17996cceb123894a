// `Layer.__call__`, step for step as Keras takes it.
#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/input_spec.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

using autodiff::Context;
using autodiff::Guard;

Value masks_on(const Value& tensors) {
  return nest::map(tensors, [](const Value& leaf) {
    return leaf.is(Kind::tensor) ? Value(Backend::current().masks.find(leaf.tensor())) : Value();
  });
}

void require_tensors_by_position(const Arguments& arguments) {
  for (const Value& leaf : nest::flatten(Value(arguments.positional))) {
    if (leaf.is_none() || leaf.is_tensor() || is_layer_input(leaf)) continue;
    throw error(
        "ValueError",
        "Only input tensors may be passed as positional arguments. The following argument value should "
        "be passed as a keyword argument: {} (of type {})",
        clipped(str(leaf)), repr(type_of(leaf)));
  }
}

// The caller's, or else the latest layer's, or else the default of this layer's `call`.
void resolve_training(Layer& layer, CallSpec& spec) {
  Value& training = Backend::current().training;
  if (spec.given("training").is_set() || training.is_none()) training = spec.value("training");
  if (!training.is_none() && layer.takes("training")) spec.supply("training", training);
}

// One tensor's mask goes to `mask`; with several, each one's goes to `NAME_mask`.
void supply_masks(Layer& layer, CallSpec& spec) {
  for (const Keyword& tensor : spec.tensors()) {
    const std::string name = spec.tensors().size() == 1 ? "mask" : tensor.name + "_mask";
    if (layer.takes(name) && spec.value(name).is_none()) spec.supply(name, masks_on(tensor.value));
  }
}

// Begins the context in which `training` is handed on, unless an outer layer has.
class CallContext {
 public:
  CallContext() {
    if (outermost) Backend::current().training = Value();
  }
  ~CallContext() {
    if (outermost) Backend::current().training = Value::unset();
  }
  CallContext(const CallContext&) = delete;
  CallContext& operator=(const CallContext&) = delete;

  const bool outermost = !Backend::current().training.is_set();
};

}  // namespace

const Signature& Layer::parameters() {
  if (!overrides(*this, "call") && !stored_attribute(*this, "call").is_set())
    return parsed(builtin_ ? builtin_->call_signature() : any_arguments);
  if (call_method_.is_none()) call_method_ = dsl::attribute(Value(this), "call");
  if (const Signature* known = signature_of(call_method_)) return *known;
  throw unsupported(fmt::format("the `call` of `{}`, whose parameters are not known", name_));
}

bool Layer::takes(std::string_view parameter) {
  const Signature& signature = parameters();
  return signature.find(parameter) < signature.parameters.size();
}

bool Layer::may_convert(const Arguments& arguments) const {
  if (builtin_ && builtin_->takes_any_input()) return false;
  if (!arguments.keywords.empty() || arguments.positional.size() != 1) return true;
  const Value& only = arguments.positional[0];
  const DType wanted = builtin_ ? builtin_->input_dtype() : policy_.compute;
  if (const auto* symbolic = only.as<KerasTensor>()) return symbolic->dtype != wanted;
  return !only.is_framework_tensor() || only.tensor().dtype() != wanted;
}

Arguments Layer::converted(const Arguments& arguments) const {
  const bool casts = autocast && !(builtin_ && builtin_->takes_any_input());
  const DType wanted = builtin_ ? builtin_->input_dtype() : policy_.compute;
  return map_leaves_of(arguments, [&](const Value& leaf) -> Value {
    if (!leaf.is_tensor()) return leaf;
    const DType dtype = leaf.tensor().dtype();
    if (!casts || dtype == wanted || !is_floating(dtype) || !is_floating(wanted))
      return leaf.is(Kind::array) ? Value(to_tensor(leaf)) : leaf;
    TensorNotes& masks = Backend::current().masks;
    const Tensor given = to_tensor(leaf);
    Tensor cast = ops::cast(given, wanted);
    masks.attach(cast, masks.find(given));
    return cast;
  });
}

Value Layer::call(Arguments arguments) {
  require_initialized();
  const Value keep_alive(this);
  const DepthGuard depth;
  const OpGuard op("");
  if (!builtin_ || !builtin_->takes_any_input()) require_tensors_by_position(arguments);
  if (!placeholders_in(Value(leaves_of(arguments))).empty()) return call_symbolically(*this, arguments);
  return call_as_step(std::move(arguments), [self = Ref<Layer>(*this)](const Arguments& given) {
    Value result;
    self->within_scope([&] { result = self->run(given); });
    return result;
  });
}

Value Layer::forward(Arguments arguments) {
  require_initialized();
  const DepthGuard depth;
  Value result;
  within_scope([&] { within_name([&] { result = run_call(std::move(arguments)); }); });
  return result;
}

void Layer::within_scope(const std::function<void()>& work) {
  Context& context = Context::current();
  const autodiff::FrameGuard frame(Backend::current().places_ops_at_layers ? declared_ : context.frame());
  const autodiff::CallGuard unnamed(trace::Symbol::empty);
  std::optional<autodiff::ScopeGuard> scope;
  if (!builtin_ || !builtin_->is_operation()) {
    scope.emplace(trace::Scope{.kind = trace::ScopeKind::layer,
                               .name = context.trace().intern(name_),
                               .type = context.trace().intern(type_),
                               .frame = context.frame(),
                               .declared = declared_});
  }
  work();
}

Value Layer::run(const Arguments& arguments) {
  Backend& backend = Backend::current();
  const bool rehearsing = Context::current().rehearsing();
  const trace::Moment began = Context::current().trace().now();
  CallSpec spec(*this, converted(arguments));
  check_input_spec(*this, spec.first());
  build_for_call(spec);

  const CallContext context;
  if (context.outermost && keeps_losses()) {
    for (const Ref<Layer>& layer : flattened()) layer->losses_.clear();
  }
  resolve_training(*this, spec);
  if (!call_method_.is_none()) supply_masks(*this, spec);  // a built-in layer looks them up itself
  const Value given_mask = spec.given("mask");
  const Value mask = given_mask.is_set() && !given_mask.is_none() ? given_mask : masks_on(spec.first());

  Value outputs;
  within_name([&] {
    const bool mixed =
        backend.autocast ? autocast && is_floating(policy_.compute) : policy_.compute != policy_.weights;
    const Guard<std::optional<DType>> reading(backend.autocast,
                                              mixed ? std::optional(policy_.compute) : std::nullopt);
    outputs = run_call(spec.arguments);
    built = true;
    add_activity_losses(outputs);
  });
  if (supports_masking) pass_mask_on(spec.first(), outputs, mask);
  if (in_graph()) report_late_unfreezing();
  if (!trainable_ && !rehearsing) backend.untracked_weights.frozen_layer_called(began);
  if (context.outermost && !rehearsing) backend.untracked_weights.model_called(*this, arguments, began);
  return outputs;
}

Value Layer::run_call(Arguments arguments) {
  const Guard<bool> in_call(Backend::current().in_call, true);
  parameters();
  if (call_method_.is_none() && builtin_) return builtin_->run(std::move(arguments));
  const ProgramLines lines;
  return call_method(Value(this), "call", std::move(arguments));
}

void Layer::report_late_unfreezing() {
  for (const Ref<Weight>& weight : tracker_->trainable) {
    const bool when_traced = truth(frozen_setting(weight, "trainable", weight->trainable));
    if (weight->trainable && !when_traced) Backend::current().untracked_weights.unfrozen_late(*weight);
  }
}

void Layer::add_activity_losses(const Value& outputs) {
  if (activity_regularizer.is_none() || !keeps_losses()) return;
  for (const Tensor& output : tensors_in(outputs)) {
    const double batch = output.rank() > 0 ? static_cast<double>(output.extent(0)) : 1;
    losses_.emplace_back(tensor_from(activity_regularizer, {output}) / std::max(batch, 1.0));
  }
}

void Layer::pass_mask_on(const Value& inputs, const Value& outputs, const Value& mask) {
  TensorNotes& notes = Backend::current().masks;
  const Values results = nest::flatten(outputs);
  const auto has_mask = [&](const Value& result) {
    return result.is(Kind::tensor) && notes.find(result.tensor());
  };
  if (std::all_of(results.begin(), results.end(), has_mask)) return;
  Value computed = mask;
  if (overrides(*this, "compute_mask")) {
    const ProgramLines lines;
    computed = call_method(Value(this), "compute_mask", {{inputs, mask}});
  } else if (builtin_) {
    computed = builtin_->compute_mask(inputs, mask);
  }
  const Values masks = nest::flatten(computed);
  for (std::size_t index = 0; index < std::min(results.size(), masks.size()); ++index) {
    if (results[index].is(Kind::tensor)) notes.attach(results[index].tensor(), tensor_in(masks[index]));
  }
}

}  // namespace whygrad::dsl::keras
