#include <QAbstractButton>
#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QScrollBar>
#include <QTabWidget>
#include <QTest>

#include <fmt/core.h>

#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/graph/timeline_view.hpp"
#include "app/gui/source/editor.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

// A shorter run is the beginning of a longer one. `w` gets None throughout, and `k` only zeros from step 5
// on.
std::string run_of(int steps) {
  return fmt::format(R"(def block(x):
    hidden = tf.nn.relu(x)
    return hidden * 2.0
k = tf.Variable([4.5, 4.5])
w = tf.Variable(1.0)
head = tf.Variable(1.0)
for step in range({}):
    with tf.GradientTape() as tape:
        features = block(k)
        loss = tf.reduce_sum(features) + head * head + np.sum(w * w)
    g = tape.gradient(loss, [k, w, head])
    k.assign_sub([1.0, 1.0])
)",
                     steps);
}

class GrowingRun : public Window {
 public:
  GrowingRun() {
    open(run_of(1).c_str());
    investigation().close();
    grow_to(3);
  }

  void hand_over(int steps, bool running = true) {
    investigation().show_newer(session::Session({"model.py", run_of(steps)}, {}), running);
  }

  void grow_to(int steps, bool running = true) {
    hand_over(steps, running);
    settle();
  }

  TimelineView& timeline() const { return *static_cast<TimelineView*>(&find<QWidget>("Timeline")); }
};

}  // namespace

TEST_CASE_FIXTURE(GrowingRun, "a newer examination leaves the user's place alone") {
  REQUIRE(listed_rules().size() == 1);
  type_step(1);
  click_box("block", true);
  REQUIRE_FALSE(box("hidden"));
  click_box("head");
  graph().zoom(1.4);
  graph().pan({12, -20});
  show_tab("Layers");
  QTest::keyClicks(&find<QLineEdit>("Search"), "absent");
  timeline().setFocus();
  const QPoint place = place_of("head");
  const double scale = graph().scale();

  grow_to(30);
  CHECK(listed_rules().contains("zero-gradient"));
  CHECK(find<QLabel>("Steps").text() == "of 0–29 so far");
  CHECK(timeline().chart().columns.size() == 30);
  CHECK(graph().scene().step == 1);
  CHECK(selected_label() == "head");
  CHECK_FALSE(box("hidden"));
  CHECK(place_of("head") == place);
  CHECK(graph().scale() == scale);
  CHECK(find<QTabWidget>().tabText(find<QTabWidget>().currentIndex()) == "Layers");
  CHECK(find<QLineEdit>("Search").text() == "absent");
  CHECK(timeline().hasFocus());
}

TEST_CASE_FIXTURE(Window, "a finding of a later step moves no box, until it is asked for") {
  const auto grow_to = [&](int steps) {
    const std::string model =
        fmt::format(R"(net = tf.keras.Sequential([tf.keras.layers.Dense(2), tf.keras.layers.Dense(1)])
for step in range({}):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(net(tf.ones([1, 2]) / tf.constant(5.0 - step)))
    tape.gradient(loss, net.trainable_variables)
)",
                    steps);
    investigation().show_newer(session::Session({"model.py", model}, {}), true);
    settle();
  };
  const auto places = [&] {
    QList<QRectF> all;
    for (const graph::Item& item : graph().scene().items) all << graph().camera().mapRect(to_qt(item.bounds));
    return all;
  };
  open_recording("late.wgtrace");
  investigation().close();
  grow_to(3);
  const QList<QRectF> before = places();
  const std::string selected = selected_label();
  for (const int steps : {6, 8}) {
    grow_to(steps);
    REQUIRE(listed_rules().contains("non-finite-gradient"));
    REQUIRE(investigation().picture().draw(investigation().view()).width != graph().scene().width);
    CHECK((places() == before));
    CHECK(selected_label() == selected);
  }
  type_step(1);
  CHECK(selection_is_in_sight());
  click_row("Findings", 0);
  CHECK(graph::find_finding(graph().scene(), 0));
  CHECK(selection_is_in_sight());
}

TEST_CASE_FIXTURE(Window, "the minimap keeps off the selected finding's words") {
  open_recording("bert.wgtrace");
  for (const int height : {620, 720, 820}) {
    window->resize(1280, height);
    for (int finding = 0; finding < 2; ++finding) {
      click_row("Findings", finding);
      const graph::Item& mark = graph().scene().items[graph::find_finding(graph().scene(), finding).value()];
      REQUIRE(find<QWidget>("minimap").isVisible());
      CHECK_FALSE(
          graph().camera().mapRect(to_qt(mark.bounds)).intersects(find<QWidget>("minimap").geometry()));
    }
  }
}

TEST_CASE_FIXTURE(GrowingRun, "the selected finding stays selected as others appear") {
  const auto selected_rule = [this] {
    return investigation().diagnosis().findings.at(investigation().selection().finding.value()).rule;
  };
  const std::string rule = selected_rule();
  grow_to(30);
  REQUIRE(listed_rules().size() == 2);
  CHECK(selected_rule() == rule);
  CHECK(graph().scene().step == 0);
}

TEST_CASE_FIXTURE(GrowingRun, "what the user does while a newer examination is drawn is not undone") {
  hand_over(8);
  QTest::keyClick(&timeline(), Qt::Key_Right);
  hand_over(12);
  click_box("head");
  CHECK(investigation().timeline().steps() == 12);
  CHECK(graph().scene().step == 1);
  CHECK(selected_label() == "head");
}

TEST_CASE_FIXTURE(GrowingRun, "a probe that is shown stays through a newer examination") {
  click_box("loss");
  trigger("Use as the probe's target");
  click_box("head");
  trigger("Use as the probe's source");
  const auto shows_probe = [this] { return find<QComboBox>("Query").currentText().startsWith("Probe"); };
  click("Probe");
  REQUIRE(shows_probe());
  grow_to(8);
  CHECK(investigation().trace().queries.size() == 9);
  CHECK(shows_probe());
}

TEST_CASE_FIXTURE(GrowingRun, "the latest step is followed on request, until another is chosen") {
  click("Follow");
  CHECK(graph().scene().step == 2);
  grow_to(6);
  CHECK(graph().scene().step == 5);
  press(timeline(), Qt::Key_Left);
  CHECK_FALSE(find<QAbstractButton>("Follow").isChecked());
  grow_to(8);
  CHECK(graph().scene().step == 4);

  press(timeline(), Qt::Key_End);
  grow_to(10, false);
  CHECK(graph().scene().step == 9);
  CHECK(find<QLabel>("Steps").text() == "of 0–9");
  CHECK_FALSE(find<QAbstractButton>("Follow").isVisible());
}

TEST_CASE_FIXTURE(Window, "a span of a running job lengthens the timeline and draws no graph") {
  open_recording("late.wgtrace");
  const auto& timeline = *static_cast<TimelineView*>(&find<QWidget>("Timeline"));
  const auto scene = investigation().scene();
  trace::HistorySpan span = investigation().trace().history.back();
  span.first = 40;
  span.last = 49;
  investigation().extend_timeline(span);
  CHECK(window->settled());
  settle();
  CHECK(timeline.chart().columns.back().steps.last == 49);
  CHECK(investigation().scene() == scene);

  // Nothing has examined the later steps yet.
  type_step(45);
  CHECK(graph().scene().step == 39);
  CHECK(timeline.chart().columns.back().steps.last == 49);
}

TEST_CASE_FIXTURE(Window, "a recording's lines keep their beginnings, and the selected one is shown whole") {
  open_recording("bert.wgtrace");
  const auto line_is_whole = [&] {
    QTextCursor end = editor().textCursor();
    end.movePosition(QTextCursor::EndOfBlock);
    return editor().viewport()->rect().contains(editor().cursorRect(end));
  };
  for (const char* path : {"bert.embeddings.word_embeddings.weight", "head.bias", "bert.pooler"}) {
    CAPTURE(path);
    investigation().select_path(path);
    settle();
    CHECK(editor().horizontalScrollBar()->value() == 0);
    CHECK(line_is_whole());
  }
}

TEST_CASE_FIXTURE(Window, "a trace that takes the open one's place has its finding in sight") {
  open_recording("late.wgtrace");
  graph().zoom(2);
  QFile other("tests/support/recordings/bert.wgtrace");
  REQUIRE(other.open(QIODevice::ReadOnly));
  write(other.readAll(), "late.wgtrace");
  wait_until([&] { return investigation().selection().finding.has_value(); });
  settle();
  CHECK(selection_is_in_sight());
}

TEST_CASE_FIXTURE(Window, "a finding is not selected beside another query, which its line chooses") {
  open(two_queries_model);
  REQUIRE(box("b"));
  REQUIRE(investigation().selection().finding);
  click_line(5);
  CHECK(box("a"));
  CHECK(find<QComboBox>("Query").currentText().startsWith("a by"));
  CHECK(investigation().selection() == Selection());

  // A source is in both.
  click_row("Sources", 1);
  REQUIRE(box("a"));
  press(find<QComboBox>("Query"), Qt::Key_Down);
  CHECK(box("b"));
  CHECK(selected_label() == "v");
  CHECK(inspector_text().contains("20"));
}

TEST_CASE_FIXTURE(Window, "two graphs side by side each obey the keys while they have the focus") {
  Investigation investigations[2];
  QWidget pair;
  auto* row = new QHBoxLayout(&pair);
  std::vector<GraphPane*> panes;
  for (Investigation& side : investigations) {
    panes.push_back(new GraphPane(side));
    row->addWidget(panes.back());
    side.show_newer(session::Session({"model.py", run_of(3)}, {}), false);
  }
  pair.resize(920, 600);
  pair.show();
  pair.activateWindow();
  REQUIRE(QTest::qWaitForWindowActive(&pair));
  wait_until([&] { return investigations[0].has_result() && investigations[1].has_result(); });
  CHECK(pair.width() == 920);

  panes[1]->setFocus();
  QTest::keyClick(&panes[1]->view(), Qt::Key_BracketRight, Qt::ControlModifier);
  wait_until([&] { return panes[1]->view().scene().step == 1; });
  CHECK(investigations[0].step() == 0);
}

}  // namespace whygrad::gui
