#include <doctest/doctest.h>

#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a layer that the step leaves out joins both lists of variables") {
  check_mends(R"(
 encoder = keras.layers.Dense(3)
 head = keras.layers.Dense(1)
 model = keras.Sequential([encoder, head])
 optimizer = keras.optimizers.SGD(0.1)
 for step in range(4):
     with tf.GradientTape() as tape:
         loss = tf.reduce_mean(tf.square(model(tf.ones((2, 3)))))
-    gradients = tape.gradient(loss, head.trainable_variables)
-    optimizer.apply_gradients(zip(gradients, head.trainable_variables))
+    gradients = tape.gradient(loss, head.trainable_variables + encoder.trainable_variables)
+    optimizer.apply_gradients(zip(gradients, head.trainable_variables + encoder.trainable_variables))
)");
}

TEST_CASE("a layer that is made in every call is made once") {
  check_mends(R"(
 class Projection(keras.layers.Layer):
     def __init__(self):
         super().__init__()
+        self.dense = keras.layers.Dense(3)
     def call(self, x):
-        return keras.layers.Dense(3)(x)
+        return self.dense(x)
 model = keras.Sequential([keras.Input((4,)), Projection(), keras.layers.Dense(1)])
 model.compile("sgd", "mse", run_eagerly=True)
 model.fit(tf.ones((8, 4)), tf.ones((8, 1)), batch_size=2, verbose=0)
)");
}

TEST_CASE("a layer's plain variable becomes one that Keras tracks") {
  check_mends(R"(
 class Gate(keras.layers.Layer):
     def build(self, shape):
-        self.gain = tf.Variable(tf.ones([4]))
+        self.gain = keras.Variable(tf.ones([4]))
     def call(self, x):
         return self.gain * x
 model = keras.Sequential([keras.Input((4,)), Gate(), keras.layers.Dense(1)])
 model.compile("sgd", "mse")
 model.fit(tf.ones((8, 4)), tf.ones((8, 1)), batch_size=2, verbose=0)
)");
}

}  // namespace
}  // namespace whygrad::testing
