#pragma once

#include "app/session/repair/repair.hpp"
#include "app/session/session.hpp"

namespace whygrad::session {

// Runs a session's script or notebook with edits, and with the session's options. No file is touched, but
// what runs are the very bytes that would be written.
class EngineRunner final : public Runner {
 public:
  // The session must outlive the runner, and its findings must have fixes.
  EngineRunner(const Session& session, Effort effort, trace::Progress* progress)
      : session_(session), effort_(effort), progress_(progress) {}

  ExaminedRun run(const Trial& trial) override;
  bool is_pure() const override { return true; }

 private:
  const Session& session_;
  Effort effort_;
  trace::Progress* progress_;
  double spent_ = 0;  // in ops on tiny tensors, or what takes as long
};

}  // namespace whygrad::session
