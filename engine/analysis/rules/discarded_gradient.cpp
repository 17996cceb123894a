#include <algorithm>
#include <map>

#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/gradient_reads.hpp"
#include "engine/analysis/rules/untracked_weights.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules {
namespace discards {
namespace {

constexpr Effect partly_updated{Severity::warning, "is updated without part of its gradient",
                                "are updated without part of their gradients"};

constexpr Threshold steps_in_a_row{"steps-in-a-row", 3,
                                   "an optimizer's kept steps that must follow discarded passes one after "
                                   "another, unless all of two or more do"};

constexpr Exemption read_first{
    "read-first",
    "the program computes with the gradient before clearing it, as SAM, an attack or a probe does",
    R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(3):
    (w * w).sum().backward()
    offset = 0.05 * w.grad / w.grad.norm()
    optimizer.zero_grad()
    (w + offset).square().sum().backward()
    optimizer.step()
    optimizer.zero_grad()
)",
    Dialect::pytorch};

constexpr Exemption seen_by_hook{
    "seen-by-hook", "no step ever uses a pass of this line, and a hook may want its gradient, as in Grad-CAM",
    R"(layer = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
maps = []
for step in range(3):
    features = layer(torch.ones(2))
    features.register_hook(maps.append)
    features.max().backward(retain_graph=True)
    optimizer.zero_grad()
    features.square().sum().backward()
    optimizer.step()
    optimizer.zero_grad()
)",
    Dialect::pytorch};

constexpr Exemption now_and_then{
    "now-and-then", "dropping a pass now and then is usual: a trial run, a bad batch, an epoch's remainder",
    R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(6):
    optimizer.zero_grad()
    (w * w).sum().backward()
    if step != 2:
        optimizer.step()
)",
    Dialect::pytorch};

// One line's passes that one optimizer's steps went without, in order.
using Series = std::vector<const DiscardedPasses*>;

// Numbers each optimizer's kept steps from 0.
struct StepCounts {
  explicit StepCounts(const Trace& trace) {
    for (const OptimizerStep& step : trace.optimizer_steps) ordinals.push_back(totals[step.optimizer]++);
  }

  std::vector<int> ordinals;
  std::map<std::uint32_t, int> totals;
};

// Of the run. The steps between two kept ones count if both follow discarded passes.
Ranges steps_of(const Trace& trace, const Series& series, const StepCounts& counts) {
  Ranges steps;
  int last = 0;
  for (const DiscardedPasses* passes : series) {
    const std::int64_t step = step_of_run(trace, trace.optimizer_steps[passes->step]);
    const int ordinal = counts.ordinals[passes->step];
    if (steps.empty() || ordinal > last + 1) steps.push_back({step, step});
    const bool is_last_kept = ordinal + 1 == counts.totals.at(trace.optimizer_steps[passes->step].optimizer);
    steps.back().last = is_last_kept ? INT64_MAX : step;
    last = ordinal;
  }
  return steps;
}

int longest_run(const Series& series, const StepCounts& counts) {
  int longest = 0;
  int run = 0;
  int last = -1;
  for (const DiscardedPasses* passes : series) {
    const int ordinal = counts.ordinals[passes->step];
    run = ordinal == last + 1 ? run + 1 : 1;
    last = ordinal;
    longest = std::max(longest, run);
  }
  return longest;
}

// A pass that is used reads its gradients too, if only to log their norm. For one that never is, that may be
// its whole purpose.
bool is_read(const AnalysisContext& context, std::span<const ReadGradient> reads,
             const DiscardedPasses& passes, bool line_is_used) {
  if (passes.taken || passes.query == QueryId::none) return passes.taken;
  const std::span<const ReadGradient> after = reads_after(context.trace, reads, passes.query);
  return std::any_of(after.begin(), after.end(), [&](const ReadGradient& each) {
    const bool only_clears = context.trace.location(each.read->frame).span.line ==
                             context.trace.location(passes.cleared).span.line;
    return (!line_is_used && !only_clears) || is_computed_with(context.index, each.gradient);
  });
}

// Then the pass was meant for that parameter, and `never-updated` is the finding.
bool reaches_an_unstepped_parameter(const Trace& trace, const IdSet<VariableId>& stepped,
                                    const Query& query) {
  return std::any_of(query.sources.begin(), query.sources.end(), [&](const Source& source) {
    const VariableId variable = trace.values[source.value].variable;
    return variable != VariableId::none && trace.variables[variable].parameter && !stepped.contains(variable);
  });
}

// Then the pass was meant for that step, whose parameters it could not reach, and that is the finding.
bool precedes_a_frozen_step(const Trace& trace, const Query& query) {
  const auto next = std::ranges::lower_bound(trace.optimizer_steps, query.moment, {}, &OptimizerStep::moment);
  return next != trace.optimizer_steps.end() &&
         std::ranges::none_of(next->variables, [](const HeldVariable& held) { return held.trainable; });
}

Wording describe(const Trace& trace, const DiscardedPasses& passes, bool line_is_used) {
  const FrameId step = trace.optimizer_steps[passes.step].frame;
  const std::string which =
      passes.count == 1 ? "a backward pass" : fmt::format("{} backward passes", passes.count);
  return {.cause = fmt::format("this clears the gradients of {} before any step has used them", which),
          .label = "cleared here",
          .reason = "a step sees only what `backward()` has added to `.grad` since it was last cleared",
          .help = line_is_used
                      ? "to accumulate, call `zero_grad()` only right after `step()`"
                      : "clear the gradients before the first `backward()` of a step, not between two",
          .related = {{trace.location(passes.frame), "this gradient is thrown away"},
                      {trace.location(step), "this step uses only what came later"}},
          .journey = {{waypoint_at(trace, passes.frame, which)},
                      {dead_end(at_fault(waypoint_at(trace, passes.cleared, "gradients cleared")))},
                      {waypoint_at(trace, step, "optimizer step", "uses only what came later")}},
          .cure = line_is_used ? bind_cure(cures::move_clearing_after_step, passes.cleared, step)
                               : bind_cure(cures::move_clearing_before_pass, passes.cleared, passes.frame)};
}

void judge(const AnalysisContext& context, const Series& series, const StepCounts& counts,
           std::span<const ReadGradient> reads, Findings& findings) {
  const Trace& trace = context.trace;
  const auto any = [&](auto test) { return std::any_of(series.begin(), series.end(), test); };
  const bool line_is_used = any([](const auto* passes) { return passes->line_is_used; });
  const DiscardedPasses& first = *series.front();
  const OptimizerStep& step = trace.optimizer_steps[first.step];
  const int run = longest_run(series, counts);
  const bool in_every_step = run == counts.totals.at(step.optimizer);

  SourceFinding part{.rule = "discarded-gradient",
                     .effect = partly_updated,
                     .frame = first.cleared,
                     .wording = describe(trace, first, line_is_used),
                     .query = first.query,
                     .repeats = static_cast<int>(series.size()),
                     .first_step = unless_first(step_of_run(trace, step)),
                     .steps = steps_of(trace, series, counts)};
  if (any([&](const auto* passes) { return is_read(context, reads, *passes, line_is_used); })) {
    part.exemption = &read_first;
  } else if (!line_is_used && any([](const auto* passes) { return passes->hooked; })) {
    part.exemption = &seen_by_hook;
  } else if (in_every_step && run == 1) {
    part.severity = Severity::note;
    part.wording.evidence.emplace_back("this may be a trial run; one more step would settle it");
  } else if (!in_every_step && run < steps_in_a_row.value) {
    part.exemption = &now_and_then;
  } else if (!any([](const auto* passes) { return passes->query != QueryId::none; })) {
    part.severity = Severity::note;
    part.wording.evidence.emplace_back(
        "those steps were only watched, so the program may have read the gradients");
    part.wording.help = advice_to_record(step_of_run(trace, step));
  }
  if (part.exemption != nullptr) part.wording.help.clear();
  add_for_stepped(context, step, part, findings);
}

void check(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  if (trace.gradient_use->discards.empty()) return;
  const IdSet<VariableId> stepped = stepped_variables(trace);
  std::map<std::pair<FrameId, std::uint32_t>, Series> by_line;
  for (const DiscardedPasses& passes : trace.gradient_use->discards) {
    const OptimizerStep& step = trace.optimizer_steps[passes.step];
    const bool has_gradients =
        std::any_of(step.variables.begin(), step.variables.end(),
                    [](const HeldVariable& held) { return held.gradient && !held.gradient->all_zero(); });
    if (has_gradients && step.moment <= context.poisoned_at)
      by_line[{passes.frame, step.optimizer}].push_back(&passes);
  }
  const StepCounts counts(trace);
  const std::vector<ReadGradient> reads = read_gradients(trace);
  for (const auto& entry : by_line) {
    const DiscardedPasses& first = *entry.second.front();
    const bool is_for_another_step =
        !first.line_is_used && first.query != QueryId::none &&
        (reaches_an_unstepped_parameter(trace, stepped, trace.queries[first.query]) ||
         precedes_a_frozen_step(trace, trace.queries[first.query]));
    if (!is_for_another_step) judge(context, entry.second, counts, reads, findings);
  }
}

constexpr const Exemption* exemptions[] = {&read_first, &seen_by_hook, &now_and_then};
constexpr const Threshold* thresholds[] = {&steps_in_a_row};

}  // namespace
}  // namespace discards

extern const Rule discarded_gradient{
    .info = {.name = "discarded-gradient",
             .severity = Severity::warning,
             .summary = "no step uses any gradient of a backward pass, while other passes are used",
             .points_at = "the clearing",
             .why =
                 "A `zero_grad()` in every micro-batch leaves each step with the last one alone, so most of "
                 "the data is never learnt from. One between two losses drops the first. A pass counts as "
                 "used if any optimizer uses any part of it, so a GAN may clear its critic.",
             .dialect = Dialect::pytorch,
             .bad = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for index, batch in enumerate(torch.rand(6, 2)):
    optimizer.zero_grad()
    (w * batch).square().sum().backward()
    if index % 2 == 1:
        optimizer.step()
)",
             .good = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for index, batch in enumerate(torch.rand(6, 2)):
    (w * batch).square().sum().backward()
    if index % 2 == 1:
        optimizer.step()
        optimizer.zero_grad()
)",
             .exemptions = discards::exemptions,
             .thresholds = discards::thresholds,
             .horizon = Horizon::few_steps},
    .check = discards::check};

}  // namespace whygrad::analysis::rules
