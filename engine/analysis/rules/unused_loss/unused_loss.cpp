#include "engine/analysis/journey.hpp"
#include "engine/analysis/objective/occurrences.hpp"
#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/unused_loss/loose_scalars.hpp"

namespace whygrad::analysis::rules {
namespace {

using namespace objective;

constexpr Threshold least_steps{.name = "least-unused-steps",
                                .value = 3,
                                .meaning = "in how many steps in a row a scalar must be left unused"};

constexpr Exemption logged{.name = "logged",
                           .reason = "the program reads its value, as it would a metric's",
                           .example = R"(w = tf.Variable([1.0, 2.0])
for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(w))
        size = tf.reduce_sum(tf.abs(w))
    w.assign_sub(0.1 * tape.gradient(loss, w))
    print(size)
)"};

constexpr Exemption final_metric{
    .name = "final-metric",
    .reason = "it measures the predictions that the loss scores, and its last value is read",
    .example = R"(w = tf.Variable([1.0, 2.0])
y = tf.constant([0.5, -1.0])
for step in range(3):
    with tf.GradientTape() as tape:
        guess = 2.0 * w
        loss = tf.reduce_mean(tf.square(guess - y))
        error = tf.reduce_mean(tf.abs(guess - y))
    w.assign_sub(0.1 * tape.gradient(loss, w))
print(error)
)"};

constexpr Exemption evaluation{
    .name = "evaluation",
    .reason = "it has a forward pass of its own after each step, as a validation loss does",
    .example = R"(w = torch.nn.Parameter(torch.ones(2, 1))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(4):
    optimizer.zero_grad()
    (torch.randn(4, 2) @ w).square().mean().backward()
    optimizer.step()
    validation = (torch.randn(4, 2) @ w).square().mean()
)",
    .dialect = Dialect::pytorch};

constexpr Exemption starved_source{
    .name = "starved-source",
    .reason = "a source that it would train has a finding of its own, for the gradient that it lacks",
    .example = R"(w = tf.Variable([1.0, 2.0])
extra = tf.Variable([0.5, 0.5])  # whygrad: ignore[unconnected]
for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(w))
        auxiliary = tf.reduce_sum(extra * w)
    w.assign_sub(0.1 * tape.gradient(loss, [w, extra])[0])
)"};

constexpr Exemption warm_up{
    .name = "warm-up",
    .reason = "it is differentiated in other steps, or at the end of an inner optimisation",
    .example = R"(w = tf.Variable([1.0, 2.0])
for step in range(5):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(w))
        penalty = tf.reduce_sum(tf.abs(w))
        if step >= 3:
            loss = loss + penalty
    w.assign_sub(0.1 * tape.gradient(loss, w))
)"};

constexpr Exemption read_elsewhere{
    .name = "read-elsewhere",
    .reason = "a line that did not run in the recorded steps may use it, as a later phase or a log would",
    .example = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(3):
    loss = (w * w).sum()
    penalty = w.abs().sum()
    if step >= 1000:
        loss = loss + penalty
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
)",
    .dialect = Dialect::pytorch};

constexpr const Exemption* exemptions[] = {&logged,         &final_metric, &evaluation,
                                           &starved_source, &warm_up,      &read_elsewhere};
constexpr const Threshold* thresholds[] = {&least_steps};

// Nobody records a backward pass, or adds to the loss, only to watch the result.
bool is_made_to_be_minimised(const OwnWork& work) { return work.uses_gradient || work.extends_loss; }

// The program reports a total that it does not minimise. A penalty on the weights alone may be the
// optimizer's to apply, and in a run that was cut short the rest may have been about to join.
bool is_reported_as_the_loss(const Run& run, const OwnWork& work) {
  const bool ran_to_its_end = !run.stopped && !run.truncated && !run.failure;
  return ran_to_its_end && work.extends_loss && (work.scores_outputs || work.runs_a_layer) &&
         !work.has_trained_part;
}

const Exemption* exemption_for(const Run& run, const LooseScalar& scalar) {
  if (scalar.joins_in_other_steps) return &warm_up;
  if (scalar.is_read && !is_reported_as_the_loss(run, scalar.work)) return &logged;
  if (scalar.work.has_starved_source) return &starved_source;
  if (scalar.is_read) return nullptr;
  if (!scalar.reach) return scalar.work.uses_gradient ? nullptr : &read_elsewhere;
  if (scalar.reach == Reach::any) return &read_elsewhere;
  if (scalar.is_overwritten || is_made_to_be_minimised(scalar.work)) return nullptr;
  if (scalar.follows_the_step && scalar.work.runs_a_layer) return &evaluation;
  if (scalar.reach == Reach::none) return nullptr;
  if (scalar.reach == Reach::last_pass) return &read_elsewhere;
  const bool is_metric = !scalar.work.runs_a_layer && (scalar.work.reads_data || scalar.work.is_linear);
  return is_metric ? &final_metric : nullptr;
}

// The outermost assignment is where the program last had it in hand.
const Binding* last_binding(const Trace& trace, ValueId value) {
  const auto found = std::find_if(trace.bindings.rbegin(), trace.bindings.rend(),
                                  [&](const Binding& binding) { return binding.value == value; });
  return found == trace.bindings.rend() ? nullptr : &*found;
}

// Of the step's queries, the last asks for the loss. Earlier ones may belong to a penalty.
const Query& query_of_loss(const Trace& trace, QueryId near) {
  const Query* chosen = &trace.queries[near];
  const auto asks_for_parameters = [&](const Query& query) {
    return std::any_of(query.sources.begin(), query.sources.end(), [&](const Source& source) {
      return is_variable(trace, source.value) &&
             trace.variables[trace.values[source.value].variable].parameter;
    });
  };
  for (std::size_t next = row(near) + 1; next < trace.queries.size() && !asks_for_parameters(*chosen);
       ++next) {
    const Query& later = trace.queries[static_cast<QueryId>(next)];
    if (later.step != chosen->step || later.targets.empty()) break;
    chosen = &later;
  }
  return *chosen;
}

SourceFinding finding_for(const LossGraph& graph, const LooseScalar& scalar, const Binding* binding) {
  const Trace& trace = graph.trace;
  const Node& node = trace.producer(scalar.first);
  const std::string name =
      binding != nullptr ? "`" + trace.text(binding->name) + "`" : quoted_value(trace, scalar.first);
  SourceFinding finding{.rule = "unused-loss",
                        .effect = wrong_objective,
                        .exemption = exemption_for(trace.run, scalar),
                        .frame = binding != nullptr ? binding->frame : node.frame,
                        .query = scalar.query,
                        .node = trace.values[scalar.first].producer,
                        .repeats = static_cast<int>(scalar.steps),
                        .first_step = graph.late_step(scalar.query)};
  Wording& wording = finding.wording;
  wording.cause = fmt::format("{} is computed with a gradient, and no backward pass {}includes it", name,
                              scalar.joins_in_other_steps ? "of its step " : "");
  wording.label = "is left out of the loss";
  if (finding.exemption != nullptr) return finding;

  wording.reason = "only what flows into the differentiated loss has any effect on training";
  wording.help =
      fmt::format("add it to the loss; if it is only a metric, compute it {}", phrases(trace).unrecorded);
  if (scalar.is_overwritten) {
    wording.cause = fmt::format(
        "{} is computed several times in each step, and only its last value is differentiated", name);
    wording.label = "is replaced in the next pass";
    wording.help = "sum the values of all passes, or take the gradient inside the loop";
  } else if (scalar.work.extends_loss) {
    wording.help = "take the gradient of this sum, and not of its part";
  }
  wording.evidence.push_back(fmt::format("unused in all {} steps that were recorded op by op", scalar.steps));
  const Query& query = query_of_loss(trace, scalar.query);
  const Location loss = trace.location(scalar.is_overwritten || scalar.work.extends_loss
                                           ? query.frame
                                           : trace.producer(query.targets.front()).frame);
  if (loss.known() && !same_line(loss, trace.location(finding.frame)))
    wording.related.push_back({loss, "differentiated without it"});
  Waypoint unused = waypoint_at(trace, finding.frame, unmarked_text(spans_of(name)), wording.label);
  wording.journey = {{dead_end(at_fault(std::move(unused))), waypoint_of(trace, query.targets.front())},
                     {waypoint_at(trace, query.frame, "backward pass")}};
  return finding;
}

void check_unused_loss(const AnalysisContext& context, Findings& findings) {
  const LossGraph graph(context);
  for (const LooseScalar& scalar : find_loose_scalars(graph)) {
    if (static_cast<double>(scalar.steps) < least_steps.value || !scalar.in_every_step) continue;
    if (!scalar.work.reduces) continue;
    const Binding* binding = last_binding(graph.trace, scalar.first);
    // What a library computes and does not hand over is not the program's to use.
    const bool is_in_hand = binding != nullptr || scalar.reach == Reach::none;
    const bool is_dropped_on_purpose = binding != nullptr && graph.trace.text(binding->name).starts_with('_');
    if (is_in_hand && !is_dropped_on_purpose) findings.add(finding_for(graph, scalar, binding));
  }
}

}  // namespace

extern const Rule unused_loss{
    .info = {.name = "unused-loss",
             .severity = Severity::warning,
             .summary = "a scalar is computed with a gradient in every step, and nothing uses it",
             .points_at = "where it is computed",
             .why =
                 "A penalty or a second loss that is never added to the loss has no effect. Every parameter "
                 "still gets a gradient from the other terms, so nothing else shows that it is missing.",
             .bad = R"(w = tf.Variable([1.0, 2.0])
for step in range(3):
    with tf.GradientTape() as tape:
        penalty = 0.1 * tf.reduce_sum(tf.abs(w))
        loss = tf.reduce_sum(tf.square(w - 3.0))
    w.assign_sub(0.1 * tape.gradient(loss, w))
)",
             .good = R"(w = tf.Variable([1.0, 2.0])
for step in range(3):
    with tf.GradientTape() as tape:
        penalty = 0.1 * tf.reduce_sum(tf.abs(w))
        loss = tf.reduce_sum(tf.square(w - 3.0)) + penalty
    w.assign_sub(0.1 * tape.gradient(loss, w))
)",
             .exemptions = exemptions,
             .thresholds = thresholds,
             .needs_the_end = true},
    .check = check_unused_loss};

}  // namespace whygrad::analysis::rules
