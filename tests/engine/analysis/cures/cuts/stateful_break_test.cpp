#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a new variable around a computed value goes") {
  check_mends_step(R"(
-h = tf.Variable(x @ encoder, trainable=False)
+h = x @ encoder
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("a variable that is written once keeps the value, and the step goes on with the tensor") {
  check_mends_step(R"(
 state = tf.Variable(tf.ones([3, 2]), trainable=False)
-state.assign_add(x @ encoder)
-loss = tf.reduce_sum(state.read_value() @ head)
+new_state = state + x @ encoder
+state.assign(new_state)
+loss = tf.reduce_sum(new_state @ head)
)");
  check_mends_step(R"(
 state = tf.Variable(tf.ones([3, 2]), trainable=False)
 h = x @ encoder
 state.assign(h)
-loss = tf.reduce_sum(state @ head)
+loss = tf.reduce_sum(h @ head)
)");
}

TEST_CASE("a recurrence keeps its state as a tensor, so that the gradient passes every step") {
  check_mends(R"(
 decay = tf.Variable(0.8)
-state = tf.Variable(0.5, trainable=False)
+state = tf.constant(0.5)
 def advance(sample):
-    state.assign(decay * state + sample)
+    global state
+    state = decay * state + sample
 with tf.GradientTape() as tape:
     for sample in [1.0, 0.5, 2.0]:
         advance(sample)
     loss = tf.square(state - 1.2)
 tape.gradient(loss, decay)
)");
}

TEST_CASE("state that a graph carries from call to call is left alone") {
  check_proposes_nothing(R"(
 decay = tf.Variable(0.8)
 state = tf.Variable(0.5, trainable=False)
 @tf.function
 def step():
     with tf.GradientTape() as tape:
         for sample in [1.0, 0.5]:
             state.assign(decay * state + sample)
         loss = tf.square(state - 1.2)
     return tape.gradient(loss, decay)
 step()
)");
}

TEST_CASE("a dataset gives way to slices, and a queue to a list") {
  check_mends_step(R"(
 loss = 0.0
-for h, wanted in tf.data.Dataset.from_tensor_slices((tf.tanh(x @ encoder), y)).batch(2):
+rows = tf.tanh(x @ encoder)
+for h, wanted in [(rows[start:start + 2], y[start:start + 2]) for start in range(0, len(rows), 2)]:
     loss += tf.reduce_sum(tf.square(h @ head - wanted))
)");
  check_mends_step(R"(
-queue = tf.queue.FIFOQueue(4, tf.float32)
-queue.enqueue(x @ encoder)
-h = queue.dequeue()
+queue = []
+queue.append(x @ encoder)
+h = queue.pop(0)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_proposes_nothing(in_a_model(R"(
 h = next(iter(tf.data.Dataset.from_tensor_slices(x @ encoder).shuffle(3).batch(3)))
 loss = tf.reduce_mean(tf.square(h @ head - y))
)"));
}

TEST_CASE("a metric that stands in for the loss gives way to it") {
  const std::string step = R"(
 w = tf.Variable([0.2, -0.4])
 with tf.GradientTape() as tape:
     loss = error(tf.ones(2), w)
 tape.gradient(loss, w)
)";
  check_mends(R"(
 import keras
-error = keras.metrics.MeanSquaredError()
+error = keras.losses.MeanSquaredError())" +
              step);
  check_proposes_nothing(" import keras\n error = keras.metrics.MeanSquaredError()" + step +
                         " print(error.result())");
  check_mends(R"(
 import keras
 tracker = keras.metrics.Mean()
 w = tf.Variable([0.2, -0.4])
 with tf.GradientTape() as tape:
     loss = tf.reduce_sum(w * w)
-    loss = tracker(loss)
+    tracker(loss)
 tape.gradient(loss, w)
)");
}

}  // namespace
}  // namespace whygrad::testing
