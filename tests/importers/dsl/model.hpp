#pragma once

#include <string>

#include <doctest/doctest.h>

#include "importers/dsl/decode.hpp"
#include "importers/dsl/run.hpp"

namespace whygrad::dsl::testing {

inline trace::Trace trace_of(const std::string& bytes, const RunOptions& options = {}) {
  return run(parse(decode(bytes), "model.py", options.limits), options).trace;
}

inline std::string output_of(const std::string& bytes) {
  const trace::Run ran = trace_of(bytes).run;
  return ran.failure ? ran.output + ran.failure->type + ": " + ran.failure->message : ran.output;
}

// `LINE:COLUMN message | help`, whether the model could not be read or failed as it ran.
inline std::string fault_of(const std::string& bytes, const RunOptions& options = {}) {
  const auto describe = [](const trace::Span& span, const std::string& message, const std::string& help) {
    return std::to_string(span.line) + ":" + std::to_string(span.column) + " " + message + " | " + help;
  };
  try {
    const trace::Trace trace = trace_of(bytes, options);
    if (!trace.run.failure) return "no fault";
    const trace::Failure& failure = *trace.run.failure;
    return describe(trace.location(failure.frame).span, failure.type + ": " + failure.message, failure.help);
  } catch (const trace::InputError& error) {
    return describe(error.span, error.what(), error.help);
  }
}

inline void check_fault(const std::string& bytes, const std::string& part, const RunOptions& options = {}) {
  const std::string fault = fault_of(bytes, options);
  CAPTURE(bytes.substr(0, 200));
  CAPTURE(fault);
  CHECK(fault.find(part) != std::string::npos);
}

inline std::string repeated(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

}  // namespace whygrad::dsl::testing
