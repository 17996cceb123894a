#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/fix.hpp"
#include "engine/analysis/message.hpp"
#include "engine/trace/trace.hpp"

// What the analysis says about a Trace. Texts are lowercase sentences without a full stop, with code in
// backticks. They quote the user's names, so every output must escape them.
namespace whygrad::analysis {

enum class Severity : std::uint8_t { note, warning, error };
// `unknown`: a gradient exists, and was not measured.
enum class Status : std::uint8_t { ok, none, zero, non_finite, partial, unknown };

std::string_view to_string(Severity severity);
std::string_view to_string(Status status);

// A second place that a finding speaks of.
struct Label {
  trace::Location location;
  std::string text;
};

// Another fault in brief: a cut that will need mending too, or a consequence.
struct FurtherCut {
  std::string rule;
  std::string message;
  trace::Location location;
  trace::NodeId node = trace::NodeId::none;
};

// Why a finding is only a note.
struct AppliedExemption {
  std::string name;
  std::string reason;
};

// One stage on the way from the loss's inputs, through the gradient, to the weights.
struct Waypoint {
  std::string name;
  std::string detail;  // what was measured there
  trace::Location location;
  bool at_fault = false;
  bool dead_end = false;  // what it hands on does not arrive
};

// Each row's waypoints lead to all of the next row.
using Journey = std::vector<std::vector<Waypoint>>;

struct Finding {
  std::string rule;
  Severity severity = Severity::error;
  std::string fingerprint;  // the same after lines have moved or the file is renamed
  Message message;          // stands alone
  std::string reason;       // why this stops or spoils a gradient
  std::string help;         // the only words that propose a fix
  std::vector<Fix> fixes;   // the likeliest first. Once they were tried, only those that were proved
  trace::Location location;
  trace::FrameId frame = trace::FrameId::none;  // the same place, with its callers
  std::string module;  // the path of the library's layer in which `node` runs, if it does
  std::string label;   // goes beside the carets
  std::vector<Label> related;
  std::vector<std::string> evidence;  // measured facts, one a line
  std::vector<FurtherCut> also;
  std::vector<FurtherCut> consequences;
  std::optional<AppliedExemption> exemption;
  Journey journey;                  // for a fault that the graph of one query cannot show
  std::vector<std::string> frozen;  // the Python values that it blames for being frozen in a graph

  std::vector<std::string> sources;
  std::vector<trace::ValueId> source_values;    // parallel to `sources`
  trace::QueryId query = trace::QueryId::none;  // the first in which it shows
  trace::NodeId node = trace::NodeId::none;     // the op to blame, if there is one
  std::vector<trace::ValueId> path;             // from the first source through `node` to the target
  std::string lost;                             // `None; would be 6.0`, or why no true gradient exists

  int repeats = 1;                         // in how many queries or steps it shows
  std::optional<std::int64_t> first_step;  // set if the run began without it
  trace::Ranges steps;                     // set if it comes and goes: those in which it is known to hold
  std::vector<int> ranks;                  // in a run of several processes
  bool inferred = false;                   // the path has a link that was not observed
};

struct SourceVerdict {
  std::string name;
  trace::ValueId value = trace::ValueId::none;
  Status status = Status::ok;
  std::optional<trace::Stats> gradient;  // without the loss scale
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

// Something that could not be checked at all, and what to do about it.
struct CoverageGap {
  enum class Kind : std::uint8_t { recording, sources, truncated, ranks, limit };

  Kind kind = Kind::recording;
  std::string message;
  std::string help;
  trace::FrameId frame = trace::FrameId::none;

  bool operator==(const CoverageGap&) const = default;
};

// What was checked. `healthy` claims no more than this.
struct Coverage {
  std::int64_t steps = 0;
  bool steps_are_exact = true;  // else the run had at least so many
  trace::Ranges full;           // the steps recorded op by op; the others were only watched
  std::size_t sources = 0;
  std::vector<std::string> unmeasured;  // those of them whose gradient is unknown
  std::vector<int> ranks;               // those of this run that are among the inputs, ascending
  trace::Ranges missing_ranks;
  std::vector<CoverageGap> gaps;
  std::vector<std::string> made_up_datasets;  // as in Run, each once
  std::vector<std::string> left_out;          // the parts of loops that were skipped because of those

  bool operator==(const Coverage&) const = default;
};

struct Diagnosis {
  std::vector<Finding> findings;  // worst first, then by first step and place
  std::vector<Finding> ignored;   // silenced by a comment or an option
  std::vector<std::string> ignored_rules;
  std::vector<QueryVerdict> queries;  // one for each of the trace's
  std::vector<ComponentVerdict> components;
  Coverage coverage;
  bool failure_explained = false;  // the program crashed because of a finding
  // The worst finding that another process reports on behalf of this one.
  std::optional<Severity> reported_elsewhere;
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
  unchecked,  // an unexplained crash or a limit of the engine; or no finding, and no query or a gap
};

// Also if the engine stopped at one of its limits.
bool has_unexplained_crash(const Examination& examination);

// No query had a source, and no component was probed.
bool checked_nothing(const Diagnosis& diagnosis);

Outcome outcome(const Examination& examination, Severity fail_on = Severity::warning);

}  // namespace whygrad::analysis
