#pragma once

#include <map>
#include <set>

#include "viz/report/terminal.hpp"

// What the reports and the window say of a source. A vanishing or wrong gradient has the status `ok`, which
// must not be the last word on it.
namespace whygrad::report {

// Among more sources than this, those in trouble are listed first.
inline constexpr std::size_t most_sources_in_order = 16;

// The warnings and errors at the line of one query, by the sources that they concern.
class Objections {
 public:
  Objections(const analysis::Examination& examination, const trace::Query& query);

  // A rule, or empty.
  std::string_view against(const analysis::SourceVerdict& source) const;

 private:
  trace::VariableId variable_of(trace::ValueId value) const;

  const trace::Trace& trace_;
  // A source keeps its name from pass to pass, but a copy of a model has the same names. So the variables
  // that stood by when a finding first showed are kept apart.
  std::map<std::string_view, std::string_view> rules_by_name_;
  std::set<trace::VariableId> bystanders_;
};

// `objection` is a rule, or empty.
Cell status_cell(const trace::Query& query, analysis::Status status, std::string_view objection);

}  // namespace whygrad::report
