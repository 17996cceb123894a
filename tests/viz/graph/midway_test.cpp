// Real runs in which something changes in the middle of a span of watched steps.
#include <algorithm>

#include <doctest/doctest.h>

#include "engine/analysis/compare/comparison.hpp"
#include "tests/engine/analysis/views/made_run.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/charts.hpp"
#include "viz/graph/facts.hpp"

namespace whygrad::graph::testing {
namespace {

using analysis::ReadingKind;

Picture midway(const std::string& change) {
  return Picture(analysis::testing::examined_file("tests/support/recordings/midway_" + change + ".wgtrace"));
}

SourceFacts first_weight(const Picture& picture, std::int64_t step) {
  return facts_of(picture, picture.at_step({}, step), {.path = "0"}).parameters.sources.at(0);
}

compare::Comparison compared_runs(const std::string& before, const std::string& after) {
  return compare::compare_runs(
      {{before, {midway(before).examination()}}, {after, {midway(after).examination()}}});
}

}  // namespace

TEST_CASE("a layer that is cut off within a span is dead, and marked so, in the rest of it") {
  const Picture picture = midway("cut");
  CHECK(first_weight(picture, 130).status.text == "ok");
  CHECK(first_weight(picture, 135).gradient.text == "None");
  const Scene scene = picture.draw(picture.at_step({}, 135));
  CHECK(labelled(scene, ItemKind::finding, "stop-gradient"));
  CHECK(says(scene, "∇ None"));
  CHECK(scene.remark.ends_with("step 133; the loss's range covers steps 129–137"));
}

TEST_CASE("NaN that fills the rest of a span is shown without the numbers from before it") {
  const Picture picture = midway("nan");
  CHECK(first_weight(picture, 135).gradient.text == "NaN or inf");
  CHECK(picture.timeline({})->loss({136, 136}).is(ReadingKind::non_finite));
  CHECK(picture.draw(picture.at_step({}, 130))
            .remark.ends_with("130 were only watched: the graph is that of step 128"));
}

TEST_CASE("where passes add up, the charts are of `.grad` in every step, and a full step has both") {
  const Picture picture = midway("uncleared");
  const analysis::Timeline& timeline = *picture.timeline({});
  const auto norm_at = [&](std::int64_t step) {
    return timeline.gradient(timeline.find("0.weight")->sources, {step, step}).high;
  };
  CHECK(norm_at(32) == doctest::Approx(norm_at(31)).epsilon(0.1));
  CHECK(says(timeline_chart(timeline, {}, {700, 190}).scene, ".grad norm"));
  CHECK(picture.draw(picture.at_step({}, 31)).remark.find("all of .grad") != std::string::npos);
  const Facts facts = facts_of(picture, picture.at_step({}, 32), {.path = "0.weight"});
  const FactSection& gradient = *std::ranges::find(facts.sections, "Gradient", &FactSection::title);
  CHECK(gradient.facts.back().label == "In .grad");
  CHECK(first_weight(picture, 32).gradient_size < norm_at(32) / 2);
}

TEST_CASE("weights that no optimizer holds are shown as not updated, in rows named as their boxes are") {
  const Picture picture = midway("left_out");
  for (const std::int64_t step : {3, 135}) CHECK(first_weight(picture, step).update.text == "not updated");
  CHECK(timeline_chart(*picture.timeline({}), {}, {700, 190}).row_of("0")->label == "model.0");
  CHECK(says(timeline_chart(*picture.timeline({}), {}, {700, 190}).scene, "not updated"));
}

TEST_CASE("a comparison tells of a freeze, and blames no call for what watched steps did") {
  const compare::Comparison comparison = compared_runs("nothing", "frozen");
  REQUIRE(comparison.sources.size() == 1);
  CHECK(comparison.sources[0].kinds.after == compare::GradientKind::frozen);
  CHECK(comparison.sources[0].members[0].after.since == 100);
  REQUIRE(comparison.ops.size() == 1);
  CHECK(comparison.ops[0].text.starts_with("`0.weight` differs after the steps before: "));
}

TEST_CASE("a run that never ends its first step parts from one that does") {
  CHECK(compared_runs("nothing", "unstepped").step.value_or(compare::StepParting()).text ==
        "the query is made once in OLD and more often in NEW");
}

}  // namespace whygrad::graph::testing
