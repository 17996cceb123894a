#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/app/session/repair/proposing.hpp"

namespace whygrad::testing {
namespace {

// Each takes `h` and gives `h`, with the layer's weight as `{0}`.
constexpr std::string_view layers[] = {
    "h = tf.tanh(h @ {0})",
    "h = h + 0.5 * tf.sin(h @ {0})",
    "h = tf.nn.softplus(h @ {0}) - 0.5",
    "h = tf.where(h > 0.0, h, 0.5 * h) @ {0}",
    "h = (h + tf.stop_gradient(tf.round(4.0 * h) / 4.0 - h)) @ {0} + 0.3",
    "h = (h @ {0}) / (1.0 + float(tf.reduce_max(tf.abs(tf.stop_gradient(h)))))",
};

// Lines that compute the same values, with and without a gradient.
struct PlantedCut {
  std::string_view cut;
  std::string_view whole;
};

constexpr PlantedCut cuts[] = {
    {"h = tf.stop_gradient(h)", "pass"},
    {"h = 0.9 * tf.stop_gradient(h + 0.1)", "h = 0.9 * (h + 0.1)"},
    {"h = tf.stop_gradient(\n        input=h * 0.9,\n    )", "h = h * 0.9"},
    {"h = halt(h - 0.1)", "h = h - 0.1"},
    {"h = keras.ops.stop_gradient(h)", "pass"},
    {"h = through_a_cut(h)", "h = 0.8 * h"},
    {"h = tf.stack([tf.stop_gradient(row) for row in tf.unstack(h)])", "pass"},
    {"h = (lambda z: tf.stop_gradient(z) * 0.9)(h)", "h = h * 0.9"},
    {"h = tf.stop_gradient(tf.sin(tf.stop_gradient(h)))", "h = tf.sin(h)"},
    {"h = 0.5 * tf.stop_gradient(h) + 0.4 * tf.sin(halt(h))", "h = 0.5 * h + 0.4 * tf.sin(h)"},
    {"left = tf.stop_gradient(h[:, :1])\n    right = tf.constant(h[:, 1:].numpy())\n    h = tf.concat([left, "
     "right], 1)",
     "pass"},
    {"h = tf.constant(h.numpy())", "pass"},
    {"h = tf.convert_to_tensor(h.numpy() * 0.9)", "h = h * 0.9"},
    {"h = tf.convert_to_tensor(np.tanh(h))", "h = tf.tanh(h)"},
    {"h = tf.constant(np.sin(h.numpy()) + 0.1)", "h = tf.sin(h) + 0.1"},
    {"array = np.array(h)\n    h = tf.constant(np.exp(-array))", "h = tf.exp(-h)"},
    {"h = x * float(tf.reduce_mean(h * h))", "h = x * tf.reduce_mean(h * h)"},
    {"h = x * math.cos(tf.reduce_mean(h))", "h = x * tf.cos(tf.reduce_mean(h))"},
    {"h = tf.Variable(h) * 0.9", "h = h * 0.9"},
    {"with tape.stop_recording():\n        h = 0.9 * h", "h = 0.9 * h"},
};

struct PlantedModel {
  std::string cut;
  std::string whole;
};

// One cut goes after a random layer, and after any other layer there may be one more.
PlantedModel random_model(unsigned seed) {
  std::mt19937 random(seed);
  const auto weight = [&] { return 0.505 + 0.01 * static_cast<double>(random() % 50); };
  const std::size_t depth = 2 + random() % 4;
  const std::size_t surely_cut = random() % depth;
  std::string start = R"(from tensorflow import stop_gradient as halt
def through_a_cut(value):
    return 0.8 * tf.stop_gradient(value)
h = x = tf.constant([[0.7, -0.4], [0.2, 0.9]])
weights = []
)";
  PlantedModel forward;
  for (std::size_t at = 0; at < depth; ++at) {
    const std::string name = fmt::format("w{}", at);
    const double elements[] = {weight(), weight(), -weight(), weight()};
    start += fmt::format("{0} = tf.Variable([[{1}, {2}], [{3}, {4}]])\nweights.append({0})\n", name,
                         elements[0], elements[1], elements[2], elements[3]);
    const std::string layer =
        "    " + fmt::format(fmt::runtime(layers[random() % std::size(layers)]), name) + "\n";
    forward.cut += layer;
    forward.whole += layer;
    if (at != surely_cut && random() % 4 != 0) continue;
    const PlantedCut& planted =
        cuts[seed < std::size(cuts) && at == surely_cut ? seed : random() % std::size(cuts)];
    forward.cut += fmt::format("    {}\n", planted.cut);
    forward.whole += fmt::format("    {}\n", planted.whole);
  }
  start += "with tf.GradientTape() as tape:\n";
  const std::string end = "    loss = tf.reduce_mean(tf.square(h - 3.0))\ntape.gradient(loss, weights)\n";
  return {start + forward.cut + end, start + forward.whole + end};
}

std::vector<double> gradients_of(const std::string& model) {
  const analysis::Examination examination = session::examine(model);
  std::vector<double> elements;
  for (const trace::Query& query : examination.trace->queries) {
    for (const trace::Source& source : query.sources)
      elements.insert(elements.end(), source.elements.begin(), source.elements.end());
  }
  return elements;
}

TEST_CASE("a random model with planted cuts gets the uncut model's gradients once it is fixed") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    const PlantedModel model = random_model(seed);
    const session::Repair repair = repair_of(model.cut);
    const std::string fixed = edits::apply_edits("model.py", model.cut, repair.edits);
    INFO("seed ", seed, ":\n", fixed);
    CHECK(ends_healthy(repair));
    const std::vector<double> expected = gradients_of(model.whole);
    const std::vector<double> got = gradients_of(fixed);
    REQUIRE_FALSE(expected.empty());
    const auto agree = [](double first, double second) {
      return std::abs(first - second) <= 1e-6 + 1e-4 * std::abs(second);
    };
    CHECK(std::ranges::equal(got, expected, agree));
  }
}

}  // namespace
}  // namespace whygrad::testing
