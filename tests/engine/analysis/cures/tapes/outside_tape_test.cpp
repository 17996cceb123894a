#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("what follows the tape moves into it, with what it needs and no more") {
  check_mends(R"(
 w = tf.Variable([1.0, 2.0])
 with tf.GradientTape() as tape:
     errors = tf.square(w - 3.0)
+    worst = int(tf.argmax(errors))
+    loss = errors[worst]  # the worst only
 print(errors)
-worst = int(tf.argmax(errors))
-loss = errors[worst]  # the worst only
 tape.gradient(loss, w)
)");
  check_mends(R"(
 w, v = tf.Variable(1.0), tf.Variable(2.0)
 with tf.GradientTape() as one, tf.GradientTape() as other:
     y = w * v
     first = tf.square(y)
+    second = tf.exp(y)
 w.assign_sub(one.gradient(first, w))
-second = tf.exp(y)
 other.gradient(second, v)
)");
}

TEST_CASE("an expression in the query gets a name inside the tape") {
  check_mends(R"(
 w = tf.Variable([1.0, 2.0])
 with tf.GradientTape() as tape:
     errors = tf.square(w - 3.0)
+    loss = tf.reduce_mean(errors)
-grad = tape.gradient(target=tf.reduce_mean(errors), sources=w)
+grad = tape.gradient(target=loss, sources=w)
)");
}

TEST_CASE("a loop of queries enters the tape again") {
  check_mends(R"(
 w = tf.Variable([1.0, 2.0])
 with tf.GradientTape(persistent=True) as tape:
     y = tf.square(w)
 for i in range(2):
-    print(tape.gradient(y[i], w))
+    with tape:
+        loss = y[i]
+    print(tape.gradient(loss, w))
)");
}

TEST_CASE("an inner gradient moves into the outer tape, with its own tape if need be") {
  check_mends(R"(
 x = tf.Variable(2.0)
 with tf.GradientTape() as outer:
     with tf.GradientTape() as inner:
         y = x ** 3
-slope = inner.gradient(y, x)
+    slope = inner.gradient(y, x)
 outer.gradient(slope, x)
)");
  check_mends(R"(
 x, w = tf.constant(2.0), tf.Variable(1.5)
-with tf.GradientTape() as inner:
-    inner.watch(x)
-    y = tf.sin(w * x)
-slope = inner.gradient(y, x)
 with tf.GradientTape() as tape:
+    with tf.GradientTape() as inner:
+        inner.watch(x)
+        y = tf.sin(w * x)
+    slope = inner.gradient(y, x)
     loss = tf.square(slope - 1.0)
 tape.gradient(loss, w)
)");
}

TEST_CASE("what precedes the tape moves in after the watches, and a target stays out") {
  check_mends(R"(
 w, x = tf.Variable(1.5), tf.constant(2.0)
-q = w * x
 target = 1.0 + 0.9 * w * 3.0
 with tf.GradientTape() as tape:
     tape.watch(x)
+    q = w * x
     loss = tf.square(q - target)
 tape.gradient(loss, [w, x])
)");
  check_mends(R"(
 w, state, next_state = tf.Variable(1.5), tf.constant(2.0), tf.constant(3.0)
-q = w * state
 best = tf.maximum(w * next_state, 0.0)
 y = 1.0 + 0.9 * best
 with tf.GradientTape() as tape:
+    q = w * state
     loss = tf.square(q - y)
 tape.gradient(loss, w)
)");
  check_mends(R"(
 x = tf.constant(2.0)
-y = x * x
 with tf.GradientTape() as tape:
     tape.watch(x)
+    y = x * x
 tape.gradient(y, x)
)");
}

TEST_CASE("what ran once moves into the loop or the function") {
  check_mends(R"(
 ws = [tf.Variable(1.5), tf.Variable(0.5)]
-penalty = 0.0
-for w in ws:
-    penalty += w * w
 for step in range(2):
     with tf.GradientTape() as tape:
+        penalty = 0.0
+        for w in ws:
+            penalty += w * w
         loss = 2.0 * penalty
     tape.gradient(loss, ws)
)");
  check_mends(R"(
 raw = tf.Variable(0.5)
-scale = tf.nn.softplus(raw)
 def step(x):
     with tf.GradientTape() as tape:
+        scale = tf.nn.softplus(raw)
         loss = tf.square(scale * x)
     raw.assign_sub(0.1 * tape.gradient(loss, raw))
 step(1.0)
)");
}

TEST_CASE("what precedes the tape of a training step moves, and not the step's call") {
  check_mends(R"(
 w = tf.Variable(1.5)
 @tf.function
 def step(x):
-    features = w * x
     with tf.GradientTape() as tape:
+        features = w * x
         loss = tf.square(features)
     w.assign_sub(0.1 * tape.gradient(loss, w))
 step(tf.constant(1.0))
)");
}

TEST_CASE("a function that holds the tape is given the inputs in place of the result") {
  check_mends(R"(
 w = tf.Variable(1.5)
-def step(prediction, y):
+def step(x, y):
     with tf.GradientTape() as tape:
+        prediction = w * x
         loss = tf.square(prediction - y)
     w.assign_sub(0.1 * tape.gradient(loss, w))
 for x, y in [(1.0, 2.0), (2.0, 4.0)]:
-    guess = w * x
-    step(guess, y)
+    step(x, y)
)");
}

TEST_CASE("what other code needs where it is gets computed again") {
  check_mends(R"(
 g, d = tf.Variable(0.5), tf.Variable(1.5)
 fake = g * 2.0
 with tf.GradientTape() as tape:
     d_loss = tf.square(d * fake)
 d.assign_sub(0.1 * tape.gradient(d_loss, d))
 with tf.GradientTape() as tape:
+    fake = g * 2.0
     g_loss = tf.square(d * fake - 1.0)
 tape.gradient(g_loss, g)
)");
}

TEST_CASE("nothing moves to where its names mean something else") {
  check_proposes_nothing(R"(
 w, x = tf.Variable(1.5), tf.constant(2.0)
 h = w * x
 for x in [1.0, 3.0]:
     with tf.GradientTape() as tape:
         loss = tf.square(h - x)
     tape.gradient(loss, w)
)");
  check_proposes_nothing(R"(
 w, x = tf.Variable(1.5), tf.constant(2.0)
 x = w * x
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = tf.square(x)
     tape.gradient(loss, w)
)");
}

TEST_CASE("only the starved computation leaves a pause") {
  check_mends(R"(
 a, b = tf.Variable(1.5), tf.Variable(0.5)
 with tf.GradientTape() as tape:
     left = a * a
     with tape.stop_recording():
         spread = tf.abs(left)
-        right = b * b
+    right = b * b
     loss = tf.square(left - right)
 tape.gradient(loss, [a, b])
)");
  check_mends(R"(
 a = tf.Variable(1.5)
 with tf.GradientTape() as tape:
-    with tape.stop_recording():
-        y = a * a
+    y = a * a
     loss = tf.square(y)
 tape.gradient(loss, a)
)");
  check_mends(R"(
 a = tf.Variable(1.5)
 with tf.GradientTape() as tape:
     with tape.stop_recording():
         x = tf.abs(-2.0)
-        y = a * x
+    y = a * x
+    with tape.stop_recording():
         size = tf.abs(y)
     loss = tf.square(y)
 tape.gradient(loss, a)
)");
}

TEST_CASE("a teacher stays paused") {
  check_proposes_nothing(R"(
 student, teacher = tf.Variable(1.5), tf.Variable(0.5)
 with tf.GradientTape() as tape:
     with tape.stop_recording():
         answer = teacher * 2.0
     loss = tf.square(student - answer)
 tape.gradient(loss, [student, teacher])
)");
}

TEST_CASE("what a reset forgets is computed after it") {
  check_mends(R"(
 a = tf.Variable(1.5)
 with tf.GradientTape() as tape:
-    y = a * a
     tape.reset()
+    y = a * a
     loss = tf.square(y)
 tape.gradient(loss, a)
)");
}

TEST_CASE("what a layer computes once is computed where it is used") {
  check_mends(R"(
 class Equalized(keras.layers.Layer):
     def build(self, shape):
         self.kernel = self.add_weight(shape=(shape[-1], 3))
-        self.scaled = self.kernel * (2 / shape[-1]) ** 0.5
+        self.scale = (2 / shape[-1]) ** 0.5
     def call(self, x):
-        return x @ self.scaled
+        scaled = self.kernel * self.scale
+        return x @ scaled
 layer = Equalized()
 layer.build((None, 2))
 with tf.GradientTape() as tape:
     loss = tf.reduce_mean(tf.square(layer(tf.ones((4, 2))) - 1))
 tape.gradient(loss, layer.trainable_weights)
)");
  check_mends(R"(
 class Gaussian:
     def __init__(self):
         self.log_std = tf.Variable(0.5)
-        self.std = tf.exp(self.log_std)
+
+    @property
+    def std(self):
+        return tf.exp(self.log_std)
 
     def cost(self, x):
         return tf.square(x / self.std)
 model = Gaussian()
 with tf.GradientTape() as tape:
     loss = model.cost(2.0)
 print(tape.gradient(loss, model.log_std), model.std)
)");
}

TEST_CASE("a persistent tape records its own gradient for a second derivative") {
  check_mends(R"(
 x = tf.Variable(0.5)
 with tf.GradientTape(persistent=True) as tape:
     u = tf.sin(x)
-u_x = tape.gradient(u, x)
+    u_x = tape.gradient(u, x)
 u_xx = tape.gradient(u_x, x)
)");
}

TEST_CASE("a tape around the training loop is opened in each step") {
  check_mends(R"(
 w = tf.Variable(0.5)
-with tf.GradientTape() as tape:
-    for x in [1.0, 2.0, 3.0]:
+for x in [1.0, 2.0, 3.0]:
+    with tf.GradientTape() as tape:
         loss = tf.square(w * x - 1)
-        w.assign_sub(0.1 * tape.gradient(loss, w))
+    w.assign_sub(0.1 * tape.gradient(loss, w))
)");
}

}  // namespace
}  // namespace whygrad::testing
