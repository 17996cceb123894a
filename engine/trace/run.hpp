#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/ids.hpp"
#include "engine/trace/ranges.hpp"

// What a Trace says of the run as a whole: who made it, how much of it was seen, and how it ended.
namespace whygrad::trace {

// Whose words the messages use.
enum class Dialect : std::uint8_t { tensorflow, pytorch };

// The class of a crash, which decides whether a finding can explain it.
enum class FailureFault : std::uint8_t {
  other,
  query,              // it is the exception that a gradient query raised, perhaps wrapped
  missing_gradient,   // the program tripped over None, or an optimizer or a reducer complained of one
  non_finite,         // it complained of NaN or infinity
  invalid_values,     // an op refused its input's values without naming NaN
  not_a_variable,     // `assign` on a tensor
  value_in_graph,     // while a function was traced, Python asked for a tensor's contents
  variable_in_graph,  // a traced function made a variable on more than its first call
  escaped_graph,      // a tensor was used outside the graph, branch or loop that made it
  engine_limit,       // the engine cannot run what may well be a correct program
};

// The exception that ended the program.
struct Failure {
  std::string type;
  std::string message;
  std::string help;
  FrameId frame = FrameId::none;
  FailureFault fault = FailureFault::other;
};

// Whether a program's own words complain of NaN or infinity. Only whole words count: `isnan` and `Inf`, but
// not `info`.
bool speaks_of_non_finite(std::string_view text);
// The same for a gradient that is None.
bool speaks_of_missing_gradient(std::string_view text);

// Something the reader should know about how the trace was made: synthetic weights, code that was not seen.
struct Notice {
  std::string message;
  FrameId frame = FrameId::none;
};

// Something that the producer could not check at all, so that the run cannot be called healthy.
struct Gap {
  std::string message;
  std::string help;
  FrameId frame = FrameId::none;
};

// A Python value that a compiled function read when it was traced, and that has changed since. The function
// goes on using the old one.
struct FrozenValue {
  std::string name;               // `warmup`, `self.beta`, `base.trainable`
  std::string traced;             // as Python prints it
  std::string current;            // at the latest call
  std::string function;           // the compiled one
  FrameId frame = FrameId::none;  // where it was read
};

struct RecordedSteps {
  std::int64_t count = 0;  // training steps begun
  Ranges full;             // those recorded op by op; the others were only watched
};

struct Run {
  Dialect dialect = Dialect::tensorflow;
  std::string producer;    // `whygrad engine`, `torch 2.10.0`
  bool recorded = false;   // a real program's trace
  bool truncated = false;  // the file ends early
  bool stopped = false;    // whygrad ended the program, as an option asked
  std::optional<int> rank;
  std::optional<int> world_size;       // above `rank`
  std::optional<RecordedSteps> steps;  // if the producer counted them
  std::string output;                  // what a model printed in the engine
  std::optional<Failure> failure;
  std::vector<Notice> notices;
  std::vector<Gap> gaps;
  std::vector<Notice> left_out;  // the parts of loops that the engine skipped, as their data is made up
  std::vector<FrozenValue> frozen_values;
  std::vector<std::string> made_up_datasets;  // `mnist`: the engine supplied only the shapes and types

  // Ctrl-C is a normal way to end a training run.
  bool interrupted() const { return recorded && failure && failure->type == "KeyboardInterrupt"; }
  bool crashed() const { return failure && !interrupted(); }
  bool hit_a_limit() const { return failure && failure->fault == FailureFault::engine_limit; }
};

}  // namespace whygrad::trace
