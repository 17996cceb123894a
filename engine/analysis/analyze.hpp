#pragma once

#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/edits/source_reader.hpp"

namespace whygrad::analysis {

// Findings get fixes, none of them proved, in the files that `sources` gives.
Diagnosis analyze(const trace::Trace& trace, const std::vector<std::string>& ignored_rules = {},
                  const edits::SourceReader& sources = {});

// A probe that measures what a finding's sources lost. Its answer belongs in Evidence::lost_gradients.
struct LostGradientProbe {
  trace::QueryId query = trace::QueryId::none;
  trace::Probe probe;
};

std::vector<LostGradientProbe> lost_gradient_probes(const trace::Trace& trace, const Diagnosis& diagnosis);

// The first call of each function and layer.
std::vector<trace::ScopeId> components(const trace::Trace& trace);

// A probe of one of them. Its answer belongs in Evidence::components.
trace::Probe component_probe(const trace::Trace& trace, trace::ScopeId scope);

// Answers a probe from connectivity alone, for a trace that cannot be run again.
trace::Query answer_from_connectivity(const trace::Trace& trace, const trace::Probe& probe);

// Finds among any inputs the ranks of each run. Of such a run it keeps each finding once, names the ranks
// that have it, and tells which ranks are missing. Inputs that were merged before stay as they are.
void merge_ranks(std::vector<Examination>& inputs);

// For the processes of one command that have no rank: keeps a finding that they share once.
void merge_unranked(std::vector<Examination>& processes);

}  // namespace whygrad::analysis
