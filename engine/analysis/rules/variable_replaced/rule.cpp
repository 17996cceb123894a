#include "engine/analysis/rules/variable_replaced/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

Wording describe_non_leaf(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const std::string name = identifier_or(context.index, missing.source, "t");
  return {.cause = fmt::format("it is the result of {}, not a leaf",
                               quoted_op(trace, trace.producer(missing.source))),
          .label = "this makes a new tensor",
          .reason = "`backward()` fills in `.grad` only for leaves: tensors that no recorded op produced",
          .help = fmt::format(
              "to train it, compute its initial value first and wrap that in `nn.Parameter(...)`; to look at "
              "its gradient, call `{}.retain_grad()` before `backward()`",
              name)};
}

Wording describe_rebinding(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const Replacement& replacement = missing.replacement;
  if (replacement.as_argument) {
    return {.cause = "a Keras weight that is passed to a `tf.function` becomes a plain tensor",
            .label = "this call passes only its value",
            .reason = "a Keras weight is no `tf.Variable`, so `tf.function` converts it as it would an array",
            .help = "pass the model or the layer, and take its weights inside the function"};
  }
  const std::string name = identifier_or(context.index, replacement.variable, "w");
  const OpInfo& op = context.index.op(replacement.tensor);
  const Phrases& words = phrases(trace);
  const std::string_view update = op.is(Operation::subtract) ? words.subtract_in_place
                                  : op.is(Operation::add)    ? words.add_in_place
                                                             : words.assign_in_place;
  return {.cause = fmt::format("this assignment puts a plain tensor in the place of the {}", words.leaf),
          .label = fmt::format("from here on `{}` is a tensor", name),
          .reason = std::string(words.why_rebinding_fails),
          .help = filled(update, name),
          .related = {{trace.location(creation_frame(trace, replacement.variable)),
                       fmt::format("it was a {}", words.leaf)}}};
}

void check_variable_replaced(const AnalysisContext& context, Findings& findings) {
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.cause != Cause::replaced) continue;
    const Replacement& replacement = missing.replacement;
    const auto describe = replacement.variable == ValueId::none ? describe_non_leaf : describe_rebinding;
    SourceFinding part =
        finding_about(context, missing, "variable-replaced", replacement.frame, [&, describe] {
          Wording wording = describe(context, missing);
          wording.cure = bind_cure(cures::keep_the_variable, std::cref(context), std::cref(missing));
          return wording;
        });
    part.node = context.trace.values[replacement.tensor].producer;
    if (!is_variable(context.trace, missing.source))
      part.further_cuts = [&] { return further_cuts(context, missing); };
    findings.add(std::move(part));
  }
}

}  // namespace

extern const Rule variable_replaced{
    .info = {.name = "variable-replaced",
             .summary = "a name that held a variable now holds a tensor",
             .points_at = "the assignment",
             .why = "`w = w - step` leaves the variable as it was and binds its name to a tensor, which no "
                    "tape watches. The first step works and the second gets None. In PyTorch the tensor is "
                    "no leaf, so its `.grad` stays None.",
             .bad = R"(w = tf.Variable(3.0)
for step in range(2):
    with tf.GradientTape() as tape:
        loss = w * w
    grad = tape.gradient(loss, w)
    w = w - 0.1 * grad
)",
             .good = R"(w = tf.Variable(3.0)
for step in range(2):
    with tf.GradientTape() as tape:
        loss = w * w
    grad = tape.gradient(loss, w)
    w.assign_sub(0.1 * grad)
)",
             .horizon = Horizon::few_steps},
    .check = check_variable_replaced};

}  // namespace whygrad::analysis::rules
