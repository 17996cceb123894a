#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/views/query_line.hpp"
#include "engine/analysis/views/timeline_reading.hpp"

// One query line over the whole run: its loss, and the gradient and the updates of each source and module.
namespace whygrad::analysis {

// Steps of which the trace tells the same. A step with a kept query is a period of its own.
struct Period {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::vector<trace::QueryId> queries;  // the passes that were kept, in order
  bool is_full = false;                 // one of them was recorded op by op, so it has a graph
};

// Numbers of sources, from 0, in the order in which the line first had them.
using SourceNumbers = std::vector<std::uint32_t>;

// A source, a module or the whole model. A module's path is what the names of its sources begin with, up to
// a `.` or a `/`: `bert.encoder.layer.3`, `sequential/dense`. A source's path is its name, with a number if
// an earlier source of the line has that name too: `weight#2`.
struct ModelPart {
  std::string path;  // empty for the whole model
  std::size_t parent = 0;
  std::vector<std::size_t> children;  // in Timeline::parts
  SourceNumbers sources;              // all within it

  // These are a source's, as the line first had it.
  trace::ValueId value = trace::ValueId::none;
  trace::VariableId variable = trace::VariableId::none;
  std::int64_t elements = 0;
  bool lasts = false;       // it is one parameter throughout, so spans would list it
  bool flickers = false;    // it has come back from None more than once
  bool dies_often = false;  // it has turned zero more than once, and a recorder need not keep the next time
  std::optional<std::int64_t> idle_from;  // a finding says that nothing updates it from this step on

  bool is_source() const { return children.empty() && !sources.empty(); }
};

// Where a finding begins.
struct Onset {
  std::size_t finding = 0;  // in Diagnosis::findings
  std::int64_t step = 0;
  std::string rule;
  Severity severity = Severity::error;
  std::string message;    // plain text
  SourceNumbers sources;  // those that it names, ascending
};

// The Timeline's raw material: what one record of the trace tells of each source.
struct TimelineSample {
  trace::Range steps;
  trace::QueryId query = trace::QueryId::none;  // a kept pass
  trace::Range recorded;  // of a span: the steps of its record, which may be split into several samples
  Reading loss;
  std::vector<Reading> sources;  // by number
  SourceNumbers numbers;         // of a pass: those of the sources in its verdict, in order
  std::vector<double> weights;   // of an update: the norm of each source's weights, by number
};

struct Timeline {
  trace::QueryId query = trace::QueryId::none;  // the line's first
  std::vector<Period> periods;                  // ascending, from step 0 without a gap; none without a query
  std::vector<ModelPart> parts{1};              // the whole model comes first, and parents before children
  std::vector<Onset> onsets;                    // by step
  // `.grad` is not always what one pass sent: passes add up, or ranks average. Gradients are then of `.grad`.
  bool has_totals = false;
  std::string list_name;  // of the one model whose layers are only numbered: `model` for `0.weight`

  std::int64_t steps() const { return periods.empty() ? 0 : periods.back().last + 1; }
  // The nearest one for a step outside the run. There must be a period.
  const Period& period_at(std::int64_t step) const;
  // The step's own graph, else the latest before it, else the first after it; null if the line has none.
  const Period* graph_period(std::int64_t step) const;
  // The next step in a direction, +1 or -1, at which the trace has something else to tell; else `step`.
  std::int64_t next_stop(std::int64_t step, int direction) const;

  // Null if there is no such source or module. The empty path is the whole model.
  const ModelPart* find(std::string_view path) const;
  const ModelPart* find(trace::VariableId variable) const;
  const ModelPart& source(std::uint32_t number) const { return parts[source_parts[number]]; }
  // Null if the query is not of this line.
  const TimelineSample* pass(trace::QueryId id) const;

  // Exact where these steps were kept. Elsewhere the trace has only each source's extremes over a span of
  // steps, and the reading is of that whole span.
  Reading loss(trace::Range steps) const;
  // The norm of these sources' gradients taken together.
  Reading gradient(std::span<const std::uint32_t> sources, trace::Range steps) const;
  // The same in one kept pass.
  Reading gradient_in(std::span<const std::uint32_t> sources, trace::QueryId id) const;
  // Of those among these steps whose update was measured.
  Reading update(std::span<const std::uint32_t> sources, trace::Range steps) const;
  Reading reading(Measure measure, std::span<const std::uint32_t> sources, trace::Range steps) const;

  // What the functions above work from. Samples ascend by step.
  std::vector<std::size_t> source_parts;
  std::map<std::string, std::size_t, std::less<>> parts_by_path;
  std::vector<std::uint32_t> source_of_variable;  // trace::no_row for a variable that is no source
  std::vector<TimelineSample> passes;
  std::map<trace::FrameId, std::vector<TimelineSample>> spans;
  std::vector<TimelineSample> updates;
  std::vector<std::int64_t> skipped_losses;
  bool spans_have_norms = true;  // false in compiled code, where only replayed steps show gradients
};

// Of the line that made `query`. It is empty if there is no such query.
Timeline timeline_of(const Examination& examination, trace::QueryId query);

// Adds a span of a running job, or replaces the latest if it has the same first step. The cost does not grow
// with the run. `trace` is the one that the timeline was made from; a span of another line is ignored.
void extend(Timeline& timeline, const trace::Trace& trace, const trace::HistorySpan& span);

// Whether a path is that of `module`, or of something inside it. Everything is inside the empty path.
bool is_within(std::string_view path, std::string_view module);

}  // namespace whygrad::analysis
