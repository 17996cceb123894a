#include "engine/analysis/cures/tapes/shared_graph.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "engine/analysis/cures/tapes/recomputing.hpp"
#include "engine/analysis/dialects/variable_code.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::analysis::cures {
namespace {

// A name that holds a result of the last step, as the query's function spells it.
struct Carrier {
  std::string name;
  enum class Holds : std::uint8_t { tensor, tuple, list } holds = Holds::tensor;
};

// `self.state` in a method is `model.state` to the caller of `model(x)` or `model.step(x)`. Empty if the
// query's function has no name for it.
std::string spelt_beside(const CureSite& site, std::string name, FrameId frame, const Code& query) {
  const std::vector<Code> stack = code_stack(site, frame);
  for (std::size_t at = 0; at < stack.size(); ++at) {
    const Stmt* function = stack[at].source->function_of(stack[at].statement);
    if (stack[at].source == query.source && function == query.source->function_of(query.statement))
      return name;
    const auto* call = at + 1 < stack.size() ? as<syntax::Call>(stack[at + 1].expression) : nullptr;
    if (call == nullptr || function == nullptr || !name.starts_with("self.")) return {};
    const bool by_name =
        edits::last_name(call->callee) == edits::defined_by<syntax::Function>(function)->name;
    const std::string object = edits::dotted_name(by_name ? edits::receiver(call->callee) : call->callee);
    if (object.empty()) return {};
    name.replace(0, std::string_view("self").size(), object);
  }
  return {};
}

// It is read in the loop before the loop has bound it, or it outlives the call as an attribute.
bool is_carried(const Code& query, const std::string& name) {
  if (name.find('.') != std::string::npos) return true;
  const Stmt* loop = loop_around(*query.source, query.statement);
  const Stmt* function = query.source->function_of(query.statement);
  if (loop == nullptr) return function != nullptr;
  return inputs_of(*query.source, body_of(loop)).contains(name);
}

std::vector<Carrier> carriers_of(const CureSite& site, const SharedGraph& graph, const Code& query) {
  const Trace& trace = site.trace;
  std::vector<Carrier> carriers;
  for (const Hop& joint : graph.joints) {
    for (auto binding = trace.bindings.rbegin(); binding != trace.bindings.rend(); ++binding) {
      if (binding->value != joint.from || binding->moment > joint.node) continue;
      const std::string& bound = trace.text(binding->name);
      const std::size_t bracket = bound.find('[');
      Carrier carrier{spelt_beside(site, bound.substr(0, bracket), binding->frame, query)};
      if (carrier.name.empty() || !is_carried(query, carrier.name)) continue;
      if (bracket != std::string::npos) {
        const bool is_list = any_expression(top_level(*query.source), [&](const Expr* each) {
          const auto* element = as<syntax::Subscript>(each);
          return element != nullptr && edits::is_target(*query.source, each) &&
                 edits::dotted_name(element->object) == carrier.name;
        });
        carrier.holds = is_list ? Carrier::Holds::list : Carrier::Holds::tuple;
      }
      if (std::ranges::count(carriers, carrier.name, &Carrier::name) == 0) carriers.push_back(carrier);
      break;
    }
  }
  return carriers;
}

std::string detaching(const Carrier& carrier) {
  switch (carrier.holds) {
    case Carrier::Holds::tuple:
      return fmt::format("tuple(part.detach() for part in {})", carrier.name);
    case Carrier::Holds::list:
      return fmt::format("[part.detach() for part in {}]", carrier.name);
    case Carrier::Holds::tensor:
      break;
  }
  return carrier.name + ".detach()";
}

// `state.detach()`, whose result nothing takes, also in a loop over the parts of the state.
bool detaches_in_vain(const edits::Source& source, const Stmt* statement, const std::string& name) {
  const auto* loop = as<syntax::For>(statement);
  if (loop != nullptr && loop->body.size() == 1 && source.text(loop->iterable) == name)
    return detaches_in_vain(source, loop->body.front(), std::string(source.text(loop->target)));
  const Expr* call = bare_call(statement);
  const Expr* detached = is_call_of(call, "detach") ? edits::receiver(call) : nullptr;
  if (const auto* element = as<syntax::Subscript>(detached)) detached = element->object;
  return detached != nullptr && source.text(detached) == name;
}

Fix detach_state(const CureSite& site, const SharedGraph& graph, const Code& query) {
  const edits::Source& source = *query.source;
  Rewrite rewrite(source);
  std::vector<std::string> all;
  std::vector<std::string> names;
  std::vector<std::string> values;
  const Stmt* loop = loop_around(source, query.statement);
  for (const Carrier& carrier : carriers_of(site, graph, query)) {
    all.push_back(carrier.name);
    Statements vain = with_blocks(loop != nullptr ? loop : query.statement);
    std::erase_if(vain,
                  [&](const Stmt* statement) { return !detaches_in_vain(source, statement, carrier.name); });
    if (vain.empty()) {
      names.push_back(carrier.name);
      values.push_back(detaching(carrier));
    }
    for (const Stmt* statement : vain) {
      if (statement == vain.front()) {
        rewrite.replace(statement, fmt::format("{} = {}", carrier.name, detaching(carrier)));
      } else {
        rewrite.remove(statement);
      }
    }
  }
  const Stmt* end_of_step = query.statement;
  for (const Stmt* next : statements_after(source, query.statement)) {
    if (!is_call_of(bare_call(next), "step update zero_grad unscale_ clip_grad_norm_ clip_grad_value_"))
      break;
    end_of_step = next;
  }
  if (!names.empty())
    rewrite.insert_after(end_of_step,
                         fmt::format("{} = {}", fmt::join(names, ", "), fmt::join(values, ", ")));
  if (all.empty()) return {};
  return changing_updates(fmt::format("detach {} between steps", listing(all)),
                          "a step's gradient ends at the state that the step began with", rewrite);
}

// The statement that computed the old results ran again for this query.
bool is_recurrent(const Trace& trace, const SharedGraph& graph) {
  const IdSet<FrameId> again = set_of(frames_of(trace, graph.new_nodes));
  return std::ranges::any_of(
      graph.joints, [&](const Hop& joint) { return again.contains(trace.producer(joint.from).frame); });
}

// No optimizer trains what they come from, so they are data, such as the features of a reference image.
Fix detach_at_origin(const CureSite& site, const AnalysisContext& context, const SharedGraph& graph,
                     const Code& query) {
  const auto is_held = [&](VariableId variable) { return context.index.setup_holding(variable) != nullptr; };
  if (site.trace.optimizer_setups.empty() || std::ranges::any_of(graph.variables, is_held)) return {};
  const edits::Source& source = *query.source;
  Statements earlier;
  for (const Stmt* level : enclosing(source, query.statement)) {
    if (is_loop(level) || source.parent(level) == nullptr) earlier = statements_before(source, level);
    if (!running_among(site, source, earlier, frames_of(site.trace, graph.old_nodes)).empty()) break;
  }
  const Statements made = running_among(site, source, earlier, frames_of(site.trace, graph.old_nodes));
  if (made.empty() || !immovable_among(site, source, made, TapeId::none).empty()) return {};
  Rewrite rewrite(source);
  for (std::size_t first = 0, last = 0; first < made.size(); first = ++last) {
    while (last + 1 < made.size() && statements_after(source, made[last]).front() == made[last + 1]) ++last;
    rewrite.wrap(made[first], made[last], variable_code(site.trace).unrecorded);
  }
  return changing_updates(fmt::format("compute {} without gradients", results_of(source, made)),
                          "the weights behind it get no gradient from it; no optimizer holds them", rewrite);
}

}  // namespace

SharedGraph shared_graph(const AnalysisContext& context, QueryId query,
                         const std::function<bool(NodeId)>& is_old) {
  const Trace& trace = context.trace;
  const Routes& routes = context.routes(query);
  SharedGraph graph;
  IdSet<ValueId> trains;
  for (const NodeId id : routes.nodes()) {
    const Node& node = trace.nodes[id];
    if (node.role == Role::variable || node.role == Role::write) continue;
    bool is_on_the_way = false;
    for (const Edge& edge : node.inputs) {
      const bool is_leaf =
          is_variable(trace, edge.from) && context.index.watched(trace.queries[query].tape, edge.from, id);
      if (!is_leaf && !trains.contains(edge.from)) continue;
      for (const ValueId output : node.outputs) {
        const std::optional<Hop> hop = routes.hop(id, edge, output);
        if (!hop || !hop->passes) continue;
        trains.insert(output);
        if (!routes.gradient_reaches(output)) continue;
        is_on_the_way = true;
        const VariableId variable = trace.values[edge.from].variable;
        if (is_leaf && is_old(id) && !contains(graph.variables, variable))
          graph.variables.push_back(variable);
        if (!is_leaf && !is_old(id) && is_old(trace.values[edge.from].producer)) graph.joints.push_back(*hop);
      }
    }
    if (is_on_the_way) (is_old(id) ? graph.old_nodes : graph.new_nodes).push_back(id);
  }
  return graph;
}

std::vector<Fix> part_from_last_step(const CureSite& site, const AnalysisContext& context, QueryId id,
                                     const SharedGraph& graph) {
  const Trace& trace = site.trace;
  const FrameId asked = trace.queries[id].frame;
  const Code query = site.code(asked);
  if (query.source == nullptr || graph.old_nodes.empty()) return {};
  if (is_recurrent(trace, graph)) return {detach_state(site, graph, query)};

  if (Fix fix = detach_at_origin(site, context, graph, query); !fix.edits.empty()) return {fix};
  if (std::vector<Fix> fixes = compute_where_read(site, context.index, graph.old_nodes); !fixes.empty())
    return fixes;
  const FrameId use = graph.joints.empty() ? asked : trace.nodes[graph.joints.front().node].frame;
  // In the query's own function if that can see the names, or else in a caller.
  for (FrameId level = asked; level != FrameId::none; level = trace.frames()[level].caller) {
    const Siblings step = running_siblings(site, use, level);
    std::vector<Fix> fixes =
        compute_anew(site, context.index, graph.old_nodes, {step.source, step.one}, "in each step");
    if (!fixes.empty()) return fixes;
  }
  return {};
}

void stop_retaining(Fix& fix, const Code& query) {
  const auto* retain = edits::keyword_argument(query.expression, "retain_graph");
  if (retain != nullptr && is_literal(retain->value, true))
    add_edits(fix, Rewrite(*query.source).remove_item(query.expression, retain->value));
}

}  // namespace whygrad::analysis::cures
