#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

// `p` is a column of predictions, `y` their flat targets, and `q` has three scores for each example.
constexpr const char* regression = R"(from keras import ops
x = tf.random.normal([6, 2])
y = tf.reduce_sum(x, axis=1)
done = tf.cast(y > 0, tf.float32)
array = y.numpy().astype("float64")
actions = tf.range(6) % 3
w = tf.Variable(0.3 * tf.random.normal([2, 4]))
with tf.GradientTape() as tape:
    p, q = tf.split(x @ w, [1, 3], axis=1)
    {}
tape.gradient(loss, w)
)";

TEST_CASE("the side that makes the fewest edits takes the other's shape") {
  check_mendings(
      regression,
      {{"loss = tf.reduce_mean(tf.square(y - p))",
        "loss = tf.reduce_mean(tf.square(y - tf.squeeze(p, axis=-1)))"},
       {"loss = ops.mean(ops.abs(2 * p - y))", "loss = ops.mean(ops.abs(2 * ops.squeeze(p, axis=-1) - y))"},
       {"loss = tf.reduce_mean(tf.math.squared_difference(x=p, y=y))",
        "loss = tf.reduce_mean(tf.math.squared_difference(x=tf.squeeze(p, axis=-1), y=y))"},
       {"loss = tf.reduce_mean((p - array) ** 2)",
        "loss = tf.reduce_mean((tf.squeeze(p, axis=-1) - array) ** 2)"},
       {"error = lambda a, b: tf.abs(b - a)\nloss = tf.reduce_mean(error(p, y))",
        "error = lambda a, b: tf.abs(b - tf.squeeze(a, axis=-1))\nloss = tf.reduce_mean(error(p, y))"},
       {"loss = tf.reduce_mean((p[:, :, None] - y) ** 2)",
        "loss = tf.reduce_mean((tf.reshape(p[:, :, None], [-1]) - y) ** 2)"},
       {"goal = y + 0.9 * tf.stop_gradient(q[:, :1])\nloss = tf.reduce_mean((p - goal) ** 2)",
        "goal = tf.expand_dims(y, axis=-1) + 0.9 * tf.stop_gradient(q[:, :1])\nloss = tf.reduce_mean((p - "
        "goal) ** 2)"},
       {"s = tf.sigmoid(p)\nloss = -tf.reduce_mean(done * tf.math.log(s) + (1 - done) * tf.math.log(1 - s))",
        "s = tf.squeeze(tf.sigmoid(p), axis=-1)\n"
        "loss = -tf.reduce_mean(done * tf.math.log(s) + (1 - done) * tf.math.log(1 - s))"}});
}

TEST_CASE("an axis that was asked for needlessly is not added in the first place") {
  check_mendings(regression, {{"loss = tf.reduce_mean((q[:, 0] - y[:, None]) ** 2)",
                               "loss = tf.reduce_mean((q[:, 0] - y) ** 2)"},
                              {"loss = tf.reduce_mean((tf.reduce_sum(q, axis=1, keepdims=True) - y) ** 2)",
                               "loss = tf.reduce_mean((tf.reduce_sum(q, axis=1) - y) ** 2)"}});
}

TEST_CASE("each row is read at its own index, and a square of targets is for the author") {
  check_mendings(regression,
                 {{"loss = tf.reduce_mean((tf.gather(q, actions, axis=1) - y) ** 2)",
                   "loss = tf.reduce_mean((tf.gather(q, actions, batch_dims=1) - y) ** 2)"},
                  {"loss = tf.reduce_mean(tf.square(p - tf.constant(np.eye(6, dtype='float32'))))"}});
}

// `z` has the logits of three classes, and `s` one logit, for each of eight examples.
constexpr const char* classifier = R"(x = tf.random.normal([8, 2])
ids = tf.range(8) % 3
hot = tf.one_hot(ids, 3)
bits = hot[:, :1]
w = tf.Variable(tf.random.normal([2, 4]))
entropy = tf.nn.softmax_cross_entropy_with_logits
with tf.GradientTape() as tape:
    z, s = tf.split(x @ w, [3, 1], axis=1)
    {}
    loss = tf.reduce_mean(errors)
tape.gradient(loss, w)
)";

TEST_CASE("an activation before a loss for logits goes, with its name") {
  check_mendings(
      classifier,
      {{"errors = entropy(hot, tf.nn.softmax(z))", "errors = entropy(hot, z)"},
       {"z = tf.nn.softmax(z, axis=1)\nerrors = entropy(hot, z)", "errors = entropy(hot, z)"},
       {"probs = tf.nn.softmax(z)\nerrors = entropy(logits=probs, labels=hot)",
        "errors = entropy(logits=z, labels=hot)"},
       {"probs = tf.nn.softmax(2 * z)\nerrors = entropy(hot, probs)",
        "logits = 2 * z\nerrors = entropy(hot, logits)"},
       {"errors = -hot * tf.nn.log_softmax(tf.nn.softmax(z))", "errors = -hot * tf.nn.log_softmax(z)"},
       {"errors = tf.nn.sigmoid_cross_entropy_with_logits(bits, tf.nn.relu(s))",
        "errors = tf.nn.sigmoid_cross_entropy_with_logits(bits, s)"}});
}

TEST_CASE("probabilities that have another use are kept for it") {
  check_mendings(
      classifier,
      {{"p = tf.sigmoid(s)\nyes = p > 0.5\nerrors = tf.nn.sigmoid_cross_entropy_with_logits(bits, p)",
        "p = tf.sigmoid(s)\nyes = p > 0.5\nerrors = tf.nn.sigmoid_cross_entropy_with_logits(bits, s)"},
       {"def model(a):\n    return tf.nn.softmax(a)\nerrors = entropy(hot, model(z))\nshow = lambda: "
        "print(model(z))",
        "def model(a):\n    return tf.nn.softmax(a)\nerrors = entropy(hot, tf.math.log(model(z) + 1e-12))\n"
        "show = lambda: print(model(z))"},
       {"def model(a):\n    return tf.nn.softmax(a)\nerrors = entropy(hot, model(z))\nbest = "
        "tf.argmax(model(z), 1)",
        "def model(a):\n    return a\nerrors = entropy(hot, model(z))\nbest = tf.argmax(model(z), 1)"},
       {"p = tf.reshape(keras.activations.sigmoid(s), [8, 1])\n"
        "errors = keras.losses.BinaryCrossentropy(from_logits=True)(bits, p)",
        "p = tf.reshape(keras.activations.sigmoid(s), [8, 1])\n"
        "errors = keras.losses.BinaryCrossentropy(from_logits=False)(bits, p)"}});
}

TEST_CASE("a loss of Keras's is told of its logits") {
  check_mendings(classifier,
                 {{"errors = keras.losses.categorical_crossentropy(hot, z)",
                   "errors = keras.losses.categorical_crossentropy(hot, z, from_logits=True)"},
                  {"bce = tf.keras.losses.BinaryCrossentropy()\nerrors = bce(bits, s)",
                   "bce = tf.keras.losses.BinaryCrossentropy(from_logits=True)\nerrors = bce(bits, s)"},
                  {"errors = keras.losses.binary_crossentropy(bits, tf.tanh(s))",
                   "errors = keras.losses.binary_crossentropy(bits, tf.sigmoid(s))"}});
}

TEST_CASE("a wrong axis, a single class and swapped arguments are put right") {
  check_mendings(classifier,
                 {{"errors = -hot * tf.nn.log_softmax(0.5 * z, axis=0)",
                   "errors = -hot * tf.nn.log_softmax(0.5 * z, axis=-1)"},
                  {"errors = tf.nn.softmax_cross_entropy_with_logits(bits, s)",
                   "errors = tf.nn.sigmoid_cross_entropy_with_logits(bits, s)"},
                  {"errors = entropy(labels=z, logits=hot)", "errors = entropy(labels=hot, logits=z)"},
                  {"def cost(labels, logits):\n    return entropy(labels, logits)\nerrors = cost(z, hot)",
                   "def cost(labels, logits):\n    return entropy(labels, logits)\nerrors = cost(hot, z)"},
                  {"errors = entropy(tf.stop_gradient(2 * z), z)",
                   "errors = entropy(tf.nn.softmax(tf.stop_gradient(2 * z), axis=-1), z)"},
                  {"errors = tf.nn.sigmoid_cross_entropy_with_logits(255.0 * bits, s)"}});
}

constexpr const char* fitted = R"(from keras import layers
x = np.random.randn(8, 2)
ids = np.arange(8) % 3
bits = ids[:, None] % 2
{}
model.fit(x, y, epochs=2, verbose=0)
)";

TEST_CASE("under fit, the loss or the last layer is mended where it is named") {
  check_mendings(
      fitted,
      {{"y, model = ids, keras.Sequential([layers.Dense(3)])\nmodel.compile('sgd', "
        "'sparse_categorical_crossentropy')",
        "y, model = ids, keras.Sequential([layers.Dense(3)])\n"
        "model.compile('sgd', keras.losses.SparseCategoricalCrossentropy(from_logits=True))"},
       {"y, model = ids, keras.Sequential([layers.Dense(3)])\ncost = "
        "keras.losses.SparseCategoricalCrossentropy()\n"
        "model.compile('sgd', loss=cost)",
        "y, model = ids, keras.Sequential([layers.Dense(3)])\n"
        "cost = keras.losses.SparseCategoricalCrossentropy(from_logits=True)\nmodel.compile('sgd', "
        "loss=cost)"},
       {"y, model = bits, keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'binary_crossentropy', "
        "metrics=['accuracy'])",
        "y, model = bits, keras.Sequential([layers.Dense(1, activation='sigmoid')])\n"
        "model.compile('sgd', 'binary_crossentropy', metrics=['accuracy'])"},
       {"y, model = bits, keras.Sequential([layers.Dense(1, 'tanh')])\nmodel.compile('sgd', "
        "'binary_crossentropy')",
        "y, model = bits, keras.Sequential([layers.Dense(1, 'sigmoid')])\nmodel.compile('sgd', "
        "'binary_crossentropy')"},
       {"y, model = bits, keras.Sequential([layers.Dense(1, 'softmax')])\nmodel.compile('sgd', "
        "'binary_crossentropy')",
        "y, model = bits, keras.Sequential([layers.Dense(1, 'sigmoid')])\nmodel.compile('sgd', "
        "'binary_crossentropy')"},
       {"y, model = bits, keras.Sequential([layers.Dense(1, 'softmax')])\nmodel.compile('sgd', "
        "'categorical_crossentropy')",
        "y, model = bits, keras.Sequential([layers.Dense(1, 'sigmoid')])\nmodel.compile('sgd', "
        "'binary_crossentropy')"},
       {"y, model = ids, keras.Sequential([layers.Dense(3, 'softmax')])\nshow = lambda: "
        "print(model.predict(x))\n"
        "model.compile('sgd', lambda t, p: tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(t, "
        "'int32'), p))",
        "y, model = ids, keras.Sequential([layers.Dense(3, 'softmax')])\nshow = lambda: "
        "print(model.predict(x))\n"
        "model.compile('sgd', lambda t, p: tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(t, "
        "'int32'), "
        "tf.math.log(p + 1e-12)))"},
       {"y, model = bits, keras.Sequential([layers.Dense(1), layers.Softmax()])\nmodel.compile('sgd', 'mse')",
        "y, model = bits, keras.Sequential([layers.Dense(1), "
        "layers.Activation('sigmoid')])\nmodel.compile('sgd', 'mse')"}});
}

constexpr const char* custom_loop = R"(from keras import layers
x = tf.random.normal([8, 2])
ids = tf.range(8) % 3
{}
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(ids, model(x)))
tape.gradient(loss, model.trainable_variables)
)";

TEST_CASE("an activation is taken out of a model in whichever way it was put in") {
  check_mendings(
      custom_loop,
      {{"model = layers.Dense(3, activation='softmax')", "model = layers.Dense(3)"},
       {"model = layers.Dense(3, tf.nn.softmax, False)", "model = layers.Dense(3, None, False)"},
       {"model = keras.Sequential([\n    layers.Dense(3),\n    layers.Softmax(),\n])",
        "model = keras.Sequential([\n    layers.Dense(3),\n])"},
       {"model = keras.Sequential()\nmodel.add(layers.Dense(3))\nmodel.add(layers.Activation('softmax'))",
        "model = keras.Sequential()\nmodel.add(layers.Dense(3))"},
       {"a = keras.Input((2,))\nmodel = keras.Model(a, layers.Softmax()(layers.Dense(3)(a)))",
        "a = keras.Input((2,))\nmodel = keras.Model(a, layers.Dense(3)(a))"},
       {"class M(keras.Model):\n    def __init__(self):\n        super().__init__()\n        self.d = "
        "layers.Dense(3)\n"
        "        self.top = layers.Softmax()\n    def call(self, a):\n        return "
        "self.top(self.d(a))\nmodel = M()",
        "class M(keras.Model):\n    def __init__(self):\n        super().__init__()\n        self.d = "
        "layers.Dense(3)\n"
        "    def call(self, a):\n        return self.d(a)\nmodel = M()"},
       {"model = keras.Sequential([layers.Dense(n, 'sigmoid') for n in (4, 3)])"}});
}

TEST_CASE("a softmax over one unit gets the axis that is pooled, or becomes a sigmoid") {
  check_mendings(classifier,
                 {{"errors = (tf.nn.softmax(s) - bits) ** 2", "errors = (tf.sigmoid(s) - bits) ** 2"},
                  {"errors = tf.reduce_sum(tf.nn.softmax(s) * x, axis=0) ** 2",
                   "errors = tf.reduce_sum(tf.nn.softmax(s, axis=0) * x, axis=0) ** 2"},
                  {"a = tf.nn.softmax(tf.reshape(s, [2, 4, 1]), -1)\nerrors = tf.reduce_sum(a * "
                   "tf.reshape(hot, [2, 4, 3]), 1) ** 2",
                   "a = tf.nn.softmax(tf.reshape(s, [2, 4, 1]), 1)\nerrors = tf.reduce_sum(a * "
                   "tf.reshape(hot, [2, 4, 3]), 1) ** 2"},
                  {"errors = (tf.nn.softmax(s) * x) ** 2"}});
}

TEST_CASE("a sign gets a straight-through estimator, and dead units and clamps get no edit") {
  check_mendings(classifier, {{"errors = (tf.sign(z) - hot) ** 2",
                               "errors = (z + tf.stop_gradient(tf.sign(z) - z) - hot) ** 2"},
                              {"errors = tf.nn.relu(z - 50)"},
                              {"errors = tf.clip_by_value(z, 50, 60)"}});
}

TEST_CASE("a helper's other callers keep their shapes, and a like call is mended too") {
  const std::string helper = "def mse(a, b):\n    return tf.reduce_mean((a - b) ** 2)\n";
  const std::string other = "def validate():\n    return mse(y[:, None], p)\n";
  const std::string before = helper + other + "loss = mse(y, p)";
  const std::string after = helper + other + "loss = mse(y, tf.squeeze(p, axis=-1))";
  check_mendings(regression,
                 {{before.c_str(), after.c_str()},
                  {"loss = tf.reduce_mean(tf.math.squared_difference(p, y))\n"
                   "validate = lambda: tf.math.squared_difference(p, y)",
                   "loss = tf.reduce_mean(tf.math.squared_difference(tf.squeeze(p, axis=-1), y))\n"
                   "validate = lambda: tf.math.squared_difference(tf.squeeze(p, axis=-1), y)"}});
}

}  // namespace
}  // namespace whygrad::testing
