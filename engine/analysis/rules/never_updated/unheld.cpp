// Parameters that get gradients, and that no stepping optimizer holds.
#include <algorithm>
#include <map>
#include <set>

#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/gradient_reads.hpp"
#include "engine/analysis/rules/never_updated/checks.hpp"
#include "engine/analysis/rules/untracked_weights.hpp"

namespace whygrad::analysis::rules::unstepped {
namespace {

constexpr Effect orphaned{Severity::warning, "is stepped in vain", "are stepped in vain"};

using Unstepped = std::map<VariableId, SourceFinding>;

// A plain tensor that requires a gradient may be data, as a PINN's points are. A weight is one number, is
// broadcast over data, or is the matrix that data is multiplied by.
bool serves_as_weight(const TraceIndex& index, ValueId value) {
  const Trace& trace = index.trace;
  const std::int64_t size = trace.values[value].stats.size;
  return std::ranges::any_of(index.uses(value), [&](const Use& use) {
    const Node& node = trace.nodes[use.node];
    const OpInfo& op = index.op(node);
    if (node.inputs.size() < 2 || node.outputs.empty()) return size == 1;
    if (is_variable(trace, node.inputs[use.input == 0 ? 1 : 0].from)) return false;
    if (op.has(Property::contracts))
      return use.input > 0 && !op.is(Operation::recurrence, Operation::attention);
    return op.has(Property::elementwise) && size > 0 &&
           (size == 1 || size < trace.values[node.outputs[0]].stats.size);
  });
}

// The variables whose gradient the program itself looks at.
IdSet<VariableId> inspected_variables(const Trace& trace) {
  IdSet<VariableId> inspected;
  const auto insert = [&](ValueId value) {
    if (is_variable(trace, value)) inspected.insert(trace.values[value].variable);
  };
  for (const GradientRead& read : trace.gradient_reads) insert(read.value);
  for (const Query& query : trace.queries) {
    if (query.kind != QueryKind::named) continue;
    for (const Source& source : query.sources) insert(source.value);
  }
  return inspected;
}

// The parameters that get gradients, and that neither an optimizer nor the program itself updates.
Unstepped find_unstepped(const AnalysisContext& context) {
  const Trace& trace = context.trace;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  const bool has_steps = !trace.optimizer_steps.empty();
  const Moment end = has_steps ? trace.optimizer_steps.back().moment : trace.now();
  const IdSet<VariableId> inspected = inspected_variables(trace);
  IdSet<VariableId> updated_by_hand;
  Unstepped parts;
  for (const QueryId id : trace.queries.ids()) {
    const Query& query = trace.queries[id];
    const std::vector<SourceVerdict>& sources = context.verdicts[row(id)].sources;
    const auto is_stepped = [&](const auto& source) {
      return stepped.contains(trace.values[source.value].variable);
    };
    // A named query that trains nothing is a measurement, such as a saliency map or an inner step.
    const bool trains =
        query.kind == QueryKind::backward || std::any_of(sources.begin(), sources.end(), is_stepped);
    if (!trains || query.kind == QueryKind::probe || query.moment > end) continue;
    for (const SourceVerdict& source : sources) {
      const VariableId variable = trace.values[source.value].variable;
      if (variable == VariableId::none || is_stepped(source)) continue;
      const ValueId next = context.index.next_write(source.value);
      if (next != ValueId::none) updated_by_hand.insert(variable);
      // A write after the last step, with no look at the gradient, restores a checkpoint or the like.
      const bool is_updated =
          next != ValueId::none && (trace.values[next].producer <= end || inspected.contains(variable));
      if (!is_updated && got_a_gradient(source)) {
        const SourceFinding first{.rule = "never-updated",
                                  .effect = Effect::not_updated,
                                  .frame = creation_frame(trace, source.value),
                                  .source_name = source.name,
                                  .source = source.value,
                                  .query = id,
                                  .node = trace.values[source.value].producer,
                                  .repeats = 0};
        ++parts.try_emplace(variable, first).first->second.repeats;
      }
    }
  }
  std::erase_if(parts, [&](const auto& entry) {
    // A program that crashes may not have got to its step. A copy that is refreshed before each pass is not
    // refreshed after the last.
    const bool is_held = context.index.setup_holding(entry.first) != nullptr;
    const bool is_weight =
        trace.variables[entry.first].parameter ||
        (entry.second.repeats > 1 && (is_held || (!inspected.contains(entry.first) &&
                                                  serves_as_weight(context.index, entry.second.source))));
    return !is_weight || (is_held ? trace.run.failure.has_value() : !has_steps) ||
           (entry.second.repeats == 1 && updated_by_hand.contains(entry.first));
  });
  return parts;
}

// The variable that a source is copied into, and that takes the gradient meant for it.
ValueId stand_in_for(const AnalysisContext& context, const MissingGradient& missing) {
  ValueId last = ValueId::none;
  for (auto hop = missing.cut; hop; hop = context.routes(missing.query).first_cut(hop->to)) {
    if (hop->cut == CutKind::stateful_break && is_variable(context.trace, hop->to)) last = hop->to;
  }
  return last;
}

// The sources that the loss no longer uses, or cannot train. A parameter that is made from one once, after
// the optimizer, has replaced it. Any other, and any deep copy, is a cut. That is the finding, so the copy
// leaves `unstepped`.
std::map<VariableId, const MissingGradient*> find_left_out(const AnalysisContext& context,
                                                           Unstepped& unstepped) {
  const Trace& trace = context.trace;
  std::map<VariableId, const MissingGradient*> left_out;
  std::set<FrameId> cuts;
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.effect.severity == Severity::note) continue;
    const VariableId source = trace.values[missing.source].variable;
    bool is_left_out = missing.cause == Cause::unconnected || missing.cause == Cause::not_watched;
    if (const ValueId copy = stand_in_for(context, missing); copy != ValueId::none) {
      const auto part = unstepped.find(trace.values[copy].variable);
      const OptimizerSetup* setup = context.index.setup_holding(source);
      is_left_out = part != unstepped.end() && part->second.repeats > 1 && setup != nullptr &&
                    std::ranges::max(setup->variables) < part->first && !trace.producer(copy).copy;
      if (!is_left_out) cuts.insert(creation_frame(trace, copy));
    }
    if (is_left_out && !missing.first_step) left_out[source] = &missing;
  }
  std::erase_if(unstepped, [&](const auto& entry) { return cuts.contains(entry.second.frame); });
  return left_out;
}

// Those of them that one optimizer steps.
struct Orphans {
  const OptimizerStep* step = nullptr;
  std::vector<const MissingGradient*> missing;
  bool are_all = false;  // that the optimizer holds
};

Orphans find_orphans(const AnalysisContext& context,
                     const std::map<VariableId, const MissingGradient*>& left_out) {
  Orphans most;
  std::set<std::uint32_t> seen;
  for (const OptimizerStep& step : context.trace.optimizer_steps) {
    if (!seen.insert(step.optimizer).second) continue;
    Orphans orphans{&step};
    for (const HeldVariable& held : step.variables) {
      if (left_out.contains(held.variable)) orphans.missing.push_back(left_out.at(held.variable));
    }
    orphans.are_all = !orphans.missing.empty() &&
                      std::none_of(step.variables.begin(), step.variables.end(),
                                   [](const HeldVariable& held) { return held.gradient.has_value(); });
    if (most.step == nullptr ||
        std::pair(orphans.are_all, orphans.missing.size()) > std::pair(most.are_all, most.missing.size()))
      most = std::move(orphans);
  }
  return most;
}

// `nn.Parameter(...).to(device)` leaves a module with a copy, which is all that ever reads the parameter.
bool is_used_through_one_cast(const TraceIndex& index, const SourceFinding& part) {
  const std::span<const Use> uses = index.uses(part.source);
  return uses.size() == 1 && index.op(uses.front().node).is(Operation::cast) &&
         same_line(index.trace.location(index.trace.nodes[uses.front().node].frame),
                   index.trace.location(part.frame));
}

// Returns whether it has taken the place of the orphans.
bool describe_unheld(const TraceIndex& index, VariableId variable, const Orphans& orphans,
                     SourceFinding& part) {
  const Trace& trace = index.trace;
  Wording& wording = part.wording;
  wording = {.label = "created here", .reason = "its gradient is computed in every step and never used"};
  if (const OptimizerSetup* setup = index.setup_holding(variable)) {
    wording.cause = "the optimizer that holds what is created here never takes a step";
    wording.related.push_back({trace.location(setup->frame), "this optimizer is never stepped"});
    wording.help = trace.optimizer_steps.empty() ? "call its `step()` after each `backward()`"
                                                 : "call that optimizer's `step()` too";
    wording.cure = bind_cure(cures::add_step, setup->frame, trace.queries[part.query].frame);
    return false;
  }
  const bool is_late = !trace.optimizer_setups.empty() &&
                       std::all_of(orphans.step->variables.begin(), orphans.step->variables.end(),
                                   [&](const HeldVariable& held) { return held.variable < variable; });
  wording.cause = "a gradient arrives, but no optimizer holds what is created here";
  wording.related.push_back({trace.location(orphans.step->created), "not among this optimizer's parameters"});
  if (orphans.are_all && orphans.step->created != FrameId::none) {
    wording.related = {{trace.location(part.frame), "the loss trains what is created here"}};
    wording.cause = is_late ? "this optimizer was made before the parameters that the loss trains"
                            : "this optimizer holds none of the parameters that the loss trains";
    wording.label = "nothing that it holds gets a gradient";
    wording.help = is_late ? "make the optimizer last, after the model is built, loaded, sharded and adapted"
                           : "give it the parameters of the model that computes the loss";
    wording.cure = bind_cure(cures::give_to_optimizer, variable, orphans.step->created, true);
    part.frame = orphans.step->created;
  } else if (is_used_through_one_cast(index, part)) {
    wording.cause =
        "the conversion here returns a plain tensor, so `parameters()` does not list the original";
    wording.help = "convert the data first, as in `nn.Parameter(data.to(device))`, or the whole module";
    wording.cure = [](const CureSite& site) { return cures::make_leaf_last(site.code()); };
  } else if (is_late && !orphans.missing.empty()) {
    wording.cause = "this replaces what the optimizer was given";
    wording.help = "make the optimizer after replacing the layer";
    wording.cure = bind_cure(cures::make_optimizer_last, orphans.step->created);
  } else {
    wording.help = phrases(trace).give_to_optimizer;
    wording.cure = bind_cure(cures::give_to_optimizer, variable, orphans.step->created, false);
  }
  return orphans.are_all || (is_late && !orphans.missing.empty());
}

}  // namespace

void check_unheld_parameters(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  Unstepped unstepped = find_unstepped(context);
  if (unstepped.empty()) return;
  const Orphans orphans = find_orphans(context, find_left_out(context, unstepped));
  const std::vector<ReadGradient> reads =
      trace.optimizer_steps.empty() ? read_gradients(trace) : std::vector<ReadGradient>();
  const bool measures = std::any_of(reads.begin(), reads.end(), [&](const ReadGradient& each) {
    return is_computed_with(context.index, each.gradient);
  });
  bool orphans_are_listed = false;
  for (auto& [variable, part] : unstepped) {
    const bool replaces = describe_unheld(context.index, variable, orphans, part);
    const OptimizerSetup* holder = context.index.setup_holding(variable);
    part.wording.journey = {
        {dead_end(waypoint_at(trace, trace.variables[variable].frame, part.source_name, "gets a gradient"))},
        {at_fault(holder != nullptr
                      ? waypoint_at(trace, holder->frame, "optimizer", "never takes a step")
                      : waypoint_at(trace, orphans.step->created, "optimizer", "does not hold it"))}};
    if (measures) part.exemption = &only_measures;
    // A generator's turn may come only after several steps of its critic.
    if (trace.run.stopped && is_early_in_training(trace) && holder != nullptr) {
      part.severity = Severity::note;
      part.wording.help = advice_to_run_on(0);
    }
    findings.add(part);
    // They get no gradient for the same reason, so their findings fold under this one.
    if (!replaces || std::exchange(orphans_are_listed, true)) continue;
    part.effect = orphaned;
    std::set<std::string_view> names;  // a successor may have taken over its name
    for (const auto& entry : unstepped) names.insert(entry.second.source_name);
    for (const MissingGradient* missing : orphans.missing) {
      if (!names.contains(missing->name)) findings.add_for({missing->name, missing->source}, part);
    }
  }
}

}  // namespace whygrad::analysis::rules::unstepped
