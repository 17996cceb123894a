#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a plain tensor is watched as soon as it has its value") {
  check_mends(R"(
 x, t = tf.constant(3.0), tf.constant(1.0)
 with tf.GradientTape() as g:
+    g.watch([x, t])
     y = x * x * t
 g.gradient(y, sources=[x, t])
)");
  check_mends(R"(
 def saliency(w, rows):
     with tf.GradientTape() as tape:
         image = tf.cast(rows, tf.float32)
+        tape.watch(image)
         score = tf.reduce_sum(w * image)
     return tape.gradient(score, image)
 saliency(tf.constant(2.0), np.ones(3))
)");
  check_mends(R"(
 x = tf.constant(3.0)
 tape = tf.GradientTape()
 with tape:
+    tape.watch(x)
     y = x * x
 tape.gradient(y, x)
)");
}

TEST_CASE("a late watch moves up") {
  check_mends(R"(
 x = tf.constant(3.0)
 with tf.GradientTape() as tape:
+    tape.watch(x)
     y = x * x
-    tape.watch(x)
 tape.gradient(y, x)
)");
}

TEST_CASE("a watch is repeated after a reset") {
  check_mends(R"(
 x = tf.constant(3.0)
 with tf.GradientTape() as tape:
     tape.watch(x)
     tape.reset()
+    tape.watch(x)
     y = x * x
 tape.gradient(y, x)
)");
}

TEST_CASE("a constant that is trained becomes a variable") {
  check_mends(R"(
 w = tf.Variable([1.0, 2.0])
-b = tf.constant(0.5, name="b")
+b = tf.Variable(0.5, name="b")
 weights = [w, b]
 with tf.GradientTape() as tape:
     loss = tf.reduce_sum(tf.square(w + b))
 keras.optimizers.SGD().apply_gradients(zip(tape.gradient(loss, weights), weights))
)");
  check_mends(R"(
 class Line:
     def __init__(self):
-        self.w = tf.random.normal([2])
+        self.w = tf.Variable(tf.random.normal([2]))
     def step(self):
         with tf.GradientTape() as tape:
             loss = tf.reduce_sum(tf.square(self.w - 1.0))
         grad = tape.gradient(loss, self.w)
         self.w.assign_sub(0.1 * grad)
 Line().step()
)");
}

TEST_CASE("a scaled variable is made from the scaled value") {
  check_mends(R"(
-w = tf.Variable(tf.random.normal([2]), name="w") * 0.1
+w = tf.Variable(tf.random.normal([2]) * 0.1, name="w")
 with tf.GradientTape() as tape:
     loss = tf.reduce_sum(tf.square(w - 1.0))
 tape.gradient(loss, w)
)");
}

TEST_CASE("a variable that the query names is made trainable or watched") {
  check_mends(R"(
-w = tf.Variable(1.5, trainable=False)
+w = tf.Variable(1.5)
 with tf.GradientTape() as tape:
     loss = w * w
 tape.gradient(loss, w)
)");
  check_mends(R"(
 class Scale(tf.Module):
     def __init__(self):
         self.gain = tf.Variable(1.5, trainable=False)
 scale = Scale()
 with tf.GradientTape() as tape:
+    tape.watch(scale.gain)
     loss = tf.square(scale.gain)
 tape.gradient(loss, scale.gain)
)");
}

TEST_CASE("a frozen variable that only comes with its module stays frozen") {
  check_proposes_nothing(R"(
 class Scale(tf.Module):
     def __init__(self):
         self.gain = tf.Variable(1.5)
         self.mean = tf.Variable(0.5, trainable=False)
 scale = Scale()
 with tf.GradientTape() as tape:
     loss = tf.square(scale.gain - scale.mean)
 tape.gradient(loss, scale.variables)
)");
}

TEST_CASE("a tape that watches nothing by itself is told to") {
  check_mends(R"(
 a, b = tf.Variable(2.0), tf.Variable(3.0)
 with tf.GradientTape(watch_accessed_variables=False) as tape:
     tape.watch(a)
+    tape.watch(b)
     y = a * b
 tape.gradient(y, [a, b])
)");
  check_mends(R"(
 a = tf.Variable(2.0)
-with tf.GradientTape(watch_accessed_variables=False) as tape:
+with tf.GradientTape() as tape:
     y = a * a
 tape.gradient(y, a)
)");
}

}  // namespace
}  // namespace whygrad::testing
