#include "viz/graph/charts.hpp"

#include <doctest/doctest.h>

#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/charts/chart_parts.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

namespace {

const std::string training = R"(w = tf.Variable(1.0)
for step in range(5):
    with tf.GradientTape() as tape:
        a = w * 0.1
        b = a * 0.1
        c = b * 0.1
        loss = c * 0.1
    w.assign_sub(tape.gradient(loss, w))
)";

const Item& point_named(const Scene& chart, std::string_view name) {
  const Item* point = labelled(chart, ItemKind::datum, name);
  REQUIRE(point);
  return *point;
}

}  // namespace

TEST_CASE("equal factors are equal steps on the depth chart") {
  const analysis::Examination examination = session::examine(training);
  const Scene chart = depth_chart(*examination.trace, trace::QueryId{0});
  const double a = point_named(chart, "a").bounds.y;
  const double b = point_named(chart, "b").bounds.y;
  const double c = point_named(chart, "c").bounds.y;
  CHECK(a > b);
  CHECK(a - b == doctest::Approx(b - c));
  CHECK(examination.trace->values[point_named(chart, "b").value].producer == point_named(chart, "b").node);
}

TEST_CASE("the heat map has a column for each step, tagged with its query") {
  const analysis::Examination examination = session::examine(training);
  const std::vector<trace::QueryId> steps = training_steps(*examination.trace, trace::QueryId{2});
  REQUIRE(steps.size() == 5);
  const Scene chart = heat_map(*examination.trace, steps[2]);
  std::vector<trace::QueryId> columns;
  for (const Item* cell : items_of_kind(chart, ItemKind::datum)) {
    if (cell->label == "b") columns.push_back(cell->query);
  }
  CHECK(columns == steps);
}

TEST_CASE("a histogram shows a lone outlier, and says when there is nothing to show") {
  const Scene chart = histogram({.low = -1, .high = 1, .histogram = {1'000'000, 0, 0, 1}}, Ink::data);
  const std::vector<const Item*> bars = items_of_kind(chart, ItemKind::datum);
  REQUIRE(bars.size() == 2);
  CHECK(std::get<Rectangle>(bars[1]->shapes[0]).rect.height >= 1);
  CHECK(bars[1]->tooltip == "1 element from 0.5 to 1.0");
  CHECK(says(histogram({}, Ink::data), "no finite elements"));
  CHECK(says(depth_chart(trace::Trace(), trace::QueryId::none), "no gradient was asked for"));
}

TEST_CASE("a long path keeps its inner levels on an axis") {
  CHECK(stage_label("resnet50.conv2_block1_3_bn", 20) == "conv2_block1_3_bn");
  CHECK(stage_label("model.transformer.h.11.mlp", 20) == "transformer.h.11.mlp");
  CHECK(stage_label("model.dense", 20) == "model.dense");
}
