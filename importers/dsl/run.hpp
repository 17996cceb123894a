#pragma once

#include "engine/trace/trace.hpp"
#include "importers/dsl/program.hpp"
#include "importers/dsl/runtime/run_options.hpp"

namespace whygrad::dsl {

struct RunResult {
  trace::Trace trace;
  trace::Answers answers;
};

// Runs a model in the engine. A fault of the model throws nothing: it ends the trace with `Run::failure`.
RunResult run(const Program& program, const RunOptions& options = {});

}  // namespace whygrad::dsl
