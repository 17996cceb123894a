#include <algorithm>

#include "engine/analysis/cut_findings.hpp"
#include "engine/analysis/history/choices.hpp"
#include "engine/analysis/history/failing_sources.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Exemption allowed_unused{
    .name = "allowed-unused",
    .reason = "the query says that some sources may be unused, and another query gives this one a gradient",
    .example = R"(import torch

shared, head = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
torch.autograd.grad((shared * head).square().sum(), [shared, head])
torch.autograd.grad(shared.square().sum(), [shared, head], allow_unused=True)
)",
    .dialect = Dialect::pytorch};

constexpr Threshold lasting_steps{
    "lasting-steps", 20, "a gradient that ends in steps that were only watched is a warning after this many"};

constexpr const Exemption* unconnected_exemptions[] = {&too_few_steps, &allowed_unused, &branch_not_taken};
constexpr const Threshold* unconnected_thresholds[] = {&steps_for_a_choice, &chance_of_a_gap, &lasting_steps};

// The last value that the source's data gets to before the query, and whether any op read its elements.
struct DeadEnd {
  ValueId last = ValueId::none;
  bool shape_was_read = false;
};

DeadEnd follow_to_dead_end(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const Moment end = trace.queries[missing.query].moment;
  DeadEnd dead_end;
  IdSet<ValueId> seen;
  for (std::vector<ValueId> pending{missing.source}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Use& use : context.index.uses(value)) {
      const Node& node = trace.nodes[use.node];
      if (use.node >= end || node.role == Role::gradient || node.role == Role::write) continue;
      const bool reads_data = context.index.edge(use).flow != Flow::shape_only;
      dead_end.shape_was_read |= !reads_data;
      for (const ValueId output : node.outputs) {
        if (!reads_data || !seen.insert(output)) continue;
        pending.push_back(output);
        const auto rank = [&](ValueId v) { return std::pair(trace.values[v].name != Symbol::empty, v); };
        if (dead_end.last == ValueId::none || rank(output) > rank(dead_end.last)) dead_end.last = output;
      }
    }
  }
  return dead_end;
}

// The nearest value that the source was made from and that the target does use.
ValueId connected_origin(const AnalysisContext& context, const MissingGradient& missing) {
  if (is_variable(context.trace, missing.source)) return ValueId::none;
  const Routes& routes = context.routes(missing.query);
  for (const ValueId origin : ancestors_up_to_variables(context.trace, {missing.source})) {
    if (routes.gradient_reaches(origin) && context.trace.values[origin].name != Symbol::empty) return origin;
  }
  return ValueId::none;
}

Wording describe_unconnected(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const Query& query = trace.queries[missing.query];
  const std::string target = quoted_target(trace, query);
  const std::string source = "`" + missing.name + "`";
  Wording wording{.cause = fmt::format("nothing that {} is computed from comes from here", target),
                  .label = "created here",
                  .reason = fmt::format("no data flows from {} to {}, so there is nothing to differentiate",
                                        source, target)};

  const ValueId first_target = query.targets.front();
  const bool was_dropped = missing.first_step && is_idle(context.index, missing.query, missing.source);
  const DeadEnd dead_end = was_dropped ? DeadEnd{} : follow_to_dead_end(context, missing);
  const ValueId origin = connected_origin(context, missing);
  if (contains(ancestors_up_to_variables(trace, {missing.source}), first_target)) {
    wording.cause = fmt::format("it is computed from {}, not the other way round", target);
    wording.help = "swap the arguments: the target comes first, then the sources";
  } else if (run_by_a_backward_pass(trace, trace.producer(first_target)) && dead_end.last != ValueId::none) {
    wording.cause = fmt::format("{} is itself a gradient, and does not vary with this source", target);
    wording.reason = "the function is linear in it, so the next derivative is 0, which comes back as `None`";
    wording.help = fmt::format("if 0 is the answer you expect, pass `{}`", phrases(trace).zero_fill);
  } else if (origin != ValueId::none) {
    wording.cause = fmt::format("{} is computed from {}, but not by way of this tensor", target,
                                quoted_value(trace, origin));
    wording.label = "a separate result, which the target never reads";
    wording.help = fmt::format("compute {} from {} itself, or ask for the gradient of {}", target, source,
                               quoted_value(trace, origin));
  } else if (missing.exemption == &branch_not_taken) {
    wording.cause =
        fmt::format("the branches that ran to compute {} do not use what is created here", target);
  } else if (dead_end.last != ValueId::none && trace.values[dead_end.last].domain != Domain::floating) {
    wording.cause = fmt::format("its data ends in {}, which at most steers the code that computes {}",
                                quoted_value(trace, dead_end.last), target);
    wording.related.push_back({trace.location(trace.producer(dead_end.last).frame), "its data ends here"});
    wording.help = "a branch or a count has no slope; to learn one, blend the alternatives with a sigmoid";
  } else if (dead_end.last != ValueId::none) {
    const std::string result = quoted_value(trace, dead_end.last);
    wording.cause = fmt::format("{} is computed from here, but {} never uses it", result, target);
    wording.related.push_back({trace.location(trace.producer(dead_end.last).frame), "its data ends here"});
    wording.help = fmt::format("make {} depend on {}, or check whether another value is used in its place",
                               target, result);
  } else if (missing.steps_to_settle > 0) {
    wording.cause =
        fmt::format("what is created here {} in computing {}",
                    missing.first_step ? "is no longer used" : "has not been used so far", target);
    wording.label = "created here";
  } else if (const std::optional<NodeId> condition = last_condition(context.index, missing.query);
             condition && !dead_end.shape_was_read) {
    wording.cause =
        fmt::format("what is created here is not used by the code that ran to compute {}", target);
    wording.related.push_back({trace.location(trace.nodes[*condition].frame), "this chose a branch"});
    wording.depends_on_values = true;
    wording.help = fmt::format(
        "if only the branch that was not taken uses {}, it gets no gradient from this input; otherwise use "
        "it, or leave it out of {}",
        source, query.kind == QueryKind::backward ? "the optimizer" : "the sources");
  } else {
    wording.cause = dead_end.shape_was_read
                        ? fmt::format("{} uses only the shape of what is created here", target)
                        : fmt::format("what is created here is {} used in computing {}",
                                      missing.first_step ? "no longer" : "never", target);
    wording.label = dead_end.shape_was_read ? "only its shape is read"
                    : missing.first_step    ? "created here"
                                            : "created here, and never used";
    wording.help = fmt::format("use {} in the computation, or leave it out of {}", source,
                               query.kind == QueryKind::backward ? "the optimizer" : "the sources");
  }
  if (missing.exemption == nullptr)
    blame_frozen_conditions(trace, context.frozen.deciding_before(query), "uses " + source, wording);
  return wording;
}

Wording describe_unseen_cut(const AnalysisContext& context, const MissingGradient& missing) {
  return {
      .cause = "the cause lies in code that whygrad could not see",
      .label = "created here",
      .reason = fmt::format("the recorded ops lead from here to {} with no cut, yet the gradient is `None`",
                            quoted_target(context.trace, context.trace.queries[missing.query])),
      .help = "look at the compiled code, extensions and hooks along the path"};
}

IdSet<VariableId> variables_that_got_a_gradient(const AnalysisContext& context) {
  IdSet<VariableId> served;
  for (const QueryVerdict& verdict : context.verdicts) {
    for (const SourceVerdict& source : verdict.sources) {
      if (got_a_gradient(source) && is_variable(context.trace, source.value))
        served.insert(context.trace.values[source.value].variable);
    }
  }
  return served;
}

void check_unconnected(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  const IdSet<VariableId> served = variables_that_got_a_gradient(context);
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.cause != Cause::unconnected && missing.cause != Cause::unseen) continue;
    const auto describe = missing.cause == Cause::unseen ? describe_unseen_cut : describe_unconnected;
    SourceFinding part = finding_about(context, missing, "unconnected", creation_frame(trace, missing.source),
                                       [&, describe] { return describe(context, missing); });
    part.node = trace.values[missing.source].producer;
    if (trace.queries[missing.query].allows_unused && served.contains(trace.values[missing.source].variable))
      part.exemption = &allowed_unused;
    findings.add(std::move(part));
  }
  // Only the ops could tell a cut from a schedule, so it is no error however long it lasts.
  for (const UnseenLoss& lost : context.unseen_losses) {
    const auto lacking = static_cast<std::int64_t>(lasting_steps.value) - lost.repeats;
    Wording wording = describe_unknown_origin("it is first `None`", lost.step);
    if (lacking > 0) wording.evidence.push_back(advice_to_settle(lacking));
    findings.add_for({lost.name, lost.source}, {.rule = "unconnected",
                                                .severity = Severity::warning,
                                                .exemption = lacking > 0 ? &too_few_steps : nullptr,
                                                .frame = lost.frame,
                                                .wording = std::move(wording),
                                                .repeats = lost.repeats,
                                                .first_step = lost.step});
  }
}

}  // namespace

extern const Rule unconnected{
    .info =
        {.name = "unconnected",
         .summary = "no data flows from the source to the target",
         .points_at = "where the source is created",
         .why =
             "The target does not depend on the source at all, not even through NumPy or a variable. Usually "
             "a layer is never called, a result is overwritten, or a similar name is used in its place.",
         .bad = R"(x = tf.constant([1.0, 2.0])
w = tf.Variable(0.5)
b = tf.Variable(0.1)
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(w * x)
tape.gradient(loss, [w, b])
)",
         .good = R"(x = tf.constant([1.0, 2.0])
w = tf.Variable(0.5)
b = tf.Variable(0.1)
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(w * x + b)
tape.gradient(loss, [w, b])
)",
         .exemptions = unconnected_exemptions,
         .thresholds = unconnected_thresholds},
    .check = check_unconnected};

}  // namespace whygrad::analysis::rules
