#include <algorithm>

#include "engine/analysis/rules/never_updated/checks.hpp"
#include "engine/analysis/rules/untracked_weights.hpp"

namespace whygrad::analysis::rules {
namespace unstepped {
namespace {

constexpr Threshold least_passes{"least-passes", 3,
                                 "the backward passes after which a run without any step has forgotten it"};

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
