#include "app/gui/fixes/proofs.hpp"

#include <algorithm>
#include <utility>

#include "app/gui/fixes/applied_fixes.hpp"
#include "app/gui/live/live_run.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/source/document.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/gui/state/probes.hpp"
#include "app/session/files/edited_bytes.hpp"
#include "app/session/repair/repair.hpp"

namespace whygrad::gui {
namespace {

// It has a session of its own, since the window's may be answering a probe on another thread.
ProofResult try_in_engine(const session::FileAsRead& file, session::Options options,
                          trace::Progress& progress) {
  const session::Input input{file.name, file.bytes};
  options.components = false;
  options.progress = &progress;
  session::Session session(input, options);
  if (!progress.cancelled) session.prove_fixes(session::Effort::thorough, &progress);
  ProofResult result{session::tried_fixes_of({session.examination()}, {file})};
  result.run_after = [input, options](const analysis::Finding& finding, std::size_t fix,
                                      trace::Progress& later) {
    session::Options stoppable = options;
    stoppable.progress = &later;
    return session::examine(session::edited_bytes(input, finding.fixes.at(fix).edits, options.limits),
                            input.name, stoppable);
  };
  return result;
}

}  // namespace

Proofs::Proofs(Investigation& investigation, const Document& document, LiveRun& run,
               const AppliedFixes& applied)
    : investigation_(investigation), document_(document), run_(run), applied_(applied) {
  const auto leave_text = [this] {
    if (!input_ || std::exchange(text_has_moved_on_, true)) return;
    forget();
    update_state();
  };
  connect(&document, &Document::edited, this, leave_text);
  connect(&document, &Document::reloaded, this, leave_text);
  connect(&investigation, &Investigation::result_changed, this, &Proofs::follow_result);
  connect(&run, &LiveRun::changed, this, &Proofs::update_state);
  connect(&applied, &AppliedFixes::changed, this, &Proofs::update_state);
  connect(&worker_, &Worker::failed, this, [this](const QString& message) { take(nullptr, message); });
}

bool Proofs::is_of_a_job() const { return run_.is_own_job(); }

void Proofs::follow_result() {
  const bool has_result = investigation_.has_result();
  const auto input = has_result && investigation_.can_run_again() ? investigation_.examined_input() : nullptr;
  if (has_result && input == input_) return update_state();
  forget();
  input_ = input;
  if (!has_result) written_before_job_ = applied_.written_count();
  // The user may have typed on while it ran.
  text_has_moved_on_ = input_ && document_.bytes().toStdString() != input_->bytes;
  update_state();
  if (input_) start();
}

void Proofs::start() {
  if (!can_start()) return;
  fault_.clear();
  if (input_) {
    prove_in_engine();
  } else {
    prove_with_job();
  }
  state_ = find_state();
  Q_EMIT changed();
}

// The job runs on another thread, and uses `this` only in its delivery.
void Proofs::prove_in_engine() {
  worker_.start([this, input = input_, options = investigation_.options(),
                 path = to_path(document_.path())](trace::Progress& progress) -> Worker::Delivery {
    return [this, result = std::make_shared<const ProofResult>(try_in_engine(
                      {input->name, path, input->bytes}, options, progress))] { take(result, {}); };
  });
}

void Proofs::prove_with_job() {
  try {
    job_proof_ = std::make_unique<JobProof>(run_, investigation_.options().limits);
  } catch (const trace::InputError& error) {
    fault_ = to_qt(error.what());
    return;
  }
  connect(job_proof_.get(), &JobProof::ended, this, &Proofs::take);
}

void Proofs::take(std::shared_ptr<const ProofResult> result, const QString& fault) {
  if (result) result_ = std::move(result);
  fault_ = fault;
  update_state();
}

void Proofs::stop() {
  worker_.cancel();
  if (job_proof_) job_proof_->stop();
  update_state();
}

void Proofs::forget() {
  worker_.cancel();
  job_proof_.reset();
  result_.reset();
  fault_.clear();
}

Proofs::State Proofs::find_state() const {
  if (!input_ && !run_.is_own_job()) return State::without_command;
  if (run_.has_living_job()) return State::job_running;
  if (worker_.busy() || (job_proof_ && job_proof_->is_running())) return State::proving;
  if (input_ ? text_has_moved_on_ : applied_.written_count() != written_before_job_) return State::outdated;
  return result_ ? State::tried : State::untried;
}

void Proofs::update_state() {
  const State now = find_state();
  if (std::exchange(state_, now) != now) Q_EMIT changed();
}

const std::vector<analysis::Fix>& Proofs::fixes_of(const analysis::Finding& finding) const {
  // The program never asks for a probe's gradient, so no run of it could prove anything.
  static const std::vector<analysis::Fix> none;
  if (found_by_probe(investigation_.trace(), finding)) return none;
  if (state_ != State::tried) return finding.fixes;
  const auto tried = result_->by_fingerprint.find(finding.fingerprint);
  return tried != result_->by_fingerprint.end() ? tried->second : finding.fixes;
}

std::size_t Proofs::proved_count(const analysis::Finding& finding) const {
  return static_cast<std::size_t>(std::ranges::count_if(fixes_of(finding), &analysis::Fix::proved));
}

bool Proofs::can_start() const {
  return (state_ == State::untried || (state_ == State::tried && is_of_a_job())) && has_unproved_fix();
}

bool Proofs::has_unproved_fix() const {
  const auto has_one = [this](const analysis::Finding& finding) {
    return !fixes_of(finding).empty() && proved_count(finding) == 0;
  };
  return investigation_.has_result() && std::ranges::any_of(investigation_.diagnosis().findings, has_one);
}

analysis::Examination Proofs::examination() const {
  analysis::Examination shown = investigation_.examination();
  for (analysis::Finding& finding : shown.diagnosis.findings) finding.fixes = std::vector(fixes_of(finding));
  return shown;
}

}  // namespace whygrad::gui
