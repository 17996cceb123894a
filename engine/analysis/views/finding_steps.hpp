#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "engine/analysis/diagnosis.hpp"

// A finding is of one query line and of some steps. Whatever shows another line or step must not repeat it.
namespace whygrad::analysis {

// Whether a finding is known to hold for the line of `query` at a step. It does from its first step on,
// unless its `steps` leave this one out or the step's own numbers contradict it. One that is of no query, as
// about an update, holds on every line.
bool holds_at(const Examination& examination, const Finding& finding, trace::QueryId query,
              std::int64_t step);

// The warnings and errors of one query line, by the sources that they name. A vanishing or wrong gradient, or
// one that moves no weight, has the status `ok`, which must not be the last word on it.
class Objections {
 public:
  // Those of the whole run.
  Objections(const Examination& examination, const trace::Query& query);
  // Those that hold at one step, less any that a source's status would show by itself.
  Objections(const Examination& examination, trace::QueryId query, std::int64_t step);

  // A rule, or empty.
  std::string_view against(const SourceVerdict& source) const;

 private:
  void add(const Finding& finding, const std::set<std::string_view>& but);
  void find_bystanders(const Examination& examination);

  const trace::Trace& trace_;
  // A source keeps its name from pass to pass, but a copy of a model has the same names. So the variables
  // that stood by when a finding first showed are kept apart.
  std::map<std::string_view, std::string_view> rules_by_name_;
  std::set<trace::QueryId> first_queries_;
  std::set<trace::VariableId> concerned_ = {trace::VariableId::none};
  std::set<trace::VariableId> bystanders_;
  std::map<trace::VariableId, std::string_view> rules_by_variable_;  // of findings without a query
};

}  // namespace whygrad::analysis
