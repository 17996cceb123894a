#include <filesystem>

#include <doctest/doctest.h>

#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/shapes.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

namespace {

bool is_card(const Item& item) { return item.kind == ItemKind::box || item.kind == ItemKind::closed_group; }

bool holds(const Rect& outer, const Rect& inner) {
  return united(outer.grown(1), inner).width <= outer.width + 2.01 &&
         united(outer.grown(1), inner).height <= outer.height + 2.01;
}

bool runs_through(const Item& edge, const Rect& bounds) {
  const std::vector<Point>& points = line_of(edge).points;
  for (std::size_t end = 3; end < points.size(); end += 3) {
    if (united({points[end - 3].x, points[end - 3].y, 0.01, 0}, {points[end].x, points[end].y})
            .overlaps(bounds))
      return true;
  }
  return false;
}

// What a designer would object to.
std::vector<std::string> flaws_of(const Scene& scene) {
  std::vector<std::string> flaws;
  std::vector<Text> texts;
  for (const Item& item : scene.items) {
    if (!holds({0, 0, scene.width, scene.height}, item.bounds))
      flaws.push_back("outside the scene: " + item.label);
    if (!item.parent.empty() &&
        !holds(scene.items[find_group(scene, item.parent).value()].bounds, item.bounds)) {
      flaws.push_back("outside its group: " + item.label);
    }
    for (const Text& text : texts_of(item)) {
      if (!holds(item.bounds, bounds_of(text))) flaws.push_back("clipped: " + text.text);
      for (const Text& other : texts) {
        if (bounds_of(text).overlaps(bounds_of(other)))
          flaws.push_back(text.text + " overprints " + other.text);
      }
      texts.push_back(text);
    }
    for (const Item& other : scene.items) {
      if (&other < &item && is_card(item) && is_card(other) && item.bounds.overlaps(other.bounds)) {
        flaws.push_back(item.label + " overlaps " + other.label);
      }
      if (other.kind == ItemKind::edge && is_card(item) && runs_through(other, item.bounds.grown(-1))) {
        flaws.push_back("an edge runs through " + item.label);
      }
    }
  }
  return flaws;
}

void check_geometry(const Scene& scene) {
  for (const std::string& flaw : flaws_of(scene)) FAIL_CHECK(flaw);
}

}  // namespace

TEST_CASE("no sample has overlaps, clipped text or an edge through a box, also with a group opened") {
  int samples = 0;
  for (const auto& entry : std::filesystem::directory_iterator("samples")) {
    if (entry.path().extension() != ".py") continue;
    const std::string path = entry.path().string();
    CAPTURE(path);
    const Picture picture(session::Session(session::read_input(path), {}).examination());
    const Scene first = picture.draw();
    CHECK(card_count(first) <= 60);
    check_geometry(first);
    for (const Item* group : items_of_kind(first, ItemKind::closed_group)) {
      check_geometry(picture.draw({.open = {{group->group, true}}}));
      check_geometry(picture.draw({.root = group->group}));
    }
    ++samples;
  }
  CHECK(samples > 5);
}

TEST_CASE("edges that skip into and out of nested groups stay clear of boxes") {
  check_geometry(picture_of(R"(def inner(a, b):
    return tf.sin(a) * b, tf.cos(b)
def outer(a, b):
    c, d = inner(a + 1.0, b)
    return c * a, d + b
w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    a = tf.exp(w)
    b = tf.square(w)
    c, d = outer(a, b)
    loss = c + d + a + tf.stop_gradient(b)
tape.gradient(loss, w)
)")
                     .draw());
}

TEST_CASE("long text loses its middle, and wide letters count double") {
  CHECK(clipped("encoder.layer.11.attention.weight", 19) == "encoder.laye…weight");
  CHECK(columns(clipped("重み重み重み重み重み", 9)) <= 9);
  CHECK(text_width("重み", 10) == doctest::Approx(text_width("abcd", 10)));
  CHECK(clipped("a\nb\xff", 20).find_first_of("\n\xff") == std::string::npos);
  CHECK(wrapped("one two three four", 9, 1) == std::vector<std::string>{"one two…"});
  CHECK(counted(1234567, "op") == "1,234,567 ops");
}
