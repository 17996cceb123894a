#pragma once

#include <span>

#include <fmt/core.h>

#include "engine/analysis/catalog.hpp"
#include "engine/analysis/findings.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/study/study.hpp"
#include "engine/analysis/study/verdicts.hpp"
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
  void (*check)(const Study&, Findings&) = nullptr;
  Wording (*describe_cut)(const CutSite&) = nullptr;
};

std::span<const Rule* const> all_rules();

// Words a cut with the rule for its kind.
Wording describe_cut(const CutSite& site);

// A complaint with all that a shortfall knows filled in. `describe` runs only if a finding takes its words.
Complaint complaint_about(const Study& study, const Shortfall& shortfall, std::string_view rule,
                          FrameId frame, std::function<Wording()> describe);

// The cuts that a shortfall's source will meet once its first fault is mended.
std::vector<FurtherCut> further_cuts(const Study& study, const Shortfall& shortfall);

// One finding for each cut that explains a shortfall.
void report_cuts(const Study& study, Findings& findings);

}  // namespace whygrad::analysis
