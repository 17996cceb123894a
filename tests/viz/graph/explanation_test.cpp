#include "viz/graph/explanation.hpp"

#include <doctest/doctest.h>

#include "engine/analysis/catalog.hpp"
#include "tests/viz/graph/drawing.hpp"

using namespace whygrad;
using graph::testing::says;

namespace {

graph::Scene explained(std::string_view model, double width = 270) {
  return graph::explanation(session::examine(std::string(model)), 0, width).value_or(graph::Scene());
}

std::vector<std::string> waypoints_of(const graph::Scene& scene) {
  std::vector<std::string> names;
  for (const graph::Item& item : scene.items) {
    if (!item.label.empty()) names.push_back(item.label);
  }
  return names;
}

std::string_view example_of(std::string_view rule) { return analysis::find_rule(rule)->bad; }

}  // namespace

TEST_CASE("a broadcast is explained by the two shapes and what they make") {
  const graph::Scene scene = explained(R"(w = tf.Variable([[0.5], [-0.2]])
price = tf.constant([1.0, 2.0, 4.0])
with tf.GradientTape() as tape:
    guess = tf.constant([[1.0, 0.0], [0.0, 1.0], [2.0, 2.0]]) @ w
    loss = tf.reduce_mean(tf.square(guess - price))
tape.gradient(loss, w)
)");
  REQUIRE(waypoints_of(scene).size() == 3);
  CHECK(scene.items[0].tooltip == "guess\n(3, 1)\n-0.2 to 0.6");
  CHECK(scene.items[1].tooltip == "price\n(3,)\n1.0 to 4.0");
  CHECK(says(scene.items[2], "(3, 3)"));
  CHECK(says(scene.items[2], "line 5"));
}

TEST_CASE("a lost update is explained by the way from the gradient to the weights") {
  const graph::Scene scene = explained(example_of("lost-update"));
  REQUIRE(waypoints_of(scene).size() == 3);
  CHECK(waypoints_of(scene).front() == "gradient");
  CHECK(says(scene, "learning rate"));
  CHECK(says(scene, "do not change"));
}

TEST_CASE("an explanation blames one stage, and its words stay in their boxes at any width") {
  for (const std::string_view rule :
       {"non-finite-loss", "broadcast-loss", "wrong-loss-input", "unused-loss", "lost-update"}) {
    CAPTURE(std::string(rule));
    const analysis::Examination examination = session::examine(std::string(example_of(rule)));
    std::ptrdiff_t blamed = 0;
    for (const auto& row : examination.diagnosis.findings.front().journey)
      blamed += std::ranges::count(row, true, &analysis::Waypoint::at_fault);
    CHECK(blamed == 1);
    for (const double width : {240.0, 600.0}) {
      const graph::Scene scene = graph::explanation(examination, 0, width).value_or(graph::Scene());
      CHECK(scene.width == width);
      for (const graph::Item& item : scene.items) {
        if (item.label.empty()) continue;
        const graph::Rect box = std::get<graph::Rectangle>(item.shapes.front()).rect;
        CHECK((box.x >= 0 && box.right() <= width && box.bottom() <= scene.height));
        for (const graph::Text& text : graph::testing::texts_of(item))
          CHECK((text.origin.x + text.width <= box.right() && text.origin.y < box.bottom()));
      }
    }
  }
}

TEST_CASE("a cut needs no explanation beside the graph, and what is excused gets none") {
  CHECK(explained(graph::testing::numpy_detour).items.empty());
  CHECK(explained(analysis::find_rule("broadcast-loss")->exemptions.front()->example).items.empty());
}
