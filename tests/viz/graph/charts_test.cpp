#include "viz/graph/charts.hpp"

#include <algorithm>

#include <doctest/doctest.h>

#include "tests/engine/analysis/views/made_run.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/charts/series.hpp"
#include "viz/graph/shapes.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;
using namespace whygrad::analysis::testing;

namespace {

struct Charted {
  analysis::Examination examination;
  analysis::Timeline timeline = analysis::timeline_of(examination, trace::QueryId{0});

  Scene history(std::string_view path, std::int64_t step) const {
    return history_chart(timeline, timeline.find(path)->sources, step).scene;
  }
  Scene depth(std::int64_t step) const { return depth_chart(*examination.trace, timeline, step); }
};

const Charted& dying_run() {
  static const Charted run{session::examine(dies_at_step_25)};
  return run;
}

const Item& datum_named(const Scene& chart, std::string_view name) {
  const Item* datum = labelled(chart, ItemKind::datum, name);
  REQUIRE(datum);
  return *datum;
}

const Item& datum_at(const Scene& chart, Point point) {
  const auto found = std::find_if(chart.items.begin(), chart.items.end(), [&](const Item& item) {
    return item.kind == ItemKind::datum && item.bounds.overlaps(Rect{point.x, point.y}.grown(0.01));
  });
  REQUIRE(found != chart.items.end());
  return *found;
}

// Those with this fill that reach into `area`.
std::vector<Rect> rectangles_in(const Scene& chart, Ink fill, const Rect& area) {
  std::vector<Rect> found;
  for (const Item& item : chart.items) {
    for (const Shape& shape : item.shapes) {
      const auto* rectangle = std::get_if<Rectangle>(&shape);
      if (rectangle != nullptr && rectangle->style.fill == fill && rectangle->rect.overlaps(area.grown(-1)))
        found.push_back(rectangle->rect);
    }
  }
  return found;
}

std::vector<std::string> row_labels(const StepChart& chart) {
  std::vector<std::string> labels;
  labels.reserve(chart.rows.size());
  for (const ChartRow& row : chart.rows) labels.push_back(row.label);
  return labels;
}

// 31 layers of 16 sources, over 100,000 steps. One source of layer 17 turns zero at step 60,000.
Charted long_run() {
  std::vector<std::string> names;
  names.reserve(496);
  for (int source = 0; source < 496; ++source)
    names.push_back(fmt::format("layers.{}.part{}.{}", source / 16, source % 16 / 2,
                                source % 2 == 0 ? "weight" : "bias"));
  Norms norms(names.size(), 1.0);
  std::string records = pass_record(0, norms);
  norms[17 * 16 + 6] = 0;
  return {recording_of(names, records + pass_record(60'000, norms) + pass_record(99'999, norms))};
}

void check_tiling(const StepChart& chart, std::int64_t steps, ChartSize size) {
  std::int64_t next = 0;
  for (const ChartColumn& column : chart.columns) {
    CHECK(std::exchange(next, column.steps.last + 1) == column.steps.first);
    CHECK(chart.column_of(column.step) == &column);
    CHECK(chart.column_at(column.x + column.width / 2) == &column);
  }
  CHECK(next == steps);
  const Rect page = Rect{0, 0, size.width, size.height}.grown(1);
  for (const Item& item : chart.scene.items)
    CHECK(united(page, item.shapes.empty() ? item.bounds : bounds_of(item.shapes)).width <=
          page.width + 1e-6);
  for (const Item& item : chart.scene.items) CHECK(item.bounds.bottom() <= page.bottom());
}

// Opens rows until the source is alone in one.
bool can_reach(const analysis::Timeline& timeline, const std::string& source, ChartSize size) {
  TimelineChoice choice;
  for (int click = 0; click < 12; ++click) {
    const StepChart chart = timeline_chart(timeline, choice, size);
    const ChartRow* row = chart.row_of(source);
    if (row == nullptr || row->opens.empty())
      return row != nullptr && timeline.find(row->path)->sources == timeline.find(source)->sources;
    choice.root = row->opens;
  }
  return false;
}

double luminance(std::uint32_t rgb) {
  const auto linear = [&](int shift) {
    const double part = (rgb >> shift & 255) / 255.0;
    return part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
  };
  return 0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0);
}

double contrast(Ink first, Ink second, Theme theme) {
  const double ratio = (luminance(colour(first, theme)) + 0.05) / (luminance(colour(second, theme)) + 0.05);
  return std::max(ratio, 1 / ratio);
}

}  // namespace

TEST_CASE("each cell of a timeline leads to its own step and source, and shows the drop to zero") {
  const StepChart chart = timeline_chart(dying_run().timeline, {}, {700, 190});
  REQUIRE(row_labels(chart) == std::vector<std::string>{"loss", "k1", "b1", "k2"});
  REQUIRE(chart.columns.size() == 60);
  const Rect& row = chart.row_of("k2")->bounds;
  for (const ChartColumn& column : chart.columns) {
    const Item& cell = datum_at(chart.scene, {column.x + column.width / 2, row.centre().y});
    CHECK(cell.path == "k2");
    CHECK(cell.step == column.steps.first);
    CHECK(dying_run().examination.trace->queries[cell.query].step == column.steps.first);
    CHECK(rectangles_in(chart.scene, Ink::warning_fill, cell.bounds).empty() == (column.step < 25));
  }
  CHECK(rectangles_in(chart.scene, Ink::warning_fill, row).size() == 1);  // none for its updates
  const Item* mark = labelled(chart.scene, ItemKind::finding, "zero-gradient");
  REQUIRE(mark);
  CHECK(mark->step == 25);
  CHECK(says(dying_run().history("k1", 30), "zero"));
}

TEST_CASE("choosing a step or a module moves nothing in a timeline") {
  const StepChart plain = timeline_chart(dying_run().timeline, {}, {700, 190});
  const StepChart chosen = timeline_chart(dying_run().timeline, {.step = 23, .selected = "b1"}, {700, 190});
  CHECK(chosen.plot == plain.plot);
  CHECK(labelled(plain.scene, ItemKind::decoration, "cursor") == nullptr);
  const Rect cursor = labelled(chosen.scene, ItemKind::decoration, "cursor")->bounds;
  CHECK(chosen.column_at(cursor.centre().x)->step == 23);
  const Rect selection = labelled(chosen.scene, ItemKind::decoration, "selection")->bounds;
  CHECK(chosen.row_at(selection.centre().y)->path == "b1");
}

TEST_CASE("a timeline of any size holds every step and every source once") {
  const std::vector<ChartSize> sizes{{360, 170}, {700, 190}, {1280, 260}, {1000, 700}};
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    MadeRun run(seed);
    const Charted charted{run.examination};
    const ChartSize size = sizes[seed % sizes.size()];
    const StepChart chart = timeline_chart(charted.timeline, {.step = 0}, size);
    check_tiling(chart, charted.timeline.steps(), size);
    for (const std::string& name : run.names) {
      std::ptrdiff_t holders = 0;
      for (const ChartRow& row : chart.rows) {
        holders += std::count_if(row.paths.begin(), row.paths.end(),
                                 [&](const std::string& path) { return analysis::is_within(name, path); });
      }
      CHECK(holders == 1);
    }
    CHECK(can_reach(charted.timeline, run.names[run.below(run.names.size())], size));
  }
}

TEST_CASE("a large model opens where its trouble is, and a long run can be zoomed to any step") {
  const Charted run = long_run();
  const StepChart chart = timeline_chart(run.timeline, {}, {1280, 260});
  check_tiling(chart, 100'000, {1280, 260});
  CHECK(chart.scene.items.size() < 2000);
  CHECK(chart.row_of("layers.17.part3.weight")->path == "layers.17.part3.weight");
  CHECK(chart.column_of(2)->steps == trace::Range{2, 2});
  CHECK(chart.column_of(60'000)->step == 60'000);
  CHECK(!chart.above);

  // With no room to open it, its parent shows the trouble.
  const StepChart small = timeline_chart(run.timeline, {}, {360, 130});
  const ChartRow& row = *small.row_of("layers.17");
  REQUIRE(!row.opens.empty());
  CHECK(!rectangles_in(small.scene, Ink::warning_fill, row.bounds).empty());

  CHECK(can_reach(run.timeline, "layers.29.part7.bias", {360, 170}));
  CHECK(timeline_chart(run.timeline, {.root = "layers.17.part3"}, {700, 190}).above == "layers.17");
  CHECK(timeline_chart(run.timeline, {.root = "layers.17"}, {700, 190}).above.has_value());
  CHECK(row_labels(timeline_chart(run.timeline, {.root = "gone"}, {1280, 260})) == row_labels(chart));

  std::optional<trace::Range> range;
  for (int turn = 0; turn < 10; ++turn) range = zoomed(run.timeline, range, 77'777, 0.5);
  CHECK(timeline_chart(run.timeline, {.range = range}, {700, 190}).column_of(77'777)->step == 77'777);
  CHECK(!zoomed(run.timeline, range, 77'777, 2000));
}

TEST_CASE("zero, None, NaN and what was not measured differ by more than colour in every chart") {
  const Charted run{recording_of(
      {"a", "b", "c", "d"},
      pass_record(0, {1, 1, 1, 1}) +
          R"({"record":"query","kind":"backward","frame":0,"step":1,"sources":[{"value":0,"gradient":[4,4,0,0,0,0,0,0]},)"
          R"({"value":2,"gradient":[4,0,1,0,0,0,0,0]},{"value":3,"gradient":[]}]})")};
  const std::vector<std::pair<std::string, std::string>> words{
      {"a", "zero"}, {"b", "None"}, {"c", "NaN or inf"}, {"d", "not measured"}};
  for (const auto& entry : words) {
    CAPTURE(entry.second);
    CHECK(says(run.depth(1), entry.second));
    CHECK(!says(run.depth(0), entry.second));
    CHECK(says(run.history(entry.first, 1), entry.second));
    for (const double height : {150, 400})
      CHECK(says(timeline_chart(run.timeline, {.root = entry.first}, {700, height}).scene, entry.second));
  }
}

TEST_CASE("a series that differs only by rounding is drawn flat") {
  std::string records;
  for (int step = 0; step < 9; ++step) records += pass_record(step, {2 + step % 2 * 1e-7});
  int curves = 0;
  for (const Item& item : Charted{recording_of({"w"}, records)}.history("w", 0).items) {
    for (const Shape& shape : item.shapes) {
      const auto* path = std::get_if<Path>(&shape);
      if (path == nullptr || path->style.stroke != Ink::gradient) continue;
      ++curves;
      for (const Point& point : path->points) CHECK(point.y == doctest::Approx(path->points.front().y));
    }
  }
  CHECK(curves == 2);  // the other is in the key
}

TEST_CASE("a change in the last digit takes little of a lane's height") {
  const Series series{
      .points = {{.reading = analysis::Reading::of(0.291, 0)}, {.reading = analysis::Reading::of(0.292, 1)}}};
  CHECK(scale_for(series).share(0.292) - scale_for(series).share(0.291) < 0.05);
}

TEST_CASE("a row of neighbours leads to the first of them that is in trouble, or else to the first") {
  const Charted run{
      recording_of({"a", "b", "c", "d", "e", "f", "g", "h"}, pass_record(0, {1, 1, 1, 1, 1, 0, 1, 0}))};
  const StepChart chart = timeline_chart(run.timeline, {}, {700, 120});
  REQUIRE(row_labels(chart) == std::vector<std::string>{"loss", "a…c", "d…f", "g…h"});
  CHECK(chart.rows[1].path == "a");
  CHECK(chart.rows[2].path == "f");
  CHECK(chart.rows[3].path == "h");
}

TEST_CASE("where a gradient is None, one band says so, and its start is kept clear for the cursor") {
  std::string records;
  for (int step = 0; step < 40; ++step) {
    records += pass_record(step, {step < 10 ? std::optional(1.0) : std::nullopt, 1});
    records += fmt::format(
        R"({{"record":"update","step":{},"groups":[{{"variables":[{{"variable":1,"weight":1,"elements":4,"change":1}}]}}]}})"
        "\n",
        step);
  }
  const StepChart chart =
      timeline_chart(Charted{recording_of({"cut", "on"}, records)}.timeline, {}, {700, 150});
  const Rect& row = chart.row_of("cut")->bounds;
  const std::vector<Rect> bands = rectangles_in(chart.scene, Ink::error_fill, row);
  REQUIRE(bands.size() == 1);
  CHECK(datum_at(chart.scene, bands[0].centre()).tooltip.ends_with("not updated"));
  for (const Item& item : chart.scene.items) {
    for (const Shape& shape : item.shapes) {
      const auto* sign = std::get_if<Path>(&shape);
      if (sign != nullptr && sign->style.dash == 0 && sign->style.stroke == Ink::error &&
          bounds_of(shape).overlaps(bands[0]))
        CHECK(bounds_of(shape).x > bands[0].x + 8);
    }
  }
}

TEST_CASE("a band that has room for a sign gets its own, also right after a narrow one") {
  Series series;
  analysis::Reading partly = analysis::Reading::of(analysis::ReadingKind::non_finite, {});
  series.points = {{4, 16, partly}};
  partly.add(analysis::ReadingKind::unmeasured);
  series.points.insert(series.points.begin(), {0, 4, partly});
  SeriesPainter painter;
  painter.stripe(series, {}, {0, 0, 20, 12});
  CHECK(bounds_of(painter.shapes.back()).centre().x == doctest::Approx(12));
}

TEST_CASE("the depth chart shows dead weights, although a gradient arrives at their layer") {
  const Charted run{examined_file("samples/dead_relu.py")};
  const Scene chart = run.depth(0);
  for (const char* source : {"kernel", "bias"}) {
    const Item& datum = datum_named(chart, source);
    CHECK(datum.path == source);
    CHECK(datum.tooltip.ends_with("\ngradient norm, step 0: 0"));
    CHECK(rectangles_in(chart, Ink::warning_fill, datum.bounds).size() == 1);
  }
  CHECK(rectangles_in(chart, Ink::warning_fill, datum_named(chart, "hidden").bounds).empty());
  CHECK(!says(dying_run().depth(24), "zero"));
  CHECK(says(dying_run().depth(25), "zero"));
}

TEST_CASE("equal factors are equal steps on the depth chart, whose repeats count as the graph's do") {
  const Charted run{session::examine(recurrence(4, "h = 0.1 * h + w"))};
  const Scene chart = run.depth(0);
  std::vector<double> heights;
  for (std::uint32_t iteration = 0; iteration < 3; ++iteration) {
    const Item& datum = datum_named(chart, fmt::format("h #{}", iteration));
    const trace::Trace& trace = *run.examination.trace;
    CHECK(trace.scopes[trace.nodes[datum.node].scope].iteration == iteration);
    heights.push_back(rectangles_in(chart, Ink::data, datum.bounds).at(0).y);
  }
  CHECK(heights[0] > heights[1]);
  CHECK(heights[0] - heights[1] == doctest::Approx(heights[1] - heights[2]));
}

TEST_CASE("at a watched step the depth chart has that step's numbers, and none from the graph's step") {
  const Charted run{examined_file("tests/support/recordings/late.wgtrace")};
  const auto tooltip = [&](std::int64_t step) { return datum_named(run.depth(step), "0").tooltip; };
  CHECK(tooltip(32).find("its output's gradient norm, step 32") != std::string::npos);
  const analysis::Reading kept = run.timeline.gradient(run.timeline.find("0")->sources, {24, 24});
  CHECK(tooltip(24) ==
        "0\nits weights' gradient norm, step 24: " + reading_text(kept, analysis::Measure::gradient));
  CHECK(tooltip(36).starts_with("0\nits weights' gradient norm, steps 35 to 37: between "));
  CHECK(says(run.depth(36), "steps 35 to 37"));
}

TEST_CASE("a chart with nothing to show says why") {
  CHECK(says(depth_chart(trace::Trace(), analysis::Timeline(), 0), "no gradient was asked for"));
  CHECK(says(timeline_chart({}, {}, {700, 190}).scene, "no gradient was asked for"));
  CHECK(says(history_chart(dying_run().timeline, {}, 0).scene, "no gradient of it"));
}

TEST_CASE("text has a contrast of at least 4.5 to 1 on every fill, in both themes") {
  using enum Ink;
  for (const Theme theme : {Theme::light, Theme::dark}) {
    for (const Ink ink : {text, muted_text, faint_text, gradient, source, target, tape, error, warning, note,
                          non_finite, selection}) {
      CAPTURE(ink_name(ink));
      CHECK(contrast(ink, on_accent, theme) >= 4.5);
      for (const Ink fill :
           {background, surface, panel, source_fill, target_fill, error_fill, warning_fill, note_fill})
        CHECK(contrast(ink, fill, theme) >= 4.5);
    }
  }
}

TEST_CASE("a histogram shows a lone outlier, and says when there is nothing to show") {
  const Scene chart = histogram({.low = -1, .high = 1, .histogram = {1'000'000, 0, 0, 1}}, Ink::data);
  const std::vector<const Item*> bars = items_of_kind(chart, ItemKind::datum);
  REQUIRE(bars.size() == 2);
  CHECK(std::get<Rectangle>(bars[1]->shapes[0]).rect.height >= 1);
  CHECK(bars[1]->tooltip == "1 element from 0.5 to 1.0");
  CHECK(says(histogram({}, Ink::data), "no finite elements"));
}

TEST_CASE("a long path keeps its inner levels on an axis") {
  CHECK(stage_label("resnet50.conv2_block1_3_bn", 20) == "conv2_block1_3_bn");
  CHECK(stage_label("model.transformer.h.11.mlp", 20) == "transformer.h.11.mlp");
  CHECK(stage_label("model.dense", 20) == "model.dense");
}
