#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a stop that starves a variable is removed, with the name that it needed") {
  check_mends_step(R"(
-loss = tf.reduce_sum(2.0 * tf.stop_gradient(x @ encoder - 1.0) @ head)
+loss = tf.reduce_sum(2.0 * (x @ encoder - 1.0) @ head)
)");
  check_mends_step(R"(
 h = x @ encoder
-h = keras.ops.stop_gradient(h)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 h = x @ encoder
-h_stopped = tf.stop_gradient(input=h)
-loss = tf.reduce_sum(h_stopped @ head)
+loss = tf.reduce_sum(h @ head)
)");
}

TEST_CASE("a weight that predicts what comes next is no target network") {
  check_mends(R"(
 next_token_head = tf.Variable(2.0)
 with tf.GradientTape() as tape:
-    loss = tf.square(tf.stop_gradient(next_token_head * 3.0))
+    loss = tf.square(next_token_head * 3.0)
 tape.gradient(loss, next_token_head)
)");
}

TEST_CASE("a layer that only stops is removed") {
  check_mends_step(R"(
-h = keras.layers.Lambda(lambda t: tf.stop_gradient(t))(x @ encoder)
+h = x @ encoder
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends(R"(
 model = keras.Sequential([
     keras.Input((2,)),
     keras.layers.Dense(3),
-    keras.layers.Lambda(tf.stop_gradient),
     keras.layers.Dense(1),
 ])
 model.compile("sgd", "mse")
 model.fit(np.ones((4, 2)), np.ones((4, 1)), verbose=0)
)");
  check_mends(R"(
 inputs = keras.Input((2,))
 h = keras.layers.Dense(3)(inputs)
-h = keras.layers.Lambda(lambda t: keras.ops.stop_gradient(t))(h)
 model = keras.Model(inputs, keras.layers.Dense(1)(h))
 model.compile("sgd", "mse")
 model.fit(np.ones((4, 2)), np.ones((4, 1)), verbose=0)
)");
}

TEST_CASE("a straight-through estimator that is written wrongly becomes a right one") {
  check_mends_step(R"(
 z = x @ encoder
 q = tf.round(z)
-h = tf.stop_gradient(z + (q - z))
+h = z + tf.stop_gradient(q - z)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
  check_mends_step(R"(
 z = x @ encoder
 q = tf.round(z)
-h = q + tf.stop_gradient(z - q)
+h = z + tf.stop_gradient(q - z)
 loss = tf.reduce_mean(tf.square(h @ head - y))
)");
}

TEST_CASE("a stop on the prediction moves to the target") {
  check_mends(R"(
 student = tf.Variable(0.2)
 teacher = tf.Variable(0.9)
 with tf.GradientTape() as tape:
-    loss = tf.square(tf.stop_gradient(student) - teacher)
+    loss = tf.square(student - tf.stop_gradient(teacher))
 tape.gradient(loss, student)
)");
  check_mends(R"(
 student = tf.Variable(0.2)
 teacher = tf.Variable(0.9)
 def distill(target, guess):
     return tf.square(tf.stop_gradient(target) - guess)
 with tf.GradientTape() as tape:
-    loss = distill(student, teacher)
+    loss = distill(teacher, student)
 tape.gradient(loss, student)
)");
}

TEST_CASE("a stop that starves only a teacher is left alone") {
  check_proposes_nothing(R"(
 student = tf.Variable(0.2)
 teacher = tf.Variable(0.9)
 with tf.GradientTape() as tape:
     loss = tf.square(student - tf.stop_gradient(teacher))
 tape.gradient(loss, [student, teacher])
)");
}

TEST_CASE("an advantage stays stopped where it weighs the policy's term") {
  check_mends(R"(
 actor = tf.Variable([0.2, -0.4])
 critic = tf.Variable([0.9, 0.1])
 with tf.GradientTape() as tape:
-    advantage = tf.stop_gradient(2.0 - critic)
-    policy_loss = -tf.reduce_mean(tf.nn.log_softmax(actor) * advantage)
+    advantage = 2.0 - critic
+    policy_loss = -tf.reduce_mean(tf.nn.log_softmax(actor) * tf.stop_gradient(advantage))
     loss = policy_loss + 0.5 * tf.reduce_mean(advantage ** 2)
 tape.gradient(loss, [actor, critic])
)");
}

TEST_CASE("the stop in a codebook's loss stays, and the codes pass the gradient on") {
  check_mends(R"(
 encoder = tf.Variable([[0.2, -0.4], [0.7, 0.3]])
 codes = tf.Variable([[0.9, 0.1], [-0.5, 0.2], [0.1, -0.8]])
 with tf.GradientTape() as tape:
     z = tf.tanh(encoder)
     quantized = tf.gather(codes, tf.argmin(tf.reduce_sum((z[:, None] - codes) ** 2, -1), 1))
     codebook_loss = tf.reduce_mean((quantized - tf.stop_gradient(z)) ** 2)
+    quantized = z + tf.stop_gradient(quantized - z)
     loss = tf.reduce_mean((quantized - 1) ** 2) + codebook_loss
 tape.gradient(loss, [encoder, codes])
)");
}

}  // namespace
}  // namespace whygrad::testing
