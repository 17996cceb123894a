#include <doctest/doctest.h>

#include "tests/viz/graph/drawing.hpp"

namespace whygrad::graph::testing {

TEST_CASE("an edge that stands for several values gives a bound, not one value's gradient") {
  const Picture picture = picture_of(R"(def mix(a, b):
    return tf.reduce_sum(3.0 * a + 5.0 * b)
def halves(x):
    return tf.split(tf.sin(x), 2)
w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    a, b = halves(w)
    loss = mix(a, b) * 1.0
tape.gradient(loss, w)
)");
  const Scene whole = picture.draw();
  View closed;
  for (const Item* group : items_of_kind(whole, ItemKind::open_group))
    closed.open[group->group] = group->label == "tape";
  const Scene scene = picture.draw(closed);
  const Item* edge = edge_between(scene, "halves", "mix");
  REQUIRE(edge);
  CHECK(edge->label == "∇ ≤5.0");
}

}  // namespace whygrad::graph::testing
