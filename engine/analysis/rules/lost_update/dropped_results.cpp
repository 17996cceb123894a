#include <map>
#include <set>

#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/rules/lost_update/checks.hpp"

// A step that is written by hand computes the new weights, and stores them nowhere: `p = p - rate * p.grad`.
namespace whygrad::analysis::rules::updates {
namespace {

// The version of a variable that a value is, or is another name for, as `p.data` is. Else none.
ValueId version_behind(const TraceIndex& index, ValueId value) {
  constexpr int most_aliases = 4;
  for (int hops = 0; hops < most_aliases && !is_variable(index.trace, value); ++hops) {
    const Node& node = index.trace.producer(value);
    if (node.inputs.empty() || !index.op(node).has(Property::aliases, Property::moves)) break;
    value = node.inputs.front().from;
  }
  return is_variable(index.trace, value) ? value : ValueId::none;
}

// The sums of one version and a gradient.
struct HandSteps {
  std::set<QueryId> after;  // the latest query before each
  FrameId frame = FrameId::none;
  bool is_used = false;
};

std::map<ValueId, HandSteps> steps_by_hand(const TraceIndex& index) {
  const Trace& trace = index.trace;
  std::map<ValueId, HandSteps> found;
  IdSet<ValueId> from_gradient;
  std::size_t asked = 0;
  for (const NodeId id : trace.nodes.ids()) {
    const Node& node = trace.nodes[id];
    while (asked < trace.queries.size() && trace.queries[static_cast<QueryId>(asked)].moment <= id) ++asked;
    const auto is_from_gradient = [&](const Edge& edge) { return from_gradient.contains(edge.from); };
    if (node.role != Role::gradient && std::none_of(node.inputs.begin(), node.inputs.end(), is_from_gradient))
      continue;
    for (const ValueId output : node.outputs) {
      if (is_variable(trace, output)) continue;
      from_gradient.insert(output);
      if (asked == 0 || !index.op(node).is(Operation::add, Operation::subtract)) continue;
      for (const Edge& edge : node.inputs) {
        const ValueId version = version_behind(index, edge.from);
        if (version == ValueId::none || trace.values[version].shape != trace.values[output].shape) continue;
        HandSteps& steps = found[version];
        steps.after.insert(static_cast<QueryId>(asked - 1));
        steps.frame = node.frame;
        steps.is_used |= !index.uses(output).empty();
      }
    }
  }
  return found;
}

}  // namespace

void find_dropped_results(const TraceIndex& index, Verdicts& verdicts) {
  const Trace& trace = index.trace;
  std::map<FrameId, std::int64_t> last_step;
  for (const Query& query : trace.queries) last_step[query.frame] = query.step;
  for (const auto& [version, steps] : steps_by_hand(index)) {
    if (steps.is_used || steps.after.size() < 3 || index.next_version(version) != ValueId::none) continue;
    const Query& first = trace.queries[*steps.after.begin()];
    const std::int64_t seen = last_step[first.frame] - first.step + 1;
    verdicts.push_back(
        {.effect = does_not_move,
         .frame = steps.frame,
         .wording = {.cause = "the new values are computed here, and never stored",
                     .label = "makes a tensor that nothing reads",
                     .reason =
                         "arithmetic makes a new tensor, and giving that a name leaves the variable as it is",
                     .help = std::string(phrases(trace).step_in_place),
                     .cure = [](const CureSite& site) { return cures::update_in_place(site, site.code()); }},
         .variables = {trace.values[version].variable},
         .steps = seen,
         .unsettled = steps_to_settle(seen)});
  }
}

}  // namespace whygrad::analysis::rules::updates
