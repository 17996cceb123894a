#pragma once

#include <memory>

#include "app/gui/fixes/job_proof.hpp"
#include "app/gui/fixes/proof_result.hpp"
#include "app/gui/state/worker.hpp"
#include "app/session/session.hpp"

namespace whygrad::gui {

class AppliedFixes;
class Document;
class Investigation;
class LiveRun;

// Proves the fixes of the findings that are shown, and knows for how long that holds. A model's are proved
// unasked, once its graph is drawn. A job's are proved only by `start`, since that runs its command again.
class Proofs final : public QObject {
  Q_OBJECT

 public:
  enum class State : std::uint8_t {
    untried,
    proving,
    tried,
    outdated,         // the code is no longer what ran
    job_running,      // the job has to end first
    without_command,  // a trace that this window did not record
  };

  Proofs(Investigation& investigation, const Document& document, LiveRun& run, const AppliedFixes& applied);

  void start();
  void stop();

  State state() const { return state_; }
  bool is_of_a_job() const;
  // Why the last proof came to no end. Empty if it did, or was stopped.
  const QString& fault() const { return fault_; }
  // Null unless the state is `tried`.
  std::shared_ptr<const ProofResult> result() const { return state_ == State::tried ? result_ : nullptr; }

  // As they were tried, with the proved ones first, or else as they were proposed.
  const std::vector<analysis::Fix>& fixes_of(const analysis::Finding& finding) const;
  std::size_t proved_count(const analysis::Finding& finding) const;
  // Whether `start` would do anything. A job may go otherwise the next time, so it can be tried again.
  bool can_start() const;
  // The examination that is shown, with those fixes. It needs a result.
  analysis::Examination examination() const;

 Q_SIGNALS:
  void changed();

 private:
  bool has_unproved_fix() const;
  void follow_result();
  void prove_in_engine();
  void prove_with_job();
  void take(std::shared_ptr<const ProofResult> result, const QString& fault);
  void forget();
  State find_state() const;
  void update_state();

  Investigation& investigation_;
  const Document& document_;
  LiveRun& run_;
  const AppliedFixes& applied_;

  State state_ = State::untried;
  std::shared_ptr<const session::Input> input_;  // of the model's run that is shown
  bool text_has_moved_on_ = false;
  std::size_t written_before_job_ = 0;  // how many fixes the files had when it began
  std::shared_ptr<const ProofResult> result_;
  QString fault_;
  Worker worker_;
  std::unique_ptr<JobProof> job_proof_;
};

}  // namespace whygrad::gui
