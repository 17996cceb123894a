#include <QAction>
#include <QComboBox>
#include <QDir>
#include <QDropEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QSaveFile>
#include <QTest>
#include <QTextBlock>
#include <sstream>

#include "app/gui/graph/graph_view.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/source/editor.hpp"
#include "app/session/samples.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

QByteArray repaired_model() { return QByteArray(numpy_model).replace("np.sum", "tf.reduce_sum"); }

QString problem_text(const Window& window) {
  const auto& banner = window.find<QWidget>("Problem");
  return banner.isVisible() ? banner.findChild<QLabel*>()->text() : "";
}

QByteArray saved_trace(const char* model, const std::string& name) {
  std::ostringstream bytes;
  trace_file::write(*session::examine(model, name).trace, bytes);
  return QByteArray::fromStdString(bytes.str());
}

}  // namespace

TEST_CASE_FIXTURE(Window, "broken text keeps the last good graph") {
  open(numpy_model);
  const auto scene = investigation().scene();
  for (const char* broken : {"    squares = w * (", "    squares = w * v"}) {
    retype_line(4, broken);
    CHECK(problem_text(*this).contains("Line"));
    CHECK(investigation().scene() == scene);
    CHECK(find<QLabel>("Verdict").text() == "From the last run that worked");
  }
  retype_line(4, "    cubes = squares = w * w * w");
  CHECK(problem_text(*this) == "");
  CHECK(investigation().scene() != scene);
}

TEST_CASE_FIXTURE(Window, "looking at a model neither edits it nor runs it again") {
  open(numpy_model);
  const auto trace = investigation().examination().trace;
  trigger("Dark theme");
  click_line(4);
  CHECK(investigation().examination().trace == trace);
  CHECK_FALSE(window->isWindowModified());
}

TEST_CASE_FIXTURE(Window, "an endless loop can be stopped, replaced or left") {
  write("while True:\n    x = tf.constant(1.0)\n");
  REQUIRE_FALSE(window->open_path(path()));
  wait_until([&] { return find<QWidget>("Progress").isVisible(); });

  SUBCASE("stopped") {
    trigger("Stop");
    CHECK(problem_text(*this).contains("stopped"));
    CHECK_FALSE(find<QWidget>("Progress").isVisible());
  }
  SUBCASE("replaced") {
    editor().selectAll();
    editor().insertPlainText(numpy_model);
    settle();
    CHECK(listed_rules().join(' ') == "left-framework");
  }
  SUBCASE("left") { restart(); }
}

TEST_CASE_FIXTURE(Window, "a file that changes on disk is reloaded, also when it is replaced") {
  open(numpy_model);
  write(repaired_model());
  wait_until([&] { return listed_rules().isEmpty(); });
  for (const QByteArray& text : {QByteArray(numpy_model), repaired_model()}) {
    QSaveFile replacement(path());
    REQUIRE(replacement.open(QIODevice::WriteOnly));
    replacement.write(text);
    REQUIRE(replacement.commit());
    wait_until([&] { return editor().toPlainText() == text; });
  }
  CHECK_FALSE(window->isWindowModified());
}

TEST_CASE_FIXTURE(Window, "a change on disk does not replace unsaved text") {
  open(numpy_model);
  retype_line(2, "b = tf.Variable(7.0)");
  write(repaired_model());
  wait_until([&] { return find<QWidget>("Conflict").isVisible(); });
  CHECK(editor().toPlainText().contains("7.0"));

  CHECK(answering(QMessageBox::Cancel, [&] { trigger("Save"); }).contains("changed on disk"));
  CHECK(read() == repaired_model());

  click("Reload");
  CHECK(editor().toPlainText() == repaired_model());
  trigger("Undo");
  CHECK(editor().toPlainText().contains("7.0"));
}

TEST_CASE_FIXTURE(Window, "unsaved text is never dropped without asking") {
  open(numpy_model);
  retype_line(2, "b = tf.Variable(7.0)");
  for (const char* action : {"Quit", "Start page", "New model"}) {
    CHECK(answering(QMessageBox::Cancel, [&] { trigger(action); }).contains("model.py"));
    CHECK(editor().isVisible());
    CHECK(editor().toPlainText().contains("7.0"));
  }
  CHECK(read() == numpy_model);
  answering(QMessageBox::Save, [&] { trigger("Start page"); });
  CHECK(read().contains("7.0"));
  CHECK_FALSE(editor().isVisible());
}

TEST_CASE_FIXTURE(Window, "text whose file was deleted counts as unsaved") {
  open(numpy_model);
  QFile::remove(path());
  wait_until([&] { return window->isWindowModified(); });
  trigger("Save");
  CHECK(read() == numpy_model);
}

TEST_CASE_FIXTURE(Window, "a save that fails says so and keeps the text") {
  QDir(path("")).mkdir("gone");
  open(numpy_model, "gone/model.py");
  retype_line(2, "b = tf.Variable(7.0)");
  QDir(path("gone")).removeRecursively();
  CHECK(answering(QMessageBox::Ok, [&] { trigger("Save"); }).contains("Cannot save"));
  CHECK(window->isWindowModified());
}

TEST_CASE_FIXTURE(Window, "saving keeps a file's encoding, line ends and permissions") {
  const QByteArray files[] = {"x = 1\r\ny = 2\r\n",
                              "x = 1\ny = 2\r\nz = 3\rw = 4\nv = 5",
                              "\xef\xbb\xbfx = 1 # \xc2\xa0\xe2\x80\xa9\xf0\x9f\x98\x80\n",
                              "x = 1 # caf\xe9 \x80\n",
                              QByteArray::fromHex("fffe78003d0031000d000a00"),
                              QByteArray::fromHex("feff0078003d0031000a")};
  for (const QByteArray& original : files) {
    CAPTURE(original.toHex().toStdString());
    open(original);
    QFile::setPermissions(path(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    editor().moveCursor(QTextCursor::Start);
    QTest::keyClick(&editor(), Qt::Key_Delete);
    QTest::keyClicks(&editor(), "q");
    QTest::keyClick(window.get(), Qt::Key_S, Qt::ControlModifier);
    CHECK(read() == QByteArray(original).replace('x', 'q'));
    CHECK(QFile::permissions(path()).testFlag(QFile::ExeOwner));
  }
}

TEST_CASE_FIXTURE(Window, "the editor indents as Python wants, and finds text") {
  open("");
  QTest::keyClicks(&editor(), "if True:");
  QTest::keyClick(&editor(), Qt::Key_Return);
  QTest::keyClicks(&editor(), "x = 1");
  QTest::keyClick(&editor(), Qt::Key_Return);
  QTest::keyClick(&editor(), Qt::Key_Backtab);
  QTest::keyClicks(&editor(), "y = 2");
  CHECK(editor().toPlainText() == "if True:\n    x = 1\ny = 2");
  trigger("Find in source");
  QTest::keyClicks(&find<QLineEdit>("Find"), "x =");
  CHECK(editor().current_line() == 2);
}

TEST_CASE_FIXTURE(Window, "a saved trace shows its source read-only") {
  open(saved_trace(numpy_model, "train.py"), "run.wgtrace");
  CHECK(editor().isReadOnly());
  CHECK(find<QComboBox>("Source file").currentText() == "train.py");
  CHECK(editor().textCursor().block().text().contains("np.sum"));
  CHECK_FALSE(find<QWidget>("ZERO").isVisible());
  open(numpy_model);
  CHECK_FALSE(editor().isReadOnly());
}

TEST_CASE_FIXTURE(Window, "a recording shows where lines are left out, and advises in its own framework") {
  open(
      "\xEF\xBB\xBF"  // as an editor may save an unpacked trace
      R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"source","file":"train.py","lines":{"1":"a = 1","4":"b = 2"}}
{"record":"end"}
)",
      "run.wgtrace");
  CHECK(editor().toPlainText() == "a = 1\n…\n…\nb = 2");
  CHECK(editor().document()->findBlockByNumber(1).isVisible());
  CHECK_FALSE(editor().document()->findBlockByNumber(2).isVisible());
  CHECK(inspector_text().contains("loss.backward()"));
}

TEST_CASE_FIXTURE(Window, "a model on one very long line is shown around the selection") {
  const std::string_view model = session::find_sample("spam_filter").value().text;
  open(QByteArray(model.data(), model.size()).replace('\n', QByteArray(100, ' ')), "model.json");
  CHECK(editor().isReadOnly());
  CHECK(editor().toPlainText().startsWith(u'…'));
  CHECK(editor().toPlainText().mid(editor().textCursor().position(), 9) == "\"is_spam\"");
}

TEST_CASE_FIXTURE(Window, "a folder of traces opens its first, and offers the others") {
  QDir(path("")).mkdir("run");
  write(saved_trace(numpy_model, "train.py"), "run/0.wgtrace");
  write(saved_trace(repaired_model().data(), "train.py"), "run/1.wgtrace");
  REQUIRE_FALSE(window->open_path(path("run")));
  settle();
  CHECK(listed_rules().size() == 1);
  const auto actions = window->findChildren<QAction*>();
  const auto second = std::find_if(actions.begin(), actions.end(), [](const QAction* action) {
    return action->text().endsWith("1.wgtrace");
  });
  REQUIRE(second != actions.end());
  (*second)->trigger();
  wait_until([&] { return investigation().has_result() && listed_rules().isEmpty(); });
}

TEST_CASE_FIXTURE(Window, "an input that cannot be read gets a message") {
  CHECK(window->open_path(path("missing.py")));
  open(QByteArray("\x00\x01\x02\xff", 4), "noise.bin");
  CHECK(problem_text(*this) != "");
  CHECK(find<QLabel>("Verdict").text() == "Not checked");
}

TEST_CASE_FIXTURE(Window, "a dropped file opens") {
  write(numpy_model);
  QMimeData data;
  data.setUrls({QUrl::fromLocalFile(path())});
  QDragEnterEvent enter({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDropEvent drop({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(window.get(), &enter);
  QApplication::sendEvent(window.get(), &drop);
  wait_until([&] { return listed_rules().size() == 1; });
}

TEST_CASE_FIXTURE(Window, "the theme, the layout and recent files are remembered") {
  open(numpy_model);
  trigger("Dark theme");
  trigger("Findings and inspector");
  apply_theme(false);
  restart();
  CHECK(theme().dark);
  click("model.py");
  CHECK(graph().isVisible());
  CHECK_FALSE(find<QWidget>("Inspector").isVisible());
  trigger("Reset layout");
  CHECK(find<QWidget>("Inspector").isVisible());
}

TEST_CASE_FIXTURE(Window, "a report and the view are exported") {
  open(numpy_model);
  window->exporter().write_report(path("report.json"));
  settle();
  CHECK(read("report.json").contains("left-framework"));
  window->exporter().write_view(path("view.svg"));
  settle();
  CHECK(read("view.svg").contains("squares"));
  CHECK(answering(QMessageBox::Ok, [&] {
          window->exporter().write_report(path("report.xyz"));
        }).contains(".html"));
}

}  // namespace whygrad::gui
