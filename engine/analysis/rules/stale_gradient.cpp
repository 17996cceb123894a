#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {
namespace {

void check_stale_gradient(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  std::map<std::pair<FrameId, VariableId>, Complaint> complaints;
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) {
      const ValueId value = study.index.version_at(held.variable, step.moment);
      if (!held.stale || !held.gradient || held.gradient->all_zero() || value == ValueId::none) continue;
      const auto [known, is_new] = complaints.try_emplace({step.frame, held.variable});
      if (!is_new) {
        ++known->second.repeats;
        continue;
      }
      known->second = {
          .rule = "stale-gradient",
          .effect = Effect::stale,
          .frame = step.frame,
          .wording =
              {.cause = "the last step's gradient was never cleared",
               .label = "uses an earlier step's gradient again",
               .reason = "`backward()` adds to `.grad`, so each step applies the sum of all gradients so far",
               .help = "call `optimizer.zero_grad()` once for each step, before `backward()`"},
          .source_name = study.index.name(value),
          .source = value,
          .first_step = step.step};
    }
  }
  for (const auto& entry : complaints) findings.add(entry.second);
}

}  // namespace

extern const Rule stale_gradient{
    .info =
        {.name = "stale-gradient",
         .severity = Severity::warning,
         .summary = "a step uses a gradient that an earlier step already used",
         .points_at = "the step",
         .why = "Without `zero_grad()` the gradients pile up, and training drifts or diverges with no error. "
                "Accumulating several backward passes into one step is fine.",
         .dialect = Dialect::pytorch,
         .bad = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(3):
    (w * w).sum().backward()
    optimizer.step()
)",
         .good = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(3):
    optimizer.zero_grad()
    (w * w).sum().backward()
    optimizer.step()
)"},
    .check = check_stale_gradient};

}  // namespace whygrad::analysis::rules
