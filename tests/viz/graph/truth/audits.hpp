#pragma once

#include "tests/viz/graph/truth/oracle.hpp"
#include "tests/viz/graph/truth/runs.hpp"
#include "viz/graph/charts.hpp"
#include "viz/graph/facts.hpp"

// Each reads one kind of output as a user would, and holds what it states against the oracle.
namespace whygrad::graph::truth {

void audit_scene(Audit& audit, const Oracle& oracle, const Scene& scene);

// `item` is of `scene`, and `facts` are those of `subject_of(item)`.
void audit_facts(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item,
                 const Facts& facts);
// `drawn`: the query whose graph is shown.
void audit_sources(Audit& audit, const Oracle& oracle, trace::QueryId drawn, const SourceList& list);
void audit_contents(Audit& audit, const std::string& subject, const trace::Stats& stats,
                    const trace::Contents& contents);

// What the timeline, a history and the chart by depth say of the oracle's step.
void audit_charts(Audit& audit, const Oracle& oracle, const analysis::Timeline& timeline, Dice& dice);
// One chart's cells in the column of that step. `path`, unless empty, is what they should be of.
void audit_cells(Audit& audit, const Oracle& oracle, const StepChart& chart, const std::string& path);

}  // namespace whygrad::graph::truth
