#include "engine/analysis/rules/left_framework/run_facts.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/statements.hpp"

namespace whygrad::analysis::cures {
namespace {

bool takes_host_value(const Trace& trace, const Node& node) {
  const auto is_host = [&](const Edge& edge) { return trace.values[edge.from].home == Home::host; };
  return !node.outputs.empty() && trace.values[node.outputs[0]].home != Home::host &&
         std::ranges::any_of(node.inputs, is_host);
}

}  // namespace

RunFacts::RunFacts(const CureSite& site, const CutSite& cut)
    : dtype(cut.trace.text(cut.trace.values[cut.hop.from].dtype)), cut_(&cut) {
  const Trace& trace = cut.trace;
  landmarks.are_complete = true;
  std::set<FrameId> exits;
  std::set<FrameId> entries;
  for (const NodeId id : cut.routes.nodes()) {
    const Node& node = trace.nodes[id];
    const auto leaves = std::ranges::find(node.inputs, Flow::leaves_framework, &Edge::flow);
    if (leaves != node.inputs.end() && exits.insert(node.frame).second) {
      add_calls_around(site, node.frame);
      if (const Place exit = exit_of(site, id)) leaving_.emplace(exit, leaves->from);
    }
    if (takes_host_value(trace, node) && entries.insert(node.frame).second) add_entry(site, id);
  }
  for (std::size_t position = 0; position < trace.nodes.size(); ++position) {
    const auto id = static_cast<NodeId>(position);
    if (!takes_host_value(trace, trace.nodes[id]) || !entries.insert(trace.nodes[id].frame).second) continue;
    if (const Place place = place_of(site.code(id))) landmarks.other_entries.insert(place);
  }
}

void RunFacts::add_entry(const CureSite& site, NodeId id) {
  const Trace& trace = site.trace;
  const Node& node = trace.nodes[id];
  const Code code = site.code(id);
  if (code.expression != nullptr) {
    landmarks.entries.insert(place_of(code));
    entry_dtypes[place_of(code)] = trace.text(trace.values[node.outputs[0]].dtype);
  } else if (code.statement != nullptr) {
    landmarks.entry_statements.insert(code.statement);
  }
  for (const Code& call : code_stack(site, node.frame)) {
    if (call.expression != nullptr) landmarks.calls_around_entries.insert(place_of(call));
  }
}

// The text alone does not show that `model(x)` runs some `forward`, or that a name is a property.
void RunFacts::add_calls_around(const CureSite& site, FrameId frame) {
  const std::vector<Code> stack = code_stack(site, frame);
  for (std::size_t depth = 1; depth < stack.size(); ++depth) {
    const Code& inner = stack[depth - 1];
    const Place call = place_of(stack[depth]);
    const Stmt* function = inner.source->function_of(inner.statement);
    if (!call || function == nullptr || call.statement() == inner.statement) continue;
    const std::string& name = edits::defined_by<syntax::Function>(function)->name;
    const std::string_view called = edits::last_name(call.expression);
    if (called == name ||
        (is_one_of(name, "forward call __call__") && !is_one_of(called, "fit train_on_batch")))
      landmarks.calls.emplace(function, call);
  }
}

std::size_t RunFacts::rank_at(Place exit) const {
  const auto found = leaving_.find(exit);
  return found != leaving_.end() ? cut_->trace.values[found->second].shape.size() : 0;
}

RunFacts::Weights RunFacts::weights_behind(Place exit) const {
  const auto found = leaving_.find(exit);
  Weights weights = Weights::none;
  if (found == leaving_.end()) return weights;
  const Trace& trace = cut_->trace;
  for (const ValueId value : ancestors_up_to_variables(trace, {found->second})) {
    const VariableId variable = trace.values[value].variable;
    if (variable == VariableId::none || !trace.variables[variable].trainable) continue;
    const auto is_it = [&](const trace::Source& source) {
      return trace.values[source.value].variable == variable;
    };
    if (cut_->index.setup_holding(variable) != nullptr || std::ranges::any_of(cut_->query.sources, is_it))
      return Weights::trained;
    weights = Weights::fixed;
  }
  return weights;
}

Place exit_of(const CureSite& site, NodeId node) {
  const Place own = place_of(site.code(node));
  if (!own || own.parent() || as<syntax::Return>(own.statement()) == nullptr) return own;
  const Place call = place_of(site.code(site.trace.frames()[site.trace.nodes[node].frame].caller));
  return call && edits::definition_of(*call.source, call.expression) && conversion_at(call) ? call : own;
}

}  // namespace whygrad::analysis::cures
