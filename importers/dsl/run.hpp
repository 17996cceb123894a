#pragma once

#include <optional>

#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"
#include "importers/dsl/program.hpp"

namespace whygrad::dsl {

struct RunOptions {
  std::optional<bool> zero_filled;  // overrides each query's `unconnected_gradients`
  trace::Limits limits;
  trace::Progress* progress = nullptr;
  trace::Request request;
};

struct RunResult {
  trace::Trace trace;
  trace::Answers answers;
};

// Runs a model in the engine. A fault of the model throws nothing: it ends the trace with `Run::failure`.
RunResult run(const Program& program, const RunOptions& options = {});

}  // namespace whygrad::dsl
