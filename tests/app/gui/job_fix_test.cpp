#include <QAction>
#include <QDir>
#include <QPlainTextEdit>
#include <QPushButton>

#include "app/gui/fixes/fix_preview.hpp"
#include "tests/app/gui/window.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* detached_program = R"(import torch
w = torch.nn.Parameter(torch.tensor(2.0))
b = torch.nn.Parameter(torch.tensor(1.0))
optimizer = torch.optim.SGD([w, b], lr=0.1)
loss = w.detach() + b
loss.backward()
)";

constexpr const char* parameter_records =
    R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"frame","file":"train.py","span":[2]}
{"record":"frame","file":"train.py","span":[3]}
{"record":"frame","file":"train.py","span":[4]}
{"record":"frame","file":"train.py","span":[5]}
{"record":"frame","file":"train.py","span":[6]}
{"record":"frame","file":"train.py","span":[5,8,5,18]}
{"record":"tape","persistent":true}
{"record":"variable","name":"w","frame":0}
{"record":"variable","name":"b","frame":1}
{"record":"node","op":"Parameter","role":"variable","frame":0,"listening":[0],"outputs":[{"name":"w","dtype":"float32","variable":0}]}
{"record":"node","op":"Parameter","role":"variable","frame":1,"listening":[0],"outputs":[{"name":"b","dtype":"float32","variable":1}]}
{"record":"optimizer_setup","frame":2,"variables":[0,1]}
)";

constexpr const char* detached_records =
    R"json({"record":"source","file":"train.py","lines":{"5":"loss = w.detach() + b"}}
{"record":"node","op":"detach","call":".detach","frame":5,"listening":[0],"inputs":[{"from":0,"flow":"stop_gradient"}],"outputs":[{"dtype":"float32"}]}
{"record":"node","op":"add","frame":3,"listening":[0],"inputs":[2,1],"outputs":[{"name":"loss","dtype":"float32","stats":[1,0,0,0,3,3,3,3]}]}
{"record":"query","kind":"backward","tape":0,"frame":4,"moment":4,"targets":[3],"sources":[{"value":1,"gradient":[1,0,0,0,1,1,1,1]}]}
)json";

constexpr const char* attached_records = R"({"record":"source","file":"train.py","lines":{"5":"loss = w + b"}}
{"record":"node","op":"add","frame":3,"listening":[0],"inputs":[0,1],"outputs":[{"name":"loss","dtype":"float32","stats":[1,0,0,0,3,3,3,3]}]}
{"record":"query","kind":"backward","tape":0,"frame":4,"moment":3,"targets":[2],"sources":[{"value":0,"gradient":[1,0,0,0,1,1,1,1]},{"value":1,"gradient":[1,0,0,0,1,1,1,1]}]}
)";

constexpr const char* closing_records = R"({"record":"coverage","steps":1,"full":[[0,0]]}
{"record":"end"}
)";

// It does what Python and the recorder would, for whichever text of `train.py` it sees.
constexpr const char* recorder_stand_in = R"sh(echo run >> runs
[ -e broken ] && exit 3
while [ -e held ]; do sleep 0.02; done
printf 'train.py\0%s\0=' "$(pwd -P)/train.py" | cat - train.py > "$WHYGRAD_NOTES_DIR/a.loaded"
if grep -q detach train.py; then kind=detached; else kind=attached; fi
cat $kind.wgtrace > "$WHYGRAD_TRACE_DIR/a.wgtrace"
)sh";

class JobWindow : public Window {
 public:
  JobWindow() {
    qputenv("XDG_DATA_HOME", QFile::encodeName(path("data")));
    write(detached_program, "train.py");
    write(recorder_stand_in, "job.sh");
    write(QByteArray(parameter_records) + detached_records + closing_records, "detached.wgtrace");
    write(QByteArray(parameter_records) + attached_records + closing_records, "attached.wgtrace");
  }

  void record() {
    window->record({"sh", "job.sh"}, command_of({"sh", "job.sh"}, path("")));
    wait_for_the_job();
  }

  void wait_for_the_job() {
    wait_until([&] { return window->live_run().state() == LiveRun::State::ended; });
    settle();
  }

  QString start_proof(QMessageBox::StandardButton answer = QMessageBox::Yes) {
    return answering(answer, [&] { find<QPushButton>("Prove fix").click(); });
  }

  void prove() {
    start_proof();
    settle();
    INFO(find<QPlainTextEdit>("Job output").toPlainText());
    REQUIRE(find<QAction>("Apply fix").isEnabled());
  }
};

TEST_CASE_FIXTURE(JobWindow, "a job's fix is proved on request, written to its file, and undone") {
  record();
  CHECK(inspector_text().contains("+ loss = w + b\nNot proved. Proving it runs the command again."));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
  CHECK(start_proof(QMessageBox::Cancel).contains("again to prove"));
  CHECK(window->proofs().state() == Proofs::State::untried);

  prove();
  CHECK(read("train.py") == detached_program);
  CHECK(read("runs") == "run\n");
  trigger("Apply fix");
  CHECK(status_in_preview(compare::Side::old_run, "w") == analysis::Status::none);
  CHECK(status_in_preview(compare::Side::new_run, "w") == analysis::Status::ok);
  click("Apply");
  CHECK(read("train.py") == QByteArray(detached_program).replace(".detach()", ""));
  CHECK(applied_fix_text().contains("written to train.py. The recording is still that of the code before"));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());

  trigger("Undo");
  CHECK(read("train.py") == detached_program);
  apply_fix();
  click("Record again");
  wait_for_the_job();
  CHECK(listed_rules().isEmpty());
  click("Undo fix");
  CHECK(read("train.py") == detached_program);
}

TEST_CASE_FIXTURE(JobWindow, "a job's file that changed after the proof is left alone") {
  record();
  prove();
  const QByteArray edited = QByteArray(detached_program) + "print(loss)\n";
  write(edited, "train.py");
  apply_fix();
  CHECK(banner_message("Complaint").contains("Nothing was changed"));
  CHECK(read("train.py") == edited);
}

TEST_CASE_FIXTURE(JobWindow, "a job's proof that is stopped, or that cannot run the job, proves nothing") {
  record();
  write("", "held");
  start_proof();
  click("Stop proving");
  CHECK(window->proofs().state() == Proofs::State::untried);

  QFile::rename(path("held"), path("broken"));
  start_proof();
  settle();
  CHECK(inspector_text().contains("Not proved."));
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());

  QFile::remove(path("broken"));
  prove();
}

TEST_CASE_FIXTURE(JobWindow, "a saved trace shows its suggestion, and the command that proves it") {
  REQUIRE_FALSE(window->open_path(path("detached.wgtrace")));
  settle();
  CHECK(inspector_text().contains("+ loss = w + b\nNot proved."));
  CHECK(inspector_text().contains("whygrad run --diff --"));
  CHECK_FALSE(find<QAction>("Prove fixes").isEnabled());
  CHECK_FALSE(find<QAction>("Apply fix").isEnabled());
}

}  // namespace
}  // namespace whygrad::gui
