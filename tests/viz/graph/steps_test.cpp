#include <map>
#include <set>

#include <doctest/doctest.h>

#include "engine/analysis/analyze.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/legend.hpp"
#include "viz/graph/phrases.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

namespace {

// The gradient of `w` is -2 - step, and `cut` and `spare` get none.
const std::string run_with_two_faults = R"(w = tf.Variable(1.0)
cut = tf.Variable([1.0, 2.0])
spare = tf.Variable(1.0)
for step in range(10):
    with tf.GradientTape() as tape:
        scaled = w * (-2.0 - step)
        held = tf.stop_gradient(cut)
        loss = scaled + tf.reduce_sum(held)
    g = tape.gradient(loss, [w, cut, spare])
    w.assign_sub(0.01 * g[0])
)";

// The one unit dies at step 5.
const std::string run_that_dies = R"(k = tf.Variable([[1.0]])
b = tf.Variable([3.5])
for step in range(40):
    with tf.GradientTape() as tape:
        hidden = tf.nn.relu(tf.matmul([[1.0]], k) + b)
        loss = tf.reduce_sum(hidden)
    g = tape.gradient(loss, [k, b])
    k.assign_sub(0.5 * g[0])
    b.assign_sub(0.5 * g[1])
)";

// As a recorder keeps a run of ten steps: 0 to 2 in full, the sources of step 4, and a span for 3 and for 5
// to 9.
Picture picture_of_watched(const std::string& model) {
  const analysis::Examination whole = session::examine(model);
  auto kept = std::make_shared<trace::Trace>(*whole.trace);
  kept->queries = {};
  kept->evidence = {};
  kept->run.recorded = true;
  kept->run.steps = {10, {{0, 2}}};
  for (trace::Query query : whole.trace->queries) {
    if (query.step <= 3 || query.step == 5) kept->history.push_back({query.frame, query.step, query.step});
    if (query.step != 4) {
      trace::HistorySpan& span = kept->history.back();
      span.last = query.step;
      const trace::Source& first = query.sources[0];
      if (span.norms.empty()) span.norms = {{kept->values[first.value].variable, {first.gradient->norm}}};
      span.norms[0].norm.high = first.gradient->norm;
    }
    if (query.step > 2) query.targets.clear();
    if (query.step > 2) query.steps.clear();
    if (query.step <= 2 || query.step == 4) kept->queries.add(std::move(query));
  }
  return Picture({"run", kept, analysis::analyze(*kept)});
}

const Item& box_named(const Scene& scene, std::string_view name) {
  const Item* box = labelled(scene, ItemKind::box, name);
  REQUIRE(box);
  return *box;
}

std::map<std::string, Rect> places_by_key(const Scene& scene) {
  std::map<std::string, Rect> places;
  for (const Item& item : scene.items) {
    if (item.kind == ItemKind::finding) continue;
    const std::vector<Point> line = item.kind == ItemKind::edge ? line_of(item).points : std::vector<Point>();
    const Rect place = line.empty() ? item.bounds : Rect{line[0].x, line[0].y, line.back().x};
    CHECK(places.emplace(item.key, place).second);
  }
  return places;
}

std::set<std::string> rules_marked(const Scene& scene) {
  std::set<std::string> rules;
  for (const Item* mark : items_of_kind(scene, ItemKind::finding)) {
    if (mark->finding) rules.insert(mark->label);
  }
  return rules;
}

bool uses_ink(const Scene& scene, Ink ink) {
  for (const Item& item : scene.items) {
    for (const Shape& shape : item.shapes) {
      const auto has_it = [&](const auto& drawn) {
        if constexpr (std::is_same_v<decltype(drawn), const Text&>) {
          return drawn.ink == ink;
        } else {
          return drawn.style.fill == ink || drawn.style.stroke == ink;
        }
      };
      if (std::visit(has_it, shape)) return true;
    }
  }
  return false;
}

}  // namespace

TEST_CASE("a watched step keeps the last graph, says so, and has its own numbers on the sources") {
  const Picture picture = picture_of_watched(run_with_two_faults);
  const Scene full = picture.draw(picture.at_step({}, 2));
  CHECK(full.remark.empty());
  CHECK(says(box_named(full, "w"), "∇ -4.0"));

  const Scene kept = picture.draw(picture.at_step({}, 4));
  CHECK(kept.query == full.query);
  CHECK(kept.step == 4);
  CHECK(kept.remark == "step 4 was only watched: the graph is that of step 2");
  CHECK(says(poster(kept), kept.remark));
  CHECK(says(box_named(kept, "w"), "∇ -6.0"));
  CHECK(says(box_named(kept, "cut"), "∇ None"));

  const Scene span = picture.draw(picture.at_step({}, 7));
  CHECK(span.remark == "steps 5–9 were only watched: the graph is that of step 2");
  CHECK(says(box_named(span, "w"), "|∇| 7.0–11"));
  CHECK(says(box_named(span, "cut"), "∇ None"));
  CHECK(says(legend(span, 0), "range over several steps"));
}

TEST_CASE("no number of the graph's own step passes for a watched step's") {
  const Picture picture = picture_of_watched(run_with_two_faults);
  for (const std::int64_t step : {3, 4, 7}) {
    const Scene scene = picture.draw(picture.at_step({.colouring = Colouring::gradient_size}, step));
    const Item* inner = edge_between(scene, "scaled", "loss");
    REQUIRE(inner);
    CHECK(inner->label.empty());
    CHECK(inner->tooltip.find("not measured") != std::string::npos);
    CHECK(box_named(scene, "scaled").tooltip.find("value: not measured") != std::string::npos);
    CHECK(box_named(scene, "scaled").shapes.size() < box_named(scene, "w").shapes.size());
    CHECK_FALSE(says(scene, "4.0"));
    CHECK_FALSE(says(box_named(scene, "loss"), "="));
    CHECK(says(legend(scene, 0), "not measured"));
  }
}

TEST_CASE("findings are marked at every step at which they hold, and not before") {
  const Picture faulty = picture_of_watched(run_with_two_faults);
  for (std::int64_t step = 0; step < 10; ++step) {
    CAPTURE(step);
    CHECK(rules_marked(faulty.draw(faulty.at_step({}, step))) ==
          std::set<std::string>{"stop-gradient", "unconnected"});
  }
  const Picture dying = picture_of(run_that_dies);
  REQUIRE(dying.examination().diagnosis.findings.at(0).first_step == 5);
  for (std::int64_t step = 0; step < 40; ++step) {
    CAPTURE(step);
    const Scene scene = dying.draw(dying.at_step({}, step));
    CHECK(box_named(scene, "hidden").finding.has_value() == (step >= 5));
    CHECK(uses_ink(scene, Ink::warning) == (step >= 5));
  }
}

TEST_CASE("the first view goes to the watched step in which the loss turned non-finite") {
  auto run = std::make_shared<trace::Trace>(*picture_of_watched(R"(w = tf.Variable(1.0)
for step in range(10):
    with tf.GradientTape() as tape:
        loss = w * 2.0
    tape.gradient(loss, w)
)")
                                                 .examination()
                                                 .trace);
  run->history.back().loss = trace::Extremes{.non_finite = 5};
  const Picture picture({"run", run, analysis::analyze(*run)});
  const Scene scene = picture.draw();
  CHECK(scene.step == 5);
  CHECK(says(box_named(scene, "loss"), "NaN"));
  CHECK(rules_marked(scene) == std::set<std::string>{"non-finite-loss"});
  const View early = picture.at_step({}, 1);
  CHECK(rules_marked(picture.draw(early)).empty());
  CHECK(picture.shown(picture.focusing(early, 0)).step == 5);
}

TEST_CASE("a recorded BERT has both its marks at every step, within a small pane and in one place") {
  const Picture picture(
      session::Session(session::read_input("tests/support/recordings/bert.wgtrace"), {}).examination());
  const Scene first = picture.draw();
  for (const std::int64_t step : {0, 1, 11, 12, 16, 32, 39}) {
    CAPTURE(step);
    const Scene scene = picture.draw(picture.at_step({}, step));
    CHECK(places_by_key(scene) == places_by_key(first));
    CHECK(rules_marked(scene) == std::set<std::string>{"stop-gradient", "unconnected"});
    for (const Item* mark : items_of_kind(scene, ItemKind::finding))
      CHECK(scene.focus.overlaps(mark->bounds));
    CHECK(scene.focus.height <= 450);
    CHECK(says(scene.items[find_path(scene, "bert.encoder").value()], "∇ None"));
    CHECK(says(scene.items[find_path(scene, "head").value()], "∇w "));
  }
}

TEST_CASE("keys, places and the scale of colours are the same at every step") {
  for (const Picture& picture : {picture_of_watched(run_with_two_faults), picture_of(run_that_dies)}) {
    const View view{.colouring = Colouring::gradient_size};
    const Scene first = picture.draw(picture.at_step(view, 0));
    for (std::int64_t step = 1; step < 10; ++step) {
      CAPTURE(step);
      const Scene scene = picture.draw(picture.at_step(view, step));
      CHECK(places_by_key(scene) == places_by_key(first));
      CHECK(scene.scale->low == first.scale->low);
      CHECK(scene.scale->high == first.scale->high);
    }
  }
}

TEST_CASE("a key outlives an edit, and is the same when its group is shown alone") {
  const Scene before = picture_of(numpy_detour).draw();
  const Picture edited = picture_of("extra = tf.ones(3)\n\n" + numpy_detour);
  CHECK(places_by_key(edited.draw()) == places_by_key(before));
  const Item& squared = box_named(before, "squared");
  CHECK(box_named(edited.draw({.root = squared.parent}), "squared").key == squared.key);
}

TEST_CASE("a variable keeps its name and its line after it has been written") {
  const Picture picture = picture_of(run_that_dies);
  const View view = picture.at_step({}, 30);
  const Scene scene = picture.draw(view);
  const Item& k = box_named(scene, "k");
  CHECK(k.tooltip.starts_with("k\nvariable · float32 (1, 1)\nline 1\n"));
  const trace::Trace& trace = *picture.examination().trace;
  CHECK(trace.location(k.frame).span.line == 1);
  CHECK(picture.nodes_on_line(view, trace.files[0].path, 1) == k.nodes);
  CHECK(picture.search(view, "Assign").empty());
}

TEST_CASE("each pass of a step stays itself from step to step") {
  auto run = std::make_shared<trace::Trace>(*session::examine(R"(w = tf.Variable(1.0)
for factor in [2.0, 5.0] * 3:
    with tf.GradientTape() as tape:
        loss = w * factor
    tape.gradient(loss, w)
)")
                                                 .trace);
  for (const trace::QueryId query : run->queries.ids()) run->queries[query].step /= 2;
  const Picture picture({"run", run, analysis::analyze(*run)});
  CHECK(says(box_named(picture.draw(picture.at_step({.query = trace::QueryId{0}}, 2)), "w"), "∇ 2.0"));
  CHECK(says(box_named(picture.draw(picture.at_step({.query = trace::QueryId{1}}, 2)), "w"), "∇ 5.0"));
}

TEST_CASE("zero, None and NaN each have their own words and colour, and a line in the legend") {
  const Scene scene = picture_of(R"(flat = tf.Variable([1.0, 2.0])
spare = tf.Variable([1.0, 2.0])
steep = tf.Variable([0.0, 1.0])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(0.0 * flat + tf.sqrt(steep * steep))
tape.gradient(loss, [flat, spare, steep])
)")
                          .draw({.colouring = Colouring::gradient_size});
  std::set<Ink> inks;
  for (const auto& [name, badge] :
       std::map<std::string, std::string>{{"flat", "∇ 0"}, {"spare", "∇ None"}, {"steep", "∇ NaN"}}) {
    for (const Text& text : texts_of(box_named(scene, name))) {
      if (text.text == badge) inks.insert(text.ink);
    }
  }
  CHECK(inks.size() == 3);
  for (const char* words : {"zero gradient", "no gradient arrives", "NaN or inf"})
    CHECK(says(legend(scene, 0), words));
  CHECK_FALSE(says(legend(scene, 0), "not measured"));
  CHECK_FALSE(uses_ink({.items = {box_named(scene, "flat")}}, Ink::scale_0));
}

TEST_CASE("the answer to a probe is not drawn as an error") {
  const Picture picture(
      session::examine("w = tf.Variable(2.0)\nheld = tf.stop_gradient(w)\nloss = held * 3.0\n", "model.py",
                       {.target = "loss", .sources = {"w"}}));
  const Scene scene = picture.draw();
  CHECK(scene.title == "probe: gradient of loss");
  CHECK(says(box_named(scene, "w"), "∇ None"));
  CHECK(says(scene, "stop-gradient"));
  CHECK_FALSE(says(scene, "error"));
  for (const Ink ink : {Ink::error, Ink::error_fill, Ink::warning}) CHECK_FALSE(uses_ink(poster(scene), ink));
}

TEST_CASE("a range is rounded outwards, and a scalar known only by its norm claims no sign") {
  CHECK(extremes_text(1.04, 2.82) == "1.0–2.9");
  CHECK(extremes_text(0.3, 0.996) == "0.30–1.0");
  CHECK(extremes_text(1.29e-5, 4.51e-3) == "1.2e-5–0.0046");
  CHECK(extremes_text(-0.451, 120) == "-0.46 to 120");
  CHECK(gradient_text({.size = 1, .mean = -4.67, .norm = 4.67}) == "∇ -4.67");
  CHECK(gradient_text({.size = 1, .norm = 4.67}) == "|∇| 4.67");
}
