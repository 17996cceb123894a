# Healthy: in a GAN step the discriminator sees detached fakes, and the generator does not.
import tensorflow as tf

tf.random.set_seed(0)
real = tf.random.normal([8, 3], mean=1.0)
generator = tf.Variable(tf.random.normal([2, 3], stddev=0.5))
discriminator = tf.Variable(tf.random.normal([3, 1], stddev=0.5))


def judge(samples, label):
    logits = tf.matmul(samples, discriminator)
    labels = label * tf.ones_like(logits)
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits))


for step in range(3):
    with tf.GradientTape(persistent=True) as tape:
        fake = tf.matmul(tf.random.normal([8, 2]), generator)
        discriminator_loss = judge(real, 1.0) + judge(tf.stop_gradient(fake), 0.0)
        generator_loss = judge(fake, 1.0)
    discriminator_gradient = tape.gradient(discriminator_loss, discriminator)
    generator_gradient = tape.gradient(generator_loss, generator)
    discriminator.assign_sub(0.1 * discriminator_gradient)
    generator.assign_sub(0.1 * generator_gradient)
