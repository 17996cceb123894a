#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/trace.hpp"

// What the analysis says about a Trace. Texts are lowercase sentences without a full stop, with code in
// backticks. They quote the user's names, so every output must escape them.
namespace whygrad::analysis {

enum class Severity : std::uint8_t { note, warning, error };
enum class Status : std::uint8_t { ok, none, zero, non_finite, partial };

std::string_view to_string(Severity severity);
std::string_view to_string(Status status);

// A second place that a finding speaks of.
struct Label {
  trace::Location location;
  std::string text;
};

// Another cut that will need mending too.
struct FurtherCut {
  std::string rule;
  std::string message;
  trace::Location location;
  trace::NodeId node = trace::NodeId::none;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::error;
  std::string message;  // stands alone
  std::string reason;   // why this stops or spoils a gradient
  std::string help;     // the only part that proposes a fix
  trace::Location location;
  trace::FrameId frame = trace::FrameId::none;  // the same place, with its callers
  std::string label;                            // goes beside the carets
  std::vector<Label> related;
  std::vector<std::string> evidence;  // measured facts, one a line
  std::vector<FurtherCut> also;

  std::vector<std::string> sources;
  std::vector<trace::ValueId> source_values;    // parallel to `sources`
  trace::QueryId query = trace::QueryId::none;  // the first in which it shows
  trace::NodeId node = trace::NodeId::none;     // the op to blame, if there is one
  std::vector<trace::ValueId> path;             // from the first source through `node` to the target
  std::string lost;                             // `None; would be 6.0`, or why no true gradient exists

  int repeats = 1;                         // in how many queries or steps it shows
  std::optional<std::int64_t> first_step;  // set if the run began without it
  std::vector<int> ranks;                  // in a run of several processes
  bool inferred = false;                   // the path has a link that was not observed
};

struct SourceVerdict {
  std::string name;
  trace::ValueId value = trace::ValueId::none;
  Status status = Status::ok;
  std::optional<trace::Stats> gradient;
};

// Begins with the query's own sources, in order. A `backward()` adds those that it should have reached.
struct QueryVerdict {
  std::vector<SourceVerdict> sources;
};

struct ComponentVerdict {
  trace::ScopeId scope = trace::ScopeId::none;
  std::string name;
  std::vector<SourceVerdict> inputs;
  std::vector<SourceVerdict> variables;
  std::vector<FurtherCut> causes;  // empty if the gradient reaches all of them
};

struct Diagnosis {
  std::vector<Finding> findings;      // worst first, then by place
  std::vector<Finding> ignored;       // silenced by a comment or an option
  std::vector<QueryVerdict> queries;  // one for each of the trace's
  std::vector<ComponentVerdict> components;
  bool failure_explained = false;  // the program crashed because of a finding
};

// One input, run and diagnosed: what reports and the window show.
struct Examination {
  std::string name;
  std::shared_ptr<const trace::Trace> trace;
  Diagnosis diagnosis;
};

enum class Outcome : std::uint8_t {
  healthy,
  findings,
  unchecked,  // no query was made, or the program failed for a reason that no finding explains
};

Outcome outcome(const Examination& examination, Severity fail_on = Severity::warning);

}  // namespace whygrad::analysis
