#include "engine/analysis/cures/spelt_like.hpp"

#include <doctest/doctest.h>

namespace whygrad::analysis {
namespace {

// The code that made a TensorFlow op, if its frame names only the last statement's first line.
std::string maker_without_columns(const std::string& code, const char* op, const char* call = "") {
  trace::Trace trace;
  trace.run.dialect = trace::Dialect::tensorflow;
  const trace::Node node{.op = trace.intern(op), .call = trace.intern(call)};
  const auto source = edits::Source::parse(code);
  const syntax::Expr* found = spelt_like(trace, node, *source, source->body().back()->span.line);
  return std::string(found != nullptr ? source->text(found) : "none");
}

TEST_CASE("a frame without columns means the one expression that is spelt like its op") {
  CHECK(maker_without_columns("y = tf.square(tf.stop_gradient(w) - 1)\n", "StopGradient") ==
        "tf.stop_gradient(w)");
  CHECK(maker_without_columns("from tensorflow import sqrt as root\ny = f(\n  root(w))\n", "Sqrt") ==
        "root(w)");
  CHECK(maker_without_columns("a = 1; y = tf.reduce_mean(w / n)\n", "RealDiv") == "w / n");
  CHECK(maker_without_columns("y = tf.reduce_mean(w / n)\n", "Mean") == "tf.reduce_mean(w / n)");
  CHECK(maker_without_columns("y = np.mean(w) + f(w)\n", "numpy", "np.mean") == "np.mean(w)");
  CHECK(maker_without_columns("y = tf.sqrt(a) + tf.sqrt(b)\n", "Sqrt") == "none");
  CHECK(maker_without_columns("y /= a / b\n", "RealDiv") == "none");
  CHECK(maker_without_columns("y = layer(w)\n", "Sqrt") == "none");
}

}  // namespace
}  // namespace whygrad::analysis
