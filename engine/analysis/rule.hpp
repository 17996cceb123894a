#pragma once

#include <span>

#include <fmt/core.h>

#include "engine/analysis/catalog.hpp"
#include "engine/analysis/findings.hpp"
#include "engine/analysis/history/context.hpp"
#include "engine/analysis/history/verdicts.hpp"
#include "engine/analysis/made_up_data.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/unknown_origin.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

// Everything that a file in rules/ needs.
namespace whygrad::analysis {

// A cut, with what is needed to put it into words.
struct CutSite {
  const Trace& trace;
  const TraceIndex& index;
  const Query& query;
  const Routes& routes;
  Hop hop;

  const Node& node() const { return trace.nodes[hop.node]; }
};

// A rule has a `check` of its own, or it words one kind of cut, or both.
struct Rule {
  RuleInfo info;
  void (*check)(const AnalysisContext&, Findings&) = nullptr;
  Wording (*describe_cut)(const CutSite&) = nullptr;
  // Findings of these rules fold under one of this rule, if they begin no earlier and may share its sources.
  std::span<const std::string_view> explains;
};

std::span<const Rule* const> all_rules();
const Rule& rule_named(std::string_view name);

// Words a cut with the rule for its kind.
Wording describe_cut(const CutSite& site);

// A source finding with all that a missing gradient knows filled in. `describe` runs only if a finding takes
// its words.
SourceFinding finding_about(const AnalysisContext& context, const MissingGradient& missing,
                            std::string_view rule, FrameId frame, std::function<Wording()> describe);

// The cuts that a missing gradient's source will meet once its first fault is mended.
std::vector<FurtherCut> further_cuts(const AnalysisContext& context, const MissingGradient& missing);

// One finding for each cut that explains a missing gradient.
void report_cuts(const AnalysisContext& context, Findings& findings);

}  // namespace whygrad::analysis
