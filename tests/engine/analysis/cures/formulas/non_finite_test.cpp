#include "tests/engine/analysis/cures/mending.hpp"

namespace whygrad::testing {
namespace {

// The first row of `h` is 0, and its others have both signs.
constexpr const char* zero_row = R"(from keras import ops
x = tf.constant([[0.0, 0.0], [1.0, -2.0], [0.5, 0.3]])
y = tf.constant([[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]])
w = tf.Variable([[0.6, -0.4], [0.2, 0.9]])
with tf.GradientTape() as tape:
    h = x @ w
    {}
    loss = tf.reduce_mean(out) + tf.reduce_mean(tf.square(w))
tape.gradient(loss, w)
)";

TEST_CASE("a root at 0 gets a constant that suits its dtype") {
  check_mendings(zero_row,
                 {{"out = tf.sqrt(h * h)", "out = tf.sqrt(h * h + 1e-12)"},
                  {"out = tf.sqrt(x=tf.abs(h))", "out = tf.sqrt(x=tf.abs(h) + 1e-12)"},
                  {"out = tf.abs(h) ** 0.3", "out = (tf.abs(h) + 1e-12) ** 0.3"},
                  {"out = ops.power(ops.abs(h), 0.5)", "out = ops.power(ops.abs(h) + 1e-12, 0.5)"},
                  {"out = h * tf.math.rsqrt(h * h)", "out = h * tf.math.rsqrt(h * h + 1e-8)"},
                  {"out = [tf.sqrt(r * r) for r in h]", "out = [tf.sqrt(r * r + 1e-12) for r in h]"},
                  {"out = tf.sqrt(h * h) + tf.sqrt(tf.abs(h))",
                   "out = tf.sqrt(h * h + 1e-12) + tf.sqrt(tf.abs(h) + 1e-12)"},
                  {"out = tf.sqrt(tf.maximum(h * h, 0.0))", "out = tf.sqrt(tf.maximum(h * h, 1e-12))"},
                  {"out = tf.cast(tf.sqrt(tf.cast(h * h, tf.float16) + 1e-12), tf.float32)",
                   "out = tf.cast(tf.sqrt(tf.cast(h * h, tf.float16) + 1e-4), tf.float32)"}});
}

TEST_CASE("a difference that rounding can make negative is clamped") {
  check_mendings(zero_row, {{"out = tf.sqrt(1.0 - tf.cos(h) ** 2)",
                             "out = tf.sqrt(tf.maximum(1.0 - tf.cos(h) ** 2, 1e-12))"},
                            {"out = ops.sqrt(h * h - 1e-7 * tf.cos(h) + 0.0)",
                             "out = ops.sqrt(ops.maximum(h * h - 1e-7 * tf.cos(h) + 0.0, 1e-12))"}});
}

TEST_CASE("a guard that rounds away beside 1 is mended where it is") {
  check_mendings(zero_row, {{"eps = 1e-8\nout = tf.math.log(eps + 1 - tf.cos(h))",
                             "eps = 1e-8\nout = tf.math.log(1 - tf.cos(h) + eps)"},
                            {"p = tf.clip_by_value(tf.cos(h), 1e-8, 1 - 1e-8)\n"
                             "out = y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p)",
                             "p = tf.clip_by_value(tf.cos(h), 1e-8, 1 - 1e-6)\n"
                             "out = y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p)"}});
}

TEST_CASE("a norm and a standard deviation get the constant under their root") {
  check_mendings(
      zero_row,
      {{"out = tf.norm(h, axis=1)", "out = tf.sqrt(tf.reduce_sum(tf.square(h), axis=1) + 1e-12)"},
       {"out = ops.norm(h, 2, -1, True)",
        "out = ops.sqrt(ops.sum(ops.square(h), axis=-1, keepdims=True) + 1e-12)"},
       {"out = h / tf.norm(h, axis=1, keepdims=True)", "out = tf.math.l2_normalize(h, axis=1)"},
       {"out = h / ops.norm(h, axis=1, keepdims=True)",
        "out = h / ops.sqrt(ops.sum(ops.square(h), axis=1, keepdims=True) + 1e-12)"},
       {"size = tf.norm(h, axis=1, keepdims=True)\nout = h / size", "out = tf.math.l2_normalize(h, axis=1)"},
       {"out = tf.reduce_sum(h * y, 1) / (tf.sqrt(tf.reduce_sum(h * h, 1)) * 2)",
        "out = tf.reduce_sum(h * y, 1) / (tf.sqrt(tf.reduce_sum(h * h, 1) + 1e-12) * 2)"},
       {"out = h / tf.sqrt(tf.reduce_sum(h * h, 1, True))",
        "out = h / tf.sqrt(tf.reduce_sum(h * h, 1, True) + 1e-12)"},
       {"out = h / tf.math.reduce_std(h, 1, keepdims=True)",
        "out = h / tf.sqrt(tf.math.reduce_variance(h, 1, keepdims=True) + 1e-12)"}});
}

TEST_CASE("a quotient of zeros gets a constant, or a count of at least 1") {
  check_mendings(
      zero_row,
      {{"out = h / tf.abs(h)", "out = h / (tf.abs(h) + 1e-8)"},
       {"out = h * h\nout /= tf.reduce_sum(out, 1, True)",
        "out = h * h\nout /= tf.reduce_sum(out, 1, True) + 1e-8"},
       {"mask = tf.cast(x != 0, tf.float32)\nout = tf.reduce_sum(h * mask, 1) / tf.reduce_sum(mask, 1)",
        "mask = tf.cast(x != 0, tf.float32)\nout = tf.reduce_sum(h * mask, 1) / "
        "tf.maximum(tf.reduce_sum(mask, 1), 1.0)"},
       {"far = h[h > 9]\nout = tf.reduce_sum(far) / len(far)",
        "far = h[h > 9]\nout = tf.reduce_sum(far) / max(len(far), 1)"}});
}

TEST_CASE("an arc is kept inside its domain") {
  check_mendings(zero_row, {{"out = tf.acos(tf.cos(h))",
                             "out = tf.acos(tf.clip_by_value(tf.cos(h), -1 + 1e-6, 1 - 1e-6))"},
                            {"out = ops.arccos(ops.clip(ops.cos(h), -1.0, 1.0))",
                             "out = ops.arccos(ops.clip(ops.cos(h), -1 + 1e-6, 1 - 1e-6))"}});
}

TEST_CASE("a formula that has a stable op becomes that op, and leaves no dead name") {
  check_mendings(
      zero_row,
      {{"out = y * tf.math.log(tf.nn.softmax(300 * h, axis=1))",
        "out = y * tf.nn.log_softmax(300 * h, axis=1)"},
       {"z = 300 * h\np = ops.softmax(z)\nout = y * ops.log(p)", "z = 300 * h\nout = y * ops.log_softmax(z)"},
       {"p = tf.nn.softmax(300 * h)\nout = y * tf.math.log(p)",
        "logits = 300 * h\nout = y * tf.nn.log_softmax(logits)"},
       {"p = tf.nn.softmax(300 * h)\nout = p * tf.math.log(p)",
        "logits = 300 * h\np = tf.nn.softmax(logits)\nout = p * tf.nn.log_softmax(logits)"},
       {"h = 300 * h\nh = tf.nn.softmax(h)\nout = h * tf.math.log(h)",
        "h = 300 * h\nlogits = h\nh = tf.nn.softmax(logits)\nout = h * tf.nn.log_softmax(logits)"},
       {"z = 300 * h\nout = tf.math.log(tf.nn.softmax(z)[:, 1])",
        "z = 300 * h\nout = tf.nn.log_softmax(z)[:, 1]"},
       {"z = 300 * h\np = tf.sigmoid(z)\nout = -y * tf.math.log(p) - (1 - y) * tf.math.log(1 - p)",
        "z = 300 * h\nout = -y * tf.math.log_sigmoid(z) - (1 - y) * tf.math.log_sigmoid(-z)"},
       {"out = tf.math.log(1 + tf.exp(300 * h))", "out = tf.nn.softplus(300 * h)"},
       {"v = 300 * h[2]\nout = y[0] * (tf.exp(v) / tf.reduce_sum(tf.exp(v)))",
        "v = 300 * h[2]\nout = y[0] * tf.nn.softmax(v, axis=-1)"},
       {"out = ops.log1p(ops.exp(300 * h))", "out = ops.softplus(300 * h)"},
       {"out = 1 / (1 + tf.exp(-300 * h))", "out = tf.sigmoid(300 * h)"},
       {"e = tf.exp(300 * h)\nout = tf.math.log(tf.reduce_sum(e, axis=1))",
        "logits = 300 * h\nout = tf.reduce_logsumexp(logits, axis=1)"},
       {"z = 300 * h\ne = tf.exp(z)\ntotal = tf.reduce_sum(e, 1, keepdims=True)\nout = y * (e / total)",
        "z = 300 * h\nout = y * tf.nn.softmax(z, axis=1)"}});
}

TEST_CASE("a logarithm of probabilities from elsewhere gets a constant, on both sides of a cross-entropy") {
  check_mendings(zero_row, {{"p = keras.layers.Activation('sigmoid')(300 * h)\nout = -y * tf.math.log(p) - "
                             "(1 - y) * tf.math.log(1 - p)",
                             "p = keras.layers.Activation('sigmoid')(300 * h)\n"
                             "out = -y * tf.math.log(p + 1e-7) - (1 - y) * tf.math.log(1 - p + 1e-7)"},
                            {"out = tf.math.log(h * h) + 1e-8", "out = tf.math.log(h * h + 1e-7)"}});
}

TEST_CASE("a branch that is not taken gets a second where, which changes no value") {
  check_mendings(
      zero_row,
      {{"out = tf.where(h > 0, h ** 0.5, 0.0)", "out = tf.where(h > 0, tf.where(h > 0, h, 1.0) ** 0.5, 0.0)"},
       {"out = ops.where(h == 0, 1.0, ops.sin(h) / h)",
        "out = ops.where(h == 0, 1.0, ops.sin(h) / ops.where(h == 0, 1.0, h))"},
       {"logs = 2 * tf.math.log(h)\nok = h > 0\nout = tf.where(ok, logs, h)",
        "ok = h > 0\nlogs = 2 * tf.math.log(tf.where(ok, h, 1.0))\nout = tf.where(ok, logs, h)"},
       {"out = tf.boolean_mask(tf.math.log(h), h > 0)",
        "out = tf.boolean_mask(tf.math.log(tf.where(h > 0, h, 1.0)), h > 0)"},
       {"out = tf.where(h > 0, h, tf.exp(900 * h))",
        "out = tf.where(h > 0, h, tf.exp(tf.where(h > 0, 0.0, 900 * h)))"}});
  CHECK(effect_of_fix(zero_row, "out = tf.where(h > 0, h ** 0.5, 0.0)") ==
        analysis::FixEffect::restores_path);
  CHECK(effect_of_fix(zero_row, "out = tf.sqrt(h * h)") == analysis::FixEffect::changes_values);
}

TEST_CASE("missing data that is masked too late is replaced first") {
  const std::string gaps = "y = tf.where(y > 0, y, np.nan)\nseen = ~tf.math.is_nan(y)\n";
  const std::string masked = gaps + "out = tf.boolean_mask(tf.square(h - y), seen)";
  const std::string replaced =
      gaps + "out = tf.boolean_mask(tf.square(h - tf.where(tf.math.is_nan(y), 0.0, y)), seen)";
  const std::string weighted = gaps + "out = tf.square(y - h) * tf.cast(seen, tf.float32)";
  const std::string zeroed =
      gaps + "out = tf.square(tf.where(tf.math.is_nan(y), 0.0, y) - h) * tf.cast(seen, tf.float32)";
  const std::string unmasked = gaps + "out = tf.square(h - y)";
  const std::string by_result = gaps + "error = tf.square(h - y)\nout = error[~tf.math.is_nan(error)]";
  const std::string otherwise = gaps + "out = tf.square(h - y) * tf.cast(x > 0, tf.float32)";
  check_mendings(zero_row, {{masked.c_str(), replaced.c_str()},
                            {weighted.c_str(), zeroed.c_str()},
                            {unmasked.c_str()},
                            {by_result.c_str()},
                            {otherwise.c_str()}});
  CHECK(effect_of_fix(zero_row, masked) == analysis::FixEffect::restores_path);
  CHECK(effect_of_fix(zero_row, weighted) == analysis::FixEffect::changes_values);
}

TEST_CASE("a row that is masked throughout gets a finite mask") {
  check_mendings(zero_row, {{"out = y * tf.nn.softmax(tf.where(x != 0, h, -np.inf))",
                             "out = y * tf.nn.softmax(tf.where(x != 0, h, -1e9))"}});
}

TEST_CASE("a mean of nothing becomes 0") {
  check_mendings(
      zero_row,
      {{"far = h[h > 9]\nout = tf.reduce_mean(far)",
        "far = h[h > 9]\nout = tf.reduce_sum(far) / tf.cast(tf.maximum(tf.size(far), 1), far.dtype)"},
       {"out = -ops.mean(h[h > 9] ** 2)",
        "terms = h[h > 9] ** 2\nout = -ops.sum(terms) / ops.cast(ops.maximum(ops.size(terms), 1), "
        "terms.dtype)"}});
}

TEST_CASE("no constant papers over another fault") {
  check_mendings(zero_row, {{"out = tf.sqrt(h)"},
                            {"out = tf.math.log(h)"},
                            {"out = h ** 1.5"},
                            {"out = tf.math.log(tf.nn.relu(h))"},
                            {"out = h * tf.math.log(5 * y)"},
                            {"out = tf.acos(3 * h)"},
                            {"out = (h + 1) / y"},
                            {"out = tf.exp(300 * h)"},
                            {"out = tf.sqrt(1e20 * h * h)"},
                            {"out = tf.where(tf.random.uniform([3, 2]) > 2, h ** 0.5, h)"}});
}

}  // namespace
}  // namespace whygrad::testing
