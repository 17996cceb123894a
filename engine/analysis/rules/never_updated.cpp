#include <algorithm>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {
namespace {

const OptimizerSetup* setup_holding(const Trace& trace, VariableId variable) {
  for (const OptimizerSetup& setup : trace.optimizer_setups) {
    if (contains(setup.variables, variable)) return &setup;
  }
  return nullptr;
}

Wording describe_unheld(const Trace& trace, VariableId variable) {
  Wording wording{.label = "created here", .reason = "its gradient is computed in every step and never used"};
  if (const OptimizerSetup* setup = setup_holding(trace, variable)) {
    wording.cause = "the optimizer that holds what is created here never takes a step";
    wording.related.push_back({trace.location(setup->frame), "this optimizer is never stepped"});
    wording.help = trace.optimizer_steps.empty() ? "call its `step()` after each `backward()`"
                                                 : "call that optimizer's `step()` too";
    return wording;
  }
  wording.cause = "a gradient arrives, but no optimizer holds what is created here";
  wording.related.push_back(
      {trace.location(trace.optimizer_steps.front().created), "not among this optimizer's parameters"});
  wording.help = std::string(
      in_dialect(trace, "pass it to `apply_gradients` with its gradient, or leave it out of the sources",
                 "give it to the optimizer (modules in a plain list need `nn.ModuleList`), or freeze it with "
                 "`requires_grad_(False)`"));
  return wording;
}

// It was made from a computed value and took the gradient that was meant for another: that cut is the
// finding.
bool stands_in_for_a_starved_source(const Study& study, VariableId variable) {
  const FrameId made_at = study.trace.variables[variable].frame;
  return std::any_of(study.shortfalls.begin(), study.shortfalls.end(), [&](const Shortfall& shortfall) {
    return shortfall.effect != Effect::intended &&
           std::any_of(shortfall.route.begin(), shortfall.route.end(), [&](const Hop& hop) {
             return hop.cut == CutKind::stateful_break && is_variable(study.trace, hop.to) &&
                    creation_frame(study.trace, hop.to) == made_at;
           });
  });
}

IdSet<VariableId> stepped_variables(const Trace& trace) {
  IdSet<VariableId> stepped;
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) stepped.insert(held.variable);
  }
  return stepped;
}

// A program that takes no step may only want a gradient. One that makes an optimizer and goes on asking does
// not.
bool forgets_to_step(const Trace& trace) {
  constexpr std::ptrdiff_t least_passes = 3;
  if (trace.optimizer_setups.empty() || !trace.gradient_reads.empty() || trace.run.truncated) return false;
  const auto is_pass = [](const Query& query) { return query.kind == QueryKind::backward && !query.error; };
  return std::count_if(trace.queries.begin(), trace.queries.end(), is_pass) >= least_passes;
}

void check_unheld_parameters(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  const bool has_steps = !trace.optimizer_steps.empty();
  const Moment end = has_steps ? trace.optimizer_steps.back().moment : trace.now();
  std::map<VariableId, int> updates_by_hand;
  std::map<VariableId, Complaint> complaints;
  for (const QueryId id : trace.queries.ids()) {
    const Query& query = trace.queries[id];
    const std::vector<SourceVerdict>& sources = study.verdicts[row(id)].sources;
    // A named query that trains nothing is a measurement, such as a saliency map or an inner step.
    const bool trains = query.kind == QueryKind::backward ||
                        std::any_of(sources.begin(), sources.end(), [&](const auto& source) {
                          return stepped.contains(trace.values[source.value].variable);
                        });
    if (!trains || query.kind == QueryKind::probe || query.moment > end) continue;
    for (const SourceVerdict& source : sources) {
      const VariableId variable = trace.values[source.value].variable;
      if (variable == VariableId::none || !trace.variables[variable].parameter || stepped.contains(variable))
        continue;
      if (!has_steps && setup_holding(trace, variable) == nullptr) continue;
      const bool updated_by_hand = study.index.versions(variable).back() != source.value;
      updates_by_hand[variable] += updated_by_hand ? 1 : 0;
      if (updated_by_hand || (source.status != Status::ok && source.status != Status::partial)) continue;
      const Complaint first{.rule = "never-updated",
                            .effect = Effect::not_updated,
                            .frame = creation_frame(trace, source.value),
                            .source_name = source.name,
                            .source = source.value,
                            .query = id,
                            .node = trace.values[source.value].producer,
                            .repeats = 0};
      ++complaints.try_emplace(variable, first).first->second.repeats;
    }
  }
  for (auto& [variable, complaint] : complaints) {
    const bool crashed_before_its_step = trace.run.failure && setup_holding(trace, variable) != nullptr;
    // A copy that is refreshed before each pass is not refreshed after the last.
    const bool only_the_last_is_unused = complaint.repeats == 1 && updates_by_hand[variable] > 0;
    if (crashed_before_its_step || only_the_last_is_unused || stands_in_for_a_starved_source(study, variable))
      continue;
    complaint.wording = describe_unheld(trace, variable);
    findings.add(complaint);
  }
}

ScopeId outermost_layer(const Trace& trace, ScopeId scope) {
  ScopeId outermost = ScopeId::none;
  for (; scope != ScopeId::none; scope = trace.scopes[scope].parent) {
    if (trace.scopes[scope].kind == ScopeKind::layer) outermost = scope;
  }
  return outermost;
}

// The op runs in the code of a layer that the user wrote, so its operands are not that layer's inputs alone.
bool is_in_users_layer(const Trace& trace, const Node& node) {
  if (node.scope == ScopeId::none) return false;
  const Scope& scope = trace.scopes[node.scope];
  return scope.kind == ScopeKind::layer && node.frame != scope.frame && node.frame != scope.declared;
}

// Keras 3 does not count a `tf.Variable` among a layer's weights, so nobody asks for its gradient.
void check_untracked_variables(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  IdSet<VariableId> asked;
  for (const Query& query : trace.queries) {
    for (const Source& source : query.sources) {
      if (is_variable(trace, source.value)) asked.insert(trace.values[source.value].variable);
    }
  }
  const auto is_in_a_trained_model = [&](NodeId use) {
    const ScopeId model = outermost_layer(trace, trace.nodes[use].scope);
    const std::vector<Source>& sources = trace.queries[study.index.first_differentiated_in(use)].sources;
    return std::any_of(sources.begin(), sources.end(), [&](const Source& source) {
      const std::span<const NodeId> readers = study.index.consumers(source.value);
      return is_variable(trace, source.value) && stepped.contains(trace.values[source.value].variable) &&
             std::any_of(readers.begin(), readers.end(), [&](NodeId reader) {
               return outermost_layer(trace, trace.nodes[reader].scope) == model;
             });
    });
  };
  const auto is_trained_use = [&](NodeId use) {
    return study.index.first_differentiated_in(use) != QueryId::none &&
           is_in_users_layer(trace, trace.nodes[use]) && is_in_a_trained_model(use);
  };

  for (const VariableId variable : trace.variables.ids()) {
    const std::vector<ValueId>& versions = study.index.versions(variable);
    if (versions.empty() || asked.contains(variable) || !trace.variables[variable].trainable) continue;
    const Value& first = trace.values[versions.front()];
    const auto is_unchanged = [&](ValueId version) { return trace.values[version].stats == first.stats; };
    if (op_name(trace, trace.nodes[first.producer]) != "tf.Variable" || first.domain != Domain::floating ||
        !std::all_of(versions.begin(), versions.end(), is_unchanged))
      continue;
    for (const ValueId version : versions) {
      const std::span<const NodeId> uses = study.index.consumers(version);
      const auto use = std::find_if(uses.begin(), uses.end(), is_trained_use);
      if (use == uses.end()) continue;
      findings.add(
          {.rule = "never-updated",
           .effect = Effect::not_updated,
           .frame = creation_frame(trace, version),
           .wording =
               {.cause = "a layer computes with it, but it is not among the model's weights",
                .label = "created here",
                .reason = "Keras 3 tracks only its own variables, so this one's gradient is never asked for",
                .help =
                    "create it with `self.add_weight` in a layer, or pass `trainable=False` if it is to stay",
                .related = {{trace.location(trace.nodes[*use].frame), "used here"}}},
           .source_name = study.index.name(version),
           .source = version,
           .query = study.index.first_differentiated_in(*use),
           .node = first.producer});
      break;
    }
  }
}

// Dropping the gradients of some of an optimizer's parameters is a way to freeze them.
bool optimizer_trains_others(const Study& study, const History& history) {
  return std::any_of(study.histories.begin(), study.histories.end(), [&](const History& other) {
    return other.group == history.group && failing_streak(other).size() < other.observations.size();
  });
}

void check_cleared_gradients(const Study& study, Findings& findings) {
  for (const History& history : study.histories) {
    const std::vector<Observation>& steps = history.observations;
    const bool ever_cleared =
        std::any_of(steps.begin(), steps.end(), [](const Observation& step) { return step.cleared; });
    if (!ever_cleared || failing_streak(history).size() < steps.size()) continue;
    const Observation& first =
        *std::find_if(steps.begin(), steps.end(), [](const Observation& step) { return step.cleared; });
    // Another loss's gradient is rightly cleared, and then this one's cut is the finding.
    const auto is_it = [&](const Shortfall& shortfall) { return shortfall.name == history.name; };
    if (std::any_of(study.shortfalls.begin(), study.shortfalls.end(), is_it)) continue;
    Complaint complaint{
        .rule = "never-updated",
        .effect = Effect::not_updated,
        .frame = first.frame,
        .wording = {.cause = "the gradient is cleared between `backward()` and this step",
                    .label = "finds no gradient",
                    .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                    .help = "call `zero_grad()` before `backward()` or after `step()`, not between them"},
        .source_name = history.name,
        .source = first.value,
        .query = first.queries[0],
        .repeats = static_cast<int>(steps.size())};
    if (optimizer_trains_others(study, history)) complaint.severity = Severity::note;
    findings.add(std::move(complaint));
  }
}

void check_never_updated(const Study& study, Findings& findings) {
  if (study.trace.optimizer_steps.empty() && !forgets_to_step(study.trace)) return;
  check_unheld_parameters(study, findings);
  if (!is_pytorch(study.trace)) check_untracked_variables(study, findings);
  check_cleared_gradients(study, findings);
}

}  // namespace

extern const Rule never_updated{
    .info = {.name = "never-updated",
             .severity = Severity::warning,
             .summary = "a parameter gets gradients, but no optimizer step uses them",
             .points_at = "where it is created",
             .why = "Layers kept in a plain list, a parameter of the loss, or a head replaced after the "
                    "optimizer was "
                    "made stay at their initial values while the rest trains. Gradients that are cleared "
                    "before every "
                    "step are reported at that step.",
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
)"},
    .check = check_never_updated};

}  // namespace whygrad::analysis::rules
