// A query that raised has no results, so its sources are judged by the paths alone.
#include <algorithm>

#include "engine/analysis/study/study.hpp"
#include "engine/analysis/study/verdicts.hpp"

namespace whygrad::analysis {
namespace {

// The tensors that a failed `backward()` was most likely meant for.
std::vector<ValueId> presumed_sources(const Study& study, QueryId id) {
  const Trace& trace = study.trace;
  const Query& query = trace.queries[id];
  const std::vector<VariableId> held = held_variables(trace);
  std::vector<ValueId> optimised;
  std::vector<ValueId> trainable;
  std::vector<ValueId> frozen;
  ValueId newest_plain_leaf = ValueId::none;
  for (const NodeId node : study.routes(id).nodes()) {
    for (const ValueId output : trace.nodes[node].outputs) {
      const Value& value = trace.values[output];
      if (value.domain != Domain::floating || !study.routes(id).reaches(output)) continue;
      if (value.variable == VariableId::none) {
        if (trace.nodes[node].inputs.empty() && value.name != Symbol::empty) newest_plain_leaf = output;
      } else if (output == study.index.version_at(value.variable, query.moment)) {
        const bool watched = study.index.watched(query.tape, output, query.moment);
        if (std::binary_search(held.begin(), held.end(), value.variable)) optimised.push_back(output);
        (watched ? trainable : frozen).push_back(output);
      }
    }
  }
  std::vector<ValueId> optimised_and_trainable;
  std::set_intersection(optimised.begin(), optimised.end(), trainable.begin(), trainable.end(),
                        std::back_inserter(optimised_and_trainable));
  for (const std::vector<ValueId>* candidates : {&optimised_and_trainable, &optimised, &trainable, &frozen}) {
    if (!candidates->empty()) return *candidates;
  }
  std::vector<ValueId> unreached;
  for (const VariableId variable : held) {
    if (const ValueId value = study.index.version_at(variable, query.moment); value != ValueId::none) {
      unreached.push_back(value);
    }
  }
  return !unreached.empty() || newest_plain_leaf == ValueId::none ? unreached
                                                                  : std::vector{newest_plain_leaf};
}

bool was_differentiated_before(const Study& study, QueryId id, ValueId source) {
  const VariableId variable = study.trace.values[source].variable;
  for (std::size_t earlier = 0; earlier < row(id); ++earlier) {
    for (const SourceVerdict& verdict : study.verdicts[earlier].sources) {
      if (verdict.gradient && study.trace.values[verdict.value].variable == variable) return true;
    }
  }
  return false;
}

void explain_source(Study& study, QueryId id, ValueId source, const std::string& name) {
  Shortfall shortfall = explain_missing(study.index, id, study.routes(id), source);
  if (shortfall.cause == Cause::unseen) return;
  if (shortfall.cause == Cause::cut && is_variable(study.trace, source) &&
      was_differentiated_before(study, id, source)) {
    if (const auto rebinding = find_rebinding(study.index, values_along(source, shortfall.route))) {
      shortfall.cause = Cause::replaced;
      shortfall.replacement = *rebinding;
    }
  }
  shortfall.name = name;
  if (const std::int64_t step = study.trace.queries[id].step; step > 0) shortfall.first_step = step;
  study.shortfalls.push_back(std::move(shortfall));
}

// NumPy inside a `py_function` passes on a scalar 0 as its gradient, whose shape a later op refuses.
// The error then names the step out to NumPy. False if it does not.
bool explain_by_named_cut(Study& study, QueryId id, NodeId blamed) {
  const Trace& trace = study.trace;
  if (blamed == NodeId::none || trace.nodes[blamed].role != Role::host || trace.nodes[blamed].outputs.empty())
    return false;
  const ValueId outside = trace.nodes[blamed].outputs[0];
  const Routes to_cut(study.index, trace.queries[id], {outside});
  const Route onward = study.routes(id).route(outside);
  for (const SourceVerdict& source : study.verdicts[row(id)].sources) {
    if (!to_cut.reaches(source.value)) continue;
    Route route = to_cut.route(source.value);
    route.insert(route.end(), onward.begin(), onward.end());
    study.shortfalls.push_back({.cause = Cause::cut,
                                .effect = Effect::raises,
                                .query = id,
                                .source = source.value,
                                .name = source.name,
                                .route = std::move(route)});
  }
  return true;
}

}  // namespace

void explain_raising_queries(Study& study) {
  IdSet<FrameId> explained;
  for (const QueryId id : study.trace.queries.ids()) {
    const Query& query = study.trace.queries[id];
    if (!query.error || query.targets.empty()) continue;
    const QueryFault fault = query.error->fault;
    const bool by_backward = query.kind == QueryKind::backward;
    if (fault != QueryFault::not_connected && (fault != QueryFault::other || by_backward)) continue;
    if (query.frame != FrameId::none && !explained.insert(query.frame)) continue;

    if (by_backward) {
      for (const ValueId source : presumed_sources(study, id))
        explain_source(study, id, source, study.index.name(source));
    } else if (!explain_by_named_cut(study, id, query.error->node)) {
      for (const SourceVerdict& source : study.verdicts[row(id)].sources) {
        explain_source(study, id, source.value, source.name);
      }
    }
  }
}

}  // namespace whygrad::analysis
