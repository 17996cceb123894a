#include <algorithm>
#include <set>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {
namespace {

Wording describe_unheld(const TraceIndex& index, VariableId variable) {
  const Trace& trace = index.trace;
  Wording wording{.label = "created here", .reason = "its gradient is computed in every step and never used"};
  if (const OptimizerSetup* setup = index.setup_holding(variable)) {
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

// Where variables are made that take the gradient meant for another. That cut is the finding.
std::set<FrameId> places_of_stand_ins(const Study& study) {
  std::set<FrameId> places;
  std::map<QueryId, IdSet<ValueId>> followed;
  for (const Shortfall& shortfall : study.shortfalls) {
    if (shortfall.effect == Effect::intended) continue;
    const Routes& routes = study.routes(shortfall.query);
    for (auto hop = shortfall.cut; hop && followed[shortfall.query].insert(hop->to);
         hop = routes.first_cut(hop->to)) {
      if (hop->cut == CutKind::stateful_break && is_variable(study.trace, hop->to))
        places.insert(creation_frame(study.trace, hop->to));
    }
  }
  return places;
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
      if (!has_steps && study.index.setup_holding(variable) == nullptr) continue;
      const bool updated_by_hand = study.index.versions(variable).back() != source.value;
      updates_by_hand[variable] += updated_by_hand ? 1 : 0;
      if (updated_by_hand || !got_a_gradient(source)) continue;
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
  const std::set<FrameId> stand_ins = places_of_stand_ins(study);
  for (auto& [variable, complaint] : complaints) {
    const bool crashed_before_its_step = trace.run.failure && study.index.setup_holding(variable) != nullptr;
    // A copy that is refreshed before each pass is not refreshed after the last.
    const bool only_the_last_is_unused = complaint.repeats == 1 && updates_by_hand[variable] > 0;
    if (crashed_before_its_step || only_the_last_is_unused || stand_ins.contains(complaint.frame)) continue;
    complaint.wording = describe_unheld(study.index, variable);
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

// The calls of outermost layers that compute with a variable which an optimizer steps.
std::set<ScopeId> trained_models(const TraceIndex& index) {
  const Trace& trace = index.trace;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  std::set<ScopeId> models;
  for (const Node& node : trace.nodes) {
    const auto is_stepped = [&](const Edge& edge) {
      return stepped.contains(trace.values[edge.from].variable);
    };
    if (std::any_of(node.inputs.begin(), node.inputs.end(), is_stepped))
      models.insert(outermost_layer(trace, node.scope));
  }
  return models;
}

bool is_unchanged_tf_variable(const TraceIndex& index, VariableId variable) {
  const Trace& trace = index.trace;
  const std::vector<ValueId>& versions = index.versions(variable);
  if (versions.empty() || !trace.variables[variable].trainable) return false;
  const Value& first = trace.values[versions.front()];
  return op_name(trace, trace.nodes[first.producer]) == "tf.Variable" && first.domain == Domain::floating &&
         std::all_of(versions.begin(), versions.end(),
                     [&](ValueId version) { return trace.values[version].stats == first.stats; });
}

Complaint untracked_complaint(const TraceIndex& index, ValueId version, NodeId use) {
  const Trace& trace = index.trace;
  Wording wording{
      .cause = "a layer computes with it, but it is not among the model's weights",
      .label = "created here",
      .reason = "Keras 3 tracks only its own variables, so this one's gradient is never asked for",
      .help = "create it with `self.add_weight` in a layer, or pass `trainable=False` if it is to stay",
      .related = {{trace.location(trace.nodes[use].frame), "used here"}}};
  return {.rule = "never-updated",
          .effect = Effect::not_updated,
          .frame = creation_frame(trace, version),
          .wording = std::move(wording),
          .source_name = index.name(version),
          .source = version,
          .query = index.first_differentiated_in(use),
          .node = trace.values[index.first_version(version)].producer};
}

// Keras 3 does not count a `tf.Variable` among a layer's weights, so nobody asks for its gradient.
void check_untracked_variables(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  IdSet<VariableId> asked;
  for (const Query& query : trace.queries) {
    for (const Source& source : query.sources) {
      if (is_variable(trace, source.value)) asked.insert(trace.values[source.value].variable);
    }
  }
  const std::set<ScopeId> trained = trained_models(study.index);
  const auto is_trained_use = [&](const Use& use) {
    const Node& node = trace.nodes[use.node];
    return study.index.first_differentiated_in(use.node) != QueryId::none && is_in_users_layer(trace, node) &&
           trained.contains(outermost_layer(trace, node.scope));
  };
  for (const VariableId variable : trace.variables.ids()) {
    if (asked.contains(variable) || !is_unchanged_tf_variable(study.index, variable)) continue;
    for (const ValueId version : study.index.versions(variable)) {
      const std::span<const Use> uses = study.index.uses(version);
      const auto use = std::find_if(uses.begin(), uses.end(), is_trained_use);
      if (use == uses.end()) continue;
      findings.add(untracked_complaint(study.index, version, use->node));
      break;
    }
  }
}

bool never_got_a_gradient(const History& history) {
  return failing_streak(history).size() == history.observations.size();
}

void check_cleared_gradients(const Study& study, Findings& findings) {
  std::set<std::size_t> working_optimizers;
  for (const History& history : study.histories) {
    if (!never_got_a_gradient(history)) working_optimizers.insert(history.group);
  }
  // Another loss's gradient is rightly cleared, and then this one's cut is the finding.
  std::set<std::string_view> explained;
  for (const Shortfall& shortfall : study.shortfalls) explained.insert(shortfall.name);

  for (const History& history : study.histories) {
    const std::vector<Observation>& steps = history.observations;
    const auto first =
        std::find_if(steps.begin(), steps.end(), [](const Observation& step) { return step.cleared; });
    if (first == steps.end() || !never_got_a_gradient(history) || explained.contains(history.name)) continue;
    Complaint complaint{
        .rule = "never-updated",
        .effect = Effect::not_updated,
        .frame = first->frame,
        .wording = {.cause = "the gradient is cleared between `backward()` and this step",
                    .label = "finds no gradient",
                    .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                    .help = "call `zero_grad()` before `backward()` or after `step()`, not between them"},
        .source_name = history.name,
        .source = first->value,
        .query = first->queries[0],
        .repeats = static_cast<int>(steps.size())};
    // Dropping the gradients of some of an optimizer's parameters is a way to freeze them.
    if (working_optimizers.contains(history.group)) complaint.severity = Severity::note;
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
)"},
    .check = check_never_updated};

}  // namespace whygrad::analysis::rules
