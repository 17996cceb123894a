#pragma once

#include <QTemporaryDir>
#include <memory>

#include "app/gui/fixes/proof_result.hpp"
#include "app/gui/live/job_process.hpp"

namespace whygrad::gui {

class LiveRun;

// Proves the fixes of the window's job, which has ended, by starting `whygrad run --diff` on its command.
// What that prints follows the job's own output.
class JobProof final : public QObject {
  Q_OBJECT

 public:
  // Throws InputError.
  JobProof(LiveRun& run, const trace::Limits& limits);

  // As Ctrl-C would, and the second time for certain.
  void stop();
  bool is_running() const { return process_.is_alive(); }

 Q_SIGNALS:
  // Without a result, `fault` says why, unless it was stopped.
  void ended(std::shared_ptr<const whygrad::gui::ProofResult> result, const QString& fault);

 private:
  void conclude();

  LiveRun& run_;
  trace::Limits limits_;
  std::shared_ptr<QTemporaryDir> folder_;  // the result keeps it, for the traces of the trials
  JobProcess process_;
  bool was_stopped_ = false;
};

}  // namespace whygrad::gui
