#include "viz/graph/charts.hpp"

#include <doctest/doctest.h>

#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/charts/chart_parts.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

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
