#pragma once

#include "engine/analysis/made_up_data.hpp"

// The healthy practices in which a gradient is zero.
namespace whygrad::analysis::rules::zero_exemptions {

inline constexpr Exemption starts_at_zero{
    "starts-at-zero", "the factor that is zero gets a gradient itself, so its first update opens the path",
    R"(down = tf.Variable([[0.5], [-0.3]])
up = tf.Variable(tf.zeros([1, 2]))
x = tf.constant([[1.0, 2.0]])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.square(x + x @ down @ up))
tape.gradient(loss, [down, up])
)"};

inline constexpr Exemption idle_bias{"idle-bias", "a bias that has no effect does no harm",
                                     R"(b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    h = tf.constant([1.0, 3.0]) + b
    loss = tf.reduce_sum(tf.square(h[0] - h[1]))
tape.gradient(loss, b)
)"};

inline constexpr Exemption loss_satisfied{
    "loss-satisfied",
    "training has brought the loss to a minimum, or past the margin of a hinge or a clipped objective",
    R"(w = tf.Variable(1.0)
for step in range(4):
    with tf.GradientTape() as tape:
        loss = 1.0 + tf.nn.relu(2.0 - w)
    w.assign_sub(2.0 * tape.gradient(loss, w))
)"};

inline constexpr Exemption best_at_the_limit{
    "best-at-the-limit",
    "the loss fell in every step on the way into saturation, and the best policy or gate often lies there",
    R"(gain = tf.Variable(0.1)
optimizer = keras.optimizers.Adam(1.5)
for step in range(40):
    with tf.GradientTape() as tape:
        loss = 5.0 - 2.0 * tf.tanh(gain)
    optimizer.apply_gradients([(tape.gradient(loss, gain), gain)])
)"};

inline constexpr Exemption at_its_cap{
    "at-its-cap",
    "training has pushed it to a bound that the program sets, and the other sources go on learning",
    R"(scale, w = tf.Variable(1.0), tf.Variable(1.0)
for step in range(6):
    with tf.GradientTape() as tape:
        loss = tf.math.softplus(-tf.minimum(scale, 1.2) * w)
    for variable, gradient in zip([scale, w], tape.gradient(loss, [scale, w])):
        variable.assign_sub(gradient)
)"};

inline constexpr Exemption switched_off{
    "switched-off",
    "a mask or a weight leaves it out, and either changes, follows the model's own results, or lets other "
    "sources learn",
    R"(main, helper = tf.Variable(1.0), tf.Variable(1.0)
for weight in (1.0, 0.5, 0.0, 0.0):
    with tf.GradientTape() as tape:
        loss = tf.square(main) + weight * tf.square(helper)
    tape.gradient(loss, [main, helper])
)"};

inline constexpr Exemption empty_batches{"empty-batches",
                                         "a few batches in a row may have no reward or no label",
                                         R"(w = tf.Variable(1.0)
for reward in (1.0, 0.5, 0.0, 0.0):
    with tf.GradientTape() as tape:
        loss = -reward * tf.math.log_sigmoid(w)
    tape.gradient(loss, w)
)"};

inline constexpr Exemption not_chosen_yet{"not-chosen-yet",
                                          "no row has been routed to it so far, as may happen to an expert",
                                          R"(common, rare = tf.Variable(1.0), tf.Variable(1.0)
x = tf.constant([0.5, 2.0])
for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.concat([common * x[x < 5.0], rare * x[x >= 5.0]], 0))
    tape.gradient(loss, [common, rare])
)"};

inline constexpr Exemption enough_units{"enough-units", "the units that are left have halved the loss",
                                        R"(x = tf.reshape(tf.linspace(0.1, 1.0, 8), [8, 1])
w = tf.Variable(tf.ones([1, 20]))
b = tf.Variable([0.0] + [-5.0] * 19)
for step in range(40):
    with tf.GradientTape() as tape:
        y = tf.reduce_sum(tf.nn.relu(x @ w + b), axis=1, keepdims=True)
        loss = tf.reduce_mean(tf.square(y - 2.0 * x))
    for variable, gradient in zip([w, b], tape.gradient(loss, [w, b])):
        variable.assign_sub(0.1 * gradient)
)"};

inline constexpr const Exemption* all[] = {
    &starts_at_zero, &idle_bias,     &loss_satisfied, &best_at_the_limit, &at_its_cap,
    &switched_off,   &empty_batches, &not_chosen_yet, &enough_units,      &made_up_data};

}  // namespace whygrad::analysis::rules::zero_exemptions
