#include "engine/analysis/journey.hpp"
#include "engine/analysis/objective/occurrences.hpp"
#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/broadcast_loss/cures.hpp"
#include "engine/analysis/rules/broadcast_loss/pair_tables.hpp"

namespace whygrad::analysis::rules {
namespace {

using namespace objective;

constexpr Exemption pairwise{
    .name = "pairwise",
    .reason = "both sides are a model's outputs, or the same tensor, so neither is the other's target",
    .example = R"(w = tf.Variable([[0.5], [-0.2]])
clicked = tf.random.normal([4, 2])
skipped = tf.random.normal([4, 2])
with tf.GradientTape() as tape:
    margins = clicked @ w - tf.transpose(skipped @ w)
    loss = tf.reduce_mean(tf.square(margins - 1.0))
tape.gradient(loss, w)
)"};

constexpr Exemption quantiles{
    .name = "quantiles",
    .reason =
        "levels between 0 and 1 weigh each error by its sign, so each prediction learns its own quantile",
    .example = R"(estimates = tf.Variable([[-1.0], [0.2], [1.0]])
levels = tf.constant([[0.25], [0.5], [0.75]])
samples = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    error = samples - estimates
    loss = tf.reduce_mean(tf.maximum(levels * error, (levels - 1.0) * error))
tape.gradient(loss, estimates)
)"};

constexpr Exemption weighted_pairs{.name = "weighted-pairs",
                                   .reason = "each pair has a weight, a mask or a target of its own",
                                   .example = R"(points = tf.Variable([[0.1], [0.9], [0.4]])
goals = tf.constant([1.0, 0.0, 0.5])
plan = tf.constant([[0.1, 0.8, 0.1], [0.8, 0.1, 0.1], [0.1, 0.1, 0.8]])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(plan * tf.square(points - goals))
tape.gradient(loss, points)
)"};

constexpr Exemption mixture{
    .name = "mixture",
    .reason = "each row is pooled on its own, as in a mixture, a nearest neighbour or a contrastive loss",
    .example = R"(centres = tf.Variable([-1.0, 0.1, 1.0])
samples = tf.constant([[0.3], [-0.7], [1.4]])
with tf.GradientTape() as tape:
    loss = -tf.reduce_mean(tf.reduce_logsumexp(-tf.square(samples - centres), axis=1))
tape.gradient(loss, centres)
)"};

constexpr Exemption ranking{
    .name = "ranking",
    .reason =
        "a hinge or a logistic asks only that one side be above the other, which makes sense of any pair",
    .example = R"(scores = tf.Variable([[0.1], [0.9], [0.4]])
stored_negatives = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.nn.softplus(stored_negatives - scores))
tape.gradient(loss, scores)
)"};

constexpr Exemption kernel{
    .name = "kernel",
    .reason =
        "each pair's score falls with its distance, as in a kernel or a repulsion, so near pairs count most",
    .example = R"(points = tf.Variable([[0.1], [0.9], [0.4]])
obstacles = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(1.0 / (tf.square(points - obstacles) + 0.1))
tape.gradient(loss, points)
)"};

constexpr Exemption two_sample{
    .name = "two-sample",
    .reason = "the predictions are also paired with each other, as in an energy distance or MMD",
    .example = R"(drawn = tf.Variable([[0.1], [0.9], [0.4]])
real = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    apart = tf.reduce_mean(tf.exp(-tf.square(drawn - tf.transpose(drawn))))
    loss = apart - 2.0 * tf.reduce_mean(tf.exp(-tf.square(drawn - real)))
tape.gradient(loss, drawn)
)"};

constexpr Exemption monte_carlo{
    .name = "monte-carlo",
    .reason = "one side holds draws from a learnt distribution, each of which is scored on all the data",
    .example = R"(mean = tf.Variable(0.5)
observed = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    draws = mean + 0.1 * tf.random.normal([3, 1])
    loss = tf.reduce_mean(tf.square(draws - observed))
tape.gradient(loss, mean)
)"};

constexpr Exemption explicit_axes{
    .name = "explicit-axes",
    .reason = "both sides were given a new axis, which is how all pairs are asked for",
    .example = R"(a = tf.Variable([0.1, 0.9, 0.4])
b = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(a[:, None] - b[None, :]))
tape.gradient(loss, a)
)"};

constexpr Exemption uniform_target{
    .name = "uniform-target",
    .reason = "one side is the same number throughout, so every pair is a right one",
    .example = R"(scores = tf.Variable([[0.1], [0.9], [0.4]])
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(scores - tf.ones(3)))
tape.gradient(loss, scores)
)"};

constexpr const Exemption* exemptions[] = {&pairwise,      &quantiles,     &weighted_pairs, &mixture,
                                           &ranking,       &kernel,        &two_sample,     &monte_carlo,
                                           &explicit_axes, &uniform_target};

const Exemption* exemption_for(const LossGraph& graph, const PairTable& table) {
  if (table.only_predictions) return &pairwise;
  if (table.meets_levels && table.sign_is_read) return &quantiles;
  if (table.meets_matrix) return &weighted_pairs;
  if (table.pooled_by_row) return &mixture;
  if (table.two_sample) return &two_sample;
  if (table.is_kernel) return &kernel;
  if (table.one_sided) return &ranking;
  if (pairs_samples(graph, table.crossing)) return &monte_carlo;
  if (table.new_axes) return &explicit_axes;
  return table.has_varying_sides ? nullptr : &uniform_target;
}

std::string with_shape(const Trace& trace, const Crossing& crossing, ValueId value) {
  const Node& producer = trace.producer(value);
  const Node& user = trace.nodes[crossing.node];
  std::string name = quoted_value(trace, value);
  if (trace.values[value].name == Symbol::empty && !is_variable(trace, value)) {
    const bool in_layer = producer.scope != user.scope && producer.scope != ScopeId::none &&
                          trace.scopes[producer.scope].kind == ScopeKind::layer;
    if (in_layer) {
      name = fmt::format("the output of `{}`", scope_path(trace, producer.scope));
    } else if (producer.frame == user.frame || producer.role == Role::constant) {
      name = "a tensor";  // its source text would be that of the op which converted it
    }
  }
  return fmt::format("{} of shape {}", name, shape_text(trace.values[value].shape));
}

Wording describe_indexing(const Trace& trace, const Crossing& crossing) {
  return {.cause = fmt::format("indexing {} with {} gives {}, not one element for each row",
                               with_shape(trace, crossing, crossing.first),
                               with_shape(trace, crossing, crossing.second), shape_text(crossing.pairs)),
          .label = "applies every row's index to every row",
          .reason = "the loss averages over all those pairs, so no example is tied to its own index",
          .help = fmt::format("pick one element from each row, as `{}` does with a flat `index`",
                              phrases(trace).pick_from_each_row)};
}

Wording describe_square_target(const Trace& trace, const Crossing& crossing) {
  return {.cause = fmt::format("{} is compared with {}, which gives each example {} targets",
                               with_shape(trace, crossing, crossing.first),
                               with_shape(trace, crossing, crossing.second), crossing.extent),
          .label = "broadcasts each prediction along a row of targets",
          .reason =
              "each example learns the average of its row; such targets come from combining a column with a "
              "vector",
          .help = "check the shapes where the targets are computed"};
}

Wording describe_broadcast(const LossGraph& graph, const Crossing& crossing) {
  const Trace& trace = graph.trace;
  Wording wording{
      .cause = fmt::format("{} and {} broadcast to {}, which pairs each example with every other",
                           with_shape(trace, crossing, crossing.first),
                           with_shape(trace, crossing, crossing.second), shape_text(crossing.pairs)),
      .label = fmt::format("makes {0} x {0} pairs out of {0} examples", crossing.extent),
      .reason =
          "the loss treats all pairs alike, so each example learns the average of the batch, and not "
          "its own value"};
  // Of the two, the one with more axes has the axis of 1 that is to go.
  const bool first_is_longer = graph.shape(crossing.first).size() >= graph.shape(crossing.second).size();
  const ValueId longer = first_is_longer ? crossing.first : crossing.second;
  const ValueId shorter = first_is_longer ? crossing.second : crossing.first;
  const bool is_prediction = graph.trained(longer) || !graph.trained(shorter);
  const std::string reshaped = identifier_or(graph.index, longer, is_prediction ? "output" : "target");
  const std::string other = identifier_or(graph.index, shorter, is_prediction ? "target" : "output");
  wording.help = fmt::format("give both the same shape, as with `{}`",
                             filled(phrases(trace).reshape_like, reshaped, other));
  const Location made = trace.location(creation_frame(trace, longer));
  if (made.known() && !same_line(made, trace.location(trace.nodes[crossing.node].frame)))
    wording.related.push_back({made, "has shape " + shape_text(graph.shape(longer))});
  return wording;
}

Wording describe_crossing(const LossGraph& graph, const Crossing& crossing) {
  const Trace& trace = graph.trace;
  Wording wording = crossing.kind == Crossing::Kind::index           ? describe_indexing(trace, crossing)
                    : crossing.kind == Crossing::Kind::square_target ? describe_square_target(trace, crossing)
                                                                     : describe_broadcast(graph, crossing);
  const Node& node = trace.nodes[crossing.node];
  wording.cure = bind_cure(cures::match_shapes, std::cref(graph.context), crossing);
  wording.journey = {{waypoint_of(trace, crossing.first), waypoint_of(trace, crossing.second)},
                     {at_fault(waypoint_at(trace, node.frame, op_name(trace, node),
                                           shape_text(crossing.pairs) + "\n" + wording.label))}};
  return wording;
}

void check_broadcast_loss(const AnalysisContext& context, Findings& findings) {
  const LossGraph graph(context);
  Occurrences occurrences;
  for (const PairTable& table : find_pair_tables(graph)) {
    // The mean of `a + b` over all pairs is still the mean of `a` plus the mean of `b`.
    if (!table.has_prediction || !table.interacts) continue;
    const Crossing& crossing = table.crossing;
    occurrences.add(graph.trace.nodes[crossing.node].frame, table.query, exemption_for(graph, table), [&] {
      return SourceFinding{.rule = "broadcast-loss",
                           .effect = wrong_objective,
                           .wording = describe_crossing(graph, crossing),
                           .node = crossing.node,
                           .first_step = graph.late_step(table.query)};
    });
  }
  occurrences.report(findings);
}

// Centred targets or advantages average to nothing.
constexpr std::string_view consequences[] = {"zero-gradient", "vanishing-gradient"};

}  // namespace

extern const Rule broadcast_loss{
    .info = {.name = "broadcast-loss",
             .severity = Severity::warning,
             .summary = "a prediction and its target broadcast against each other, as (N, 1) does with (N,)",
             .points_at = "the op that broadcasts",
             .why = "The loss then compares every prediction with every target. It is still a number and it "
                    "still falls, but only until the model gives the mean target for every input.",
             .bad = R"(x = tf.random.normal([8, 3])
y = tf.reduce_sum(x, axis=1)
w = tf.Variable(tf.zeros([3, 1]))
with tf.GradientTape() as tape:
    guess = x @ w
    loss = tf.reduce_mean(tf.square(guess - y))
tape.gradient(loss, w)
)",
             .good = R"(x = tf.random.normal([8, 3])
y = tf.reduce_sum(x, axis=1)
w = tf.Variable(tf.zeros([3, 1]))
with tf.GradientTape() as tape:
    guess = tf.squeeze(x @ w, axis=1)
    loss = tf.reduce_mean(tf.square(guess - y))
tape.gradient(loss, w)
)",
             .exemptions = exemptions},
    .check = check_broadcast_loss,
    .explains = consequences};

}  // namespace whygrad::analysis::rules
