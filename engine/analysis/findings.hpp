#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "engine/analysis/catalog.hpp"
#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/history/missing_gradient.hpp"

namespace whygrad::analysis {

// A rule's words for one cause. The message becomes "SOURCES SUFFER EFFECT: CAUSE".
struct Wording {
  std::string cause;
  std::string label;
  std::string reason;
  std::string help;
  std::vector<Label> related;
  std::vector<std::string> evidence;
  std::string lost;  // why no true gradient exists, if none does
  Journey journey;
  std::vector<std::string> frozen;        // as in Finding
  std::optional<bool> depends_on_values;  // of the data; set where that is not as usual for its rule
  Cure cure;                              // empty where only the author can know what is meant
};

// One source's share in a finding.
struct SourceFinding {
  std::string_view rule;
  Effect effect = Effect::none;
  std::optional<Severity> severity;      // if it is not the effect's usual one
  const Exemption* exemption = nullptr;  // makes it a note
  FrameId frame = FrameId::none;
  Wording wording;
  std::string source_name;  // empty if the finding concerns no source in particular
  ValueId source = ValueId::none;
  QueryId query = QueryId::none;
  NodeId node = NodeId::none;
  std::vector<ValueId> path;
  int repeats = 1;
  std::optional<std::int64_t> first_step;
  Ranges steps;  // as in Finding
  bool inferred = false;

  // A finding may have thousands of source findings and quotes few, so what takes a walk over the trace is
  // put off.
  std::function<void(SourceFinding&)> elaborate;
  std::function<std::vector<FurtherCut>()> further_cuts;
};

// Gathers source findings into one finding for each rule and line. The gravest gives it its words.
class Findings {
 public:
  explicit Findings(const Trace& trace, edits::SourceReader sources = {})
      : trace_(trace), sources_(std::move(sources)) {}

  void add(SourceFinding part);
  void add_for(const SourceVerdict& source, SourceFinding part);

  // In the order of their places.
  std::vector<Finding> finish() const;

 private:
  using Group = std::vector<SourceFinding>;

  Finding merge(const Group& group, const std::vector<std::string>& variables) const;

  const Trace& trace_;
  edits::SourceReader sources_;
  std::map<std::tuple<Symbol, int, int, std::string_view>, Group> groups_;  // by file, line, column and rule
};

}  // namespace whygrad::analysis
