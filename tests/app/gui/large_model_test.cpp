#include <QAbstractButton>
#include <QAbstractItemView>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTest>

#include "app/gui/graph/breadcrumb.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/source/editor.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

class BertWindow : public Window {
 public:
  BertWindow() { open_recording("bert.wgtrace"); }

  QLineEdit& field() const { return find<QLineEdit>("Search"); }
  QString count() const { return find<QLabel>("Matches").text(); }

  void search(const QString& text) {
    trigger("Search");
    QTest::keyClicks(&field(), text);
    settle();
  }

  // As a keyboard does, to the list of matches while that is open.
  void press_in_search(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QWidget* list = QApplication::activePopupWidget();
    press(list != nullptr ? *list : field(), key, modifiers);
  }

  void click_crumb(const QString& text) {
    for (QAbstractButton* button : find<Breadcrumb>().findChildren<QAbstractButton*>()) {
      if (!button->isVisible() || !button->text().startsWith(text)) continue;
      QTest::mouseClick(button, Qt::LeftButton);
      return settle();
    }
    FAIL("no crumb " << text);
  }
};

}  // namespace

TEST_CASE_FIXTURE(BertWindow, "a large model fits a laptop's screen, with its causes readable") {
  CHECK(window->size() == QSize(1280, 720));
  CHECK(window->minimumSizeHint().width() <= 1100);
  CHECK(window->minimumSizeHint().height() <= 620);
  for (const QWidget* widget : window->findChildren<QWidget*>()) {
    const bool is_control = widget->inherits("QAbstractButton") || widget->inherits("QComboBox") ||
                            widget->inherits("QLineEdit") || widget->inherits("QTabBar");
    if (!is_control || !widget->isVisible() || find<QWidget>("Inspector").isAncestorOf(widget)) continue;
    INFO(widget->metaObject()->className(), " ", widget->objectName());
    CHECK(widget->parentWidget()->rect().contains(widget->geometry()));
  }
  CHECK(find<QTabBar>().width() >= find<QTabBar>().sizeHint().width());
  CHECK(editor().lineWrapMode() == Editor::NoWrap);

  CHECK(graph().width() >= 600);
  CHECK(graph().height() >= 360);
  CHECK(graph().scale() >= 0.75);
  for (std::size_t finding = 0; finding < 2; ++finding) {
    const auto mark = graph::find_finding(graph().scene(), finding);
    REQUIRE(mark);
    const graph::Item& cause = graph().scene().items[graph().scene().items[*mark].to];
    CHECK(graph().visible_area().contains(to_qt(cause.bounds)));
  }

  // The legend waits for room, for colours that need it, or for a click.
  trigger("Colour by gradient size");
  CHECK(find<QFrame>("Legend").isVisible());
  trigger("Colour by gradient size");
  CHECK_FALSE(find<QFrame>("Legend").isVisible());
  trigger("Legend");
  CHECK(find<QFrame>("Legend").isVisible());
}

TEST_CASE_FIXTURE(BertWindow, "a search by module path opens the way to a parameter") {
  const std::string path = "bert.encoder.layer.3.attention.self.query.weight";
  search("layer.3.attention.self.query.weight");
  CHECK(count() == "1 found");
  press_in_search(Qt::Key_Return);
  CHECK(investigation().selection().path == path);
  REQUIRE(selection_is_in_sight());
  CHECK(graph().scene().items[*graph().selected()].path == path);
  CHECK(inspector_text().contains("query.weight"));

  const auto& trail = find<Breadcrumb>().trail();
  REQUIRE_FALSE(trail.empty());
  CHECK(std::any_of(trail.begin(), trail.end(),
                    [](const graph::Crumb& crumb) { return crumb.path == "bert.encoder.layer.3"; }));
  click_crumb("attention");
  CHECK(investigation().selection().path == "bert.encoder.layer.3.attention");
  CHECK(selection_is_in_sight());
}

TEST_CASE_FIXTURE(BertWindow, "a search counts, puts the exact name first, and goes both ways") {
  search("head.weight");
  CHECK(count() == "2 found");
  press_in_search(Qt::Key_Return);
  CHECK(investigation().selection().path == "head.weight");
  CHECK(count() == "1 of 2");
  press_in_search(Qt::Key_Return);
  CHECK(investigation().selection().path == "unused_head.weight");

  search("key.bias");
  CHECK(count() == "6 found");
  press_in_search(Qt::Key_Return, Qt::ShiftModifier);
  CHECK(count() == "6 of 6");
  press_in_search(Qt::Key_Return, Qt::ShiftModifier);
  CHECK(investigation().selection().path == "bert.encoder.layer.4.attention.self.key.bias");
  CHECK(selection_is_in_sight());
  CHECK_FALSE(graph::find_path(graph().scene(), "bert.encoder.layer.5.attention.self.key.bias"));
  press_in_search(Qt::Key_Escape);
  CHECK(graph().hasFocus());
}

TEST_CASE_FIXTURE(BertWindow, "typing a search moves nothing, and a rule's name finds its finding") {
  const QTransform camera = graph().camera();
  const Selection selection = investigation().selection();
  search("bert.encoder.absent");
  CHECK(count() == "no match");
  press_in_search(Qt::Key_Return);
  CHECK(graph().camera() == camera);
  CHECK(investigation().selection() == selection);

  search("stop-gradient");
  press_in_search(Qt::Key_Return);
  REQUIRE(investigation().selection().finding);
  CHECK(investigation().diagnosis().findings[*investigation().selection().finding].rule == "stop-gradient");
}

TEST_CASE_FIXTURE(BertWindow, "a row of the sources leads into closed groups, at the step shown") {
  type_step(37);
  const std::string path = "bert.encoder.layer.2.output.dense.weight";
  QTest::keyClicks(&find<QLineEdit>("Sources filter"), path.c_str());
  click_row("Sources", 0);
  REQUIRE(selection_is_in_sight());
  CHECK(graph().scene().items[*graph().selected()].path == path);
  CHECK(graph().scene().step == 37);

  const auto place = [this] {
    return graph().camera().mapRect(to_qt(graph().scene().items[*graph().selected()].bounds));
  };
  const QRectF before = place();
  type_step(5);
  REQUIRE(selection_is_in_sight());
  CHECK(graph().scene().items[*graph().selected()].path == path);
  CHECK(place() == before);
}

TEST_CASE_FIXTURE(BertWindow, "the view follows the arrow keys, and cannot be dragged off the graph") {
  for (const Qt::Key key : {Qt::Key_Up, Qt::Key_Right, Qt::Key_Down}) {
    for (int count = 0; count < 8; ++count) {
      press(graph(), key);
      CHECK(selection_is_in_sight());
    }
  }
  graph().pan({-1e5, -1e5});
  CHECK(graph().visible_area().intersects(graph().drawing().bounds()));
  click_row("Findings", 1);
  CHECK(selection_is_in_sight());
  graph().pan({1e5, 1e5});
  click_line(11);
  CHECK(selection_is_in_sight());
  window->resize(1000, 560);
  settle();
  CHECK(selection_is_in_sight());
}

TEST_CASE_FIXTURE(BertWindow, "coming back from a group shown alone finds the view as it was left") {
  type_step(5);
  search("bert.encoder.layer.3.attention");
  press_in_search(Qt::Key_Return);
  press_in_search(Qt::Key_Escape);
  press(graph(), Qt::Key_Down, Qt::ShiftModifier);
  const QTransform camera = graph().camera();

  trigger("Show group alone");
  CHECK_FALSE(box("loss"));
  CHECK(graph().scene().step == 5);
  CHECK(find<Breadcrumb>().trail().back().path == "bert.encoder.layer.3.attention");
  trigger("Next step");
  CHECK_FALSE(box("loss"));

  press(graph(), Qt::Key_Escape);
  CHECK(box("loss"));
  CHECK(graph().camera() == camera);
}

}  // namespace whygrad::gui
