#include <algorithm>
#include <map>
#include <set>

#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/gradient_reads.hpp"
#include "engine/analysis/rules/untracked_weights.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules {
namespace unstepped {
namespace {

constexpr Effect orphaned{Severity::warning, "is stepped in vain", "are stepped in vain"};

constexpr Threshold least_passes{"least-passes", 3,
                                 "the backward passes after which a run without any step has forgotten it"};

constexpr Exemption only_measures{
    "only-measures",
    "the program takes no step at all and computes with the gradients, which may be all that it wants",
    R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
fisher = torch.zeros(2)
for sample in torch.rand(3, 2):
    optimizer.zero_grad()
    (w * sample).square().sum().backward()
    fisher += w.grad.square()
)",
    Dialect::pytorch};

constexpr Exemption frozen_by_clearing{
    "frozen-by-clearing",
    "dropping the gradients of some of an optimizer's parameters is a way to freeze them",
    R"(layer = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
layer(torch.ones(2)).sum().backward()
layer.bias.grad = None
optimizer.step()
)",
    Dialect::pytorch};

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

// The first clearing that the recorder saw before a step at this place, from this one on.
const DiscardedPasses* clearing_before(const Trace& trace, const Observation& step) {
  const std::vector<DiscardedPasses>& discards = trace.gradient_use->discards;
  const auto found = std::ranges::find_if(discards, [&](const DiscardedPasses& each) {
    return trace.optimizer_steps[each.step].frame == step.frame &&
           step_of_run(trace, trace.optimizer_steps[each.step]) >= step.step;
  });
  return found == discards.end() ? nullptr : &*found;
}

// The step lies between a forward pass and its backward pass.
bool comes_before_its_pass(const Trace& trace, const Observation& step) {
  const Query& pass = trace.queries[step.queries[0]];
  return !pass.targets.empty() &&
         std::any_of(
             trace.optimizer_steps.begin(), trace.optimizer_steps.end(), [&](const OptimizerStep& each) {
               return each.frame == step.frame && each.moment > trace.values[pass.targets.front()].producer &&
                      each.moment <= pass.moment && each.step < pass.step;
             });
}

Wording describe_clearing(const Trace& trace, const Observation& step) {
  Wording wording{.cause = "the gradient is cleared between `backward()` and this step",
                  .label = "finds no gradient",
                  .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                  .help = "call `zero_grad()` before `backward()` or after `step()`, not between them"};
  const FrameId pass = trace.queries[step.queries[0]].frame;
  const DiscardedPasses* clearing = clearing_before(trace, step);
  if (comes_before_its_pass(trace, step)) {
    wording.cure = bind_cure(cures::step_after_pass, step.frame, pass);
    wording.cause = "this step comes before `backward()`, whose gradient is cleared before the next one";
    wording.help = "call `backward()` first, and then `step()`";
  } else if (clearing != nullptr) {
    wording.cure = bind_cure(cures::move_clearing_before_pass, clearing->cleared, pass);
  }
  if (clearing != nullptr) wording.related.push_back({trace.location(clearing->cleared), "cleared here"});
  wording.journey = {{waypoint_at(trace, pass, "backward pass")},
                     {dead_end(waypoint_at(trace, clearing != nullptr ? clearing->cleared : FrameId::none,
                                           "gradients cleared"))},
                     {at_fault(waypoint_at(trace, step.frame, "optimizer step", wording.label))}};
  return wording;
}

void check_cleared_gradients(const AnalysisContext& context, Findings& findings) {
  std::set<std::size_t> working_optimizers;
  for (const History& history : context.histories) {
    if (failing_streak(history).empty()) working_optimizers.insert(history.group);
  }
  // Another loss's gradient is rightly cleared, and then this one's cut is the finding.
  std::set<std::string_view> explained;
  for (const MissingGradient& missing : context.missing_gradients) explained.insert(missing.name);

  for (const History& history : context.histories) {
    const std::span<const Observation> steps = failing_streak(history);
    const auto first =
        std::find_if(steps.begin(), steps.end(), [](const Observation& step) { return step.cleared; });
    if (first == steps.end() || explained.contains(history.name)) continue;
    // Later in a run, the passes and the steps that are kept need not belong together.
    const bool is_late = steps.size() < history.observations.size();
    const bool is_partial = working_optimizers.contains(history.group);
    if (is_late && (is_partial || steps.size() <= std::max<std::size_t>(longest_recovered_gap(history), 1) ||
                    clearing_before(context.trace, *first) == nullptr))
      continue;
    findings.add({.rule = "never-updated",
                  .effect = Effect::not_updated,
                  .exemption = is_partial ? &frozen_by_clearing : nullptr,
                  .frame = first->frame,
                  .source_name = history.name,
                  .source = first->value,
                  .query = first->queries[0],
                  .repeats = static_cast<int>(steps.size()),
                  .first_step = is_late ? unless_first(steps.front().step) : std::nullopt,
                  .elaborate = [&trace = context.trace, first](SourceFinding& part) {
                    part.wording = describe_clearing(trace, *first);
                  }});
  }
}

// An optimizer that needs no gradient, as in evolution, moves its parameters all the same.
void check_steps_without_passes(const AnalysisContext& context, Findings& findings) {
  const OptimizerStep& last = context.trace.optimizer_steps.back();
  if (last.step == 0 || context.trace.run.truncated || !context.trace.run.gaps.empty()) return;
  for (const HeldVariable& held : last.variables) {
    const ValueId value =
        context.index.version_at(held.variable, context.trace.optimizer_steps.front().moment);
    if (held.gradient || !held.trainable || value == ValueId::none ||
        context.index.next_version(value) != ValueId::none)
      return;
  }
  for (const HeldVariable& held : last.variables) {
    const ValueId value = context.index.version_at(held.variable, last.moment);
    findings.add_for({context.index.name(value), value},
                     {.rule = "never-updated",
                      .effect = Effect::not_updated,
                      .frame = last.frame,
                      .wording = {.cause = "no `backward()` runs before any step",
                                  .label = "finds no gradient",
                                  .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                                  .help = "call `loss.backward()` before `step()`",
                                  .cure = bind_cure(cures::add_pass, last.frame)},
                      .repeats = static_cast<int>(context.trace.optimizer_steps.size())});
  }
}

// A program may want only the gradients of a query that trains nothing. But not if a condition that it has
// since changed stands between the query and the end of its compiled function.
void check_frozen_out_updates(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  if (trace.run.frozen_values.empty()) return;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  for (const History& history : context.histories) {
    const Observation& first = history.observations.front();
    if (history.observations.size() < 2 || first.status != Status::ok || first.queries.empty() ||
        !is_variable(trace, first.value) || stepped.contains(trace.values[first.value].variable) ||
        context.index.next_write(first.value) != ValueId::none)
      continue;
    const std::vector<const FrozenValue*> conditions =
        context.frozen.deciding_after(trace.queries[first.queries[0]]);
    if (conditions.empty()) continue;
    Wording wording{.cause = "a gradient arrives, but no step uses it", .label = "created here"};
    blame_frozen_conditions(trace, conditions, fmt::format("updates `{}`", history.name), wording);
    findings.add_for({history.name, first.value}, {.rule = "never-updated",
                                                   .effect = Effect::not_updated,
                                                   .frame = creation_frame(trace, first.value),
                                                   .wording = std::move(wording),
                                                   .query = first.queries[0],
                                                   .node = trace.values[first.value].producer,
                                                   .repeats = static_cast<int>(history.observations.size())});
  }
}

void check(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  check_frozen_out_updates(context, findings);
  check_untracked_variables(context, findings);
  const auto passes = std::count_if(trace.queries.begin(), trace.queries.end(), [](const Query& query) {
    return query.kind == QueryKind::backward && !query.error;
  });
  const bool ran_long_enough = static_cast<double>(passes) >= least_passes.value && !trace.run.truncated;
  if (trace.optimizer_steps.empty() && !ran_long_enough) return;
  if (trace.queries.empty()) return check_steps_without_passes(context, findings);
  check_unheld_parameters(context, findings);
  check_cleared_gradients(context, findings);
}

constexpr const Exemption* exemptions[] = {&only_measures, &frozen_by_clearing};
constexpr const Threshold* thresholds[] = {&least_passes};
constexpr std::string_view consequences[] = {"unconnected",    "not-watched",  "stop-gradient",
                                             "stateful-break", "outside-tape", "left-framework",
                                             "lost-update"};

}  // namespace
}  // namespace unstepped

extern const Rule never_updated{
    .info = {.name = "never-updated",
             .severity = Severity::warning,
             .summary = "a parameter gets gradients, but no optimizer step uses them",
             .points_at = "where it is created, the optimizer, or the step",
             .why = "Layers kept in a plain list, a parameter of the loss, or a head replaced after the "
                    "optimizer was made stay at their initial values while the rest trains. Gradients that "
                    "are cleared before every step are reported at that step.",
             .dialect = Dialect::pytorch,
             .bad = R"(body = torch.nn.Linear(2, 4)
head = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(body.parameters(), lr=0.1)
head(body(torch.ones(2))).sum().backward()
optimizer.step()
)",
             .good = R"(body = torch.nn.Linear(2, 4)
head = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
head(body(torch.ones(2))).sum().backward()
optimizer.step()
)",
             .exemptions = unstepped::exemptions,
             .thresholds = unstepped::thresholds,
             .horizon = Horizon::few_steps,
             .needs_the_end = true},
    .check = unstepped::check,
    .explains = unstepped::consequences};

}  // namespace whygrad::analysis::rules
