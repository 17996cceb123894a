#include <algorithm>
#include <cmath>
#include <utility>

#include <doctest/doctest.h>

#include "engine/trace/trace.hpp"

namespace whygrad::trace {
namespace {

TEST_CASE("edges keep their order past the two that a node holds in place, also when copied or moved") {
  Edges edges;
  for (std::uint32_t count = 1; count <= 9; ++count) {
    edges.push_back({ValueId{count}});
    Edges copy = edges;
    const Edges moved = std::move(copy);
    REQUIRE(moved.size() == count);
    CHECK(moved.data() != edges.data());
    for (std::uint32_t at = 0; at < count; ++at) CHECK(moved[at].from == ValueId{at + 1});
  }
}

TEST_CASE("rows stay in place as a table grows, and as its copy does") {
  Table<NodeId, int> table;
  table.add(0);
  Table<NodeId, int> copy = table;
  const int* first = &copy[NodeId{0}];
  for (int number = 1; number < 1000; ++number) copy.add(number);
  CHECK(first == &copy[NodeId{0}]);
  CHECK(table.size() == 1);
  CHECK(std::lower_bound(copy.begin(), copy.end(), 777) - copy.begin() == 777);
}

TEST_CASE("equal shapes are stored once") {
  const InternedShape shape{2, 3};
  CHECK(shape != InternedShape{3, 2});
  CHECK(&shape.extents() == &InternedShape(Shape{2, 3}).extents());
  CHECK(InternedShape() == Shape{});
}

TEST_CASE("backward steps share statistics that are the same, and outlive what they were copied from") {
  const Stats zero{.size = 1, .zeros = 1};
  const Stats negative_zero{.size = 1, .zeros = 1, .min = -0.0};
  BackwardSteps copy;
  {
    BackwardSteps steps;
    steps.add({NodeId{3}, {{ValueId{3}, zero}}, {{ValueId{2}, zero}, {ValueId{0}, negative_zero}}});
    for (std::uint32_t node = 4; node < 500; ++node)
      steps.add({NodeId{node}, {{ValueId{node}, {.size = node}}}, {}, {ValueId{1}}});
    copy = steps;
  }
  CHECK(&copy[0].incoming[0].stats == &copy[0].outgoing[0].stats);
  CHECK(std::signbit(copy[0].outgoing[1].stats.min));
  CHECK(copy.back().incoming[0].stats.size == 499);
  CHECK(copy.back().refused[0] == ValueId{1});
}

}  // namespace
}  // namespace whygrad::trace
