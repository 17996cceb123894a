#pragma once

#include "engine/analysis/catalog.hpp"

namespace whygrad::analysis {

// A rule lists this among its exemptions if its findings depend on the values of the data. A finding's
// `Wording` may say otherwise of itself.
inline constexpr Exemption made_up_data{
    "made-up-data",
    "it depends on the values of the data, which are made up; `whygrad run` sees the real ones",
    R"((images, labels), _ = keras.datasets.mnist.load_data()
x = tf.reshape(tf.cast(images[:8], tf.float32), [8, 784])
w = tf.Variable(tf.ones([784, 1]))
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.tanh(x @ w))
tape.gradient(loss, w)
)"};

}  // namespace whygrad::analysis
