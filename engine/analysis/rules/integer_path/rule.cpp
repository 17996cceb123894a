#include "engine/analysis/rule.hpp"

#include "engine/analysis/rules/integer_path/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

std::string advice_for_integers(const CutSite& site) {
  const Trace& trace = site.trace;
  const Domain domain = trace.values[site.hop.to].domain;
  if (domain == Domain::text) return "pass the numbers on as a float tensor, not as text";
  if (domain == Domain::boolean) {
    return fmt::format(
        "train with a soft version, such as the probability itself or `{}.sigmoid(k * (x - threshold))`, and "
        "keep the comparison for metrics",
        phrases(trace).module);
  }
  if (site.index.op(site.node()).has(Property::positions)) {
    return fmt::format(
        "train on the scores themselves, with cross-entropy or a `{}` as weights, and keep {} for "
        "predictions",
        phrases(trace).softmax, quoted_op(trace, site.node()));
  }
  return fmt::format(
      "keep the value a float; if it must be whole, round it with a straight-through estimator: `{}`",
      straight_through(trace, phrases(trace).round));
}

Wording describe_integer_path(const CutSite& site) {
  const Trace& trace = site.trace;
  const Value& result = trace.values[site.hop.to];
  const std::string& dtype = trace.text(result.dtype);
  const std::string reason =
      "only floating-point values have gradients, and casting back to a float does not restore one";
  if (site.hop.from == site.hop.to) {
    return {.cause = fmt::format("its dtype is {}", dtype),
            .label = fmt::format("this is {}", dtype),
            .reason = reason,
            .help = fmt::format("create it as a float: write `1.0` for `1`, or pass `dtype={}.float32`",
                                phrases(trace).module),
            .cure = bind_cure(cures::create_as_float, site)};
  }
  const std::string_view kind = result.domain == Domain::text      ? "text"
                                : result.domain == Domain::boolean ? "booleans"
                                                                   : "integers";
  return {.cause = fmt::format("{} turns the value into {}", quoted_op(trace, site.node()), kind),
          .label = fmt::format("{} becomes {} here", trace.text(trace.values[site.hop.from].dtype), dtype),
          .reason = reason,
          .help = advice_for_integers(site),
          .cure = bind_cure(cures::bridge_integers, site)};
}

}  // namespace

extern const Rule integer_path{
    .info = {.name = "integer-path",
             .summary = "the value is an integer, a boolean or a string somewhere on the path",
             .points_at = "where it first is one",
             .why = "An argmax, a comparison or a cast to an integer has no slope. Casting the result back "
                    "to a float hides that the gradient is gone.",
             .bad = R"(w = tf.Variable([0.3, 0.8])
with tf.GradientTape() as tape:
    chosen = tf.cast(w > 0.5, tf.float32)
    loss = tf.reduce_sum(chosen)
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable([0.3, 0.8])
with tf.GradientTape() as tape:
    chosen = tf.sigmoid(10.0 * (w - 0.5))
    loss = tf.reduce_sum(chosen)
tape.gradient(loss, w)
)"},
    .describe_cut = describe_integer_path};

}  // namespace whygrad::analysis::rules
