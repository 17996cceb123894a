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
    wording.cause = "the optimizer that holds it never takes a step";
    wording.related.push_back({trace.location(setup->frame), "this optimizer is never stepped"});
    wording.help = "call that optimizer's `step()` too";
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

void check_unheld_parameters(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  IdSet<VariableId> stepped;
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) stepped.insert(held.variable);
  }

  std::map<VariableId, Complaint> complaints;
  for (const QueryId id : trace.queries.ids()) {
    const Query& query = trace.queries[id];
    const std::vector<SourceVerdict>& sources = study.verdicts[row(id)].sources;
    // A named query that trains nothing is a measurement, such as a saliency map or an inner step.
    const bool trains = query.kind == QueryKind::backward ||
                        std::any_of(sources.begin(), sources.end(), [&](const auto& source) {
                          return stepped.contains(trace.values[source.value].variable);
                        });
    if (!trains || query.kind == QueryKind::probe || query.moment > trace.optimizer_steps.back().moment)
      continue;
    for (const SourceVerdict& source : sources) {
      const VariableId variable = trace.values[source.value].variable;
      if (variable == VariableId::none || !trace.variables[variable].parameter || stepped.contains(variable))
        continue;
      const bool updated_by_hand = study.index.versions(variable).back() != source.value;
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
    if (crashed_before_its_step || stands_in_for_a_starved_source(study, variable)) continue;
    complaint.wording = describe_unheld(trace, variable);
    findings.add(complaint);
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
  if (study.trace.optimizer_steps.empty()) return;
  check_unheld_parameters(study, findings);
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
