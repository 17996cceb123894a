#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTableView>
#include <QTest>
#include <QTextBrowser>

#include "app/gui/graph/graph_view.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/source/editor.hpp"
#include "app/session/samples.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* two_faults = R"(a = tf.Variable(1.5)
b = tf.Variable(-2.0)
with tf.GradientTape() as tape:
    rounded = tf.round(a)
    dead = tf.nn.relu(b)
    loss = rounded + dead
tape.gradient(loss, [a, b])
)";

constexpr const char* two_broken_blocks = R"(def first(x):
    return tf.round(x * 3.0)
def second(x):
    return tf.stop_gradient(x * 2.0) + 1.0
def third(x):
    return tf.tanh(x) * 2.0
w = tf.Variable([0.3, 0.6])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(third(second(first(w)) * 0.1))
tape.gradient(loss, w)
)";

}  // namespace

TEST_CASE_FIXTURE(Window, "the first finding is selected and explained as soon as a model opens") {
  open(numpy_model);
  const analysis::Finding& finding = investigation().diagnosis().findings.at(0);
  CHECK(finding.rule == "left-framework");
  CHECK(editor().current_line() == 5);
  CHECK(graph().selected() == graph::find_node(graph().scene(), finding.node));
  for (const std::string& part : {finding.message.text(), finding.reason, finding.help, finding.lost}) {
    CHECK_FALSE(part.empty());
    CHECK_MESSAGE(inspector_text().contains(to_qt(part).remove('`'), Qt::CaseInsensitive), part);
  }
}

TEST_CASE_FIXTURE(Window, "a sample's finding leads to its line, and goes once the line is repaired") {
  const QStringList broken = to_qt(session::find_sample("numpy_loss").value().text).split('\n');
  click("numpy_loss.py");
  click_line(1);
  QTest::keyClick(&graph(), Qt::Key_Escape);
  REQUIRE(selected_label().empty());

  click_row("Findings", 0);
  const int line = editor().current_line();
  CHECK(broken[line - 1].contains("np."));
  CHECK(graph().selected() ==
        graph::find_node(graph().scene(), investigation().diagnosis().findings.at(0).node));

  retype_line(line, QString(broken[line - 1]).replace("np.mean", "tf.reduce_mean").replace("np.", "tf."));
  CHECK(listed_rules().isEmpty());
  CHECK(find<QLabel>("Verdict").text() == "Healthy");
  CHECK(editor().current_line() == line);
}

TEST_CASE_FIXTURE(Window, "findings, boxes and lines select each other") {
  open(two_faults);
  REQUIRE(listed_rules().join(' ') == "non-differentiable zero-gradient");
  const auto selected_row = [&] { return find<QAbstractItemView>("Findings").currentIndex().row(); };

  click_row("Findings", 1);
  CHECK(selected_label() == "dead");
  CHECK(editor().current_line() == 5);

  click_box("rounded");
  CHECK(selected_row() == 0);
  CHECK(editor().current_line() == 4);

  click_line(5);
  CHECK(selected_row() == 1);
  CHECK(selected_label() == "dead");

  click_line(6);
  CHECK(selected_row() == -1);
  CHECK(selected_label() == "loss");

  click_row("Sources", 1);
  CHECK(selected_label() == "b");
  CHECK(editor().current_line() == 2);

  QTest::keyClick(window.get(), Qt::Key_F8);
  CHECK(selected_row() == 0);
}

TEST_CASE_FIXTURE(Window, "findings are filtered by severity and by rule") {
  open(two_faults);
  click("errors");
  CHECK(listed_rules().join(' ') == "zero-gradient");
  click("warnings");
  CHECK(find<QLabel>("Verdict").text() == "The filter hides all findings");
  click("errors");
  click("warnings");
  QTest::keyClick(&find<QComboBox>("Rule"), Qt::Key_Down);
  CHECK(listed_rules().join(' ') == "non-differentiable");
}

TEST_CASE_FIXTURE(Window, "a model that asks for no gradient is not called healthy") {
  open("x = tf.constant(1.0) + 2.0\n");
  CHECK(find<QLabel>("Verdict").text() == "Not checked");
}

TEST_CASE_FIXTURE(Window, "the window says what was checked, and what was not") {
  open(R"({"format":"whygrad-trace","version":1,"recorded":true,"rank":0,"world_size":2}
{"record":"node","outputs":[{"name":"w"}]}
{"record":"query","targets":[0],"sources":[{"value":0,"gradient":[1,0,0,0,1,1,1,1]}]}
{"record":"coverage","steps":40,"full":[[0,2]]}
{"record":"end"})",
       "run.wgtrace");
  auto& status = find<QLabel>("Summary");
  const QString whole = status.text();
  CHECK(whole.startsWith("not fully checked"));
  CHECK(whole.endsWith("3 steps op by op, 37 watched; 1 of 1 source measured; rank 0 of 2"));
  CHECK(status.toolTip().replace("&nbsp;", " ").contains("steps 0-2 op by op, steps 3-39 only watched"));
  CHECK(inspector_text().contains("all ranks together"));

  // With less room, it ends after a whole clause.
  for (int width = status.fontMetrics().horizontalAdvance(whole) - 1; width > 400; width -= 23) {
    status.resize(width, status.height());
    const QString shown = status.text().chopped(3);
    CHECK(status.fontMetrics().horizontalAdvance(status.text()) <= width);
    CHECK_MESSAGE((whole.startsWith(shown + "; ") || whole.startsWith(shown + "  ·")), shown);
  }
}

TEST_CASE_FIXTURE(Window, "the ZERO switch turns None into zeros, and the error into a warning") {
  open(numpy_model);
  CHECK(column("Sources", 1).join(' ') == "none ok");
  click("ZERO");
  CHECK(column("Sources", 2).join(' ') == "all zero 1.0");
  CHECK(investigation().diagnosis().findings.at(0).severity == analysis::Severity::warning);
  click("NONE");
  CHECK(column("Sources", 2).join(' ') == "None 1.0");
}

TEST_CASE_FIXTURE(Window, "a source whose gradient is wrong is not listed as ok, nor lost among many") {
  open(R"(@tf.custom_gradient
def cube(x):
    return x ** 3, lambda grad: grad * x
ws = [tf.Variable(2.0) for _ in range(30)]
with tf.GradientTape() as tape:
    loss = tf.add_n(ws[:29]) + cube(ws[29])
tape.gradient(loss, ws)
)");
  CHECK(column("Sources", 0).value(0) == "ws[29]");
  CHECK(column("Sources", 1).mid(0, 2).join(' ') == "wrong-gradient ok");
}

TEST_CASE_FIXTURE(Window, "the inspector shows a small tensor and its gradient as tables") {
  open(
      "w = tf.Variable([[1.0, 2.0], [3.0, 4.0]])\nwith tf.GradientTape() as tape:\n"
      "    loss = tf.reduce_sum(w * w)\ntape.gradient(loss, w)\n");
  click_box("w");
  CHECK(inspector_text().contains("float32 (2, 2)"));
  const auto tables = find<QWidget>("Inspector").findChildren<QTableView*>();
  REQUIRE(tables.size() == 2);
  const QAbstractItemModelTester tester(tables[0]->model(),
                                        QAbstractItemModelTester::FailureReportingMode::Fatal);
  CHECK(tables[0]->model()->index(1, 0).data().toString() == "3.0");
  CHECK(tables[1]->model()->index(1, 0).data().toString() == "6.0");
}

TEST_CASE_FIXTURE(Window, "a larger tensor gets a histogram") {
  open(
      "w = tf.Variable(tf.range(50.0))\nwith tf.GradientTape() as tape:\n"
      "    loss = tf.reduce_sum(w * w)\ntape.gradient(loss, w)\n");
  click_box("w");
  CHECK(window->findChildren<QWidget*>("Histogram").size() == 2);
}

TEST_CASE_FIXTURE(Window, "a probe tells whether and how two values connect") {
  open(numpy_model);
  const auto probe = [&](const std::string& target, const std::string& source) {
    click_box(target);
    trigger("Use as the probe's target");
    click_box(source);
    trigger("Use as the probe's source");
    click("Probe");
    QString answer = find<QTextBrowser>("Probe answer").toPlainText();
    CHECK(find<QComboBox>("Query").currentText().startsWith("Probe"));
    QTest::keyClick(&find<QComboBox>("Query"), Qt::Key_Home);
    settle();
    return answer;
  };
  CHECK(probe("squares", "w").contains("has norm 4.47"));
  CHECK(probe("loss", "w").contains("left-framework at np.sum, line 5"));
  CHECK(probe("squares", "b").startsWith("Not connected"));

  // What a probe finds is marked as such, and is no fault of the model.
  CHECK(column("Findings", 0, Qt::UserRole + 1).join('|') == "in a probe|line 5");
  trigger("Run again");
  CHECK(listed_rules().join(' ') == "left-framework");
}

TEST_CASE_FIXTURE(Window, "checking components finds a broken block behind another") {
  open(two_broken_blocks);
  click_box("third");
  click("Check this group");
  CHECK(column("Components", 0).join(' ') == "third");
  CHECK(column("Components", 1).join(' ') == "1 of 1");

  click("Check all");
  const QString causes = column("Components", 3).join('|');
  CHECK(causes.contains("non-differentiable, line 2"));
  CHECK(causes.contains("stop-gradient, line 4"));
}

TEST_CASE_FIXTURE(Window, "the registry can be searched") {
  open(two_faults);
  show_tab("Registry");
  QTest::keyClicks(&find<QLineEdit>("Registry filter"), "adjustcontrast");
  CHECK(column("Registry", 1).value(0) == "no entry: a query raises");
  find<QLineEdit>("Registry filter").setText("Round");
  CHECK(column("Registry", 1).value(0) == "no gradient: gives None");
  click_row("Registry", 0);
  CHECK(editor().current_line() == 4);
}

TEST_CASE_FIXTURE(Window, "markup in a user's names stays text") {
  open(
      "weights = {'<b>w</b>': tf.Variable(1.0)}\nwith tf.GradientTape() as tape:\n"
      "    with tf.name_scope('<img src=x>'):\n        loss = tf.round(weights['<b>w</b>'])\n"
      "tape.gradient(loss, weights)\n");
  CHECK(inspector_text().contains("<b>w</b>"));
  CHECK(inspector_text().contains("<img src=x>"));
  CHECK_FALSE(column("Findings", 0, Qt::ToolTipRole).value(0).contains("<b>"));
  retype_line(5, "assert False, '<i>no</i>'");
  CHECK(find<QWidget>("Problem").findChild<QLabel*>()->text().contains("&lt;i&gt;no"));
}

}  // namespace whygrad::gui
