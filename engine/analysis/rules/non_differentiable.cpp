#include <algorithm>

#include "engine/analysis/cures/cuts/straight_through.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {
namespace {

// Takes one output out of `ctx.mark_non_differentiable(...)`.
std::vector<Fix> unmark_output(const CureSite& site, std::size_t output) {
  const Code code = site.code();
  if (code.expression == nullptr) return {};
  const edits::Definition forward =
      edits::method_of(edits::definition_of(*code.source, edits::receiver(code.expression)), "forward");
  if (!forward) return {};
  const edits::Block& body = edits::defined_by<syntax::Function>(forward.statement)->body;
  const auto* result = as<syntax::Return>(body.back());
  if (result == nullptr) return {};
  const auto* several = as<syntax::Display>(result->value);
  const std::string name = edits::dotted_name(
      several != nullptr && output < several->items.size() ? several->items[output] : result->value);
  for (const Stmt* statement : edits::statements_in(body)) {
    const Expr* call = bare_call(statement);
    if (!is_call_of(call, "mark_non_differentiable")) continue;
    const std::vector<Expr*>& marked = as<syntax::Call>(call)->arguments;
    const auto found = std::ranges::find(marked, name, edits::dotted_name);
    if (name.empty() || found == marked.end()) continue;
    Rewrite rewrite(*forward.source);
    return {restoring(fmt::format("do not mark `{}` as non-differentiable", name),
                      marked.size() == 1 ? rewrite.remove(statement) : rewrite.remove_item(call, *found))};
  }
  return {};
}

}  // namespace
}  // namespace whygrad::analysis::cures

namespace whygrad::analysis::rules {
namespace {

Wording describe_non_differentiable(const CutSite& site) {
  const Trace& trace = site.trace;
  const Node& node = site.node();
  const std::string op = quoted_op(trace, node);
  Wording wording{.cause = fmt::format("{} is not differentiable", op), .label = "the gradient stops here"};

  if (node.role == Role::custom) {
    wording.cause = fmt::format("the custom function {} gives this input no gradient", op);
    wording.reason = std::string(phrases(trace).why_custom_refuses);
    wording.help = std::string(phrases(trace).mend_custom_refusal);
    wording.cure = bind_cure(cures::unmark_output, row(site.hop.to) - node.outputs.first);
  } else if (site.index.op(node).has(Property::steps)) {
    wording.reason = "its result moves in steps, so the framework declares it non-differentiable";
    wording.help = fmt::format(
        "leave the rounding out while training, or use a straight-through estimator: `{}`",
        straight_through(trace,
                         op_name(trace, node).ends_with("//") ? "x // d" : op_name(trace, node) + "(x)"));
    wording.cure = bind_cure(cures::straight_through_fixes, site.hop.node);
  } else {
    wording.reason = fmt::format(
        "the op `{}` is declared non-differentiable, so the gradient stops at it without an error",
        trace.text(node.op));
    wording.help = fmt::format("compute this from differentiable ops{}, or give it a gradient with {}",
                               op.find("sample") == std::string::npos ? "" : " (to sample, use `rsample`)",
                               phrases(trace).custom_gradient);
  }
  return wording;
}

}  // namespace

extern const Rule non_differentiable{
    .info = {.name = "non-differentiable",
             .summary = "a float op on the path is declared to have no gradient",
             .points_at = "the op",
             .why = "`round`, `floor`, `ceil`, `//` and ops marked with `tf.no_gradient` take floats and "
                    "return floats, so nothing looks amiss, and their gradient is None.",
             .bad = R"(w = tf.Variable(0.37)
with tf.GradientTape() as tape:
    level = tf.round(8.0 * w)
    loss = tf.square(level - 5.0)
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable(0.37)
with tf.GradientTape() as tape:
    scaled = 8.0 * w
    level = scaled + tf.stop_gradient(tf.round(scaled) - scaled)
    loss = tf.square(level - 5.0)
tape.gradient(loss, w)
)"},
    .describe_cut = describe_non_differentiable};

}  // namespace whygrad::analysis::rules
