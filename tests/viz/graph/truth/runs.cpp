#include "tests/viz/graph/truth/runs.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"

namespace whygrad::graph::truth {
namespace {

constexpr const char* model_opening = R"(x = tf.random.normal([4, 3])
scale = tf.Variable(-0.75)
shift = tf.Variable([0.5, -0.25, 0.0])
mixer = tf.Variable(tf.random.normal([3, 3], stddev=0.6))
spare = tf.Variable([1.0, 2.0])
dense = keras.layers.Dense(3, activation="tanh", name="dense")
tower = keras.Sequential([keras.Input((3,)), keras.layers.Dense(5, name="wide"), keras.layers.Dropout(0.3),
                          keras.layers.Dense(3, name="narrow")], name="tower")
dense(x)
def block(value):
    mixed = tf.matmul(value, mixer)
    return tf.tanh(mixed + shift)
sources = [scale, shift, mixer] + dense.trainable_variables + tower.trainable_variables
)";

// Each takes `h` of shape (4, 3) to another.
std::string sound_stage(Dice& dice) {
  constexpr const char* unstacked = R"(first, second, third = tf.unstack(h, axis=1)
        h = tf.stack([first + second, first * third, third], axis=1))";
  constexpr const char* penalised = R"(with tf.GradientTape() as inner:
            inner.watch(h)
            score = tower(h, training=True)
        h = h + inner.gradient(score, h))";
  return dice.one_of({"h = h * scale", "h = h + shift", "h = block(h)", "h = dense(h)",
                      "h = tower(h, training=True)", "h = tf.nn.dropout(h, 0.25)",
                      "h = h - tf.reduce_mean(h) * scale", "for _ in range(5):\n            h = block(h)",
                      "h = block(h) + h",
                      "left, right = tf.split(h, 2)\n        h = tf.concat([right, left * 2.0], 0)",
                      "h = h * np.sum(np.abs(x.numpy())) * 0.1", unstacked, penalised});
}

std::string faulty_stage(Dice& dice) {
  return dice.one_of({"h = tf.stop_gradient(h)", "h = tf.round(h)", "h = tf.constant(np.tanh(h))",
                      "h = x * np.sum(h)", "h = x * float(tf.reduce_mean(h))", "h = h * 0.0",
                      "h = tf.nn.relu(-tf.abs(h) - 1.0)", "h = tf.sqrt(h * 0.0)", "h = tf.math.log(h)",
                      "h = tf.cast(tf.cast(h, tf.int32), tf.float32)",
                      "h = h + tf.constant(np.mean(h, axis=0))"});
}

void note_reading(trace::Extremes& extremes, double reading, bool is_finite, std::int64_t step) {
  if (!is_finite) {
    ++extremes.non_finite;
    return;
  }
  if (!extremes.high || reading > *extremes.high) extremes.peak_step = step;
  extremes.low = std::min(extremes.low.value_or(reading), reading);
  extremes.high = std::max(extremes.high.value_or(reading), reading);
}

void add_to_span(trace::HistorySpan& span, const trace::Trace& trace, const trace::Query& query) {
  span.last = query.step;
  const trace::Stats& loss = trace.values[query.targets.front()].stats;
  if (loss.size == 1) {
    if (!span.loss) span.loss.emplace();
    note_reading(*span.loss, loss.mean, !loss.non_finite(), query.step);
  }
  for (const trace::Source& source : query.sources) {
    const trace::VariableId variable = trace.values[source.value].variable;
    if (!source.gradient || variable == trace::VariableId::none) continue;
    auto entry = std::find_if(span.norms.begin(), span.norms.end(),
                              [&](const trace::NormExtremes& known) { return known.variable == variable; });
    if (entry == span.norms.end()) entry = span.norms.insert(entry, {variable});
    note_reading(entry->norm, source.gradient->norm, !source.gradient->non_finite(), query.step);
  }
}

std::string health_of(const trace::Query& query) {
  std::string health;
  for (const trace::Source& source : query.sources)
    health += !source.gradient                ? 'n'
              : source.gradient->non_finite() ? 'x'
              : source.gradient->all_zero()   ? '0'
                                              : '+';
  return health;
}

}  // namespace

std::string generated_model(Dice& dice) {
  std::string text =
      fmt::format("tf.random.set_seed({0})\nkeras.utils.set_random_seed({0})\n", dice.below(100));
  text += model_opening;
  if (dice.one_in(4)) text += "sources = sources + [spare]\n";
  text += fmt::format("optimizer = keras.optimizers.SGD({})\n", dice.one_of({"0.05", "0.05", "0.05", "0.0"}));
  text += fmt::format("for step in range({}):\n", dice.one_of({"1", "3", "14"}));
  text += "    with tf.GradientTape(persistent=True) as tape:\n        tape.watch(x)\n        h = x\n";
  for (std::size_t stages = 2 + dice.below(5); stages > 0; --stages) {
    if (!dice.one_in(4)) {
      text += "        " + sound_stage(dice) + "\n";
      continue;
    }
    const std::string steps = dice.one_of({"True", "True", "step >= 6", "step == 1"});
    text += fmt::format("        if {}:\n            {}\n", steps, faulty_stage(dice));
  }
  text += fmt::format("        loss = {}\n", dice.one_of({"tf.reduce_mean(tf.square(h - 1.0)) * -scale",
                                                          "tf.reduce_sum(h) + 3.0 * scale"}));
  const bool asks_twice = dice.one_in(2);
  if (asks_twice) text += "        penalty = tf.reduce_sum(tf.square(block(x))) - scale * 2.0\n";
  text += "    gradients = tape.gradient(loss, sources)\n";
  if (asks_twice) {
    text += fmt::format("    others = tape.gradient(penalty, [scale, mixer, x, spare]{})\n",
                        dice.one_of({"", ", unconnected_gradients='zero'"}));
  }
  text += dice.one_of(
      {"    optimizer.apply_gradients([pair for pair in zip(gradients, sources) if pair[0] is not None])\n",
       "    for gradient, source in zip(gradients, sources):\n"
       "        if gradient is not None:\n            source.assign_sub(0.05 * gradient)\n"});
  return text;
}

analysis::Examination thinned(const analysis::Examination& whole) {
  const trace::Trace& engine = *whole.trace;
  const auto is_full = [](std::int64_t step) { return step < 2 || step == 9; };
  trace::Trace kept = engine;
  kept.queries = {};
  kept.evidence = {};
  std::map<trace::FrameId, std::string> last_health;
  std::map<trace::FrameId, std::size_t> open_spans;
  std::int64_t steps = 0;
  for (trace::Query query : engine.queries) {
    steps = std::max(steps, query.step + 1);
    if (!open_spans.contains(query.frame) || query.step < 4 || query.step % 3 == 1) {
      open_spans[query.frame] = kept.history.size();
      kept.history.push_back({.frame = query.frame, .first = query.step});
    }
    add_to_span(kept.history[open_spans[query.frame]], engine, query);

    const bool has_changed = std::exchange(last_health[query.frame], health_of(query)) != health_of(query);
    if (!is_full(query.step)) {
      if (!has_changed && query.step % 4 != 0) continue;
      query.targets.clear();
      query.steps.clear();
    }
    for (trace::Source& source : query.sources) source.elements.clear();
    kept.queries.add(std::move(query));
  }
  kept.run.recorded = true;
  kept.run.steps = {steps, {{0, std::min<std::int64_t>(1, steps - 1)}}};
  if (steps > 9) kept.run.steps->full.push_back({9, 9});
  analysis::Diagnosis diagnosis = analysis::analyze(kept);
  return {whole.name, std::make_shared<trace::Trace>(std::move(kept)), std::move(diagnosis)};
}

}  // namespace whygrad::graph::truth
