#include "engine/analysis/flow/unscaled_data.hpp"
#include "engine/analysis/rules/exploding_gradient/divergence.hpp"
#include "engine/analysis/rules/trend_findings.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Threshold ordinary_norm{"ordinary-norm", 10, "a source's gradient below this norm does no harm"};

constexpr Exemption tiny_state{
    "grows-from-tiny",
    "the state starts so small, as in an epidemic, that every source gets an ordinary gradient",
    R"(rate = tf.Variable(1.5)
with tf.GradientTape() as tape:
    infected = 1e-6
    for day in range(30):
        infected = infected * rate
tape.gradient(infected, rate)
)"};

constexpr Exemption normalised{
    "normalised-at-first",
    "normalisation layers scale the gradient up while their inputs are small, and training may yet make "
    "those grow",
    R"(model = nn.Sequential(*[m for _ in range(24) for m in (nn.Linear(16, 16), nn.BatchNorm1d(16), nn.ReLU())])
optimizer = torch.optim.Adam(model.parameters())
for step in range(2):
    optimizer.zero_grad()
    F.mse_loss(model(torch.randn(3, 16)), torch.randn(3, 16)).backward()
    optimizer.step()
)",
    trace::Dialect::pytorch};

constexpr Exemption calmed_down{"calmed-down", "the growth has ended, and has done no harm",
                                R"(rate = tf.Variable(1.5)
for step in range(6):
    with tf.GradientTape() as tape:
        state = 1.0
        for day in range(30):
            state = state * rate
    rate.assign_sub(tf.clip_by_value(tape.gradient(state, rate), -0.1, 0.1))
)"};

constexpr Exemption ascent{"gradient-ascent",
                           "the updates follow the gradient, so the target is meant to grow",
                           R"(image = tf.Variable([0.5, 0.2])
for step in range(20):
    with tf.GradientTape() as tape:
        activation = tf.reduce_sum(tf.square(image))
    image.assign_add(0.5 * tape.gradient(activation, image))
)"};

constexpr Exemption early_leap{"early-leap", "the first updates overshot, and training may yet recover",
                               R"(w = tf.Variable(0.1)
optimizer = keras.optimizers.Adam(5.0)
for step in range(2):
    with tf.GradientTape() as tape:
        loss = tf.square(w - 1.0)
    optimizer.apply_gradients([(tape.gradient(loss, w), w)])
)"};

constexpr const Exemption* exploding_exemptions[] = {&tiny_state, &normalised, &calmed_down,
                                                     &ascent,     &early_leap, &made_up_data};
constexpr const Threshold* exploding_thresholds[] = {&least_change,  &least_stages,  &exploded_norm,
                                                     &ordinary_norm, &diverged_loss, &leap,
                                                     &first_updates, &settling_steps};
constexpr std::string_view exploding_consequences[] = {"non-finite-gradient", "non-finite-loss",
                                                       "zero-gradient", "vanishing-gradient", "lost-update"};

constexpr Effect diverging{Severity::warning, "diverges", "diverge"};

const Exemption* exploding_exemption(const AnalysisContext& context, const Sighting& sighting,
                                     const LossCurve& curve) {
  const Query& query = context.trace.queries[sighting.query];
  const double limit = ordinary_norm.value * loss_factor(context.index, query) / query.loss_scale;
  const auto is_ordinary = [&](const SourceVerdict& source) {
    return !source.gradient || (source.gradient->measured() && source.gradient->norm < limit);
  };
  if (std::ranges::all_of(context.verdicts[row(sighting.query)].sources, is_ordinary)) return &tiny_state;
  if (context.poisoned_at != Moment::none) return nullptr;
  if (sighting.trend.normalised && is_early_in_training(context.trace)) return &normalised;
  const auto died = [](const ZeroGradient& zero) { return zero.first_step.has_value(); };
  const bool did_harm = !curve.fell_to(1) || std::ranges::any_of(context.zero_gradients, died);
  return sighting.in_last_pass || did_harm ? nullptr : &calmed_down;
}

Wording describe_growth(const TraceIndex& index, const Trend& trend) {
  Wording wording = describe_trend(index.trace, trend);
  wording.reason = "the factors of all stages multiply, so a single update can throw the weights far off";
  wording.help =
      index.op(trend.culprit).is(Operation::batch_norm)
          ? "a batch normalisation divides by the spread of its batch: give it more values per channel, with "
            "a larger batch or input"
          : fmt::format(
                "{}; `{}` limits the harm but not the cause",
                trend.through_weights
                    ? "start with smaller weights, add normalisation, or take smaller steps in a simulation"
                    : "take smaller or fewer steps, or normalise the state",
                phrases(index.trace).clip_gradients);
  return wording;
}

Wording describe_divergence(const AnalysisContext& context, const Divergence& divergence) {
  const LossSpan& from = divergence.before;
  const LossSpan& to = divergence.peak;
  Wording wording{
      .cause = fmt::format("the loss {} from {} at step {} to {} at step {}{}",
                           divergence.is_leap ? "leaps" : "grows", number_text(from.low), from.first,
                           number_text(to.high), to.peak_step,
                           divergence.overflows ? ", and then overflows"
                           : divergence.is_leap ? ", and never gets below its start again"
                                                : ""),
      .label = "these updates are too large",
      .reason =
          "an update that overshoots the minimum lands where the loss is higher and the gradient larger",
      .help =
          from.first > static_cast<std::int64_t>(settling_steps.value)
              ? "lower the learning rate or clip the gradients; if a schedule sets the rate, check what it "
                "gives at these steps"
              : "lower the learning rate"};
  if (from.gradient_norm > 0 && to.gradient_norm > 0) {
    wording.evidence.push_back(fmt::format("the largest gradient norm goes from {} to {}",
                                           number_text(from.gradient_norm), number_text(to.gradient_norm)));
  }
  advise_on_unscaled_data(context.index, context.trace.queries[divergence.query], wording);
  return wording;
}

// The target is a squared distance, which nobody means to drive up without bound.
bool is_an_error(const TraceIndex& index, const Query& query) {
  for (const BackwardStep& step : query.steps) {
    const OpInfo& op = index.op(step.node);
    if (op.has(Property::linear) || op.is(Operation::multiply, Operation::divide)) continue;
    return op.is(Operation::loss, Operation::squared_difference) ||
           (op.is(Operation::square, Operation::power) &&
            index.op(index.trace.nodes[step.node].inputs[0].from).is(Operation::subtract));
  }
  return false;
}

void report_divergence(const AnalysisContext& context, const Divergence& divergence, Findings& findings) {
  SourceFinding part{.rule = "exploding-gradient",
                     .effect = diverging,
                     .frame = divergence.update,
                     .wording = describe_divergence(context, divergence),
                     .query = divergence.query,
                     .first_step = divergence.before.first + 1};
  if (divergence.ascends && divergence.by_hand &&
      is_an_error(context.index, context.trace.queries[divergence.query])) {
    part.wording = {.cause = part.wording.cause,
                    .label = "this moves up the gradient",
                    .reason = "the gradient points to where the error is larger",
                    .help = "subtract the gradient"};
  } else if (divergence.ascends) {
    part.exemption = &ascent;
    part.wording = {.cause = part.wording.cause, .label = "moves up the gradient"};
  } else if (divergence.is_leap && is_early_in_training(context.trace)) {
    part.exemption = &early_leap;
    part.wording.help = advice_to_run_on(0);
  }
  for (const SourceVerdict& source : context.verdicts[row(divergence.query)].sources) {
    if (source.gradient) findings.add_for(source, part);
  }
}

// Growth with depth and divergence bring each other about, so only the one that comes first is reported.
void check_exploding_gradient(const AnalysisContext& context, Findings& findings) {
  const std::vector<Sighting> sightings = find_sightings(context, Direction::grows);
  for (const auto& [line, curve] : loss_curves(context.trace)) {
    std::optional<Divergence> divergence = find_divergence(context.index, line, curve);
    for (const Sighting& sighting : sightings) {
      const Query& query = context.trace.queries[sighting.query];
      if (query.frame != line || (divergence && divergence->before.last < query.step)) continue;
      const Exemption* exemption = exploding_exemption(context, sighting, curve);
      if (exemption == nullptr) divergence.reset();
      SourceFinding part{.rule = "exploding-gradient",
                         .effect = Effect::exploding,
                         .exemption = exemption,
                         .wording = describe_growth(context.index, sighting.trend)};
      if (exemption != nullptr) part.wording.help = exemption == &normalised ? advice_to_run_on(0) : "";
      report_sighting(context, sighting, std::move(part), findings);
    }
    if (divergence) report_divergence(context, *divergence, findings);
  }
}

}  // namespace

extern const Rule exploding_gradient{
    .info = {.name = "exploding-gradient",
             .severity = Severity::warning,
             .summary = "the gradient grows steadily with depth or time, or training diverges",
             .points_at = "the layer or loop line that contributes most, or the update that overshoots",
             .why =
                 "Each layer or time step multiplies the gradient by a factor above 1, so that it rises "
                 "10,000-fold over four or more stages. Or each update overshoots, because the learning rate "
                 "is too high for the scale of the data, and the loss grows from step to step.",
             .bad = R"(start = tf.Variable([0.5, -0.2])
with tf.GradientTape() as tape:
    state = start
    for step in range(30):
        state = 1.8 * state
    loss = tf.reduce_sum(state)
tape.gradient(loss, start)
)",
             .good = R"(start = tf.Variable([0.5, -0.2])
with tf.GradientTape() as tape:
    state = start
    for step in range(30):
        state = 1.02 * state
    loss = tf.reduce_sum(state)
tape.gradient(loss, start)
)",
             .exemptions = exploding_exemptions,
             .thresholds = exploding_thresholds},
    .check = check_exploding_gradient,
    .explains = exploding_consequences};

}  // namespace whygrad::analysis::rules
