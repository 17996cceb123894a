#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a rebound variable is updated in place") {
  check_mends(R"(
 w, b = tf.Variable(3.0), tf.Variable(1.0)
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = tf.square(w + b)
     dw, db = tape.gradient(loss, [w, b])
-    w, b = w - 0.1 * dw, -0.1 * db + b
+    w.assign_sub(0.1 * dw)
+    b.assign(-0.1 * db + b)
)");
  check_mends(R"(
 weights = {"w": tf.Variable(3.0)}
 for step in range(2):
     with tf.GradientTape() as tape:
         gain = tf.sin(weights["w"])
-    weights["w"] = weights["w"] + 0.1 * tape.gradient(gain, weights["w"])
+    weights["w"].assign_add(0.1 * tape.gradient(gain, weights["w"]))
)");
  check_mends(R"(
 params = [tf.Variable(3.0), tf.Variable(1.0)]
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = tf.square(params[0] + params[1])
     grads = tape.gradient(loss, params)
-    params = [p - 0.1 * g for p, g in zip(params, grads)]
+    for p, g in zip(params, grads):
+        p.assign_sub(0.1 * g)
)");
}

TEST_CASE("an update through a helper or a second name is assigned") {
  check_mends(R"(
 def descend(value, grad):
     return value - 0.1 * grad
 w = tf.Variable(3.0)
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = w * w
-    w = descend(w, tape.gradient(loss, w))
+    w.assign(descend(w, tape.gradient(loss, w)))
)");
  check_mends(R"(
 w = tf.Variable(3.0)
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = w * w
     updated = w - 0.1 * tape.gradient(loss, w)
-    w = updated
+    w.assign(updated)
)");
}

TEST_CASE("an update in place leaves a history as it was, and no needless declaration") {
  check_mends(R"(
 w, path = tf.Variable(3.0), []
 for step in range(2):
     with tf.GradientTape() as tape:
         loss = w * w
-    w = w - 0.1 * tape.gradient(loss, w)
-    w = tf.maximum(w, 0.5)
-    path.append(w)
+    w.assign_sub(0.1 * tape.gradient(loss, w))
+    w.assign(tf.maximum(w, 0.5))
+    path.append(tf.identity(w))
)");
  check_mends(R"(
 w = tf.Variable(3.0)
 def step():
-    global w
     with tf.GradientTape() as tape:
         loss = w * w
-    w = w - 0.1 * tape.gradient(loss, w)
+    w.assign_sub(0.1 * tape.gradient(loss, w))
 step()
 step()
)");
}

TEST_CASE("a tape that is asked twice becomes persistent") {
  check_mends(R"(
 a, b = tf.Variable(2.0), tf.Variable(3.0)
-with tf.GradientTape(watch_accessed_variables=True) as tape:
+with tf.GradientTape(watch_accessed_variables=True, persistent=True) as tape:
     y = a * b
 for each in (a, b):
     each.assign_sub(0.1 * tape.gradient(y, each))
)");
  check_mends(R"(
 a, b = tf.Variable(2.0), tf.Variable(3.0)
-with tf.GradientTape() as one, tf.GradientTape(False) as other:
+with tf.GradientTape() as one, tf.GradientTape(True) as other:
     y = a * b
 print(one.gradient(y, a), other.gradient(y, a), other.gradient(y, b))
)");
}

TEST_CASE("a training loop gets a new tape for each step, and not the old gradient again") {
  check_mends(R"(
 w = tf.Variable(2.0)
-with tf.GradientTape() as tape:
-    loss = w * w
 for step in range(3):
+    with tf.GradientTape() as tape:
+        loss = w * w
     w.assign_sub(0.1 * tape.gradient(loss, w))
)");
}

}  // namespace
}  // namespace whygrad::testing
