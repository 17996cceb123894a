#include "importers/dsl/tensorflow/graphs/scratch_graph.hpp"

#include <memory>

#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/tensorflow/graphs/frozen_values.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {

void trace_in_scratch_graph(const Values& inputs, const std::function<void(const Values&)>& body) {
  const DepthGuard depth;
  Tracer* outer = current_stage() != nullptr ? current_stage()->tracer : nullptr;
  const Value types = type_of_value(Value(inputs));
  FrozenValues frozen;
  // The function around it, if any, must still know that its first call makes variables.
  Tracer tracer(current_frame(), frozen, [outer] {
    if (outer != nullptr) outer->dry_run.hear_new_variable();
  });
  tracer.autograph = tracer.autograph_enabled = false;
  Graph graph{std::make_shared<GraphLabel>(GraphLabel{GraphLabel::Kind::function, "scratch_graph"})};
  tracer.trace(graph, tracer.placeholders(Value(inputs), types), {}, [&](const Value& placeholders) {
    body(placeholders.items());
    return Value();
  });
}

}  // namespace whygrad::dsl
