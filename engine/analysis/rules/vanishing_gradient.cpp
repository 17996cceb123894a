#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/rules/trend_findings.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Threshold hopeless_change{
    "hopeless-change", 1e6,
    "a gradient that shrinks by this factor is reported without waiting for more steps"};

constexpr Exemption forgets{"forgets-by-design",
                            "a gate, a damped system or a solver forgets its past, and every source still "
                            "learns from the later steps",
                            R"(drive = tf.Variable(0.3)
with tf.GradientTape() as tape:
    level = tf.constant(1.0)
    for step in range(60):
        level = 0.5 * level + drive
    loss = tf.square(level - 1.0)
tape.gradient(loss, drive)
)"};

constexpr Exemption small_branch{"small-branch",
                                 "only a side branch starts small, as those of attention and state-space "
                                 "layers do; the gradient goes round "
                                 "it to the layers before",
                                 R"(first = tf.Variable([[1.0, 0.5], [0.2, 1.0]])
factors = [tf.Variable(0.05 * tf.eye(2)) for _ in range(5)]
with tf.GradientTape() as tape:
    h = tf.constant([[0.5, -0.2]]) @ first
    branch = tf.tanh(h)
    for factor in factors:
        branch = branch @ factor
    loss = tf.reduce_sum(h + branch)
tape.gradient(loss, [first] + factors)
)"};

constexpr Exemption small_at_first{
    "small-at-first", "small initial weights shrink the gradient, and training may yet make them grow",
    R"(weights = [tf.Variable(0.15 * tf.eye(2)) for _ in range(6)]
optimizer = keras.optimizers.Adam()
for step in range(3):
    with tf.GradientTape() as tape:
        h = tf.constant([[0.5, 0.2]])
        for w in weights:
            h = tf.nn.relu(h @ w)
        loss = tf.reduce_sum(tf.square(h - 1.0))
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
)"};

constexpr Exemption came_back{"came-back", "training has brought the gradient back",
                              R"(weights = [tf.Variable(0.1 * tf.eye(2)) for _ in range(6)]
optimizer = keras.optimizers.Adam(0.1)
for step in range(6):
    with tf.GradientTape() as tape:
        h = tf.constant([[0.5, 0.2]])
        for w in weights:
            h = tf.nn.relu(h @ w)
        loss = tf.reduce_sum(tf.square(h - 1.0))
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
)"};

constexpr const Exemption* vanishing_exemptions[] = {&forgets, &small_branch, &small_at_first, &came_back,
                                                     &made_up_data};
constexpr const Threshold* vanishing_thresholds[] = {&least_change,  &least_stages,    &vanished_norm,
                                                     &starved_share, &hopeless_change, &settling_steps};

const Exemption* vanishing_exemption(const Trace& trace, const Sighting& sighting) {
  const Trend& trend = sighting.trend;
  if (!sighting.in_last_pass) return &came_back;
  if (sighting.behind.empty() && (!trend.is_network || trend.settles)) return &forgets;
  if (trend.is_bypassed && !trend.is_network) return &small_branch;
  // No weight makes up for a sigmoid, whose slope only falls as the weights grow.
  const bool may_grow = trend.through_weights && !trend.saturating &&
                        trend.near_gradient.norm < hopeless_change.value * trend.deep_gradient.norm;
  return may_grow && is_early_in_training(trace) ? &small_at_first : nullptr;
}

void check_vanishing_gradient(const AnalysisContext& context, Findings& findings) {
  for (const Sighting& sighting : find_sightings(context, Direction::shrinks)) {
    SourceFinding part{.rule = "vanishing-gradient",
                       .effect = Effect::vanishing,
                       .exemption = vanishing_exemption(context.trace, sighting),
                       .wording = describe_trend(context.trace, sighting.trend)};
    part.wording.reason = "the factors of all stages multiply, so the early ones learn next to nothing";
    if (part.exemption == &small_at_first) {
      part.wording.help = advice_to_run_on(0);
    } else if (part.exemption == nullptr) {
      part.wording.help = sighting.trend.saturating
                              ? "add residual connections; in a deep stack use ReLU or GELU with "
                                "normalisation, and in a recurrence an LSTM, a GRU or orthogonal weights"
                              : "start with larger weights (He or orthogonal initialisation), or add "
                                "residual connections or normalisation";
    }
    report_sighting(context, sighting, std::move(part), findings);
  }
}

}  // namespace

extern const Rule vanishing_gradient{
    .info =
        {.name = "vanishing-gradient",
         .severity = Severity::warning,
         .summary = "the gradient shrinks steadily with depth or time",
         .points_at = "the layer or loop line that contributes most",
         .why =
             "Each layer or time step multiplies the gradient by a factor below 1. It is reported when the "
             "gradients of the values in between fall 10,000-fold over four or more stages.",
         .bad = R"(x = tf.Variable([0.5, -0.2])
with tf.GradientTape() as tape:
    h = x
    for layer in range(12):
        h = tf.sigmoid(h)
    loss = tf.reduce_sum(h)
tape.gradient(loss, x)
)",
         .good = R"(x = tf.Variable([0.5, -0.2])
with tf.GradientTape() as tape:
    h = x
    for layer in range(12):
        h = h + tf.sigmoid(h)
    loss = tf.reduce_sum(h)
tape.gradient(loss, x)
)",
         .exemptions = vanishing_exemptions,
         .thresholds = vanishing_thresholds},
    .check = check_vanishing_gradient};

}  // namespace whygrad::analysis::rules
