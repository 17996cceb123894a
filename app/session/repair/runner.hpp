#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/edits/source_reader.hpp"

// How the search for fixes has an edited program run: in the engine, or as a trial of the user's job.
namespace whygrad::session {

// Whole texts, as Source::text has them, by the path that a Trace gives to the file or cell.
using Texts = std::map<std::string, std::string>;

// One run of a program, diagnosed.
struct ExaminedRun {
  std::vector<analysis::Examination> processes;  // merged; their findings have the fixes that were proposed
  edits::SourceReader sources;                   // of the text that ran
  std::string
      problem;  // if it is not empty, why the run says nothing about its text: "the job did not start"
};

struct Trial {
  std::vector<edits::Edit> edits;  // of the original text; none for a plain run
  Texts texts;                     // the files that they change, with them made
  std::int64_t steps = 0;          // it may be ended once it has completed so many training steps
  // Late steps that have to be recorded op by op, as the first few are.
  std::optional<trace::Range> late_steps;
  int number = 0;       // from 1
  std::string purpose;  // "remove `.detach()`", "no edit, to see whether the first loss repeats"
};

class Runner {
 public:
  virtual ~Runner() = default;

  // A program that crashes is an ordinary result. Throws InputError if an edited text is no program.
  virtual ExaminedRun run(const Trial& trial) = 0;
  // A run has no effects, goes to the program's end and gives the same numbers each time, as in the engine.
  virtual bool is_pure() const { return false; }
};

}  // namespace whygrad::session
