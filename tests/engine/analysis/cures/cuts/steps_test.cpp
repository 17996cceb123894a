#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("rounding gets a straight-through estimator") {
  check_mends_step(R"(
-h = tf.round(8.0 * x @ encoder)
+h = 8.0 * x @ encoder
+h = h + tf.stop_gradient(tf.round(h) - h)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = x @ encoder
-h = tf.math.ceil(z * 8.0) / 8.0
+unrounded = z * 8.0
+h = (unrounded + tf.stop_gradient(tf.math.ceil(unrounded) - unrounded)) / 8.0
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
-snap = lambda z: tf.floor(4.0 * z)
+snap = lambda z: 4.0 * z + tf.stop_gradient(tf.floor(4.0 * z) - 4.0 * z)
 h = snap(x @ encoder)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = x @ encoder
-h = z // 0.25
+quotient = z / 0.25
+h = quotient + tf.stop_gradient(z // 0.25 - quotient)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("so does a cast to integers and back") {
  check_mends_step(R"(
 z = 8.0 * x @ encoder
-whole = tf.cast(tf.round(z), tf.int32)
-h = tf.cast(whole, tf.float32) / 8.0
+whole = z + tf.stop_gradient(tf.round(z) - z)
+h = whole / 8.0
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = 8.0 * x @ encoder
-h = tf.cast(tf.cast(z, tf.int32), tf.float32)
+h = z + tf.stop_gradient(tf.cast(tf.cast(z, tf.int32), tf.float32) - z)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("a threshold passes the gradient to its probability, or to a sigmoid") {
  check_mends_step(R"(
 p = tf.sigmoid(x @ encoder)
 chosen = p > 0.5
-h = tf.cast(chosen, tf.float32)
+h = p + tf.stop_gradient(tf.cast(chosen, tf.float32) - p)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = x @ encoder
-h = tf.cast(tf.less(z, 0.5), tf.float32)
+soft = tf.sigmoid(0.5 - z)
+h = soft + tf.stop_gradient(tf.cast(tf.less(z, 0.5), tf.float32) - soft)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("an argmax has a cure if it is made one-hot or used as a quantity, and not as a label") {
  check_mends_step(R"(
 z = x @ encoder
-h = tf.one_hot(tf.argmax(z, axis=1), 2)
+probabilities = tf.nn.softmax(z, axis=-1)
+h = probabilities + tf.stop_gradient(tf.one_hot(tf.argmax(z, axis=1), 2) - probabilities)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 p = tf.nn.softmax(x @ encoder)
-grade = tf.cast(tf.argmax(p, -1), tf.float32)
+grade = tf.reduce_sum(p * tf.range(p.shape[-1], dtype=p.dtype), axis=-1)
 loss = tf.reduce_sum(grade) * tf.reduce_sum(head)
)");
  check_proposes_nothing(in_a_model(R"(
 wrong = tf.not_equal(tf.argmax(x @ encoder, axis=1), [1, 1, 0])
 loss = tf.reduce_sum(tf.cast(wrong, tf.float32)) * tf.reduce_sum(head)
)"));
}

TEST_CASE("a variable that is made of integers is made of floats, as are those that it meets") {
  check_mends(R"(
-w = tf.Variable([1, -2], dtype=tf.int32)
-x = tf.constant([3, 4])
+w = tf.Variable([1.0, -2.0], dtype=tf.float32)
+x = tf.constant([3.0, 4.0])
 with tf.GradientTape() as tape:
     loss = tf.reduce_sum(w * w * x)
 tape.gradient(loss, w)
)");
  check_mends(R"(
-w = tf.Variable(3)
+w = tf.Variable(3.0)
 with tf.GradientTape() as tape:
-    loss = tf.cast(w, tf.float32) ** 2
+    loss = w ** 2
 tape.gradient(loss, w)
)");
}

TEST_CASE("a change of contrast is made of ops that have gradients") {
  check_mends(R"(
 image = tf.Variable([[[0.2], [0.6]]])
 with tf.GradientTape() as tape:
-    loss = tf.reduce_sum(tf.image.adjust_contrast(image, 2.0) ** 2)
+    mean = tf.reduce_mean(image, axis=[-3, -2], keepdims=True)
+    loss = tf.reduce_sum(((image - mean) * 2.0 + mean) ** 2)
 tape.gradient(loss, image)
)");
}

TEST_CASE("a cross-entropy gets what comes before a threshold, and the accuracy keeps the decisions") {
  check_mends(R"(
 import keras
 w = tf.Variable([0.2, -0.4])
 y = tf.constant([0.0, 1.0])
 with tf.GradientTape() as tape:
     p = tf.sigmoid(w)
     decided = tf.cast(p > 0.5, tf.float32)
-    loss = keras.losses.binary_crossentropy(y, decided)
+    loss = keras.losses.binary_crossentropy(y, p)
 print(tape.gradient(loss, w), decided == y)
)");
}

}  // namespace
}  // namespace whygrad::testing
