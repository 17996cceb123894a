#include <QAbstractButton>
#include <QAction>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QDir>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QScrollBar>
#include <QTest>
#include <QThread>

#include "app/gui/compare/compare_window.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/live/output_pane.hpp"
#include "app/gui/live/recent_commands.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/source/editor.hpp"
#include "app/session/traces.hpp"
#include "tests/app/gui/window.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

// `loss = w + b` at step 0.
constexpr const char* first_step_records =
    R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"source","file":"train.py","lines":{"3":"loss = w + b","4":"loss.backward() "}}
{"record":"frame","file":"train.py","span":[3]}
{"record":"frame","file":"train.py","span":[4]}
{"record":"tape","persistent":true}
{"record":"variable","name":"w"}
{"record":"node","op":"ones","role":"variable","outputs":[{"dtype":"float32","variable":0}]}
{"record":"variable","name":"b"}
{"record":"node","op":"ones","role":"variable","outputs":[{"dtype":"float32","variable":1}]}
{"record":"node","op":"add","frame":0,"listening":[0],"inputs":[0,1],"outputs":[{"name":"loss","dtype":"float32"}]}
{"record":"query","kind":"backward","tape":0,"frame":1,"targets":[2],"sources":[{"value":0,"gradient":[1,0,0,0,1,1,1,1]},{"value":1,"gradient":[1,0,0,0,1,1,1,1]}]}
{"record":"coverage","steps":1,"full":[[0,0]]}
)";

constexpr const char* nan_step_records =
    R"({"record":"query","kind":"backward","tape":0,"frame":1,"step":9,"sources":[{"value":0,"gradient":[1,0,1,0,0,0,0,0]},{"value":1,"gradient":[1,0,0,0,1,1,1,1]}]}
{"record":"coverage","steps":10,"full":[[0,0]]}
)";

constexpr const char* end_record = "{\"record\":\"end\"}\n";

// The test writes the traces in the recorder's place, and says when the job ends.
constexpr const char* puppet_script = R"(echo "$WHYGRAD_TRACE_DIR" > new && mv new trace_dir
while [ ! -e done ]; do sleep 0.02; done
exit $(cat done)
)";

class LiveWindow : public Window {
 public:
  LiveWindow() {
    qputenv("XDG_DATA_HOME", QFile::encodeName(path("data")));
    window->resize(1280, 720);
  }

  LiveRun& run() const { return window->live_run(); }

  void record(const QByteArray& script) {
    write(script, "job.sh");
    window->record({"sh", "job.sh"}, command_of({"sh", "job.sh"}, path("")));
  }

  void record_first_step(const QByteArray& preamble = {}) {
    record(preamble + '\n' + puppet_script);
    add_records(first_step_records);
    wait_for_queries(1);
  }

  // As a user would in a terminal.
  void run_outside(QProcess& process, const QString& save) {
    write(puppet_script, "job.sh");
    process.setWorkingDirectory(path(""));
    process.start(QCoreApplication::applicationDirPath() + "/whygrad",
                  {"run", "--save", save, "--", "sh", "job.sh"});
  }

  QString recorders_file(const QString& name = "a") const {
    wait_until([&] { return QFile::exists(path("trace_dir")); });
    return read("trace_dir").trimmed() + '/' + name + ".wgtrace";
  }

  static void append(const QString& path, const QByteArray& bytes) {
    QFile file(path);
    REQUIRE(file.open(QIODevice::Append));
    file.write(bytes);
  }

  void add_records(const QByteArray& records, const QString& name = "a") const {
    append(recorders_file(name), records);
  }

  void tell_job_to_end(int status) const {
    write(QByteArray::number(status), "status");
    QFile::rename(path("status"), path("done"));
  }

  void end_job(int status = 0) {
    tell_job_to_end(status);
    wait_for_the_end();
  }

  void wait_for_the_end() {
    wait_until([&] { return run().state() == LiveRun::State::ended; });
    settle();
  }

  void wait_for_queries(std::size_t count) {
    wait_until(
        [&] { return investigation().has_result() && investigation().trace().queries.size() == count; });
    settle();
  }

  QString text_of(const QString& label) const {
    return find<QLabel>(label).text().remove(QRegularExpression("<[^>]*>"));
  }
  QString fault() const { return dynamic_cast<Banner&>(find<QFrame>("Job fault")).message(); }
  QString output() const { return find<QPlainTextEdit>("Job output").toPlainText(); }
  static QStringList kept_traces() { return QDir(LiveRun::traces_folder()).entryList({"*.wgtrace*"}); }

  // Calls `fill` with the dialog that `action` brings up, and presses Return.
  void in_record_dialog(const QString& action, const std::function<void(QDialog&)>& fill) {
    QTimer::singleShot(0, window.get(), [&] {
      auto& dialog = dynamic_cast<QDialog&>(*QApplication::activeModalWidget());
      fill(dialog);
      QTest::keyClick(&dialog, Qt::Key_Return);
      if (dialog.isVisible()) dialog.reject();
    });
    find<QAction>(action).trigger();
  }
};

QByteArray first_step_of_rank(int rank) {
  return QByteArray(first_step_records)
      .replace("\"recorded\"", "\"world_size\":2,\"rank\":" + QByteArray::number(rank) + ",\"recorded\"");
}

TEST_CASE_FIXTURE(LiveWindow, "the window follows its job without moving the view") {
  record_first_step();
  CHECK(text_of("Job state") == "Recording");
  CHECK(investigation().running());
  CHECK(analysis::outcome(investigation().examination()) == analysis::Outcome::unchecked);
  CHECK_FALSE(text_of("Verdict").contains("ealthy"));

  click_box("w");
  trigger("Zoom out");
  const auto place_on_screen = [&] {
    const graph::Rect bounds = graph().scene().items[box("w").value()].bounds;
    return graph().camera().map(QPointF(bounds.x + bounds.width / 2, bounds.y)).toPoint();
  };
  const QPoint place = place_on_screen();
  const double zoom = graph().camera().m11();
  add_records(nan_step_records);
  wait_for_queries(2);
  CHECK(listed_rules() == QStringList{"non-finite-gradient"});
  CHECK(text_of("Job progress").contains("10 steps"));

  add_records(end_record);
  end_job();
  CHECK(text_of("Job state") == "Finished");
  CHECK_FALSE(investigation().running());
  CHECK(graph().camera().m11() == zoom);
  CHECK(place_on_screen().x() == place.x());
  CHECK(place_on_screen().y() == place.y());
  CHECK(selected_label() == "w");

  // `whygrad run` has printed its own report.
  CHECK(output().contains(
      QString::fromStdString(report::summarize({&investigation().examination(), 1}, {}).text()).left(40)));
  const analysis::Diagnosis saved = session::examine_run({run().place().toStdString()}, {}).front().diagnosis;
  CHECK(investigation().diagnosis().coverage == saved.coverage);
  CHECK(investigation().diagnosis().findings.at(0).fingerprint == saved.findings.at(0).fingerprint);
}

TEST_CASE_FIXTURE(LiveWindow, "source lines that are recorded later leave the source where it is scrolled") {
  const auto source_lines = [](int first, int last) {
    QByteArrayList lines;
    for (int line = first; line <= last; ++line) lines << '"' + QByteArray::number(line) + R"(":"x = 1")";
    return R"({"record":"source","file":"train.py","lines":{)" + lines.join(',') + "}}\n";
  };
  record(puppet_script);
  add_records(first_step_records + source_lines(100, 200));
  wait_for_queries(1);
  editor().scroll_to(150, 0);
  add_records(source_lines(20, 30) + nan_step_records);
  wait_for_queries(2);
  CHECK(editor().top_line() == 150);
  end_job();
}

TEST_CASE_FIXTURE(LiveWindow, "a job's trace can be copied, and compared with an earlier one") {
  const auto choosing = [&](const QString& file, const QString& action) {
    QTimer::singleShot(0, window.get(), [&] {
      auto& dialog = dynamic_cast<QFileDialog&>(*QApplication::activeModalWidget());
      dialog.findChild<QLineEdit*>("fileNameEdit")->setText(path(file));
      static_cast<QDialog&>(dialog).accept();
    });
    trigger(action);
  };
  write(QByteArray(first_step_records) + end_record, "old.wgtrace");
  record_first_step();
  CHECK_FALSE(find<QAction>("Save as").isEnabled());
  add_records(QByteArray(nan_step_records) + end_record);
  end_job();
  choosing("copy.wgtrace", "Save as");
  CHECK(read("copy.wgtrace").toStdString() == session::read_input(run().place().toStdString()).bytes);

  choosing("old.wgtrace", "Compare with");
  const auto& comparison = dynamic_cast<CompareWindow&>(find<QMainWindow>());
  wait_until([&] { return comparison.settled(); });
  CHECK(comparison.findChild<QLabel*>("Verdict")->text().contains("1 new"));
}

TEST_CASE_FIXTURE(LiveWindow, "history and progress extend the timeline without a new diagnosis") {
  record_first_step();
  const trace::Trace* diagnosed = &investigation().trace();
  add_records(R"({"record":"history","frame":1,"first":1,"last":99999,"loss":[1,2,5,0]})"
              "\n");
  wait_until([&] { return investigation().timeline().steps() == 100'000; });

  const QString progress = recorders_file() + ".progress";
  wait_until([&] { return QFile::exists(progress); });
  append(progress, R"({"record":"coverage","steps":100500}
{"record":"history","frame":1,"first":100000,"last":100499,"loss":[0.5,0.75,100001,0]}
)");
  wait_until([&] { return investigation().timeline().steps() == 100'500; });
  CHECK(investigation().timeline().loss({100'499, 100'499}).high == 0.75);
  CHECK(text_of("Job progress").contains("100,500 steps"));
  CHECK(&investigation().trace() == diagnosed);
  end_job();
  CHECK(kept_traces().size() == 1);
}

TEST_CASE_FIXTURE(LiveWindow, "output is shown as a terminal would, as plain text") {
  record(R"(printf '10%%\r100%%\n\033[1;31mred\033[0m \033]0;title\007<b>x</b>\n'
printf 'bad \377 \303' >&2; sleep 0.2; printf '\251\n'
printf 'outer 1\ninner\033[A\router 2\033[K\n\033[2Kab\b\bcd\n')");
  wait_for_the_end();
  CHECK(output().section('\n', 0, 4) == QString("100%\nred <b>x</b>\nbad \ufffd \u00e9\nouter 2\ncd"));
}

TEST_CASE_FIXTURE(LiveWindow, "a frozen window does not hold up a job that floods it") {
  record("yes flood | head -c 20000000; echo; echo the last line; touch printed");
  for (int tries = 0; tries < 6000 && !QFile::exists(path("printed")); ++tries) QThread::msleep(10);
  REQUIRE(QFile::exists(path("printed")));
  wait_for_the_end();
  CHECK(output().contains("came too fast to be shown"));
  CHECK(output().contains("the last line"));
}

TEST_CASE_FIXTURE(LiveWindow, "Stop interrupts the job, and a second press kills it") {
  SUBCASE("it ends its trace") {
    record_first_step(R"(trap 'echo {\"record\":\"end\"} >> "$WHYGRAD_TRACE_DIR/a.wgtrace"; exit 0' INT)");
    click("Stop job");
    wait_for_the_end();
    CHECK(analysis::outcome(investigation().examination()) == analysis::Outcome::healthy);
    CHECK(text_of("Job state") == "Stopped");
  }
  SUBCASE("it goes on") {
    record_first_step("trap 'echo no' INT");
    click("Stop job");
    wait_until([&] { return output().contains("no"); });
    CHECK(text_of("Job state") == "Stopping");
    CHECK(find<QAbstractButton>("Stop job").text() == "Force stop");
    click("Stop job");
    wait_for_the_end();
    CHECK(investigation().trace().run.truncated);
    CHECK(text_of("Job state") == "Killed");
    wait_until([&] { return !QFile::exists(recorders_file()); });
  }
  CHECK(session::examine_run({run().place().toStdString()}, {}).front().trace->queries.size() == 1);
}

TEST_CASE_FIXTURE(LiveWindow, "leaving a running job asks first, and keeps its trace") {
  record_first_step();
  const QString trace = run().place();
  CHECK(answering(QMessageBox::Cancel, [&] { window->close(); }).contains("is still running"));
  CHECK(window->isVisible());
  CHECK(run().state() == LiveRun::State::running);

  SUBCASE("by closing") {
    answering(QMessageBox::Yes, [&] { window->close(); });
    wait_until([&] { return !window->isVisible(); });
  }
  SUBCASE("for another model") {
    answering(QMessageBox::Yes, [&] { find<QAction>("New model").trigger(); });
    wait_until([&] { return window->document().name() == "untitled.py"; });
    CHECK_FALSE(find<QLabel>("Job state").isVisible());
  }
  SUBCASE("on SIGTERM") {
    std::raise(SIGTERM);
    wait_until([&] { return !window->isVisible(); });
  }
  CHECK(session::examine_run({trace.toStdString()}, {}).front().trace->queries.size() == 1);
}

TEST_CASE_FIXTURE(LiveWindow, "a job that cannot start, records nothing or crashes says so") {
  window->record({"./no-such-program"}, {{}, "./no-such-program", path("")});
  wait_for_the_end();
  CHECK(fault().contains("No such file or directory"));
  CHECK(text_of("Job state") == "Not recorded");
  CHECK(text_of("Verdict") == "Not checked");

  record("echo hello");
  wait_for_the_end();
  CHECK(fault().contains("Nothing was recorded: the command must use PyTorch"));

  record("echo one; echo " + QByteArray(150, 'x') + " no such script >&2; echo ====; exit 3");
  wait_for_the_end();
  CHECK(fault().contains("Nothing was recorded: the command ended with status 3"));
  CHECK(fault().endsWith("x no such script"));
  CHECK(find<QPlainTextEdit>("Job output").horizontalScrollBar()->maximum() == 0);
  CHECK_FALSE(output().contains("PYTHONPATH"));
  CHECK(kept_traces().isEmpty());

  record_first_step("printf 'out of disk space'");
  end_job(5);
  CHECK(text_of("Job state") == "Failed");
  CHECK(fault().endsWith("status 5<br>Last printed: out of disk space"));
  CHECK(find<QWidget>("Job output").isVisible());

  const QString first = run().place();
  click("Record again");
  wait_for_the_end();
  CHECK(QFile::exists(first));
}

TEST_CASE_FIXTURE(LiveWindow, "the ranks of a job are judged together, and shown one at a time") {
  record(puppet_script);
  add_records(first_step_of_rank(0));
  wait_for_queries(1);
  add_records(first_step_of_rank(1) + nan_step_records + end_record, "b");
  auto& ranks = find<QComboBox>("Process");
  wait_until([&] { return ranks.count() == 2 && ranks.itemText(1) == "rank 1: 1 error"; });
  CHECK(ranks.currentText() == "rank 0: no findings so far");
  CHECK(text_of("Job verdict") == "All 2 processes: 1 error");

  CHECK(find<QAbstractButton>("Troubled process").text() == "Found on rank 1");
  SUBCASE("chosen in the list") { press(ranks, Qt::Key_Down); }
  SUBCASE("chosen by its finding") { click("Troubled process"); }
  CHECK_FALSE(find<QAbstractButton>("Troubled process").isVisible());
  CHECK(listed_rules() == QStringList{"non-finite-gradient"});
  add_records(end_record);
  end_job();
  CHECK(investigation().trace().run.rank == 1);
  CHECK(investigation().diagnosis().coverage.gaps.empty());
  CHECK(QDir(run().place()).entryList(QDir::Files) == QStringList{"rank-0.wgtrace", "rank-1.wgtrace"});

  const QString folder = run().place();
  restart();
  REQUIRE_FALSE(window->open_path(folder));
  settle();
  CHECK(text_of("Job state") == "Finished");
  CHECK(text_of("Job verdict") == "All 2 processes: 1 error");
  CHECK(investigation().trace().run.rank == 1);
}

TEST_CASE_FIXTURE(LiveWindow, "ranks whose traces appear at the same moment are found") {
  write(first_step_of_rank(0) + end_record, "a.wgtrace");
  write(first_step_of_rank(1) + end_record, "b.wgtrace");
  record(R"(mv a.wgtrace b.wgtrace "$WHYGRAD_TRACE_DIR")");
  wait_for_the_end();
  CHECK(text_of("Job verdict") == "All 2 processes: healthy");
  CHECK(kept_traces().size() == 1);
}

TEST_CASE_FIXTURE(LiveWindow, "a trace that is being saved is followed to the name that it ends under") {
  write(QByteArray(first_step_records) + end_record, "run.wgtrace");
  QProcess outside;
  run_outside(outside, "run.wgtrace");
  add_records(first_step_records);
  wait_until([&] { return QFileInfo(path("run-2.wgtrace")).size() > 0; });
  REQUIRE_FALSE(window->open_path(path("run-2.wgtrace")));
  wait_for_queries(1);
  CHECK(text_of("Job state") == "Running");
  CHECK(investigation().running());

  add_records(QByteArray(nan_step_records) + end_record);
  end_job();
  CHECK(text_of("Job state") == "Finished");
  CHECK(run().shown_file() == path("run.wgtrace"));
  CHECK(listed_rules() == QStringList{"non-finite-gradient"});
  outside.waitForFinished();
}

TEST_CASE_FIXTURE(LiveWindow, "a name that a job saves to stands for that job from its start") {
  const QByteArray earlier = QByteArray(first_step_records) + nan_step_records + end_record;
  QString name = "run.wgtrace";
  SUBCASE("with no file yet") {}
  SUBCASE("with an earlier trace") { write(earlier, name); }
  SUBCASE("with an earlier trace, and one of a failed run beside it") {
    write(earlier, name);
    write(earlier, "run-2.wgtrace");
  }
  SUBCASE("with an earlier run in its folder") {
    name = "runs/";
    QDir(path("")).mkdir(name);
    write(earlier, "runs/process.wgtrace");
  }
  QProcess outside;
  run_outside(outside, name);
  recorders_file();
  REQUIRE_FALSE(window->open_path(path(name)));
  settle();
  CHECK(text_of("Job state") == "Running");
  CHECK(text_of("Instead of a graph").startsWith("Waiting for the job"));
  CHECK_FALSE(investigation().has_result());

  add_records(first_step_records);
  wait_for_queries(1);
  CHECK(investigation().running());
  add_records(end_record);
  end_job();
  CHECK(text_of("Job state") == "Finished");
  CHECK(text_of("Verdict") == "Healthy");
  outside.waitForFinished();
}

TEST_CASE_FIXTURE(LiveWindow, "an open trace gives way to a job that records it anew") {
  open(QByteArray(first_step_records) + nan_step_records + end_record, "run.wgtrace");
  QProcess outside;
  run_outside(outside, "run.wgtrace");
  wait_until([&] { return run().state() == LiveRun::State::running; });
  CHECK(listed_rules().isEmpty());

  SUBCASE("and fails between two looks") {
    add_records(QByteArray(first_step_records) + end_record);
    tell_job_to_end(3);
    outside.waitForFinished();
    wait_for_the_end();
    CHECK(text_of("Job state") == "Failed");
    CHECK(run().shown_file() == path("run-2.wgtrace"));
  }
  SUBCASE("and records nothing") {
    end_job();
    CHECK(fault().contains("ended without a trace"));
    outside.waitForFinished();
  }
  CHECK(listed_rules().isEmpty());
}

TEST_CASE_FIXTURE(LiveWindow, "a report of a running job says that it runs") {
  record_first_step();
  trigger("Copy report as Markdown");
  CHECK(QApplication::clipboard()->text().contains("the job is still running"));
  CHECK_FALSE(QApplication::clipboard()->text().contains("ends early"));
  end_job();
}

TEST_CASE_FIXTURE(LiveWindow, "in a folder, only the run that is being saved is followed") {
  QDir(path("")).mkdir("runs");
  write(QByteArray(first_step_records) + nan_step_records + end_record, "runs/process.wgtrace");
  QProcess outside;
  run_outside(outside, "runs/");
  add_records(first_step_records);
  wait_until([&] { return QFileInfo(path("runs/process.run-2.wgtrace")).size() > 0; });
  REQUIRE_FALSE(window->open_path(path("runs")));
  wait_for_queries(1);
  CHECK(run().diagnosis().processes.size() == 1);

  outside.kill();
  outside.waitForFinished();
  wait_for_the_end();
  CHECK(text_of("Job state") == "No longer written");
  wait_until([&] { return !QFile::exists(recorders_file()); });
}

TEST_CASE_FIXTURE(LiveWindow, "a trace that nothing claims ends early until it is seen to grow") {
  open(first_step_records, "copied.wgtrace");
  CHECK_FALSE(investigation().running());
  click_box("b");
  append(path("copied.wgtrace"), nan_step_records);
  wait_for_queries(2);
  CHECK(investigation().running());
  CHECK(selected_label() == "b");

  SUBCASE("to its end") {
    append(path("copied.wgtrace"), end_record);
    wait_for_the_end();
    CHECK_FALSE(investigation().trace().run.truncated);
  }
  SUBCASE("into nonsense") {
    append(path("copied.wgtrace"), "nonsense\n");
    wait_for_the_end();
    CHECK(fault().contains("Line 15 of the trace cannot be read"));
    CHECK(listed_rules().size() == 1);
  }
}

TEST_CASE_FIXTURE(LiveWindow, "the dialog starts a command, and remembers it without its secrets") {
  const auto field = [](QDialog& dialog, const char* name) { return dialog.findChild<QComboBox*>(name); };
  write("echo \"$MODE $1 $3\"", "my job.sh");
  in_record_dialog("Record a command", [&](QDialog& dialog) {
    field(dialog, "Interpreter")->setEditText("/bin/sh");
    dialog.findChild<QLineEdit*>("Folder")->setText(path(""));
    QTest::keyClicks(field(dialog, "Command"), "MODE=fast 'my job.sh' \"a b\" --hf-token hunter2");
  });
  REQUIRE(run().is_own_job());
  wait_for_the_end();
  CHECK(output().startsWith("fast a b hunter2\n"));
  CHECK_FALSE(read("settings.ini").contains("hunter2"));
  CHECK_FALSE(QFile::permissions(path("settings.ini")).testAnyFlags(QFile::ReadGroup | QFile::ReadOther));

  restart();
  CHECK(find<QAbstractButton>("sh MODE=fast 'my job.sh' \"a b\" --hf-token ***").isVisible());
  in_record_dialog("Record a command", [&](QDialog& dialog) {
    CHECK(field(dialog, "Interpreter")->currentText() == "/bin/sh");
    CHECK(QDir(dialog.findChild<QLineEdit*>("Folder")->text()) == QDir(path("")));
    dialog.accept();
    CHECK(dialog.findChild<QLabel*>("Command fault")->text().contains("type it again"));
  });
  CHECK(run().state() == LiveRun::State::none);
}

TEST_CASE("what looks like a secret is left out of a command, and nothing else") {
  qputenv("SOME_API_KEY", "opensesame");
  const std::pair<const char*, const char*> cases[] = {
      {"t.py --tokenizer gpt2 --max-tokens 5 lr=3e-4 'a  b' --token $HF_TOKEN", nullptr},
      {"t.py --use-auth --out runs/2024-01-01 --data s3://bucket/set", nullptr},
      {"t.py --api-key=x --password 'a b' wandb.key=y", "t.py --api-key=*** --password *** wandb.key=***"},
      {"HF_TOKEN=x t.py --db=postgres://me:pw@host/db", "HF_TOKEN=*** t.py --db=***"},
      {"t.py -x opensesame hf_abcdefghijklmnop 0123456789abcdef0123456789", "t.py -x *** *** ***"},
      {"sh -c 'login --password x; python t.py'", "sh -c ***"},
  };
  for (const auto& [typed, kept] : cases)
    CHECK(without_secrets({{}, typed, {}}).arguments == QString(kept ? kept : typed));
  qunsetenv("SOME_API_KEY");
}

TEST_CASE("a job is named by its script, also if that is mistyped") {
  CHECK(name_of({"/env/bin/python3", "src/trian.py"}, "/") == "trian.py");
  CHECK(name_of({"launch", "--token", "secret.py"}, "/") == "launch");
}

TEST_CASE("a command's words survive being remembered") {
  const QStringList words{"/env/bin/python", "it's.py", "", "$HOME", "a b", "*", "x;y", "\u00e9\n"};
  CHECK(words_of(command_of(words, "/")) == words);
  for (const char* faulty : {"a | b", "'a", "$(date)", "$NO_SUCH_VARIABLE", ""})
    CHECK_THROWS_AS(words_of({{}, faulty, "/"}), trace::InputError);
}

}  // namespace
}  // namespace whygrad::gui
