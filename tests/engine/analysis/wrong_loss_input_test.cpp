#include <cmath>

#include <doctest/doctest.h>

#include "engine/analysis/rules/wrong_loss_input/normalisation.hpp"
#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
namespace {

// `z` has the logits of three classes, and `s` one logit, for each of eight examples.
std::string classifier_with(const std::string& loss) {
  return R"(x = tf.random.normal([8, 2])
ids = tf.range(8) % 3
hot = tf.one_hot(ids, 3)
bits = hot[:, :1]
w = tf.Variable(tf.random.normal([2, 3]))
v = tf.Variable(tf.random.normal([2, 1]))
K = keras.losses
with tf.GradientTape() as tape:
    z, s = x @ w, x @ v
    loss = 0.01 * (tf.nn.l2_loss(w) + tf.nn.l2_loss(v)) + tf.reduce_mean()" +
         loss + "\ntape.gradient(loss, [w, v])\n";
}

void check_wrong_input(const std::string& phrase, std::initializer_list<const char*> losses) {
  for (const char* loss : losses)
    check_says(phrase, classifier_with(std::string(loss) + ")  # expect: wrong-loss-input"));
}

}  // namespace

TEST_CASE("probabilities in a loss for logits are found, whatever lies between") {
  check_wrong_input(
      "takes logits, and is given",
      {"tf.nn.softmax_cross_entropy_with_logits(hot, tf.nn.softmax(z))",
       "tf.nn.softmax_cross_entropy_with_logits(hot, tf.nn.dropout(tf.nn.softmax(z), 0.2))",
       ("tf.nn.softmax_cross_entropy_with_logits(hot[:4], "
        "tf.reduce_mean(tf.reshape(tf.sigmoid(z), [4, 2, 3]), 1))"),
       "tf.nn.softmax_cross_entropy_with_logits(hot, tf.exp(z) / tf.reduce_sum(tf.exp(z), 1, keepdims=True))",
       "-hot * tf.nn.log_softmax(tf.nn.softmax(z))",
       "-hot * tf.math.log(tf.nn.softmax(tf.nn.softmax(z)) + 1e-8)",
       "tf.nn.sigmoid_cross_entropy_with_logits(bits, 1.0 / (1.0 + tf.exp(-s)))",
       "tf.nn.weighted_cross_entropy_with_logits(bits, tf.sigmoid(s), 2.0)",
       "K.BinaryCrossentropy(from_logits=True)(bits, tf.reshape(keras.activations.sigmoid(s), [8, 1]))",
       "tf.nn.sigmoid_cross_entropy_with_logits(bits, tf.nn.relu(s))"});
}

TEST_CASE("what is no probability is found in a loss that takes one") {
  check_wrong_input("takes probabilities",
                    {"K.sparse_categorical_crossentropy(ids, z)", "K.categorical_crossentropy(hot, z)",
                     "K.binary_crossentropy(bits, tf.tanh(s))", "K.kl_divergence(hot, z)",
                     "-hot * tf.math.log(tf.clip_by_value(z, 1e-9, 1.0))"});
}

TEST_CASE("a softmax over the batch or over one class is found") {
  check_wrong_input("over an axis of 8, not over the 3 classes",
                    {"-hot * tf.nn.log_softmax(0.5 * z, axis=0)", "tf.square(tf.nn.softmax(z, axis=0) - hot)",
                     "K.binary_crossentropy(hot, tf.nn.softmax(z, axis=0))",
                     "K.categorical_crossentropy(hot, tf.identity(tf.nn.softmax(z, axis=0)))",
                     "-tf.gather(tf.math.log(tf.nn.softmax(z, axis=0)), ids, batch_dims=1)"});
  check_wrong_input("a single class", {"tf.nn.softmax_cross_entropy_with_logits(bits, s)",
                                       "K.binary_crossentropy(bits, keras.activations.softmax(s))"});
  check_wrong_input("8 examples for the classes",
                    {"tf.nn.softmax_cross_entropy_with_logits(bits[:, 0], s[:, 0])"});
}

TEST_CASE("a softmax that is taken only after the loss is no input of it") {
  check_labels(R"(w = tf.Variable([[0.5], [-0.3]])
with tf.GradientTape() as tape:
    logits = tf.constant([[0.2, 1.1], [-0.4, 0.3], [0.9, -0.8]]) @ w
    loss = keras.losses.BinaryCrossentropy(from_logits=True)(tf.constant([[1.0], [0.0], [1.0]]), logits)
    shown = tf.nn.softmax(logits)
tape.gradient(loss, w)
)");
}

TEST_CASE("swapped arguments and labels that are no probabilities are found") {
  check_wrong_input("swapped", {"tf.nn.softmax_cross_entropy_with_logits(z, hot)",
                                "tf.nn.sigmoid_cross_entropy_with_logits(s, tf.ones_like(s))",
                                "K.categorical_crossentropy(tf.nn.softmax(z), hot)",
                                "K.binary_crossentropy(tf.sigmoid(s), bits)"});
  check_wrong_input("labels", {"tf.nn.sigmoid_cross_entropy_with_logits(255.0 * bits, s)",
                               "K.binary_crossentropy(2.0 * bits - 1.0, tf.sigmoid(s))",
                               "tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(x @ w), z)"});
}

TEST_CASE("losses that only resemble these faults raise no alarm") {
  for (const char* loss :
       {"K.CategoricalCrossentropy(from_logits=True)(hot, keras.activations.softmax(z))",
        "K.sparse_categorical_crossentropy(ids, tf.identity(tf.nn.softmax(z)))",
        "K.categorical_crossentropy(hot, tf.nn.softplus(z))",
        "K.binary_crossentropy(bits, 0.5 * tf.tanh(s) + 0.5)", "K.binary_crossentropy(bits, 0.2 * s + 0.5)",
        "K.binary_focal_crossentropy(bits, s, from_logits=True)",
        "K.mean_squared_logarithmic_error(bits, tf.abs(s))",
        "K.poisson(4.0 * bits, tf.nn.softplus(tf.nn.relu(s)))",
        "tf.nn.softmax_cross_entropy_with_logits(hot, tf.tanh(z))",
        "tf.nn.softmax_cross_entropy_with_logits(hot, z * tf.sigmoid(z))",
        "tf.nn.softmax_cross_entropy_with_logits(hot * x[:, :1], z)",
        "tf.nn.sigmoid_cross_entropy_with_logits(bits + 0.05 * tf.random.uniform([8, 1]), s)",
        "5.0 * tf.nn.softplus(s) - s * (4.0 * bits)", "-tf.nn.softmax(x[:, 0]) * tf.nn.log_softmax(s[:, 0])",
        "tf.math.log(1.0 - tf.tanh(s)) + tf.math.log(1.0 + tf.tanh(s))",
        ("tf.square(x[:, :1] / tf.clip_by_value(s, 0.1, 1.0)) + "
         "2.0 * tf.math.log(tf.clip_by_value(s, 0.1, 1.0))"),
        "tf.reduce_logsumexp(tf.sigmoid(z), axis=1)"}) {
    check_labels(classifier_with(std::string(loss) + ")"));
  }
}

TEST_CASE("log-probabilities are never said not to be normalised over their own classes") {
  for (const double spread : {0.0, 0.01, 0.5, 3.0, 40.0}) {
    constexpr int rows = 7;
    constexpr int classes = 4;
    trace::Stats stats{.size = std::int64_t{rows} * classes, .max = -HUGE_VAL};
    for (int row = 0; row < rows; ++row) {
      const auto logit = [&](int column) { return spread * std::sin(1.7 * (row * classes + column)); };
      double total = 0;
      for (int column = 0; column < classes; ++column) total += std::exp(logit(column));
      for (int column = 0; column < classes; ++column) {
        const double element = logit(column) - std::log(total);
        stats.min = std::min(stats.min, element);
        stats.max = std::max(stats.max, element);
        stats.mean += element / static_cast<double>(stats.size);
        stats.norm = std::hypot(stats.norm, element);
      }
    }
    CAPTURE(spread);
    CHECK(analysis::objective::may_be_log_probabilities_over(classes, stats));
    if (spread < 1) CHECK_FALSE(analysis::objective::may_be_log_probabilities_over(rows, stats));
  }
}

}  // namespace whygrad::test
