#include <QAction>
#include <QLabel>
#include <QTextBlock>

#include "app/gui/source/editor.hpp"
#include "tests/app/gui/window.hpp"
#include "tests/support/notebooks.hpp"

namespace whygrad::gui {
namespace {

QByteArray saved_notebook(const std::string& loss) {
  return QByteArray::fromStdString(
      testing::notebook_of({"w = tf.Variable(1.5)\nb = tf.Variable(0.5)",
                            "with tf.GradientTape() as tape:\n    square = b * b\n    loss = " + loss,
                            "tape.gradient(loss, [w, b])"})
          .dump(1));
}

QString banner_text(const Window& window) {
  return window.find<QWidget>("Problem").findChild<QLabel*>()->text();
}

}  // namespace

TEST_CASE_FIXTURE(Window, "a notebook is shown as its cells, and never written over") {
  open(saved_notebook("square + tf.round(w)"), "train.ipynb");
  CHECK(listed_rules() == QStringList{"non-differentiable"});
  CHECK(editor().toPlainText().contains("cell 2 ──\nwith tf.GradientTape()"));
  CHECK(editor().textCursor().block().text() == "    loss = square + tf.round(w)");
  CHECK(editor().isReadOnly());

  click_line(7);
  CHECK(selected_label() == "square");
  CHECK_FALSE(find<QAction>("Save").isEnabled());
}

TEST_CASE_FIXTURE(Window, "a notebook that does not parse shows the cell at fault, and is followed on disk") {
  open(saved_notebook("square + (w"), "train.ipynb");
  CHECK(banner_text(*this).contains("Line 3 of cell 2"));
  CHECK(editor().toPlainText().contains("square + (w"));
  write(saved_notebook("square + w"), "train.ipynb");
  wait_until([&] { return investigation().has_result(); });
  settle();
  CHECK(editor().toPlainText().contains("square + w"));
}

TEST_CASE_FIXTURE(Window, "lost indentation is restored only when the user asks") {
  open(QByteArray(numpy_model).replace("    ", ""));
  CHECK(banner_text(*this).contains("lost its indentation"));
  CHECK_FALSE(investigation().has_result());
  click("Indent as suggested");
  CHECK(editor().toPlainText() == numpy_model);
  CHECK(listed_rules() == QStringList{"left-framework"});
}

}  // namespace whygrad::gui
