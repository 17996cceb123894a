#include <algorithm>

#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

bool recorded_between(const CutSite& site, std::size_t first, std::size_t end) {
  for (std::size_t at = first; at < end; ++at) {
    if (site.trace.recorded_by(site.query.tape, site.trace.nodes[static_cast<NodeId>(at)])) return true;
  }
  return false;
}

// The pause that was still in force when the op ran.
const Pause* pause_in_force(const CutSite& site) {
  const Pause* last = nullptr;
  for (const Pause& pause : site.trace.pauses) {
    if (pause.tape == site.query.tape && pause.moment <= site.hop.node) last = &pause;
  }
  return last != nullptr && !recorded_between(site, row(last->moment), row(site.hop.node)) ? last : nullptr;
}

// An outer tape that heard the op goes on listening after the reset, and the one that was reset does not.
const Pause* reset_after(const CutSite& site) {
  const Trace& trace = site.trace;
  const Pause* reset = reset_that_began(trace, site.query.tape);
  if (reset == nullptr || reset->moment <= site.hop.node) return nullptr;
  const auto has_ended = [&](TapeId tape) {
    return !trace.nodes.contains(reset->moment) || !trace.recorded_by(tape, trace.nodes[reset->moment]);
  };
  return std::ranges::any_of(trace.tape_set(site.node().listening), has_ended) ? reset : nullptr;
}

Wording describe_unrecorded_gradient(const CutSite& site) {
  if (is_ambient(site.trace, site.query.tape)) {
    return {.cause = "this gradient is taken without `create_graph=True`",
            .label = "its result is a constant",
            .reason = "autograd records the ops of a backward pass only when asked to",
            .help = "pass `create_graph=True` to differentiate this gradient again",
            .cure = cures::create_graph};
  }
  return {.cause = "this gradient is taken while the outer tape is not recording",
          .label = "the outer tape does not see this",
          .reason =
              "`tape.gradient` runs ops like any other code, and an outer tape records them only while it is "
              "open",
          .help = "move this call inside the outer tape's `with` block",
          .cure = bind_cure(cures::move_into_tape, site)};
}

Wording describe_no_grad(const CutSite& site, const std::string& op, const Pause* pause) {
  Wording wording{.cause = fmt::format("{} runs with gradients turned off", op),
                  .label = "not recorded",
                  .reason = "with grad mode off, autograd keeps no history, so the result is a constant",
                  .help = "run this with gradients enabled"};
  const Location place = site.trace.location(site.node().frame);
  if (pause == nullptr &&
      site.trace.source_line(place.file, place.span.line).find(".sample(") != std::string_view::npos) {
    wording.cause = "`sample()` draws with gradients turned off";
    wording.help =
        "use `rsample()`, which keeps the gradient; if the distribution has none, train on `log_prob` of the "
        "sample";
    wording.cure = cures::draw_with_gradient;
  }
  if (pause == nullptr) return wording;
  const std::string& call = site.trace.text(pause->call);
  const std::string line = line_text(site.trace, pause->frame, site.node().frame);
  wording.cause = fmt::format("{} runs under `{}`", op, call.empty() ? "no_grad" : call);
  wording.related.push_back({site.trace.location(pause->frame), "gradients are turned off here"});
  wording.cure = bind_cure(cures::end_pause, site, *pause);
  if (call.find("set_grad_enabled") != std::string::npos) {
    wording.help = fmt::format(
        "turn gradients on again after {}, or use `with torch.no_grad():` there, which does", line);
  } else if (call.find("checkpoint") != std::string::npos) {
    wording.reason =
        "a reentrant checkpoint runs its function again only if one of its inputs requires a gradient";
    wording.help = "pass `use_reentrant=False`";
    wording.cure = cures::checkpoint_without_reentry;
  } else {
    wording.help = fmt::format("take this computation out of the `{}` of {}", call, line);
  }
  return wording;
}

Wording describe_capture(const CutSite& site) {
  const std::string read = quoted_value(site.trace, site.hop.from);
  return {
      .cause = fmt::format("the function of this `tf.py_function` reads {} from outside", read),
      .label = "only `inp` gets a gradient",
      .reason =
          "to a tape, `tf.py_function` is one op whose inputs are `inp`; whatever else its function "
          "reads is a constant",
      .help = fmt::format(
          "add {} to `inp` and take it as a parameter, or call the function without `tf.py_function`", read)};
}

Wording describe_outside_tape(const CutSite& site) {
  const Trace& trace = site.trace;
  const Node& node = site.node();
  if (node.role == Role::gradient || frame_of(trace, site.hop) != node.frame)
    return describe_unrecorded_gradient(site);
  if (node.capture) return describe_capture(site);
  const std::string op = quoted_op(trace, node);
  const Pause* pause = pause_in_force(site);
  if (is_ambient(trace, site.query.tape)) return describe_no_grad(site, op, pause);

  Wording wording{.label = "not recorded",
                  .reason = "a tape can differentiate only the ops that ran while it was recording",
                  .cure = bind_cure(cures::move_into_tape, site)};
  const FrameId tape = site.query.tape == TapeId::none ? FrameId::none : trace.tapes[site.query.tape].frame;
  const std::string block = fmt::format("the `with` block of {}", line_text(trace, tape, node.frame));
  if (pause != nullptr) {
    // A JSON model has no such call to be told of.
    const std::string& call = trace.text(pause->call);
    const Location place = trace.location(pause->frame);
    const bool is_spelt = trace.source_line(place.file, place.span.line).find(call) != std::string_view::npos;
    wording.cause = is_spelt ? fmt::format("{} runs under `{}`", op, call)
                             : fmt::format("{} runs while the tape is paused", op);
    wording.related.push_back({trace.location(pause->frame), "the tape is paused here"});
    wording.help = fmt::format("move this computation out of the pause that begins on {}",
                               line_text(trace, pause->frame, node.frame));
    wording.cure = bind_cure(cures::end_pause, site, *pause);
  } else if (const Pause* reset = reset_after(site)) {
    wording.cause = fmt::format("`reset()` makes the tape forget {}", op);
    wording.reason = "a tape that is reset drops all that it has recorded";
    wording.related.push_back({trace.location(reset->frame), "the tape is reset here"});
    wording.help = fmt::format("compute this after {}, or remove the `reset()`",
                               line_text(trace, reset->frame, node.frame));
    wording.cure = bind_cure(cures::move_after_reset, site, *reset);
  } else if (tape == site.query.frame) {
    // One call, such as `fit`, opens the tape and asks it, so the user has no block to move anything into.
    wording.cause = fmt::format("{} runs once, outside the training step", op);
    wording.help = "compute it in the layer's `call`, so that every step computes it anew";
  } else if (recorded_between(site, 0, row(site.hop.node))) {
    wording.cause = fmt::format("{} runs after the tape has closed", op);
    wording.related.push_back({trace.location(tape), "the tape records only inside this block"});
    wording.help = fmt::format("indent this line into {}", block);
  } else {
    wording.cause = fmt::format("{} runs before the tape opens", op);
    wording.related.push_back({trace.location(tape), "recording begins here"});
    wording.help = fmt::format("move this computation into {}", block);
  }
  return wording;
}

}  // namespace

extern const Rule outside_tape{
    .info = {.name = "outside-tape",
             .summary = "an op on the path ran while the tape was not recording",
             .points_at = "the first such op",
             .why =
                 "Every op between the source and the target must run inside the tape's block. One that runs "
                 "before it, after it, under `stop_recording` or under PyTorch's `no_grad` gives a constant.",
             .bad = R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    errors = tf.square(w - 3.0)
loss = tf.reduce_mean(errors)
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    errors = tf.square(w - 3.0)
    loss = tf.reduce_mean(errors)
tape.gradient(loss, w)
)"},
    .describe_cut = describe_outside_tape};

}  // namespace whygrad::analysis::rules
