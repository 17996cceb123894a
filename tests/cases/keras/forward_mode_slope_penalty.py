import keras
import tensorflow as tf

keras.utils.set_random_seed(0)
blocks = [keras.layers.Dense(6, activation="tanh") for _ in range(2)]
head = keras.layers.Dense(1)
for layer in [*blocks, head]:
    layer.build((None, 6))
variables = [v for layer in [*blocks, head] for v in layer.trainable_variables]
optimizer = keras.optimizers.SGD(0.05)
for step in range(3):
    x = tf.random.normal([8, 6])
    with tf.GradientTape() as tape:
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
            out = head(blocks[1](blocks[0](x)))
        loss = tf.reduce_mean((out - x[:, :1]) ** 2) + 0.1 * tf.reduce_mean(forward.jvp(out) ** 2)
    optimizer.apply(tape.gradient(loss, variables), variables)
