#include <QAbstractItemView>
#include <QLineEdit>
#include <QTest>
#include <QTextBlock>

#include "app/gui/graph/canvas.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/source/editor.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* grouped_model = R"(def block(x):
    hidden = tf.tanh(x)
    doubled = hidden * 2.0
    return tf.sin(doubled)
w = tf.Variable(0.3)
with tf.GradientTape() as tape:
    loss = tf.square(block(w))
tape.gradient(loss, w)
)";

bool shows_everything(const GraphView& view) { return view.visible_area().contains(view.drawing().bounds()); }

}  // namespace

TEST_CASE_FIXTURE(Window, "a graph opens fitted, zooms at the pointer and then gets a minimap") {
  open(numpy_model);
  CHECK(shows_everything(graph()));
  CHECK_FALSE(find<QWidget>("minimap").isVisible());

  const QPointF pointer(250, 300);
  const QPointF under_pointer = graph().camera().inverted().map(pointer);
  const double scale = graph().scale();
  QWheelEvent wheel(pointer, pointer, {}, {0, 800}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
  QApplication::sendEvent(&graph(), &wheel);
  CHECK(graph().scale() > 2 * scale);
  CHECK((graph().camera().map(under_pointer) - pointer).manhattanLength() <= 1);

  auto& minimap = find<QWidget>("minimap");
  REQUIRE(minimap.isVisible());
  const double top = graph().visible_area().top();
  QTest::mouseClick(&minimap, Qt::LeftButton, {}, {minimap.width() / 2, minimap.height() - 8});
  CHECK(graph().visible_area().top() > top);

  trigger("Fit");
  CHECK(shows_everything(graph()));
}

TEST_CASE_FIXTURE(Window, "dragging pans without selecting, and paints what a full repaint would") {
  open(numpy_model);
  graph().zoom(2.5);
  graph().grab();
  const std::string selected = selected_label();
  const QPointF origin = graph().camera().map(QPointF());
  QTest::mousePress(&graph(), Qt::LeftButton, {}, {200, 200});
  QTest::mouseMove(&graph(), {230, 120});
  QTest::mouseRelease(&graph(), Qt::LeftButton, {}, {230, 120});
  CHECK(graph().camera().map(QPointF()) - origin == QPointF(30, -80));
  CHECK(selected_label() == selected);

  const QImage shifted = graph().grab().toImage();
  graph().set_lit({0});
  graph().set_lit({});
  const QImage repainted = graph().grab().toImage();
  int differing = 0;
  for (int y = 0; y < shifted.height(); ++y) {
    for (int x = 0; x < shifted.width(); ++x) {
      differing += std::abs(qGray(shifted.pixel(x, y)) - qGray(repainted.pixel(x, y))) > 64;
    }
  }
  CHECK(differing < 50);
}

TEST_CASE_FIXTURE(Window, "groups open and close, and stay so through an edit") {
  open(grouped_model);
  REQUIRE(box("hidden"));
  click_box("block", true);
  CHECK_FALSE(box("hidden"));

  graph().zoom(1.2);
  const QTransform camera = graph().camera();
  retype_line(5, "w = tf.Variable(0.4)");
  CHECK_FALSE(box("hidden"));
  CHECK(graph().camera() == camera);

  click_box("block");
  QTest::keyClick(&graph(), Qt::Key_Return);
  settle();
  CHECK(box("hidden"));

  trigger("Show group alone");
  CHECK(box("hidden"));
  CHECK_FALSE(box("loss"));
}

TEST_CASE_FIXTURE(Window, "a search opens the group around its match") {
  open(grouped_model);
  click_box("block", true);
  QTest::keyClicks(&find<QLineEdit>("Search"), "DOUBL");
  REQUIRE(QApplication::activePopupWidget() != nullptr);
  QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
  settle();
  CHECK(selected_label() == "doubled");
  CHECK(editor().current_line() == 3);
}

TEST_CASE_FIXTURE(Window, "upstream and downstream of the selection are highlighted") {
  open(numpy_model);
  const auto is_lit = [&](const std::string& label) -> bool { return graph().lit().at(box(label).value()); };
  click_box("squares");
  trigger("Highlight upstream");
  CHECK(is_lit("w"));
  CHECK_FALSE(is_lit("loss"));
  trigger("Highlight downstream");
  CHECK(is_lit("loss"));
  CHECK_FALSE(is_lit("b"));
  QTest::keyClick(&graph(), Qt::Key_Escape);
  CHECK(graph().lit().empty());
}

TEST_CASE_FIXTURE(Window, "arrow keys walk the graph, and F6 the panes") {
  open(grouped_model);
  click_box("hidden");
  QTest::keyClick(&graph(), Qt::Key_Down);
  CHECK(selected_label() == "doubled");
  QTest::keyClick(&graph(), Qt::Key_Up);
  CHECK(selected_label() == "hidden");

  editor().setFocus();
  QTest::keyClick(window.get(), Qt::Key_F6);
  QTest::keyClick(window.get(), Qt::Key_F6);
  CHECK(graph().hasFocus());
}

TEST_CASE_FIXTURE(Window, "each point of the chart of layers leads to its own box, by keyboard too") {
  REQUIRE(window->open_sample("deep_sigmoid"));
  settle();
  auto& chart = find<Canvas>("Gradient by layer");
  REQUIRE(chart.isVisible());
  CHECK((chart.focusPolicy() & Qt::TabFocus) != 0);
  std::vector<trace::ValueId> picked;
  QObject::connect(&chart, &Canvas::picked, [&](const graph::Item& datum) { picked.push_back(datum.value); });
  for (std::size_t count = 1; count <= 8; ++count) {
    press(chart, Qt::Key_Left);
    REQUIRE(picked.size() == count);
    REQUIRE(selection_is_in_sight());
    CHECK(graph().scene().items[*graph().selected()].value == picked.back());
  }
}

TEST_CASE_FIXTURE(Window, "a layer selects the line that made it") {
  REQUIRE(window->open_sample("transformer_block"));
  settle();
  QTest::keyClicks(&find<QLineEdit>("Search"), "embedding");
  press(*QApplication::activePopupWidget(), Qt::Key_Return);
  CHECK(selected_label().ends_with("embedding"));
  CHECK(editor().textCursor().block().text().contains("layers.Embedding"));
}

TEST_CASE_FIXTURE(Window, "the graph can be coloured by gradient size") {
  open(grouped_model);
  CHECK_FALSE(graph().scene().scale);
  trigger("Colour by gradient size");
  CHECK(graph().scene().scale);
}

}  // namespace whygrad::gui
