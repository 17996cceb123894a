#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/views/timeline_reading.hpp"

// What changed between two runs. Texts are written as a Diagnosis's are, and call the runs OLD and NEW.
namespace whygrad::compare {

enum class Side : std::uint8_t { old_run, new_run };

inline constexpr Side sides[] = {Side::old_run, Side::new_run};

constexpr Side other(Side side) { return side == Side::old_run ? Side::new_run : Side::old_run; }
constexpr std::string_view side_name(Side side) { return side == Side::old_run ? "OLD" : "NEW"; }

template <typename Each>
struct Both {
  Each before{};
  Each after{};

  Each& operator[](Side side) { return side == Side::old_run ? before : after; }
  const Each& operator[](Side side) const { return side == Side::old_run ? before : after; }
};

struct ComparedRun {
  std::string name;
  std::vector<analysis::Examination> processes;  // never empty
  std::string caveat;                            // what was left out of the input
};

// Where something is in one of the runs, or where it would be.
struct Place {
  std::size_t process = 0;
  trace::QueryId query = trace::QueryId::none;
  std::optional<std::int64_t> step;
  trace::NodeId node = trace::NodeId::none;
  std::string source;  // to show if there is no node to show
  trace::Location location;
  std::optional<std::size_t> finding;  // in Diagnosis::findings
  bool is_in_update = false;           // `node` makes or updates `source`, and is no op of the query's graph
};

enum class Fate : std::uint8_t {
  added,
  gone,
  undecided,  // OLD has it, and NEW could not have shown it
  kept,
};

// At least one of the places has a finding. A kept one may have only one, if the other run mentions it under
// another finding or silences it.
struct FindingChange {
  Fate fate = Fate::kept;
  Both<Place> places;
  std::string remark;
  bool fails = false;  // it is grave enough to count in NEW, and OLD lacks it or has it too mild to count

  // The run whose finding stands for it.
  Side side() const {
    return fate == Fate::added || (fate == Fate::kept && places.after.finding) ? Side::new_run
                                                                               : Side::old_run;
  }
};

enum class GradientKind : std::uint8_t { finite, zero, none, frozen, non_finite, unmeasured, absent };

// `finite`, `zero`, `None`, `frozen`, `NaN or infinite`, `not measured`, `absent`
std::string_view to_string(GradientKind kind);

struct SourceState {
  std::string name;  // empty if it is absent
  GradientKind kind = GradientKind::absent;
  std::int64_t since = 0;      // it is of that kind from this step to the last that both runs have
  std::optional<double> peak;  // its largest norm in those steps, if it is finite
  trace::Range peak_steps;
};

// Sources of one query line that changed in the same way.
struct SourceChange {
  Both<GradientKind> kinds;  // equal for a change of size
  std::vector<Both<SourceState>> members;
  std::vector<std::string> patterns;  // few that match the members' names and no other source's
  trace::Range steps;                 // those compared
  Both<Place> places;
};

struct OpParting {
  enum class Kind : std::uint8_t { structure, values, gradient };

  Kind kind = Kind::structure;
  std::int64_t step = 0;  // the first whose loss or gradient depends on it
  std::string text;
  Both<Place> places;
};

struct StepParting {
  trace::Range steps;  // several, where a recording keeps only their extremes
  std::string text;
  Both<Place> places;
};

struct Losses {
  Both<Place> lines;
  Both<std::vector<analysis::Reading>> readings;  // by step; one of several steps may overlap a kept one
};

enum class Verdict : std::uint8_t { no_new_findings, new_findings, unchecked };

struct Comparison {
  Both<ComparedRun> runs;
  Verdict verdict = Verdict::no_new_findings;
  Side unchecked = Side::new_run;       // the run that Verdict::unchecked is about
  std::vector<FindingChange> findings;  // by fate, then worst first
  std::vector<SourceChange> sources;
  std::vector<Both<std::string>> renamed;  // sources that are taken to be the same
  // The first difference of structure. Before it, that of values, if it comes in an earlier step.
  std::vector<OpParting> ops;
  std::optional<StepParting> step;
  std::vector<Losses> losses;  // of each query line that both runs have, in their first processes
  std::int64_t common_steps = 0;
  trace::Ranges steps_by_op;          // those in which ops were compared
  std::vector<std::string> left_out;  // what could not be compared

  const analysis::Examination& process(Side side, const Place& place) const {
    return runs[side].processes[place.process];
  }
  // Null if that run has none.
  const analysis::Finding* finding(const FindingChange& change, Side side) const;
};

// A finding counts from `fail_on` up.
Comparison compare_runs(Both<ComparedRun> runs, analysis::Severity fail_on = analysis::Severity::warning);

}  // namespace whygrad::compare
