#include <doctest/doctest.h>

#include "tests/engine/analysis/cures/edited.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("a stop_gradient that starves a variable is removed") {
  const std::string fixed = edited(R"(w = tf.Variable(0.2)
with tf.GradientTape() as tape:
    loss = 3.0 * tf.stop_gradient(w - 1.0)
tape.gradient(loss, w)
)");
  CHECK(fixed == Containing("loss = 3.0 * (w - 1.0)\n"));
  CHECK(is_healthy(fixed));
}

}  // namespace
}  // namespace whygrad::testing
