#include <doctest/doctest.h>
#include <gvc.h>

#include "engine/analysis/catalog.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/report/report.hpp"
#include "viz/report/scene_files.hpp"

using namespace whygrad;
using graph::testing::numpy_detour;

namespace {

std::string picture_as(std::string_view format, const std::vector<std::string>& models,
                       const report::Options& options = {}) {
  std::vector<analysis::Examination> examinations;
  examinations.reserve(models.size());
  for (const std::string& model : models)
    examinations.push_back(session::examine(model, "m" + std::to_string(examinations.size()) + ".py"));
  return report::find_format(format)->render(examinations, options);
}

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

const std::string awkward_name = R"(w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    with tf.name_scope('<b>"&amp;\\N'):
        loss = tf.sin(w) * 2.0
tape.gradient(loss, w)
)";

}  // namespace

TEST_CASE("the same input gives the same picture, byte for byte") {
  for (const std::string_view format : {"html", "svg", "dot", "png", "pdf"}) {
    CAPTURE(format);
    CHECK((picture_as(format, {numpy_detour}) == picture_as(format, {numpy_detour})));
    CHECK((picture_as(format, {numpy_detour}) !=
           picture_as(format, {numpy_detour}, {.theme = report::Theme::dark})));
  }
}

TEST_CASE("several inputs give one picture that names each") {
  for (const std::string_view format : {"html", "svg", "dot"}) {
    const std::string text = picture_as(format, {numpy_detour, graph::testing::recurrence(5)});
    CHECK(mentions(text, "m0.py"));
    CHECK(mentions(text, "m1.py"));
    CHECK(mentions(text, "left-framework"));
  }
  CHECK(mentions(picture_as("pdf", {numpy_detour, numpy_detour}), "/Count 2"));
}

TEST_CASE("a picture of a training run has its timeline, and explains what the graph cannot show") {
  const std::string svg = picture_as("svg", {std::string(analysis::find_rule("lost-update")->bad)});
  CHECK(mentions(svg, ">do not change<"));
  CHECK(mentions(svg, "step 17"));
  CHECK_FALSE(mentions(picture_as("svg", {numpy_detour}), "step 0"));
}

TEST_CASE("names stay text in SVG") {
  const std::string svg = picture_as("svg", {awkward_name});
  CHECK(mentions(svg, "&lt;b&gt;&quot;&amp;amp;\\N"));
  CHECK_FALSE(mentions(svg, "<b>"));
}

TEST_CASE("Graphviz reads the DOT report, awkward names and all") {
  const std::string dot = picture_as("dot", {awkward_name});
  CHECK(mentions(dot, R"(<b>\"&amp;amp;\\N)"));
  Agraph_t* parsed = agmemread(dot.c_str());
  REQUIRE(parsed);
  CHECK(agnnodes(parsed) == 3);
  CHECK(agnedges(parsed) == 2);
  agclose(parsed);
}

TEST_CASE("a PNG is twice the scene's size, and shrinks to what Cairo can hold") {
  const auto height_of = [](double scene_height) {
    const std::string png = report::to_png({.width = 10, .height = scene_height}, graph::Theme::light);
    REQUIRE(png.starts_with("\x89PNG"));
    return static_cast<unsigned char>(png[22]) << 8 | static_cast<unsigned char>(png[23]);
  };
  CHECK(height_of(100) == 200);
  CHECK(height_of(100'000) == 32'000);
}
