#pragma once

#include "app/session/repair/repair.hpp"
#include "app/session/session.hpp"

namespace whygrad::session {

// Runs a session's script or notebook with other text, and with the session's options. No file is touched.
class EngineRunner final : public Runner {
 public:
  // The session must outlive the runner, and be able to run again.
  EngineRunner(const Session& session, Effort effort, trace::Progress* progress)
      : session_(session), effort_(effort), progress_(progress) {}

  ExaminedRun run(const Trial& trial) override;
  bool is_pure() const override { return true; }

 private:
  const Session& session_;
  Effort effort_;
  trace::Progress* progress_;
};

// Throws InputError.
dsl::Program edited_program(const dsl::Program& program, const Texts& texts, const trace::Limits& limits);

}  // namespace whygrad::session
