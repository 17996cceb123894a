#include <QLabel>
#include <QScrollBar>
#include <QTableView>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextLayout>
#include <QTreeView>

#include "app/gui/graph/canvas.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/session/samples.hpp"
#include "engine/trace/text.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

class InspectedWindow : public Window {
 public:
  void open_sample(const char* name) {
    open(QByteArray::fromStdString(std::string(session::find_sample(name).value().text)));
  }

  void go_to_step(int step) {
    investigation().show_step(step);
    settle();
  }

  void select_path(const std::string& path) {
    investigation().select_path(path);
    settle();
  }

  // With each run of spaces and line ends as one space.
  QString inspected() const { return inspector_text().remove(QChar(0x200b)).simplified(); }

  QList<QTextBrowser*> paragraphs() const { return find<QWidget>("Inspector").findChildren<QTextBrowser*>(); }

  // By keyboard: Tab goes from link to link, and Enter follows one.
  void follow(const QString& link) {
    for (QTextBrowser* paragraph : paragraphs()) {
      if (!paragraph->toPlainText().simplified().contains(link) || !paragraph->toHtml().contains("<a "))
        continue;
      paragraph->setFocus();
      for (int tabs = 0; tabs < 20 && paragraph->hasFocus(); ++tabs) {
        QTest::keyClick(paragraph, Qt::Key_Tab);
        if (paragraph->textCursor().selectedText().simplified() == link)
          return press(*paragraph, Qt::Key_Return);
      }
    }
    FAIL("no link reads ", link);
  }

  // The norm of a source's gradient in a kept step, straight from the trace.
  QString recorded_norm(const std::string& name, std::int64_t step) const {
    const trace::Trace& trace = investigation().trace();
    for (const trace::Query& query : trace.queries) {
      for (const trace::Source& source : query.sources) {
        if (query.step == step &&
            trace.text(trace.variables[trace.values[source.value].variable].name) == name)
          return to_qt(trace::number_text(source.gradient.value().norm));
      }
    }
    return "no such gradient";
  }
};

}  // namespace

TEST_CASE_FIXTURE(InspectedWindow, "a NumPy call is described by its result, not by the copy of its input") {
  QByteArray call = "np.sum(gaps)";
  QString type = "float32 ()";
  QString value = "Value 6.0";
  SUBCASE("a sum") {}
  SUBCASE("a call with a result of several elements") {
    call = "np.outer(gaps, gaps)";
    type = "float32 (3, 3)";
    value = "Range 1.0 to 9.0";
  }
  open(
      "w = tf.Variable([1.0, 2.0, 3.0])\nwith tf.GradientTape() as tape:\n    gaps = tf.abs(w)\n"
      "    loss = tf.constant(" +
      call + ")\ntape.gradient(loss, w)\n");
  REQUIRE(investigation().selection().finding == 0);
  CHECK(inspected().contains("Type " + type + " Inputs gaps"));
  CHECK(inspected().contains(value));
  for (const QTableView* table : find<QWidget>("Inspector").findChildren<QTableView*>())
    CHECK(table->model()->rowCount() * table->model()->columnCount() == 9);
  CHECK(find<QWidget>("Inspector").findChildren<QTableView*>().size() == (call.contains("outer") ? 1 : 0));
}

TEST_CASE_FIXTURE(InspectedWindow,
                  "a scalar's gradient has its sign in the table, the inspector and a probe") {
  open(
      "w = tf.Variable(1.0)\nwith tf.GradientTape() as tape:\n    loss = w * -4.5\ntape.gradient(loss, w)\n");
  click_row("Sources", 0);
  CHECK(column("Sources", 2).value(0) == "-4.5");
  CHECK(inspected().contains("Gradient -4.5"));
  show_tab("Probe");
  click("Probe");
  CHECK(find<QTextBrowser>("Probe answer").toPlainText().contains("with respect to w is -4.5."));
}

TEST_CASE_FIXTURE(InspectedWindow, "the answer to a probe has none of an error's colour or words") {
  open(QByteArray(numpy_model).replace("[w, b]", "b"));
  click_box("w");
  trigger("Use as the probe's source");
  click("Probe");
  const auto& answer = find<QTextBrowser>("Probe answer");
  REQUIRE(answer.toPlainText().startsWith("Data flows, but no gradient comes back"));
  CHECK_FALSE(answer.toHtml().contains(theme().error.name()));
  REQUIRE(inspected().contains("Status none"));
  for (const QTextBrowser* paragraph : paragraphs())
    CHECK_FALSE(paragraph->toHtml().contains(theme().error.name()));

  follow("left-framework");
  CHECK(inspected().startsWith("The answer to your probe."));
  CHECK_FALSE(inspected().contains("How to fix it"));
}

TEST_CASE_FIXTURE(InspectedWindow,
                  "a watched step shows its own numbers, and says which are of other steps") {
  open_recording("late.wgtrace");
  click_row("Sources", 0);
  go_to_step(24);
  CHECK(column("Sources", 2).value(0) == "norm " + recorded_norm("0.weight", 24));
  CHECK(find<QLabel>("Sources step").text() == "step 24");
  CHECK(inspected().contains("Gradient step 24"));
  CHECK(inspected().contains("Norm " + recorded_norm("0.weight", 24)));
  CHECK(inspected().contains("Update step 24 Change 0.00046"));

  go_to_step(36);
  CHECK(column("Sources", 2).value(0) == "norm 0.0122 to 0.0618");
  CHECK(column("Sources", 3).value(0) == "not measured");
  CHECK(find<QLabel>("Sources step").text() == "steps 35 to 37");
  CHECK(inspected().contains("Gradient steps 35 to 37 Norm 0.0122 to 0.0618"));
  CHECK(inspected().contains("Update steps 35 to 37 Not measured"));
  CHECK(inspected().contains("Value step 32"));
  const auto& table = find<QTreeView>("Sources");
  CHECK(table.columnWidth(2) >= table.sizeHintForIndex(table.model()->index(0, 2)).width());

  click_box("loss");
  CHECK(inspected().contains("The ops of steps 35 to 37 were not recorded"));
  CHECK(inspected().contains("Loss steps 35 to 37 0.000372 to 0.00309"));
}

TEST_CASE_FIXTURE(InspectedWindow,
                  "a layer lists its parameters at the step shown, and each row leads to its own") {
  open_recording("bert.wgtrace");
  select_path("bert.encoder.layer.3.attention");
  CHECK(inspected().startsWith("bert.encoder.layer.3.attention layer Class BertAttention"));
  CHECK(column("Parameters", 0).mid(0, 3).join(' ') == "self.query.weight self.query.bias self.key.weight");
  CHECK(column("Parameters", 1) == QStringList(10, "None"));
  CHECK(find<QWidget>("History").isVisible());

  auto& parameters = find<QTreeView>("Parameters");
  parameters.setFocus();
  press(parameters, Qt::Key_End);
  CHECK(parameters.viewport()->rect().contains(parameters.visualRect(parameters.currentIndex()).center()));
  press(parameters, Qt::Key_Return);
  CHECK(selected_label() == "bert.encoder.layer.3.attention.output.LayerNorm.bias");

  select_path("head");
  go_to_step(5);
  CHECK(inspected().contains("2 parameters step 5"));
  CHECK(column("Parameters", 1).value(0) == "norm " + recorded_norm("head.weight", 5));
  CHECK(column("Parameters", 2).value(0).toDouble() > 0);
  click_row("Parameters", 0);
  CHECK(selected_label() == "head.weight");
  CHECK(inspected().contains("Gradient step 5"));

  select_path("bert");
  CHECK(column("Parameters", 0).size() == 101);
  select_path("unused_head");
  CHECK(column("Parameters", 0).join(' ') == "weight bias");
}

TEST_CASE_FIXTURE(InspectedWindow, "a Keras layer and a function have parameters and a history too") {
  open(R"(dense = keras.layers.Dense(20, name="first")
gain = tf.Variable(2.0)
offset = tf.Variable(0.5)
def adjust(h):
    return h * gain + offset
for step in range(6):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(adjust(dense(tf.ones([1, 3])))) * -(step + 1.0)
    tape.gradient(loss, dense.trainable_variables + [gain, offset])
)");
  click_box("first");
  CHECK(column("Parameters", 0).join(' ') == "kernel bias");
  CHECK_MESSAGE(inspected().contains("Histogram: output of first"), inspected());

  click_box("adjust");
  CHECK(column("Parameters", 0).join(' ') == "gain offset");
  CHECK(column("Parameters", 1).value(1) == "-20.0");
  auto& history = find<Canvas>("History");
  for (const graph::Item& datum : history.scene().items) {
    if (datum.kind != graph::ItemKind::datum || datum.step != 4) continue;
    QTest::mouseClick(&history, Qt::LeftButton, {},
                      QPointF(datum.bounds.centre().x, datum.bounds.centre().y).toPoint());
    break;
  }
  settle();
  CHECK(column("Parameters", 1).value(1) == "-100.0");
}

TEST_CASE_FIXTURE(InspectedWindow, "a finding's words stay with the query where it holds") {
  open(two_queries_model);
  click_row("Sources", 0);
  REQUIRE(inspected().contains("gets no gradient"));
  investigation().show_query(trace::QueryId{0});
  settle();
  CHECK(column("Sources", 2).join(' ') == "3.0 2.0");
  CHECK_FALSE(inspected().contains("no gradient"));
  click_row("Sources", 0);
  CHECK(inspected().contains("Gradient 3.0"));
  CHECK_FALSE(inspected().contains("no gradient"));
}

TEST_CASE_FIXTURE(InspectedWindow, "a lost update shows in its source's status from its first step on") {
  open_sample("decayed_rate");
  const analysis::Finding& finding = investigation().diagnosis().findings.at(0);
  REQUIRE(finding.rule == "lost-update");
  const auto first = static_cast<int>(finding.first_step.value());
  const QString words = to_qt(finding.reason).remove('`');
  go_to_step(first);
  CHECK(column("Sources", 1).value(0) == "lost-update");
  CHECK(inspected().contains(words, Qt::CaseInsensitive));
  CHECK(find<Canvas>("Explanation").scene().width <= find<QWidget>("Inspector").width());

  go_to_step(first - 1);
  CHECK(column("Sources", 1).value(0) == "ok");
  CHECK_FALSE(inspected().contains(words, Qt::CaseInsensitive));
}

TEST_CASE_FIXTURE(InspectedWindow, "all the sources of a finding can be reached") {
  open_recording("bert.wgtrace");
  click_row("Findings", 1);
  REQUIRE_FALSE(inspected().contains("layer.3.output.dense.bias"));
  follow("97 more");
  CHECK(inspected().contains("bert.encoder.layer.3.output.dense.bias"));
}

TEST_CASE_FIXTURE(InspectedWindow,
                  "long paths stay whole in the table, which keeps its place from step to step") {
  open_recording("bert.wgtrace");
  show_tab("Sources");
  auto& table = find<QTreeView>("Sources");
  const QString longest = "bert.encoder.layer.3.attention.output.LayerNorm.weight";
  const auto row = static_cast<int>(column("Sources", 0).indexOf(longest));
  const QModelIndex index = table.model()->index(row, 0);
  CHECK(table.visualRect(index).height() >= 2 * QFontMetrics(code_font()).height());
  CHECK(table.horizontalScrollBar()->maximum() == 0);

  table.scrollTo(index, QAbstractItemView::PositionAtCenter);
  const QRect place = table.visualRect(index);
  click_row("Sources", row);
  CHECK(selected_label() == longest.toStdString());
  CHECK(table.visualRect(table.model()->index(row, 0)).top() == place.top());
  go_to_step(36);
  CHECK(table.currentIndex().row() == row);
  CHECK(table.visualRect(table.model()->index(row, 0)).top() == place.top());
}

TEST_CASE_FIXTURE(InspectedWindow, "a figure that is too long for its column is wrapped, not cut") {
  window->resize(1280, 720);
  open(R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"frame","file":"train.py","span":[4]}
{"record":"variable","name":"w"}
{"record":"node","op":"ones","role":"variable","outputs":[{"dtype":"float32","variable":0}]}
{"record":"query","kind":"backward","frame":0,"targets":[0],"sources":[{"value":0,"gradient":[1,0,0,0,1,1,1,1]}]}
{"record":"history","frame":0,"first":1,"last":39,"norms":[[0,0.0000123,0.000456,5,3]]}
{"record":"coverage","steps":40,"full":[[0,0]]}
{"record":"end"})",
       "run.wgtrace");
  go_to_step(20);
  const auto& table = find<QTreeView>("Sources");
  const QString figure = column("Sources", 2).value(0);
  const QRect cell = table.visualRect(table.model()->index(0, 2));
  const QFontMetrics metrics(code_font());
  REQUIRE_MESSAGE(metrics.horizontalAdvance(figure) > cell.width(), figure);
  // The name has the first line.
  CHECK(cell.height() >= metrics.height() + metrics.boundingRect(cell, Qt::TextWordWrap, figure).height());
}

TEST_CASE_FIXTURE(InspectedWindow, "a short list of sources is not folded") {
  open(
      "w = [tf.Variable(1.0, name=name) for name in ['a', 'b', 'c', 'd', 'e', 'f']]\n"
      "with tf.GradientTape() as tape:\n    loss = tf.stop_gradient(tf.add_n(w))\ntape.gradient(loss, w)\n");
  REQUIRE(investigation().diagnosis().findings.at(0).sources.size() == 6);
  CHECK_FALSE(inspected().section("Affects", 1).section("Path", 0, 0).contains("more"));
}

TEST_CASE_FIXTURE(InspectedWindow, "no line of the inspector ends inside a number") {
  open(
      "w = tf.Variable(tf.range(20.0) * -1.234e-12 - 5.678e-13)\nwith tf.GradientTape() as tape:\n"
      "    loss = tf.reduce_sum(w * w)\ntape.gradient(loss, w)\n");
  click_box("w");
  int wrapped = 0;
  for (QTextBrowser* paragraph : paragraphs()) {
    if (!paragraph->toPlainText().contains("Range")) continue;
    for (int width = 170; width < 300; width += 7) {
      paragraph->document()->setTextWidth(width);
      for (QTextBlock block = paragraph->document()->begin(); block.isValid(); block = block.next()) {
        for (int line = 1; line < block.layout()->lineCount(); ++line, ++wrapped)
          CHECK_MESSAGE(block.text()[block.layout()->lineAt(line).textStart() - 1] == ' ', block.text());
      }
    }
  }
  CHECK(wrapped > 0);
}

}  // namespace whygrad::gui
