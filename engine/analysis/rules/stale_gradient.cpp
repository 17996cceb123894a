#include <algorithm>
#include <map>

#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/gradient_reads.hpp"
#include "engine/analysis/rules/untracked_weights.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules {
namespace staleness {
namespace {

constexpr Effect polluted{Severity::warning, "is read with a stale gradient",
                          "are read with stale gradients"};

constexpr Exemption running_total{
    "running-total", "the program takes the earlier gradient off again, so it knows that `.grad` is a sum",
    R"(x = torch.ones(2, requires_grad=True)
x.sin().sum().backward()
first = x.grad.clone()
x.cos().sum().backward()
second = x.grad - first
)",
    Dialect::pytorch};

constexpr Exemption momentum{"momentum",
                             "the program scales `.grad` down after its update, and so keeps it on purpose",
                             R"(w = torch.ones(2, requires_grad=True)
for step in range(3):
    (w * w).sum().backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
        w.grad *= 0.9
)",
                             Dialect::pytorch};

constexpr Threshold latest_turn{
    "latest-turn", 10,
    "the steps that an optimizer may take before the other's first turn, as a critic does"};

constexpr Exemption shared_loss{
    "shared-loss",
    "the other optimizer's loss is part of this one's first step too, or joins after a warm-up",
    R"(encoder, critic = torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)
encoding = torch.optim.SGD(encoder.parameters(), lr=0.1)
judging = torch.optim.SGD(critic.parameters(), lr=0.1)
for step in range(3):
    encoding.zero_grad()
    judging.zero_grad()
    critic(encoder(torch.ones(2))).square().backward()
    judging.step()
    encoder(torch.ones(2)).square().sum().backward()
    encoding.step()
)",
    Dialect::pytorch};

// One finding for each place and variable, which counts its repeats.
class Repeats {
 public:
  explicit Repeats(const TraceIndex& index) : index_(index) {}

  void add(ValueId source, SourceFinding part) {
    part.rule = "stale-gradient";
    part.source_name = index_.name(source);
    part.source = source;
    const auto [known, is_new] = parts_.try_emplace({part.frame, index_.trace.values[source].variable}, part);
    known->second.repeats += is_new ? 0 : 1;
  }
  void report(Findings& findings) const {
    for (const auto& entry : parts_) findings.add(entry.second);
  }

 private:
  const TraceIndex& index_;
  std::map<std::pair<FrameId, VariableId>, SourceFinding> parts_;
};

SourceFinding stale_step(const Trace& trace, FrameId frame, std::int64_t step, std::string help, Cure cure) {
  return {
      .effect = Effect::stale,
      .frame = frame,
      .wording = {.cause = "the last step's gradient was never cleared",
                  .label = "uses an earlier step's gradient again",
                  .reason =
                      "`backward()` adds to `.grad`, so each step applies the sum of all gradients so far",
                  .help = std::move(help),
                  .journey = {{at_fault({"earlier gradient", "is still in .grad"}), {"this step's gradient"}},
                              {waypoint_at(trace, frame, "step", "applies their sum")}},
                  .cure = std::move(cure)},
      .first_step = step};
}

// Whether a version of a variable is computed from a gradient that was read after a moment.
bool is_update(const Trace& trace, ValueId version, Moment after) {
  const std::vector<ValueId> operands =
      ancestors(trace, {version}, [&](const Node& node, const Edge& edge, ValueId output) {
        return trace.values[edge.from].producer >= after && node.role != Role::gradient &&
               (output == version || !is_variable(trace, output));
      });
  return std::any_of(operands.begin(), operands.end(),
                     [&](ValueId operand) { return trace.producer(operand).role == Role::gradient; });
}

// The first version from a moment on that is such an update. Writes such as a projection may lie around it.
ValueId first_update(const TraceIndex& index, VariableId variable, Moment after, Moment until) {
  ValueId version = index.next_version(index.version_at(variable, after));
  for (; version != ValueId::none && index.trace.values[version].producer < until;
       version = index.next_version(version)) {
    if (is_update(index.trace, version, after)) return version;
  }
  return ValueId::none;
}

// A value, and those that ops with no other input have made of it: `-x.detach().clone()`.
std::vector<ValueId> with_variants(const TraceIndex& index, ValueId value) {
  std::vector<ValueId> found{value};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Use& use : index.uses(found[next])) {
      const Node& node = index.trace.nodes[use.node];
      if (node.inputs.size() != 1 || node.role == Role::gradient) continue;
      for (const ValueId output : node.outputs) found.push_back(output);
    }
  }
  return found;
}

bool are_compared(const TraceIndex& index, ValueId one, ValueId another) {
  const IdSet<ValueId> others = set_of(with_variants(index, another));
  for (const ValueId variant : with_variants(index, one)) {
    for (const Use& use : index.uses(variant)) {
      const Node& node = index.trace.nodes[use.node];
      const auto is_other = [&](const Edge& edge) { return others.contains(edge.from); };
      if (index.op(node).is(Operation::subtract, Operation::compare) &&
          std::any_of(node.inputs.begin(), node.inputs.end(), is_other))
        return true;
    }
  }
  return false;
}

// The program sets `.grad` against what a named query gives for this pass's target alone.
bool is_taken_for_one_pass(const TraceIndex& index, const Query& pass, ValueId gradient) {
  if (pass.targets.size() != 1) return false;
  for (const ValueId target : with_variants(index, pass.targets.front())) {
    for (const Use& use : index.uses(target)) {
      const Node& node = index.trace.nodes[use.node];
      for (const ValueId answer : node.outputs) {
        if (node.role == Role::gradient && answer != gradient && are_compared(index, gradient, answer))
          return true;
      }
    }
  }
  return false;
}

// Gradients that no optimizer steps with: those of an update by hand, and those that are a program's result.
class CarriedOver {
 public:
  CarriedOver(const AnalysisContext& context, Repeats& repeats)
      : index_(context.index), trace_(context.trace), repeats_(repeats), reads_(read_gradients(trace_)) {
    for (const QueryId id : trace_.queries.ids()) {
      if (trace_.queries[id].kind != QueryKind::backward) continue;
      for (const Source& source : trace_.queries[id].sources)
        passes_[trace_.values[source.value].variable].push_back(id);
    }
  }

  void judge(QueryId id, VariableId variable) {
    const std::vector<QueryId>& passes = passes_[variable];
    const auto at = std::lower_bound(passes.begin(), passes.end(), id);
    if (at == passes.begin() || at == passes.end() || *at != id) return;
    const Query& pass = trace_.queries[id];
    const Query& earlier = trace_.queries[*std::prev(at)];
    const ValueId source = index_.version_at(variable, pass.moment);
    if (const ValueId update = first_update(index_, variable, pass.moment, trace_.now());
        update != ValueId::none) {
      const ValueId last_update = first_update(index_, variable, earlier.moment, pass.moment);
      if (last_update == ValueId::none) return;
      SourceFinding part = stale_step(trace_, trace_.producer(update).frame, pass.step,
                                      "set `.grad = None`, or call `.grad.zero_()`, after each update",
                                      bind_cure(cures::clear_after_update, trace_.producer(update).frame));
      if (is_decayed(*std::prev(at), last_update)) part.exemption = &momentum;
      return repeats_.add(source, std::move(part));
    }
    if (first_update(index_, variable, trace_.queries[passes.front()].moment, pass.moment) != ValueId::none)
      return;
    const ReadGradient* sum = result_after(id, variable);
    const ReadGradient* first = result_after(*std::prev(at), variable);
    if (sum == nullptr || (first == nullptr && !is_taken_for_one_pass(index_, pass, sum->gradient))) return;
    const bool is_total = first != nullptr && are_compared(index_, sum->gradient, first->gradient);
    repeats_.add(
        source,
        {.effect = polluted,
         .exemption = is_total ? &running_total : nullptr,
         .frame = sum->read->frame,
         .wording = {.cause = "`.grad` still holds the gradient of an earlier `backward()`",
                     .label = "reads a sum of gradients",
                     .reason = "`backward()` adds to `.grad` rather than replacing it",
                     .help =
                         is_total
                             ? ""
                             : "set `.grad = None` before each `backward()`, or use `torch.autograd.grad`",
                     .related = {{trace_.location(pass.frame), "this adds to what is there"}},
                     .cure = bind_cure(cures::clear_before_pass, pass.frame, sum->read->frame)},
         .query = id});
  }

 private:
  bool is_decayed(QueryId pass, ValueId update) const {
    const auto scales_it = [&](const Use& use) {
      return use.input == 0 && use.node > trace_.values[update].producer &&
             trace_.nodes[use.node].role != Role::op &&
             index_.op(use.node).is(Operation::multiply, Operation::divide);
    };
    return std::ranges::any_of(reads_after(trace_, reads_, pass), [&](const ReadGradient& each) {
      return trace_.values[each.read->value].variable == trace_.values[update].variable &&
             std::ranges::any_of(index_.uses(each.gradient), scales_it);
    });
  }

  const ReadGradient* result_after(QueryId pass, VariableId variable) const {
    for (const ReadGradient& each : reads_after(trace_, reads_, pass)) {
      if (trace_.values[each.read->value].variable == variable &&
          (is_computed_with(index_, each.gradient) ||
           is_taken_for_one_pass(index_, trace_.queries[pass], each.gradient)))
        return &each;
    }
    return nullptr;
  }

  const TraceIndex& index_;
  const Trace& trace_;
  Repeats& repeats_;
  std::vector<ReadGradient> reads_;
  std::map<VariableId, std::vector<QueryId>> passes_;  // that reach each
};

// A generator's loss leaves gradients in the critic. If the critic's first step went without them, they are
// what the last round left over, and no part of its objective.
void check_reused_passes(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  std::map<std::pair<FrameId, FrameId>, std::vector<const ReusedPass*>> by_lines;
  for (const ReusedPass& pass : trace.gradient_use->reused)
    by_lines[{trace.optimizer_steps[pass.step].frame, trace.queries[pass.query].frame}].push_back(&pass);
  for (const auto& [lines, passes] : by_lines) {
    const OptimizerStep& step = trace.optimizer_steps[passes.front()->step];
    SourceFinding part = stale_step(trace, step.frame, step_of_run(trace, step), "",
                                    bind_cure(cures::clear_for_each_step, step.frame));
    part.rule = "stale-gradient";
    part.repeats = static_cast<int>(passes.size());
    part.wording.cause = "the gradient of another optimizer's loss was not cleared";
    part.wording.reason =
        "`backward()` adds to the `.grad` of every parameter that it reaches, whichever optimizer holds it";
    part.wording.related.push_back({trace.location(lines.second), "this reaches these parameters too"});
    if (step.step == 0 || static_cast<double>(step.step) > latest_turn.value) {
      part.exemption = &shared_loss;
    } else {
      part.wording.help = "call this optimizer's `zero_grad()` right before its own `backward()`";
    }
    add_for_stepped(context, step, part, findings);
  }
}

void check(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  Repeats repeats(context.index);
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) {
      if (!held.stale || !held.gradient || held.gradient->all_zero()) continue;
      if (const ValueId value = context.index.version_at(held.variable, step.moment); value != ValueId::none)
        repeats.add(value, stale_step(trace, step.frame, step_of_run(trace, step),
                                      "call `optimizer.zero_grad()` once for each step, before `backward()`",
                                      bind_cure(cures::clear_for_each_step, step.frame)));
    }
  }
  if (!trace.gradient_use->carried.empty() && !trace.gradient_reads.empty()) {
    const IdSet<VariableId> stepped = stepped_variables(trace);
    CarriedOver carried_over(context, repeats);
    for (const CarriedGradients& carried : trace.gradient_use->carried) {
      for (const VariableId variable : carried.variables) {
        if (!stepped.contains(variable)) carried_over.judge(carried.query, variable);
      }
    }
  }
  repeats.report(findings);
  check_reused_passes(context, findings);
}

constexpr const Exemption* exemptions[] = {&running_total, &momentum, &shared_loss};
constexpr const Threshold* thresholds[] = {&latest_turn};
constexpr std::string_view consequences[] = {"lost-update", "exploding-gradient", "non-finite-loss"};

}  // namespace
}  // namespace staleness

extern const Rule stale_gradient{
    .info = {.name = "stale-gradient",
             .severity = Severity::warning,
             .summary = "a step uses a gradient that an earlier step already used",
             .points_at = "the step, or the read of `.grad`",
             .why =
                 "Without `zero_grad()` the gradients pile up, and training drifts or diverges with no "
                 "error. The same goes for a result that is read from `.grad` after each of several passes. "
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
)",
             .exemptions = staleness::exemptions,
             .thresholds = staleness::thresholds,
             .horizon = Horizon::few_steps},
    .check = staleness::check,
    .explains = staleness::consequences};

}  // namespace whygrad::analysis::rules
