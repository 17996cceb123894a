#include "engine/analysis/rule.hpp"

#include "engine/analysis/history/failing_sources.hpp"
#include "engine/analysis/history/lost_terms.hpp"
#include "engine/analysis/rules/stop_gradient/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

// These hold for every kind of cut.
constexpr const Exemption* cut_exemptions[] = {&shared_constant, &straight_through_term, &carried_state};
constexpr const Threshold* cut_thresholds[] = {&least_steps_cut, &most_structures};

Wording describe_stop_gradient(const CutSite& site) {
  const std::string op = quoted_op(site.trace, site.node());
  return {.cause = fmt::format("{} stops the gradient", op),
          .label = "stopped here",
          .reason = fmt::format("{} returns the same numbers as a constant", op),
          .help = fmt::format(
              "remove {}, or apply it only to the part that should stay fixed, such as a target", op),
          .cure = bind_cure(cures::lift_stop, site)};
}

}  // namespace

extern const Rule stop_gradient{
    .info = {.name = "stop-gradient",
             .summary = "`stop_gradient` or `detach` blocks the path",
             .points_at = "that call",
             .why =
                 "Stopping a gradient is often meant, for a target or an estimator, and is then only a note. "
                 "It is a fault when it leaves a source, or a whole term of the loss, with no gradient.",
             .bad = R"(student = tf.Variable(0.2)
teacher = tf.Variable(0.9)
with tf.GradientTape() as tape:
    loss = tf.square(tf.stop_gradient(student) - teacher)
tape.gradient(loss, student)
)",
             .good = R"(student = tf.Variable(0.2)
teacher = tf.Variable(0.9)
with tf.GradientTape() as tape:
    loss = tf.square(student - tf.stop_gradient(teacher))
tape.gradient(loss, student)
)",
             .exemptions = cut_exemptions,
             .thresholds = cut_thresholds},
    .describe_cut = describe_stop_gradient};

}  // namespace whygrad::analysis::rules
