#include "app/gui/compare/compare_window.hpp"

#include <QAction>
#include <QLabel>
#include <QListWidget>
#include <QTest>

#include "app/gui/compare/compared_run_pane.hpp"
#include "app/gui/graph/canvas.hpp"
#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/look/controls.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

using compare::Side;

const QByteArray working_loop = R"(lower = tf.Variable([1.0, 2.0])
upper = tf.Variable([0.5, -1.0])
for step in range(10):
    with tf.GradientTape() as tape:
        hidden = tf.tanh(lower)
        loss = tf.reduce_sum(tf.square(hidden * upper))
    grads = tape.gradient(loss, [lower, upper], unconnected_gradients="zero")
    upper.assign_sub(0.1 * grads[1])
)";

const QByteArray loop_cut_at_step_4 =
    QByteArray(working_loop)
        .replace("        loss =",
                 "        if step >= 4:\n            hidden = tf.stop_gradient(hidden)\n        loss =");

// The comparison of two files, beside a main window.
class SideBySide : public Window {
 public:
  void open_both(const QByteArray& before, const QByteArray& after) {
    write(before, "old.py");
    write(after, "new.py");
    both = std::make_unique<CompareWindow>(session::Input{path("old.py").toStdString()},
                                           session::Input{path("new.py").toStdString()});
    both->show();
    both->activateWindow();
    REQUIRE(QTest::qWaitForWindowActive(both.get()));
    rest();
  }

  void rest() const {
    wait_until([this] { return both->settled(); });
    for (int turn = 0; turn < 3; ++turn) QCoreApplication::processEvents();
  }

  void press_key(int key, Qt::KeyboardModifiers modifiers = {}) const {
    QTest::keyClick(&changes(), static_cast<Qt::Key>(key), modifiers);
    rest();
  }

  void click_change(const QString& beginning) const {
    const QList<QListWidgetItem*> found = changes().findItems(beginning, Qt::MatchStartsWith);
    REQUIRE(found.size() == 1);
    changes().scrollToItem(found[0]);
    QTest::mouseClick(changes().viewport(), Qt::LeftButton, {}, changes().visualItemRect(found[0]).center());
    rest();
  }

  QListWidget& changes() const { return *both->findChild<QListWidget*>("Changes"); }
  QString verdict() const { return both->findChild<QLabel*>("Verdict")->text(); }
  QString code(Side side) const { return both->pane(side).findChild<QLabel*>("Code")->text(); }
  std::int64_t step_of(Side side) const { return both->pane(side).investigation().step(); }

  // The label of the selected box, which must be in sight.
  std::string marked(Side side) const {
    const GraphView& view = both->pane(side).graph().view();
    if (!view.selected()) return "";
    const graph::Item& item = view.scene().items[*view.selected()];
    CHECK(view.visible_area().contains(item.bounds.centre().x, item.bounds.centre().y));
    return item.label;
  }

  std::unique_ptr<CompareWindow> both;
};

}  // namespace

TEST_CASE_FIXTURE(SideBySide, "two runs open side by side where they part, and a change shows in both") {
  open_both(working_loop, loop_cut_at_step_4);
  CHECK(both->size() == QSize(1280, 720));
  CHECK(verdict() == "1 new finding");
  CHECK(changes().currentItem()->text().startsWith("first op, in structure: for step 4"));
  CHECK(code(Side::old_run) == "loss = tf.reduce_sum(tf.square(hidden * upper))");
  CHECK(code(Side::new_run) == "hidden = tf.stop_gradient(hidden)");
  CHECK(marked(Side::old_run) == "hidden * upper");
  CHECK(marked(Side::new_run) == "hidden");

  click_change("finite → ");
  for (const Side side : compare::sides) {
    CHECK(marked(side) == "lower");
    CHECK(step_of(side) == 4);
  }

  // Past the two partings and their heading.
  for (int press = 0; press < 3; ++press) press_key(Qt::Key_Up);
  CHECK(changes().currentItem()->text().contains("[stop-gradient]"));
  CHECK(both->pane(Side::new_run).investigation().selection().finding == 0);
  CHECK(code(Side::old_run) == "hidden = tf.tanh(lower)");

  auto* losses = both->findChild<Canvas*>("Losses");
  const auto point = std::ranges::find(losses->scene().items, 7, &graph::Item::step);
  REQUIRE(point != losses->scene().items.end());
  QTest::mouseClick(losses, Qt::LeftButton, {},
                    QPointF(point->bounds.centre().x, point->bounds.centre().y).toPoint());
  rest();
  for (const Side side : compare::sides) CHECK(step_of(side) == 7);
  CHECK(changes().selectedItems().isEmpty());
}

TEST_CASE_FIXTURE(SideBySide, "a changed rate is shown at the weight that it updates") {
  open_both(working_loop, QByteArray(working_loop).replace("0.1 *", "0.2 *"));
  CHECK(verdict() == "No new findings");
  for (const Side side : compare::sides) {
    CHECK(marked(side) == "upper");
    CHECK(step_of(side) == 1);
  }
}

TEST_CASE_FIXTURE(SideBySide,
                  "a comparison is swapped, read again and exported, and tells what it cannot read") {
  open_both(working_loop, loop_cut_at_step_4);
  press_key(Qt::Key_T, Qt::ControlModifier);
  CHECK(verdict() == "No new findings");
  CHECK(code(Side::old_run) == "hidden = tf.stop_gradient(hidden)");

  both->write_report(path("changes.md"));
  rest();
  CHECK(read("changes.md").contains("### Findings that are gone"));

  write("x = (", "new.py");
  press_key(Qt::Key_F5);
  CHECK(verdict() == "Not compared");
  CHECK(both->findChild<QFrame*>("Complaint")->isVisible());
  CHECK(
      both->problem().value_or(Problem()).message.starts_with("OLD: " + path("new.py").toStdString() + ":1"));

  write(working_loop, "new.py");
  press_key(Qt::Key_F5);
  CHECK_FALSE(both->problem());
  CHECK(changes().item(0)->text() == "WHAT WAS COMPARED");
  for (const Side side : compare::sides) CHECK_FALSE(both->pane(side).graph().view().scene().items.empty());
}

TEST_CASE_FIXTURE(SideBySide, "a place deep in a large graph is opened and brought into sight") {
  const QByteArray tower = R"(
tower = tf.keras.Sequential([tf.keras.layers.Dense(2 + n, activation="tanh") for n in range(14)])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tower(tf.ones([2, 2])))
tape.gradient(loss, tower.trainable_variables)
)";
  open_both(tower, QByteArray(tower).replace(R"("tanh")", R"("selu" if n == 12 else "tanh")"));
  CHECK(marked(Side::old_run) == "Tanh");
  CHECK(marked(Side::new_run) == "Selu");
}

}  // namespace whygrad::gui
