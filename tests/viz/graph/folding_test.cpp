#include <doctest/doctest.h>

#include "tests/viz/graph/drawing.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

namespace {

// A recorder sees no loops.
analysis::Examination without_scopes(analysis::Examination examination) {
  auto flat = std::make_shared<trace::Trace>(*examination.trace);
  for (trace::NodeId node : flat->nodes.ids()) flat->nodes[node].scope = trace::ScopeId::none;
  examination.trace = flat;
  return examination;
}

std::string straight_lines(int count) {
  std::string model = "w = tf.Variable(1.0)\nwith tf.GradientTape() as tape:\n    h0 = w * 1.0\n";
  for (int line = 1; line < count; ++line)
    model += "    h" + std::to_string(line) + " = h" + std::to_string(line - 1) + " + 1.0\n";
  return model + "tape.gradient(h" + std::to_string(count - 1) + ", w)\n";
}

const std::string with_function = R"(def block(x):
    inner = tf.sin(x)
    return tf.cos(inner)
w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = block(w) * 2.0
tape.gradient(loss, w)
)";

}  // namespace

TEST_CASE("the ops and literals of one call are one box") {
  const Scene scene = picture_of(R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    clipped = tf.clip_by_value(w, 0.0, 1.5)
    loss = tf.reduce_logsumexp(clipped)
tape.gradient(loss, w)
)")
                          .draw();
  CHECK(card_count(scene) == 3);
}

TEST_CASE("a function is a group that closes and opens") {
  const Picture picture = picture_of(with_function);
  const Scene open = picture.draw();
  const Item* frame = labelled(open, ItemKind::open_group, "block");
  REQUIRE(frame);
  const Item* inner = labelled(open, ItemKind::box, "inner");
  CHECK(inner->parent == frame->group);

  const View view{.open = {{frame->group, false}}};
  const Scene closed = picture.draw(view);
  CHECK_FALSE(labelled(closed, ItemKind::box, "inner"));
  CHECK(closed.items[find_node(closed, inner->node).value()].group == frame->group);
  CHECK(labelled(picture.draw(picture.revealing(view, inner->node)), ItemKind::box, "inner"));

  SUBCASE("the choice outlives an edit") {
    CHECK(labelled(picture_of("unused = tf.ones(3)\n" + with_function).draw(view), ItemKind::closed_group,
                   "block"));
  }
  SUBCASE("it can be shown alone") {
    const Scene alone = picture.draw({.root = frame->group});
    CHECK(labelled(alone, ItemKind::box, "inner"));
    CHECK_FALSE(labelled(alone, ItemKind::box, "loss"));
  }
}

TEST_CASE("iterations fold into one box with their count") {
  const analysis::Examination examination = session::examine(recurrence(1000));
  for (const Picture& picture : {Picture(examination), Picture(without_scopes(examination))}) {
    const Scene scene = picture.draw();
    CHECK(card_count(scene) < 12);
    CHECK(says(scene, "×999"));
  }
}

TEST_CASE("a fold opens in bounded chunks, down to any one op") {
  const Picture picture = picture_of(recurrence(1000));
  const Scene first = picture.draw();
  const Item& fold = *items_of_kind(first, ItemKind::closed_group).at(0);
  CHECK(items_of_kind(picture.draw({.open = {{fold.group, true}}}), ItemKind::closed_group).size() <= 12);

  const trace::NodeId deep = fold.nodes[fold.nodes.size() / 2];
  const Scene revealed = picture.draw(picture.revealing({}, deep));
  CHECK(revealed.items[find_node(revealed, deep).value()].kind == ItemKind::box);
  CHECK(card_count(revealed) <= 60);
}

TEST_CASE("the first view opens the one iteration that holds the finding") {
  const Scene scene =
      picture_of(
          recurrence(500, "h = tf.tanh(h) + w if t == 0 else tf.stop_gradient(h) if t == 321 else h * 1.0"))
          .draw();
  const std::optional<std::size_t> mark = find_finding(scene, 0);
  REQUIRE(mark);
  CHECK(scene.items[scene.items[*mark].to].kind == ItemKind::box);
  CHECK(card_count(scene) < 15);
}

TEST_CASE("a long run of different lines folds into stretches that lose no op") {
  const Picture picture = picture_of(straight_lines(900));
  const Scene scene = picture.draw();
  CHECK(card_count(scene) <= 60);
  for (const Match& match : picture.search({}, "h", 1000)) CHECK(find_node(scene, match.node));
}

TEST_CASE("a much-used weight stands beside its uses") {
  std::string body;
  for (int line = 0; line < 12; ++line) body += "h = tf.tanh(h) + w\n        ";
  const Scene scene = picture_of(recurrence(1, body + "pass")).draw();
  int uses = 0;
  for (const Item* edge : items_of_kind(scene, ItemKind::edge)) {
    if (scene.items[edge->from].label != "w") continue;
    ++uses;
    CHECK(edge->bounds.height < scene.height / 3);
  }
  CHECK(uses == 12);
}

TEST_CASE("neither deep recursion nor a thousand sources overflow the first view") {
  CHECK(card_count(picture_of(R"(def down(x, n):
    return x if n == 0 else down(x * 1.0, n - 1)
w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = down(w, 200)
tape.gradient(loss, w)
)")
                       .draw()) <= 60);
  CHECK(card_count(picture_of(R"(ws = [tf.Variable(1.0) for _ in range(1000)]
with tf.GradientTape() as tape:
    loss = tf.add_n(ws[:500])
tape.gradient(loss, ws)
)")
                       .draw()) <= 60);
}

TEST_CASE("variables that one node wrote each keep a box of their own") {
  auto run = std::make_shared<trace::Trace>();
  const auto version_of = [&](std::string_view name) {
    return trace::Value{.variable = run->variables.add({.name = run->intern(name)})};
  };
  const trace::NodeId step =
      run->add_node({.role = trace::Role::write}, {version_of("w"), version_of("idle"), version_of("b")});
  const auto written = run->nodes[step].outputs;
  run->add_node({.inputs = {{written[0]}, {written[2]}}}, {{.name = run->intern("sum")}});
  const Scene scene = Picture({"run", run, {}}).draw();
  CHECK(edge_between(scene, "w", "sum"));
  CHECK(edge_between(scene, "b", "sum"));
  CHECK(card_count(scene) == 3);
}

TEST_CASE("the preparation of data folds into one box, named for what it hands on") {
  const Scene scene = picture_of(R"(x = tf.linspace(0.0, 1.0, 8)
y = tf.sin(3.0 * x) + 0.5
w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(w * y)
tape.gradient(loss, w)
)")
                          .draw();
  CHECK(labelled(scene, ItemKind::closed_group, "y"));
}

TEST_CASE("a flat list of layers folds by the beginnings of their names") {
  auto run = std::make_shared<trace::Trace>();
  trace::ValueId last = run->nodes[run->add_node({.role = trace::Role::constant}, {{}})].outputs[0];
  for (int stage = 1; stage <= 4; ++stage) {
    for (int block = 1; block <= 4; ++block) {
      for (const char* part : {"conv", "bn", "relu", "add"}) {
        const std::string name =
            "stage" + std::to_string(stage) + "_block" + std::to_string(block) + "_" + part;
        const trace::ScopeId layer =
            run->scopes.add({.kind = trace::ScopeKind::layer, .name = run->intern(name)});
        last = run->nodes[run->add_node({.scope = layer, .inputs = {{last}}}, {{}})].outputs[0];
      }
    }
  }
  const Scene scene = Picture({"run", run, {}}).draw();
  CHECK(labelled(scene, ItemKind::open_group, "stage3"));
  CHECK(labelled(scene, ItemKind::closed_group, "stage3_block2"));
}
