#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/rules/raised_findings.hpp"

namespace whygrad::analysis::cures {
namespace {

// Two ops have a usual way round their missing rule.
std::vector<Fix> avoid_missing_rule(const CureSite& site) {
  const Place call = place_of(site.code());
  if (!call) return {};
  const edits::Source& source = *call.source;
  Rewrite rewrite(source);
  if (call.qualified_name() == "torch.nn.functional.scaled_dot_product_attention") {
    rewrite.wrap(call.statement(), call.statement(),
                 "with $torch.nn.attention.sdpa_kernel($torch.nn.attention.SDPBackend.MATH):");
    return {restoring("choose the kernel that can be differentiated twice", rewrite)};
  }
  const Expr* images = edits::argument(call.expression, 0, "images");
  if (call.qualified_name() != "tensorflow.image.adjust_contrast" || !edits::is_safe_to_repeat(images))
    return {};
  const std::string mean = edits::fresh_name(source, "mean");
  rewrite
      .insert_before(call.statement(), mean + " = $tensorflow.reduce_mean($0, axis=[-3, -2], keepdims=True)",
                     {images})
      .replace(call.expression, fmt::format("($0 - {0}) * $1 + {0}", mean),
               {images, edits::argument(call.expression, 1, "contrast_factor")});
  return {restoring("change the contrast with ops that have gradients", rewrite)};
}

}  // namespace
}  // namespace whygrad::analysis::cures

namespace whygrad::analysis::rules {
namespace {

Wording describe_missing_rule(const Trace& trace, const Node& node) {
  const std::string op = quoted_op(trace, node);
  const std::string& name = trace.text(node.op);
  const Phrases& words = phrases(trace);
  return {.cause = filled(words.missing_rule, op, name),
          .label = filled(words.missing_rule_label, op, name),
          .reason = std::string(words.why_missing_rule),
          .help = op.find("attention") != std::string::npos
                      ? "choose the kernel that can be differentiated twice: `with "
                        "torch.nn.attention.sdpa_kernel(SDPBackend.MATH):`"
                      : filled(words.supply_rule, op, name),
          .cure = cures::avoid_missing_rule};
}

Wording describe_unregistered(const CutSite& site) { return describe_missing_rule(site.trace, site.node()); }

SourceFinding blame_missing_rule(const AnalysisContext& context, QueryId id, const QueryError& error) {
  const Trace& trace = context.trace;
  SourceFinding part{.rule = "unregistered-gradient",
                     .wording = {.cause = "an op on the path has no gradient rule", .label = "raises here"},
                     .node = error.node};
  if (error.node == NodeId::none) return part;
  part.frame = trace.nodes[error.node].frame;
  part.wording = describe_missing_rule(trace, trace.nodes[error.node]);
  part.wording.related.push_back({trace.location(trace.queries[id].frame), "raises here"});
  return part;
}

void check_unregistered_gradient(const AnalysisContext& context, Findings& findings) {
  report_raising_queries(context, QueryFault::no_gradient_rule, blame_missing_rule, findings);
}

}  // namespace

extern const Rule unregistered_gradient{
    .info = {.name = "unregistered-gradient",
             .summary = "the registry has no entry for an op, so the query raises",
             .points_at = "the forward op",
             .why =
                 "Some ops are neither differentiable nor declared non-differentiable. The error comes from "
                 "the gradient call and names only the op's internal name, far from the line that ran it.",
             .bad = R"(image = tf.Variable([[[0.2], [0.6]]])
with tf.GradientTape() as tape:
    vivid = tf.image.adjust_contrast(image, 2.0)
    loss = tf.reduce_sum(vivid * vivid)
tape.gradient(loss, image)
)",
             .good = R"(image = tf.Variable([[[0.2], [0.6]]])
with tf.GradientTape() as tape:
    mean = tf.reduce_mean(image)
    vivid = mean + 2.0 * (image - mean)
    loss = tf.reduce_sum(vivid * vivid)
tape.gradient(loss, image)
)"},
    .check = check_unregistered_gradient,
    .describe_cut = describe_unregistered};

}  // namespace whygrad::analysis::rules
