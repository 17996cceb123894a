#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
namespace {

// Each takes `h` and gives `h`, with the layer's weight as `{0}`.
constexpr std::string_view healthy_layers[] = {
    "h = tf.tanh(h @ {0})",
    "h = h + 0.5 * tf.sin(h @ {0})",
    "h = tf.nn.softplus(h @ {0}) - 0.5",
    "h = tf.where(h > 0.0, h, 0.5 * h) @ {0}",
    "h = (h + tf.stop_gradient(tf.round(4.0 * h) / 4.0 - h)) @ {0} + 0.3",
    "h = (h @ {0}) / (1.0 + float(tf.reduce_max(tf.abs(h))))",
    "h = tf.reshape(tf.transpose(h @ {0}), tf.shape(h))",
};

constexpr std::string_view planted_cuts[] = {
    "h = tf.stop_gradient(h)  # expect: stop-gradient",
    "h = tf.constant(h.numpy())  # expect: left-framework",
    "h = tf.convert_to_tensor(np.tanh(h))  # expect: left-framework",
    "h = tf.cast(tf.cast(9.0 * h, tf.int32), tf.float32) / 9.0 + 0.2  # expect: integer-path",
    "h = tf.cast(h > 0.1, tf.float32) + 0.2  # expect: integer-path",
    "h = tf.floor(9.0 * h) / 9.0 + 0.2  # expect: non-differentiable",
    "h = tf.Variable(h)  # expect: stateful-break",
    "h = buffer.assign(h)  # expect: stateful-break",
    "h = next(iter(tf.data.Dataset.from_tensors(h)))  # expect: stateful-break",
    "with tape.stop_recording(): h = 0.9 * h  # expect: outside-tape",
};

class RandomModel {
 public:
  explicit RandomModel(unsigned seed) : random_(seed), depth_(2 + below(5)) {}

  // A cut goes after one of the layers, so the weights up to that one get no gradient.
  std::string text(bool with_cut) {
    std::string weights;
    std::string layers;
    starved_ = 1 + below(depth_);
    for (std::size_t layer = 0; layer < depth_; ++layer) {
      const std::string name = fmt::format("w{}", layer);
      weights += fmt::format("{} = tf.Variable([[{}, {}], [{}, {}]])\nweights.append({})\n", name, weight(),
                             weight(), -weight(), weight(), name);
      layers +=
          "    " + fmt::format(fmt::runtime(healthy_layers[below(std::size(healthy_layers))]), name) + "\n";
      if (with_cut && layer + 1 == starved_)
        layers += fmt::format("    {}\n", planted_cuts[below(std::size(planted_cuts))]);
    }
    return "h = tf.constant([[0.7, -0.4], [0.2, 0.9]])\nbuffer = tf.Variable(h, trainable=False)\nweights = "
           "[]\n" +
           weights + "with tf.GradientTape() as tape:\n" + layers +
           "    loss = tf.reduce_mean(tf.square(h - 3.0))\n" + "tape.gradient(loss, weights)\n";
  }

  std::size_t starved() const { return starved_; }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  double weight() { return 0.505 + 0.01 * static_cast<double>(below(50)); }

  std::mt19937 random_;
  std::size_t depth_;
  std::size_t starved_ = 0;
};

}  // namespace

TEST_CASE("a cut planted in a random model is found at its line, with the weights before it") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    RandomModel model(seed);
    const analysis::Finding finding = only_finding(model.text(true));
    CHECK(finding.sources.size() == model.starved());
  }
}

TEST_CASE("a random model with no cut raises no alarm") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    check_labels(RandomModel(seed).text(false));
  }
}

}  // namespace whygrad::test
