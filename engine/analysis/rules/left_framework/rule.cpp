#include "engine/analysis/rule.hpp"

#include "engine/analysis/ops/counterparts.hpp"
#include "engine/analysis/rules/left_framework/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

std::string advice_for_leaving(const CutSite& site) {
  const Trace& trace = site.trace;
  const std::string call = op_name(trace, site.node());
  const auto mentions = [&](std::string_view part) { return call.find(part) != std::string::npos; };
  if (mentions("predict")) return "call the model itself, `model(x)`, instead of `model.predict(x)`";
  if (mentions("numpy_function") || call == "PyFunc") {
    return "write the function with `tf` ops, or give it a gradient with `@tf.custom_gradient`";
  }
  if (call.ends_with("tensor") || call.ends_with("Tensor")) {
    return fmt::format("use `{}.stack` to join tensors; `{}` copies their numbers only",
                       phrases(trace).module, call);
  }

  if (const std::string same = counterpart_of(trace.run.dialect, call); !same.empty()) {
    return fmt::format("use `{}` instead of `{}`", same, call);
  }
  if (!host_call_info(call).is(Operation::convert)) {
    return fmt::format("compute this with `{}` ops instead of {}", phrases(trace).module,
                       quoted_op(trace, site.node()));
  }
  for (const Hop& hop : site.routes.route(site.hop.to)) {
    if (trace.values[hop.to].home != Home::host) break;
    const std::string next_call = op_name(trace, trace.nodes[hop.node]);
    if (const std::string same = counterpart_of(trace.run.dialect, next_call); !same.empty()) {
      return fmt::format("remove {}, and use `{}` instead of `{}`", quoted_op(trace, site.node()), same,
                         next_call);
    }
  }
  return fmt::format("remove {} and go on with the tensor itself", quoted_op(trace, site.node()));
}

Wording describe_left_framework(const CutSite& site) {
  const std::string_view framework = phrases(site.trace).framework;
  return {
      .cause = fmt::format("{} takes the value out of {}", quoted_op(site.trace, site.node()), framework),
      .label = fmt::format("leaves {} here", framework),
      .reason = fmt::format(
          "{} cannot record what NumPy or Python does with a number, so whatever comes back is a constant",
          phrases(site.trace).autodiff),
      .help = advice_for_leaving(site),
      .cure = bind_cure(cures::stay_in_framework, site, edits::Place())};
}

}  // namespace

extern const Rule left_framework{
    .info = {.name = "left-framework",
             .summary = "the value went through NumPy or a Python number",
             .points_at = "where it left",
             .why = "NumPy functions accept tensors without complaint, and `float()`, `.numpy()` and "
                    "`.item()` look harmless. The numbers come out right, but the result has no history.",
             .bad = R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    error = np.mean(w * w)
    loss = tf.sqrt(error)
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    error = tf.reduce_mean(w * w)
    loss = tf.sqrt(error)
tape.gradient(loss, w)
)"},
    .describe_cut = describe_left_framework};

}  // namespace whygrad::analysis::rules
