#pragma once

#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/views/timeline.hpp"

// What the files that make a Timeline share.
namespace whygrad::analysis {

// The queries of one line, and which source of the Timeline each of their verdicts is about.
struct QueryLine {
  const Trace& trace;
  const Diagnosis& diagnosis;
  std::vector<QueryId> queries;
  std::vector<SourceNumbers> numbers;  // parallel to `queries`, and each to its verdict's sources
  bool stands_alone = true;            // the program has no other line that asks for gradients

  const Query& first() const { return trace.queries[queries.front()]; }
  const std::vector<SourceVerdict>& verdicts(QueryId query) const {
    return diagnosis.queries[row(query)].sources;
  }
};

// Numbers the line's sources, and sorts them into modules.
void add_model_parts(Timeline& timeline, QueryLine& line);

// These two come after the passes.
void add_spans(Timeline& timeline, const Trace& trace);
void add_updates(Timeline& timeline, const QueryLine& line);

}  // namespace whygrad::analysis
