#include <QAction>
#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>

#include "app/gui/compare/compared_run_pane.hpp"
#include "app/gui/fixes/diff_markup.hpp"
#include "app/gui/fixes/fix_preview.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/source/differences.hpp"
#include "app/gui/source/editor.hpp"
#include "tests/app/gui/window.hpp"
#include "tests/support/notebooks.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* stopped_model = R"(w = tf.Variable(2.0)
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    hidden = w * w
    loss = tf.stop_gradient(hidden) * b
tape.gradient(loss, [w, b])
)";

QByteArray without_stop(QByteArray text) { return text.replace("tf.stop_gradient(hidden)", "hidden"); }

QByteArray stopped_notebook() {
  const QString model = stopped_model;
  return QByteArray::fromStdString(
      testing::notebook_of({model.section('\n', 0, 1).toStdString(), model.section('\n', 2).toStdString()})
          .dump(1));
}

TEST_CASE_FIXTURE(Window, "a fix is previewed with both graphs, applied to the editor's text, and undone") {
  open(stopped_model);
  CHECK(inspector_text().contains("- loss = tf.stop_gradient(hidden) * b\n+ loss = hidden * b\nProved."));
  click("Apply fix");
  CHECK(
      preview_text("Diff").contains("4       hidden = w * w\n5 -     loss = tf.stop_gradient(hidden) * b\n"));
  CHECK(preview_text("Evidence").contains("Proved."));
  CHECK(status_in_preview(compare::Side::old_run, "w") == analysis::Status::none);
  CHECK(status_in_preview(compare::Side::new_run, "w") == analysis::Status::ok);
  CHECK(editor().toPlainText() == stopped_model);

  click("Apply");
  CHECK(window->fix_preview() == nullptr);
  CHECK(editor().toPlainText() == without_stop(stopped_model));
  CHECK(listed_rules().isEmpty());
  CHECK(applied_fix_text().contains("not saved"));
  CHECK(read() == stopped_model);

  click("Save the fix");
  CHECK(applied_fix_text().contains("model.py is saved"));
  CHECK(read() == without_stop(stopped_model));

  click("Undo fix");
  CHECK(editor().toPlainText() == stopped_model);
  CHECK(listed_rules() == QStringList{"stop-gradient"});
  CHECK(applied_fix_text().isEmpty());
  CHECK(window->document().unsaved());
}

TEST_CASE_FIXTURE(Window, "a sample is fixed with the keyboard alone, and Enter in a graph applies nothing") {
  REQUIRE(window->open_sample("detached_encoder"));
  settle();
  const QString sample = editor().toPlainText();
  press(*window, Qt::Key_Return, Qt::AltModifier);
  FixPreview* preview = window->fix_preview();
  REQUIRE(preview != nullptr);
  REQUIRE(QTest::qWaitForWindowActive(preview));
  QLineEdit* search = preview->findChild<QLineEdit*>();
  search->setFocus();
  press(*search, Qt::Key_Return);
  CHECK(editor().toPlainText() == sample);

  find<QPushButton>("Apply").setFocus();
  press(find<QPushButton>("Apply"), Qt::Key_Return);
  CHECK(listed_rules().isEmpty());
  trigger("Undo");
  CHECK(editor().toPlainText() == sample);
}

TEST_CASE_FIXTURE(Window, "of several proved fixes, the chosen one is drawn and applied") {
  REQUIRE(window->open_sample("broadcast_targets"));
  settle();
  const std::vector<analysis::Fix> fixes = window->proofs().examination().diagnosis.findings.at(0).fixes;
  REQUIRE(fixes.size() > 1);
  CHECK(inspector_text().contains("Changes what is computed."));
  trigger("Apply fix");
  press(find<QComboBox>("Fix to apply"), Qt::Key_Down);
  const std::string& second = fixes[1].hunks.at(0).added.at(0);
  CHECK(preview_text("Diff").contains(QString::fromStdString(second).trimmed()));
  const trace::Trace& after = window->fix_preview()->pane(compare::Side::new_run).investigation().trace();
  CHECK(std::ranges::count(after.files.at(0).lines, second) == 1);
  click("Apply");
  CHECK(editor().toPlainText().contains(QString::fromStdString(second)));
  CHECK(listed_rules().isEmpty());
}

TEST_CASE_FIXTURE(Window, "a copied report has the proof that the window made") {
  open(stopped_model);
  trigger("Copy report as Markdown");
  CHECK(QApplication::clipboard()->text().contains("first loss unchanged"));
}

TEST_CASE_FIXTURE(Window, "a fix leaves the cursor, the scrolling, the encoding and the line ends alone") {
  const QByteArray text = "# caf\xe9\n" + QByteArray(stopped_model).replace("\n", "\r\n") +
                          QByteArray("# more\r\n").repeated(200);
  open(text);
  QTextCursor cursor(editor().document()->findBlockByNumber(150));
  cursor.movePosition(QTextCursor::Right, QTextCursor::MoveAnchor, 3);
  editor().setTextCursor(cursor);
  const int top_line = editor().top_line();
  apply_fix();
  CHECK(editor().textCursor().blockNumber() == 150);
  CHECK(editor().textCursor().positionInBlock() == 3);
  CHECK(editor().top_line() == top_line);
  trigger("Save");
  CHECK(read() == without_stop(text));
}

TEST_CASE_FIXTURE(Window, "changes in several places are one step to undo, apart from what was just typed") {
  open("a = 1\nb = '😀'\nc = 3\nd = 4");
  editor().moveCursor(QTextCursor::End);
  QTest::keyClicks(&editor(), "5");
  const QString typed = editor().toPlainText();
  for (const QString wanted : {"import x\na = 1\nb = '😁'\nd = 45 + 1", "a = 1\nb = '😀'\nc = 3\nd = 456"}) {
    replace_differences(*editor().document(), wanted);
    CHECK(editor().toPlainText() == wanted);
    editor().undo();
    CHECK(editor().toPlainText() == typed);
  }
}

TEST_CASE_FIXTURE(Window, "a fix is dropped as soon as the text moves on") {
  open(stopped_model);
  editor().moveCursor(QTextCursor::Start);
  QTest::keyClick(&editor(), Qt::Key_Return);
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
  settle();
  apply_fix();
  CHECK(editor().toPlainText() == '\n' + without_stop(stopped_model));

  trigger("Undo fix");
  retype_line(1, "broken = (");
  CHECK(inspector_text().contains("Out of date. The text has changed"));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
}

TEST_CASE_FIXTURE(Window, "a preview cannot apply its fix to a file that was reloaded meanwhile") {
  open(stopped_model);
  trigger("Apply fix");
  write(QByteArray("# a new line\n") + stopped_model);
  wait_until([&] { return editor().toPlainText().startsWith('#'); });
  settle();
  CHECK_FALSE(find<QPushButton>("Apply").isEnabled());
  CHECK(banner_message("Complaint").contains("has changed since"));
}

TEST_CASE_FIXTURE(Window,
                  "the graph comes before the proof, and a fix cannot be applied until that is made") {
  const auto stopping = QObject::connect(&investigation(), &Investigation::scene_changed, [&] {
    if (investigation().has_result()) find<QAction>("Stop").trigger();
  });
  open(stopped_model);
  QObject::disconnect(stopping);
  CHECK(box("hidden"));
  CHECK(inspector_text().contains("Not proved. The proof was stopped."));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
  CHECK_FALSE(find<QPushButton>("Apply fix").isVisible());

  click("Prove fix");
  CHECK(find<QAction>("Apply fix").isEnabled());
}

TEST_CASE_FIXTURE(Window, "an edit that fails its proof is not offered") {
  // Without the stop, the gradient of `w` would be zero.
  open(QByteArray(stopped_model).replace("w * w", "tf.nn.relu(-w)").replace("* b", "+ b"));
  REQUIRE_FALSE(investigation().diagnosis().findings.at(0).fixes.empty());
  CHECK(inspector_text().contains("did not pass its proof"));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
}

TEST_CASE_FIXTURE(Window, "a notebook's fix is written to its file, and Undo restores the bytes") {
  const QByteArray notebook = stopped_notebook();
  open(notebook, "train.ipynb");
  trigger("Apply fix");
  CHECK(preview_text("Diff").contains("train.ipynb:cell 2"));
  CHECK(find<QLabel>("Consequence").text().contains("writes train.ipynb"));
  CHECK(status_in_preview(compare::Side::new_run, "w") == analysis::Status::ok);
  click("Apply");
  CHECK(read("train.ipynb") == without_stop(notebook));
  CHECK(editor().toPlainText().contains("loss = hidden * b"));
  CHECK(listed_rules().isEmpty());
  CHECK(applied_fix_text().contains("written to train.ipynb"));

  trigger("Undo");
  CHECK(read("train.ipynb") == notebook);
  CHECK(listed_rules() == QStringList{"stop-gradient"});
  CHECK_FALSE(find<QAction>("Undo fix").isEnabled());
}

TEST_CASE_FIXTURE(Window, "neither a fix nor its Undo writes over a notebook that has changed") {
  const QByteArray notebook = stopped_notebook();
  open(notebook, "train.ipynb");
  trigger("Apply fix");
  write(notebook + '\n', "train.ipynb");
  find<QPushButton>("Apply").click();  // before the window hears of it
  CHECK(banner_message("Complaint").contains("Nothing was changed"));
  CHECK(read("train.ipynb") == notebook + '\n');
  wait_until([&] { return !find<QPushButton>("Apply").isEnabled(); });
  click("Cancel");

  apply_fix();
  write(without_stop(notebook), "train.ipynb");
  CHECK(answering(QMessageBox::Ok, [&] { find<QAction>("Undo fix").trigger(); }).contains("not undone"));
  CHECK(read("train.ipynb") == without_stop(notebook));
  wait_until([&] { return applied_fix_text().isEmpty(); });
}

TEST_CASE_FIXTURE(Window, "a diff shows markup in the user's code as text") {
  const QString code = R"(    loss = tf.stop_gradient(hidden) * b  # <img src="x"> <b>&amp;</b> %1 %3)";
  open(QString(stopped_model).replace("    loss = tf.stop_gradient(hidden) * b", code).toUtf8());
  CHECK(inspector_text().contains(code.trimmed()));
  trigger("Apply fix");
  CHECK(preview_text("Diff").contains(code));
}

TEST_CASE_FIXTURE(Window, "a long diff is cut short in the inspector, and hunks are parted") {
  const std::vector<edits::Hunk> hunks = {{"a.py", 2, {}, {"import x"}},
                                          {"a.py", 20, {"old"}, std::vector<std::string>(9, "new")}};
  const auto shown = [&](DiffDetail detail) {
    return Paragraph(diff_markup({}, hunks, detail)).toPlainText();
  };
  CHECK(shown(DiffDetail::brief).startsWith("+ import x\n…\n- old\n+ new"));
  CHECK(shown(DiffDetail::brief).endsWith("and 4 more lines"));
  CHECK(shown(DiffDetail::full).count("+ new") == 9);
}

}  // namespace
}  // namespace whygrad::gui
