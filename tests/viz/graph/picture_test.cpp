#include <set>
#include <thread>

#include <doctest/doctest.h>

#include "engine/analysis/catalog.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/legend.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

TEST_CASE("boxes carry the user's names, the op, the dtype and the shape") {
  const Scene scene = picture_of(numpy_detour).draw();
  const Item* squared = labelled(scene, ItemKind::box, "squared");
  REQUIRE(squared);
  CHECK(says(*squared, "float32 (2,)"));
  CHECK(says(*labelled(scene, ItemKind::box, "w"), "∇ None"));
  CHECK(says(*labelled(scene, ItemKind::box, "b"), "∇ 5.0"));
}

TEST_CASE("a gradient's edge is solid and shows its size; the cut is dashed and named") {
  const Scene scene = picture_of(numpy_detour).draw();
  const Item* carrying = edge_between(scene, "outside * b", "loss");
  REQUIRE(carrying);
  CHECK(line_of(*carrying).style.dash == 0);
  CHECK(says(*carrying, "∇ 1.41"));

  const Item* cut = edge_between(scene, "squared", "outside");
  REQUIRE(cut);
  CHECK(line_of(*cut).style.dash > 0);
  CHECK(line_of(*cut).style.stroke == Ink::error);

  const std::optional<std::size_t> mark = find_finding(scene, 0);
  REQUIRE(mark);
  CHECK(says(scene.items[*mark], "left-framework"));
  CHECK(scene.items[scene.items[*mark].to].label == "outside");
  CHECK(scene.focus.overlaps(scene.items[*mark].bounds));
}

TEST_CASE("what lies behind a cut is dimmed") {
  const Scene scene = picture_of(numpy_detour).draw();
  CHECK(texts_of(*labelled(scene, ItemKind::box, "squared"))[0].ink == Ink::faint_text);
  CHECK(texts_of(*labelled(scene, ItemKind::box, "loss"))[0].ink == Ink::text);
}

TEST_CASE("an op that ran before the tape lies outside its region") {
  const Scene scene = picture_of(R"(w = tf.Variable(3.0)
early = w * w
with tf.GradientTape() as tape:
    loss = tf.sin(early)
tape.gradient(loss, w)
)")
                          .draw();
  const Item* tape = labelled(scene, ItemKind::open_group, "tape");
  REQUIRE(tape);
  CHECK(tape->bounds.overlaps(labelled(scene, ItemKind::box, "loss")->bounds));
  CHECK_FALSE(tape->bounds.overlaps(labelled(scene, ItemKind::box, "early")->bounds));
}

TEST_CASE("a source that nothing uses is still drawn") {
  const Scene scene = picture_of(R"(w = tf.Variable(3.0)
spare = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = w * w
tape.gradient(loss, [w, spare])
)")
                          .draw();
  const Item* spare = labelled(scene, ItemKind::box, "spare");
  REQUIRE(spare);
  CHECK(spare->finding == 0);
  CHECK(scene.marks == std::vector<std::string>{"unconnected"});
}

TEST_CASE("a NaN is drawn from its birth to the weight") {
  const Scene scene = picture_of(R"(w = tf.Variable([0.0, 1.0])
with tf.GradientTape() as tape:
    energy = w * w
    root = tf.sqrt(energy)
    loss = tf.reduce_sum(root)
tape.gradient(loss, w)
)")
                          .draw();
  CHECK(line_of(*edge_between(scene, "root", "loss")).style.stroke == Ink::gradient);
  CHECK(line_of(*edge_between(scene, "energy", "root")).style.stroke == Ink::non_finite);
  CHECK(line_of(*edge_between(scene, "w", "energy")).style.stroke == Ink::non_finite);
}

TEST_CASE("a run without a query shows its data flow, and an empty one says so") {
  const Picture picture = picture_of("a = tf.constant(2.0)\nb = tf.sin(a)\n");
  CHECK(picture.shown_query({}) == trace::QueryId::none);
  CHECK(edge_between(picture.draw(), "a", "b"));
  CHECK(says(picture_of("x = 1\n").draw(), "no ops"));
}

TEST_CASE("colouring by size tints boxes and adds a key to the legend") {
  const Scene scene = picture_of(recurrence(3)).draw({.colouring = Colouring::gradient_size});
  REQUIRE(scene.scale);
  CHECK(line_of(*edge_between(scene, "h", "loss")).style.stroke >= Ink::scale_0);
  CHECK(legend(scene, 0).items.size() == scene.conventions.size() + 1);
}

TEST_CASE("every rule has a mark of its own") {
  const auto outline = [](std::string_view rule) {
    std::vector<double> numbers;
    const Scene icon = mark_icon(rule, Ink::text);
    for (const Shape& shape : icon.items[0].shapes) {
      if (const auto* ring = std::get_if<Rectangle>(&shape))
        numbers.insert(numbers.end(), {ring->rect.x, ring->rect.y, ring->radius});
      if (const auto* path = std::get_if<Path>(&shape)) {
        for (const Point& point : path->points) numbers.insert(numbers.end(), {point.x, point.y});
      }
    }
    return numbers;
  };
  std::set<std::vector<double>> seen{outline("no such rule")};
  for (const analysis::RuleInfo* rule : analysis::rule_catalog()) {
    CAPTURE(rule->name);
    CHECK(seen.insert(outline(rule->name)).second);
  }
}

TEST_CASE("search finds names before ops, in any case") {
  const Picture picture = picture_of(numpy_detour);
  CHECK(picture.search({}, "SQUARED").at(0).label == "squared");
  CHECK(picture.search({}, "reduce_sum").at(0).label == "loss");
  CHECK(picture.search({}, "b").at(0).label == "b");
  CHECK(picture.search({}, "nothing like it").empty());
}

TEST_CASE("upstream and downstream follow the data across a cut") {
  const Picture picture = picture_of(numpy_detour);
  const Scene scene = picture.draw();
  const auto lit = [&](const std::vector<trace::NodeId>& nodes) {
    std::set<std::string> labels;
    for (std::size_t index : items_of(scene, nodes)) {
      if (scene.items[index].kind == ItemKind::box) labels.insert(scene.items[index].label);
    }
    return labels;
  };
  const std::vector<trace::NodeId> outside = labelled(scene, ItemKind::box, "outside")->nodes;
  CHECK(lit(picture.upstream({}, outside)) == std::set<std::string>{"w", "squared", "outside"});
  CHECK(lit(picture.downstream({}, outside)) == std::set<std::string>{"outside", "outside * b", "loss"});
  CHECK(lit(picture.nodes_on_line({}, picture.examination().trace->files[0].path, 4)) ==
        std::set<std::string>{"squared"});
}

TEST_CASE("several threads may draw at once") {
  const Picture picture = picture_of(recurrence(50));
  std::vector<double> heights(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(heights.size());
    for (double& height : heights)
      threads.emplace_back([&] { height = Picture(picture.examination()).draw().height; });
  }
  CHECK(heights == std::vector<double>(4, picture.draw().height));
}
