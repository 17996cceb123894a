#include <QComboBox>
#include <QLabel>
#include <QSpinBox>
#include <QTest>
#include <QToolTip>

#include "app/gui/graph/graph_view.hpp"
#include "app/gui/graph/timeline_view.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* halving_model = R"(w = tf.Variable(4.0)
for step in range(4):
    with tf.GradientTape() as tape:
        hidden = w * 1.0
        loss = hidden * hidden
    w.assign_sub(0.25 * tape.gradient(loss, w))
with tf.GradientTape() as other:
    penalty = tf.abs(w)
other.gradient(penalty, w)
)";

// From step 5 on, line 6 lets no gradient through to `k` and `b`.
constexpr const char* dying_model = R"(k = tf.Variable([1.0, 1.0])
b = tf.Variable([3.5, 3.5])
head = tf.Variable(1.0)
for step in range(30):
    with tf.GradientTape() as tape:
        hidden = tf.nn.relu(k + b)
        loss = tf.reduce_sum(hidden) + head * head
    g = tape.gradient(loss, [k, b, head])
    b.assign_sub([1.0, 1.0])
)";

class TimelineWindow : public Window {
 public:
  TimelineView& timeline() const { return *static_cast<TimelineView*>(&find<QWidget>("Timeline")); }
  const graph::StepChart& chart() const { return timeline().chart(); }
  std::int64_t drawn_step() const { return graph().scene().step.value_or(-1); }

  const graph::ChartRow& row(const std::string& path) const {
    const graph::ChartRow* found = chart().row_of(path);
    REQUIRE_MESSAGE(found != nullptr, path);
    return *found;
  }

  QPoint cell(const std::string& path, std::int64_t step) const {
    const graph::ChartColumn* column = chart().column_of(step);
    REQUIRE(column != nullptr);
    return QPointF(column->x + column->width / 2, row(path).bounds.centre().y).toPoint();
  }

  void click_at(QPoint position) {
    REQUIRE(timeline().isVisible());
    QTest::mouseClick(&timeline(), Qt::LeftButton, {}, position);
    settle();
  }
};

}  // namespace

TEST_CASE_FIXTURE(TimelineWindow, "each cell of the timeline leads to its own step and its layer") {
  open_recording("late.wgtrace");
  CHECK(find<QLabel>("Steps").text() == "of 0–39");
  const std::string path = row("2").path;
  for (int step = 0; step < 40; ++step) {
    CAPTURE(step);
    click_at(cell(path, step));
    CHECK(drawn_step() == step);
    CHECK(find<QSpinBox>("Step").value() == step);
    CHECK(investigation().selection().path == path);
    CHECK(selection_is_in_sight());
  }
}

TEST_CASE_FIXTURE(TimelineWindow, "a watched step keeps the graph, the view and the selection, and says so") {
  open_recording("late.wgtrace");
  const QLabel& remark = find<QLabel>("Remark");
  CHECK(remark.text() == "");
  click_box("loss");
  const QTransform camera = graph().camera();
  const QSize room = graph().size();

  type_step(37);
  CHECK(drawn_step() == 37);
  CHECK(remark.isVisible());
  CHECK(remark.text().contains("only watched: the graph is that of step 32"));
  CHECK(remark.heightForWidth(remark.width()) <= remark.height());
  CHECK(selected_label() == "loss");
  CHECK(graph().camera() == camera);
  CHECK(graph().size() == room);

  type_step(3);
  CHECK(remark.text() == "");
  CHECK(selected_label() == "loss");
}

TEST_CASE_FIXTURE(TimelineWindow, "the selection follows the step, with that step's numbers") {
  open(halving_model);
  CHECK(column("Sources", 2).value(0).contains("8"));
  trigger("Next step");
  CHECK(graph().scene().query == trace::QueryId{1});
  CHECK(column("Sources", 2).value(0).contains("4"));
  CHECK(selected_label() == "w");

  click_box("hidden");
  trigger("Next step");
  CHECK(selected_label() == "hidden");
  CHECK(investigation().selection().value == graph().scene().items[*box("hidden")].value);

  // The other line has no `hidden`, and no other step.
  REQUIRE(find<QComboBox>("Query").count() == 2);
  press(find<QComboBox>("Query"), Qt::Key_Down);
  CHECK(box("penalty"));
  CHECK(investigation().selection() == Selection());
  CHECK_FALSE(timeline().isVisible());
  CHECK_FALSE(find<QSpinBox>("Step").isVisible());
}

TEST_CASE_FIXTURE(TimelineWindow, "a parameter inside a closed group stays selected from step to step") {
  open_recording("late.wgtrace");
  REQUIRE(investigation().selection().path == "0.weight");
  REQUIRE(selected_label() == "net.0");
  type_step(5);
  CHECK(investigation().selection().path == "0.weight");
  CHECK(selected_label() == "net.0");
  CHECK(selection_is_in_sight());
}

TEST_CASE_FIXTURE(TimelineWindow, "each pass of a step with accumulated gradients can be shown") {
  open_recording("accumulation.wgtrace");
  auto& passes = find<QComboBox>("Pass");
  REQUIRE(passes.isVisible());
  press(passes, Qt::Key_Down);
  CHECK(passes.currentText() == "pass 2 of 3");
  CHECK(column("Sources", 2).value(0).contains("2"));
  trigger("Next step");
  CHECK(passes.currentText() == "pass 2 of 3");
  CHECK(column("Sources", 2).value(0).contains("5"));
}

TEST_CASE_FIXTURE(TimelineWindow, "keys that come faster than the drawing are all counted") {
  open(dying_model);
  type_step(10);
  for (int count = 0; count < 5; ++count) QTest::keyClick(&timeline(), Qt::Key_Right);
  settle();
  CHECK(drawn_step() == 15);
}

TEST_CASE_FIXTURE(TimelineWindow, "a finding's mark leads to its first step, and its line keeps the step") {
  open(dying_model);
  type_step(20);
  press(graph(), Qt::Key_Escape);
  const auto& items = chart().scene.items;
  const auto mark = std::find_if(items.begin(), items.end(), [](const graph::Item& item) {
    return item.kind == graph::ItemKind::finding;
  });
  REQUIRE(mark != items.end());
  click_at(to_qt(mark->bounds).center().toPoint());
  CHECK(investigation().selection().finding == 0);
  CHECK(drawn_step() == 5);

  type_step(29);
  CHECK(investigation().selection().finding == 0);
  CHECK(selection_is_in_sight());
  press(graph(), Qt::Key_Escape);
  click_line(6);
  CHECK(investigation().selection().finding == 0);
  CHECK(drawn_step() == 29);
}

TEST_CASE_FIXTURE(TimelineWindow, "the keyboard reaches the timeline, its steps and its rows") {
  open_recording("late.wgtrace");
  REQUIRE(graph().hasFocus());
  press(*window, Qt::Key_F6);
  REQUIRE(timeline().hasFocus());
  press(timeline(), Qt::Key_Right);
  CHECK(drawn_step() == 1);
  press(timeline(), Qt::Key_End);
  CHECK(drawn_step() == 39);
  press(timeline(), Qt::Key_Left, Qt::ControlModifier);
  CHECK(drawn_step() == 32);

  for (std::size_t count = 0; count < chart().rows.size(); ++count) press(timeline(), Qt::Key_Up);
  for (std::size_t index = 0; index < chart().rows.size(); ++index) {
    CHECK(timeline().current_row() == index);
    CHECK(investigation().selection().path == chart().rows[index].path);
    press(timeline(), Qt::Key_Down);
  }
  CHECK(drawn_step() == 32);
}

TEST_CASE_FIXTURE(TimelineWindow, "a module of the timeline opens and closes, one level for a double click") {
  open_recording("bert.wgtrace");
  const graph::ChartRow module = row("bert.encoder");
  REQUIRE_FALSE(module.opens.empty());
  const QPoint name = to_qt(module.label_bounds).center().toPoint();
  QTest::mouseClick(&timeline(), Qt::LeftButton, {}, name);
  QMouseEvent second(QEvent::MouseButtonDblClick, name, name, Qt::LeftButton, Qt::LeftButton, {});
  QApplication::sendEvent(&timeline(), &second);
  QTest::mouseRelease(&timeline(), Qt::LeftButton, {}, name);
  settle();
  CHECK(timeline().choice().root == module.opens);
  CHECK(investigation().selection().path == module.path);

  REQUIRE(chart().above);
  const std::string above = *chart().above;
  click_at(to_qt(chart().above_bounds).center().toPoint());
  CHECK(timeline().choice().root == above);

  while (chart().above) press(timeline(), Qt::Key_Backspace);
  click_at(cell(module.path, 3));
  press(timeline(), Qt::Key_Return);
  CHECK(timeline().choice().root == module.opens);
}

TEST_CASE_FIXTURE(TimelineWindow, "the panes agree on what a row of several modules selects") {
  open_recording("bert.wgtrace");
  const graph::ChartRow several = row("bert.encoder.layer.4");
  REQUIRE(several.paths.size() > 1);
  click_at(cell("bert.encoder.layer.4", 3));
  const std::string path = investigation().selection().path;
  CHECK(path == several.paths.front());
  CHECK(graph().scene().items[graph().selected().value()].path == path);
  CHECK(inspector_text().remove(QChar(0x200b)).startsWith(QString::fromStdString(path)));
  CHECK(inspector_text().contains("16 parameters"));
}

TEST_CASE_FIXTURE(TimelineWindow, "dragging over the timeline zooms to those steps") {
  open_recording("late.wgtrace");
  QTest::mousePress(&timeline(), Qt::LeftButton, {}, cell("0", 10));
  QTest::mouseMove(&timeline(), cell("0", 19));
  QTest::mouseRelease(&timeline(), Qt::LeftButton, {}, cell("0", 19));
  settle();
  CHECK(timeline().choice().range == trace::Range{10, 19});
  CHECK(chart().columns.size() == 10);
  CHECK(drawn_step() == 0);

  type_step(25);
  CHECK(timeline().choice().range == trace::Range{16, 25});
  click("Whole run");
  CHECK(chart().columns.size() == 40);

  const QPointF pointer = cell("0", 30);
  QWheelEvent wheel(pointer, pointer, {}, {0, 240}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
  QApplication::sendEvent(&timeline(), &wheel);
  settle();
  CHECK(chart().columns.size() < 25);
  CHECK(chart().column_of(30) != nullptr);
  press(timeline(), Qt::Key_0);
  CHECK_FALSE(timeline().choice().range);
}

TEST_CASE_FIXTURE(TimelineWindow, "a cell's tooltip names its step and its source") {
  open(dying_model);
  QHelpEvent help(QEvent::ToolTip, cell("head", 7), {});
  QApplication::sendEvent(&timeline(), &help);
  CHECK(QToolTip::text().contains("head"));
  CHECK(QToolTip::text().replace("&nbsp;", " ").contains("step 7"));
}

TEST_CASE_FIXTURE(TimelineWindow, "the timeline can be put away, and stays so") {
  open(halving_model);
  const int height = graph().height();
  trigger("Timeline");
  CHECK_FALSE(timeline().isVisible());
  CHECK(graph().height() > height);
  restart();
  open(halving_model);
  CHECK_FALSE(timeline().isVisible());
  type_step(2);
  CHECK(drawn_step() == 2);
}

}  // namespace whygrad::gui
