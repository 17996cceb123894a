#include "engine/analysis/rules/not_traceable.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/rules/left_framework/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Exemption starves_nothing{"starves-nothing",
                                    "no source is seen to lose its gradient or its updates because of it",
                                    R"(w = tf.Variable(1.0)
decay = 0.1

@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = tf.square(w - 3.0) + decay * tf.square(w)
    w.assign_sub(0.1 * tape.gradient(loss, w))

for epoch in range(3):
    step()
    decay /= 2
)"};

constexpr const Exemption* traceable_exemptions[] = {&starves_nothing};

constexpr const char* run_it_eagerly =
    "`tf.config.run_functions_eagerly(True)` runs it as plain Python, more slowly";

Wording describe_value_in_graph(const Failure& failure) {
  if (failure.type == "OperatorNotAllowedInGraphError") {
    return {.cause = "Python branches or loops on a tensor while a function is traced",
            .label = "this tensor has no value yet",
            .reason =
                "`tf.function`, `fit` and the building of a layer run Python code once, on placeholders, and "
                "AutoGraph rewrites only "
                "the `if`, `for` and `while` statements of the functions that it converts",
            .help = fmt::format("use `tf.where`, `tf.cond`, `tf.while_loop` or `tf.unstack`; {}",
                                run_it_eagerly)};
  }
  return {.cause = "Python asks for the value of a tensor that is only part of a graph",
          .label = "this tensor has no value yet",
          .reason =
              "`tf.function`, `fit` and the building of a layer run Python code once, on placeholders, to "
              "make a graph",
          .help =
              "compute this with TensorFlow's ops, which also keeps the gradient. To see a value, use "
              "`tf.print`, or return it from the compiled function",
          .cure = cures::stay_in_graph};
}

Wording describe_variable_in_graph() {
  return {
      .cause = "a variable is created in every call of a compiled function",
      .label = "creates a variable each time",
      .reason =
          "a graph refers to variables that outlive it, so a function may create them only the first time "
          "that it is traced",
      .help =
          "create the variable, layer, metric or optimizer once, outside the function or in `__init__` "
          "or `build`. A new model or optimizer needs a new `tf.function`"};
}

Wording describe_escaped_graph() {
  return {.cause = "a tensor is used outside the loop, branch or compiled function that made it",
          .label = "uses a tensor that is out of scope",
          .reason =
              "a compiled function, a loop or an `if` on a tensor, and the building of a layer are traced as "
              "graphs of their own, and a Python list or an attribute keeps only a placeholder",
          .help =
              "collect a loop's results in a `tf.TensorArray`, or loop over Python's `range`. Return other "
              "results, or assign them to a `tf.Variable`. Compute what a layer keeps in `__init__`"};
}

void check_not_traceable(const AnalysisContext& context, Findings& findings) {
  const std::optional<Failure>& failure = context.trace.run.failure;
  if (!failure || !is_refused_by_a_graph(*failure)) return;
  findings.add({.rule = "not-traceable",
                .frame = failure->frame,
                .wording = failure->fault == FailureFault::value_in_graph ? describe_value_in_graph(*failure)
                           : failure->fault == FailureFault::variable_in_graph ? describe_variable_in_graph()
                                                                               : describe_escaped_graph()});
}

}  // namespace

bool is_refused_by_a_graph(const Failure& failure) {
  return failure.fault == FailureFault::value_in_graph || failure.fault == FailureFault::variable_in_graph ||
         failure.fault == FailureFault::escaped_graph;
}

std::vector<Finding> note_harmless_frozen_values(const AnalysisContext& context,
                                                 const std::vector<Finding>& findings) {
  std::set<std::string_view> told;
  for (const Finding& finding : findings) told.insert(finding.frozen.begin(), finding.frozen.end());
  Findings notes(context.trace);
  for (const FrozenValue* value : context.frozen.in_use()) {
    if (!told.insert(value->name).second) continue;
    Wording wording{.cause = "a compiled function goes on with an old value", .label = "read only once"};
    blame_frozen_value(context.trace, *value, wording);
    wording.related.clear();
    notes.add(
        {.rule = "not-traceable", .exemption = &starves_nothing, .frame = value->frame, .wording = wording});
  }
  return notes.finish();
}

extern const Rule not_traceable{
    .info =
        {.name = "not-traceable",
         .summary = "a compiled function does what a graph cannot, and TensorFlow raises",
         .points_at = "the line that raises",
         .why = "`tf.function` and `fit` run Python code once, on placeholders, and then repeat the ops that "
                "it made. That code cannot see a tensor's value, create a variable in every call, or keep a "
                "tensor from inside a loop or a branch on tensors.",
         .bad = R"(w = tf.Variable([2.0, 1.0])

@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(w * w) / w.numpy().max()
    return tape.gradient(loss, w)

step()
)",
         .good = R"(w = tf.Variable([2.0, 1.0])

@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(w * w) / tf.reduce_max(w)
    return tape.gradient(loss, w)

step()
)",
         .exemptions = traceable_exemptions},
    .check = check_not_traceable};

}  // namespace whygrad::analysis::rules
