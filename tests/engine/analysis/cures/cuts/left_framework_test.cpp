#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a detour goes from where the value leaves to where it comes back") {
  check_mends_step(R"(
 z = x @ encoder
-z_np = z.numpy()
-h_np = (z_np - z_np.mean(axis=0)) / np.std(z_np, 0, keepdims=True)
-h = tf.constant(h_np, dtype=tf.float32)
+h = (z - tf.reduce_mean(z, axis=0)) / tf.math.reduce_std(z, axis=0, keepdims=True)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = x @ encoder
-h = tf.convert_to_tensor(np.maximum(0, z.numpy().T).reshape(-1, 2).astype("float32"))
+h = tf.reshape(tf.maximum(tf.transpose(z), 0), [-1, 2])
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 error = x @ encoder @ head
-loss = tf.constant(np.mean((error.numpy() - y.numpy()) ** 2))
+loss = tf.reduce_mean((error - y) ** 2)
)");
}

TEST_CASE("an array that meets the value gets its dtype where the op needs that") {
  check_mends_step(R"(
 mixing = np.eye(2) * 3
-h = tf.cast(np.dot((x @ encoder).numpy(), mixing), tf.float32)
+h = tf.tensordot(x @ encoder, tf.cast(mixing, tf.float32), 1)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("masks and indices are translated") {
  check_mends_step(R"(
-h = (x @ encoder).numpy()
-h[h < 0] = 0.0
+h = x @ encoder
+h = tf.where(h < 0, 0.0, h)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
-z = (x @ encoder).numpy()
-h = tf.constant(z * (z > 0))
+z = x @ encoder
+h = z * tf.cast(z > 0, tf.float32)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 actions = np.array([1, 0, 1])
-q = (x @ encoder).numpy()
-loss = tf.reduce_sum(head) * tf.reduce_sum(q[np.arange(3), actions])
+q = x @ encoder
+loss = tf.reduce_sum(head) * tf.reduce_sum(tf.gather(q, actions, batch_dims=1))
)");
}

TEST_CASE("a list of tensors is stacked") {
  check_mends_step(R"(
-h = tf.constant(np.array([row @ encoder for row in x[:, None]]))[:, 0]
+h = tf.stack([row @ encoder for row in x[:, None]])[:, 0]
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 errors = []
 for row in x[:, None]:
-    errors.append(float(tf.reduce_sum(row @ encoder @ head)))
-loss = tf.constant(sum(errors) / len(errors))
+    errors.append(tf.reduce_sum(row @ encoder @ head))
+loss = sum(errors) / len(errors)
)");
}

TEST_CASE("a logged copy stays a plain number") {
  check_mends_step(R"(
 history = []
-size = float(tf.reduce_sum(encoder * encoder))
-history.append(size)
+size = tf.reduce_sum(encoder * encoder)
+history.append(float(size))
 print(f"{size:.2f}")
-loss = tf.reduce_sum(x @ head) + math.sqrt(size)
+loss = tf.reduce_sum(x @ head) + tf.sqrt(size)
)");
}

TEST_CASE("a number that only scales the value stays one") {
  check_mends_step(R"(
 z = tf.reduce_sum(tf.square(x @ encoder))
-loss = tf.reduce_sum(x @ head) + float(z) / float(tf.reduce_max(x))
+loss = tf.reduce_sum(x @ head) + z / float(tf.reduce_max(x))
)");
}

TEST_CASE("a detour is followed through helpers, and takes one that only converts with it") {
  check_mends(R"(
 w = tf.Variable([1.0, 2.0])
-def to_numpy(t):
-    return t.numpy()
 def spread(values):
-    return np.max(values) - values.min()
+    return tf.reduce_max(values) - tf.reduce_min(values)
 with tf.GradientTape() as tape:
-    loss = tf.square(spread(to_numpy(w * w)))
+    loss = tf.square(spread(w * w))
 tape.gradient(loss, w)
)");
}

TEST_CASE("a function that is called on the host is called directly") {
  check_mends_step(R"(
-h = tf.numpy_function(lambda a: np.tanh(a) * 2, [x @ encoder], tf.float32)
+h = tf.tanh(x @ encoder) * 2
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
-h = tf.numpy_function(np.tanh, [x @ encoder], tf.float32)
+h = tf.tanh(x @ encoder)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 def squash(t):
-    return np.tanh(t.numpy())
+    return tf.tanh(t)
 h = tf.py_function(squash, [x @ encoder], tf.float32)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("a model is called in the place of `predict`") {
  check_mends(R"(
 model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
 x = np.ones((4, 2), "float32")
 with tf.GradientTape() as tape:
-    loss = tf.reduce_mean(model.predict(x, verbose=0).max(axis=1))
+    loss = tf.reduce_mean(tf.reduce_max(model(x), axis=1))
 tape.gradient(loss, model.trainable_variables)
)");
}

TEST_CASE("code that is written with Keras's ops stays so, and loses the import that it no longer needs") {
  check_mends(R"(
 import keras
-import numpy as np
 from keras import ops
 class Squash(keras.layers.Layer):
     def call(self, inputs):
-        return ops.convert_to_tensor(np.tanh(ops.convert_to_numpy(inputs)))
+        return ops.tanh(inputs)
     def compute_output_shape(self, shape):
         return shape
 model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3), Squash(), keras.layers.Dense(1)])
 model.compile("sgd", "mse", run_eagerly=True)
 model.fit(ops.ones((4, 2)), ops.ones((4, 1)), verbose=0)
)");
}

TEST_CASE("a value that a graph cannot give is computed in the graph") {
  check_mends(R"(
 def error(y_true, y_pred):
-    return np.mean(np.abs(y_true.numpy() - y_pred.numpy()))
+    return keras.ops.mean(keras.ops.abs(y_true - y_pred))
 model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
 model.compile("sgd", error)
 model.fit(np.ones((4, 2)), np.full((4, 1), 9.0), verbose=0)
)");
  check_mends(R"(
 w = tf.Variable([2.0, 1.0])
 @tf.function
 def step():
     with tf.GradientTape() as tape:
         loss = tf.reduce_sum(w * w)
-    print("loss", loss.numpy())
+    tf.print("loss", loss)
     return tape.gradient(loss, w)
 step()
)");
}

TEST_CASE("a name that is doubled again and again is looked at once") {
  std::string doubled = " a = np.ones(2, \"float32\")\n";
  for (int times = 0; times < 40; ++times) doubled += " a = (a + a) / 2\n";
  check_mends_step(doubled + R"(
-h = tf.constant((x @ encoder).numpy() * a)
+h = x @ encoder * a
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("a detour with a part that has no counterpart is left alone") {
  check_proposes_nothing(in_a_model(R"(
 h = tf.constant(np.unique((x @ encoder).numpy()).reshape(3, 2))
 loss = tf.reduce_mean(tf.square(h @ head - y))
)"));
}

TEST_CASE("every function of `math` that is given the tensor becomes an op") {
  check_mends(R"(
 import math
 angle = tf.Variable(0.3)
 with tf.GradientTape() as tape:
-    turn = tf.constant([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
+    turn = tf.stack([[tf.cos(angle), -tf.sin(angle)], [tf.sin(angle), tf.cos(angle)]])
     loss = tf.reduce_sum(turn * [[1.0, 2.0], [math.pi, 4.0]])
 tape.gradient(loss, angle)
)");
}

}  // namespace
}  // namespace whygrad::testing
