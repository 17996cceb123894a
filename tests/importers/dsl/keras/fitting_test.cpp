// What the reference scripts cannot show: what training leaves in the Trace, what it leaves out, and its
// limits.
#include <string>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

std::string with_classifier(const std::string& settings, const std::string& rest) {
  return "x, y = np.eye(6)[:, :4], np.array([0, 1, 0, 1, 1, 0])\n"
         "model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, activation='sigmoid')])\n"
         "model.compile(" +
         settings + ")\n" + rest;
}

std::string on_made_up_digits(const std::string& rest) {
  return "(x, y), _ = keras.datasets.mnist.load_data()\n"
         "x, y = x[:1000, 14] / 255, y[:1000]\n"
         "model = keras.Sequential([keras.layers.Dense(10, activation='softmax')])\n"
         "model.compile('sgd', 'sparse_categorical_crossentropy')\n" +
         rest;
}

bool ends_at_a_limit(const std::string& program) { return trace_of(program).run.hit_a_limit(); }

TEST_CASE("metrics, an optimizer's slots and evaluation add nothing to the Trace") {
  const trace::Trace plain = trace_of(with_classifier("'sgd', 'bce'", "model.fit(x, y, 2, 2)"));
  const trace::Trace rich = trace_of(with_classifier("'adam', 'bce', metrics=['accuracy', 'auc', 'mse']",
                                                     "model.fit(x, y, 2, 2, validation_data=(x, y))\n"
                                                     "model.evaluate(x, y)"));
  REQUIRE_FALSE(rich.run.failure);
  CHECK(rich.queries.size() == 6);
  CHECK(rich.nodes.size() == plain.nodes.size());
  CHECK(rich.variables.size() == 2);
}

TEST_CASE("`fit` traces its step once, unless it runs eagerly") {
  const std::string loss = "'sgd', lambda truth, guess: (guess - 1) ** 2 / abs(guess.numpy().max())";
  check_fault(with_classifier(loss, "model.fit(x, y)"), "AttributeError");
  CHECK(fault_of(with_classifier(loss + ", run_eagerly=True", "model.fit(x, y)")) == "no fault");

  const std::string freeze_and_fit =
      "model.fit(x, y)\n"
      "model.layers[0].bias.trainable = False\n"
      "before = model.layers[0].bias.numpy()\n"
      "model.fit(x, y)\n"
      "print(bool(before != model.layers[0].bias.numpy()))";
  CHECK(output_of(with_classifier("'adam', 'bce'", freeze_and_fit)) == "True\n");
  CHECK(output_of(with_classifier("'adam', 'bce', run_eagerly=True", freeze_and_fit)) == "False\n");
}

TEST_CASE("a step sees the size of a batch only if all have the same") {
  const std::string model =
      "class Spy(keras.Model):\n"
      "    def train_step(self, x):\n"
      "        print(x.shape[0])\n"
      "        return {}\n"
      "def fit(*data, **settings):\n"
      "    spy = Spy()\n"
      "    spy.compile()\n"
      "    spy.fit(*data, epochs=2, **settings)\n"
      "rows = tf.data.Dataset.from_tensor_slices(np.eye(6))\n";
  CHECK(output_of(model + "fit(np.eye(6), batch_size=3)") == "3\n");
  CHECK(output_of(model + "fit(np.eye(6), batch_size=4)") == "None\n");
  CHECK(output_of(model + "fit(rows.batch(3))") == "None\n");
  CHECK(output_of(model + "fit(rows.batch(4, drop_remainder=True))") == "4\n");
}

TEST_CASE("the results of `predict` and of a metric show where they left the gradient") {
  const auto first_rule = [](const std::string& loss) {
    const analysis::Examination examination = session::examine(with_classifier(
        "", "with tf.GradientTape() as tape:\n    loss = " + loss + "\ntape.gradient(loss, model.weights)"));
    REQUIRE(examination.diagnosis.findings.size() == 1);
    return std::string(examination.diagnosis.findings[0].rule);
  };
  CHECK(first_rule("tf.reduce_sum(model.predict(x, batch_size=2))") == "left-framework");
  CHECK(first_rule("keras.metrics.MeanSquaredError()(y, model(x))") == "stateful-break");
}

TEST_CASE("on made-up data a sample of the batches runs, and the Trace says which") {
  const trace::Trace trace =
      trace_of(on_made_up_digits("history = model.fit(x, y, epochs=3, validation_split=0.2)\n"
                                 "model.evaluate(x, y)\n"
                                 "print(history.epoch, model.predict(x).shape)"));
  CHECK(trace.run.output == "[0, 1, 2] (1000, 10)\n");
  CHECK(trace.queries.size() == 6);
  REQUIRE(trace.run.left_out.size() == 3);
  CHECK(trace.run.left_out[0].message ==
        "`fit` at line 5 trained on 6 of 75 batches in 3 of 3 epochs and validated on 4 of 21 batches");
  CHECK(trace.run.left_out[1].message == "`evaluate` at line 6 ran 2 of 32 batches");
  CHECK(trace.run.left_out[2].message ==
        "`predict` at line 7 ran 3 of 32 batches and repeated their results");

  const trace::Trace endless = trace_of(on_made_up_digits(
      "model.fit(tf.data.Dataset.from_tensor_slices((x, y)).repeat().batch(8), steps_per_epoch=10**6)"));
  REQUIRE(endless.run.left_out.size() == 1);
  CHECK(endless.run.left_out[0].message == "`fit` at line 5 trained on 3 of 1000000 batches");
  CHECK(trace_of(on_made_up_digits("model.fit(x[:100], y[:100], epochs=2)")).run.left_out.empty());
}

TEST_CASE("a program's own data runs in full") {
  const trace::Trace trace =
      trace_of(with_classifier("'sgd', 'bce'", "model.fit(x, y, batch_size=1, epochs=3)"));
  CHECK(trace.queries.size() == 18);
  CHECK(trace.run.left_out.empty());
}

TEST_CASE("what training lacks ends as a limit, and not as the program's mistake") {
  for (const char* rest :
       {"model.load_weights('pretrained.weights.h5')", "model.compile('adafactor', 'bce')",
        "model.compile('sgd', 'ctc'); model.fit(x, y)", "keras.optimizers.SGD(loss_scale_factor=128)",
        "tf.function(lambda: model.fit(x, y))()"}) {
    CAPTURE(rest);
    CHECK(ends_at_a_limit(with_classifier("'sgd', 'bce'", rest)));
  }
  check_fault(with_classifier("'sgd', 'bce', metrics=['precison']", "model.fit(x, y)"),
              "did you mean `precision`");
  check_fault(with_classifier("'sgd', 'binary_crosentropy'", "model.fit(x, y)"),
              "did you mean `binary_crossentropy`");
}

}  // namespace
}  // namespace whygrad::dsl::testing
