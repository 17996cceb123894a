#include "engine/analysis/rules/not_watched/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

struct Unwatched {
  FrameId frame = FrameId::none;
  Wording wording;
};

Unwatched without_requires_grad(const AnalysisContext& context, const MissingGradient& missing,
                                const Watch* last_change) {
  const Trace& trace = context.trace;
  const std::string name = identifier_or(context.index, missing.source, "t");
  const bool frozen_later = last_change != nullptr && !last_change->on && last_change->frame != FrameId::none;
  return {frozen_later ? last_change->frame : creation_frame(trace, missing.source),
          {.cause = frozen_later ? "`requires_grad` is turned off here"
                                 : "it is created with `requires_grad=False`",
           .label = frozen_later ? "frozen here" : "created here",
           .reason = std::string(phrases(trace).why_unwatched),
           .help = frozen_later ? "leave `requires_grad` on for what should train"
                                : fmt::format("call `{}.requires_grad_()` before using it", name),
           .cure = bind_cure(frozen_later ? cures::thaw_what_should_train : cures::require_gradient,
                             std::cref(context), std::cref(missing))}};
}

// The reset that made a query's tape forget that it was told to watch a source, or null.
const Pause* reset_after_watch(const TraceIndex& index, const Query& query, ValueId source) {
  const Pause* reset = reset_that_began(index.trace, query.tape);
  if (reset == nullptr || row(query.tape) == 0) return nullptr;
  const auto before = static_cast<TapeId>(row(query.tape) - 1);
  return index.last_watch(before, source, reset->moment) != nullptr ? reset : nullptr;
}

Unwatched explain_unwatched(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const Query& query = trace.queries[missing.query];
  const std::string name = identifier_or(context.index, missing.source, "x");
  const Value& value = trace.values[missing.source];
  const Watch* last = context.index.last_watch(query.tape, missing.source, query.moment);

  Unwatched found{creation_frame(trace, missing.source),
                  {.label = "created here", .reason = std::string(phrases(trace).why_unwatched)}};
  Wording& wording = found.wording;
  wording.cure = bind_cure(cures::watch_source, std::cref(context), std::cref(missing));
  const Node& made = trace.producer(missing.source);
  const bool became_a_variable_late = made.role == Role::variable && !made.inputs.empty() &&
                                      !context.routes(missing.query).reaches(missing.source);
  if (became_a_variable_late || (last != nullptr && last->on)) {
    const FrameId watched_at = became_a_variable_late ? made.frame : last->frame;
    if (became_a_variable_late) found.frame = creation_frame(trace, made.inputs[0].from);
    wording.cause = std::string(phrases(trace).watched_late);
    wording.related.push_back({trace.location(watched_at), "too late"});
    wording.help =
        fmt::format("move {} before the first use of `{}`", line_text(trace, watched_at, found.frame), name);
    wording.cure = bind_cure(cures::watch_earlier, std::cref(context), std::cref(missing), watched_at);
  } else if (is_ambient(trace, query.tape)) {
    return without_requires_grad(context, missing, last);
  } else if (const Pause* reset = reset_after_watch(context.index, query, missing.source)) {
    wording.cause = "`reset()` makes the tape forget that it was told to watch it";
    wording.related.push_back({trace.location(reset->frame), "the tape is reset here"});
    wording.help = fmt::format("call `tape.watch({})` again after {}", name,
                               line_text(trace, reset->frame, found.frame));
  } else if (value.home == Home::host) {
    wording.cause = "it is a NumPy value, not a tensor";
    wording.help = fmt::format("write `{0} = tf.Variable({0})` and compute with that", name);
  } else if (value.variable == VariableId::none) {
    wording.cause = "it is a plain tensor, and the tape was not told to watch it";
    wording.help = fmt::format(
        "make it a `tf.Variable`, or call `tape.watch({})` first thing inside the `with` block", name);
  } else if (!trace.variables[value.variable].trainable) {
    wording.cause = "it is created with `trainable=False`, so the tape does not watch it";
    wording.help = fmt::format("remove `trainable=False`, or call `tape.watch({})`", name);
  } else {
    wording.cause = "the tape has `watch_accessed_variables=False`, and was not told to watch it";
    wording.related.push_back(
        {trace.location(trace.tapes[query.tape].frame), "this tape watches nothing by itself"});
    wording.help = fmt::format("call `tape.watch({})` inside the `with` block", name);
  }
  return found;
}

void check_not_watched(const AnalysisContext& context, Findings& findings) {
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.cause != Cause::not_watched) continue;
    const Unwatched found = explain_unwatched(context, missing);
    SourceFinding part =
        finding_about(context, missing, "not-watched", found.frame, [found] { return found.wording; });
    part.node = context.trace.values[missing.source].producer;
    part.further_cuts = [&] { return further_cuts(context, missing); };
    findings.add(std::move(part));
  }
}

}  // namespace

extern const Rule not_watched{
    .info = {.name = "not-watched",
             .summary = "the tape does not follow the source",
             .points_at = "where the source is created or frozen",
             .why = "A tape watches trainable variables by itself, and nothing else: not constants, not "
                    "variables with `trainable=False`, and not what was used before `tape.watch`. In PyTorch "
                    "the same goes for a tensor with `requires_grad=False`.",
             .bad = R"(x = tf.constant(3.0)
with tf.GradientTape() as tape:
    y = x * x
tape.gradient(y, x)
)",
             .good = R"(x = tf.constant(3.0)
with tf.GradientTape() as tape:
    tape.watch(x)
    y = x * x
tape.gradient(y, x)
)"},
    .check = check_not_watched};

}  // namespace whygrad::analysis::rules
