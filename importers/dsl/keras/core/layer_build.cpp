// How a layer comes by its weights.
#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/keras/core/input_spec.hpp"
#include "importers/dsl/keras/core/trial.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {

void Layer::run_build(const std::function<void()>& body) {
  require_initialized();
  before_change();
  leave_repeated_trial();
  const DepthGuard depth;
  {
    const autodiff::Guard<bool> building(building_, true);
    const autodiff::Guard<bool> in_call(Backend::current().in_call, false);
    // In eager code a tape hears what `build` computes, so a weight that is used only there learns once.
    const bool eager = !in_graph() && !Execution::current().context.rehearsing();
    within_name([&] { eager ? body() : autodiff::lasting(body); });
  }
  built = true;
  tracker_->locked = !builtin_ || builtin_->locks();
}

void Layer::build(Arguments shapes) { call_method(Value(this), "build", std::move(shapes)); }

void Layer::build_for(const Shape& shape) {
  if (!built) build({{shape_tuple(shape)}});
}

void Layer::build_natively(Arguments shapes) {
  const auto body = [&] {
    for (const Keyword& keyword : shapes.keywords) shapes.positional.push_back(keyword.value);
    if (builtin_) builtin_->build_from(Value(shapes.positional));
    built = true;
  };
  if (building_) {
    body();
  } else {
    run_build(body);
  }
}

// Keras builds the parts of a layer without a `build` by calling it once more, before the real call. If that
// fails, the real call shows why.
bool Layer::try_to_build_parts(const CallSpec& spec) {
  const Layers& parts = tracker_->layers;
  if (std::all_of(parts.begin(), parts.end(), [](const Ref<Layer>& part) { return part->built; }))
    return true;
  const auto run_on = [&](const Arguments& arguments) { within_name([&] { run_call(arguments); }); };
  return !attempt([&] {
    if (builtin_ || !traced_trial(spec.arguments, run_on))
      plain_trial([&] { run_on(with_stand_ins(spec.arguments)); });
  });
}

void Layer::build_for_call(const CallSpec& spec) {
  if (built) return;
  if (overrides(*this, "build")) {
    build(spec.shapes_for(dsl::attribute(Value(this), "build")));
    check_input_spec(*this, spec.first());
  } else if (builtin_ && builtin_->building() == Builtin::Building::by_shape) {
    run_build([&] { builtin_->build_for_call(Value(spec.shapes().positional)); });
  } else if (try_to_build_parts(spec)) {
    run_build([] {});
  }
}

}  // namespace whygrad::dsl::keras
