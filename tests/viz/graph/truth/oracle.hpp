#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/trace/updates.hpp"

// The truth about one step, looked up in the Trace and the Diagnosis by plain searches. It shares no code
// with the pictures, and judges their words as a reader would.
namespace whygrad::graph::truth {

// What is known of a gradient. A statement may be vaguer than this, but must not say more.
struct Known {
  enum class Kind : std::uint8_t { unknown, none, exact, span };

  Kind kind = Kind::unknown;
  trace::Stats stats;        // `exact`
  trace::Extremes norms;     // `span`
  trace::Range steps;        // that it is of
  bool may_be_none = false;  // `unknown`: nothing was listed, as for what got no gradient
};

class Oracle {
 public:
  // `named` stands for its line, and for its pass where a step has several.
  Oracle(const analysis::Examination& examined, trace::QueryId named, std::int64_t shown);

  const analysis::Examination& examination;
  const trace::Trace& trace;
  trace::QueryId line;
  std::int64_t step;
  trace::QueryId kept = trace::QueryId::none;  // the line's pass in this step

  bool is_on_line(trace::QueryId query) const;
  bool has_own_graph() const { return kept != trace::QueryId::none && !trace.queries[kept].targets.empty(); }
  std::string type_of(trace::ValueId value) const;

  // The verdict in `query` of the source that has this value, or is another version of its variable.
  const analysis::SourceVerdict* verdict(trace::QueryId query, trace::ValueId value) const;
  // These two are of this step. `source` may be a verdict of any other; a tensor then goes by its name.
  const analysis::SourceVerdict* own_verdict(const analysis::SourceVerdict& source) const;
  Known gradient_of(const analysis::SourceVerdict& source) const;
  void narrow_by_kept_passes(Known& known, const analysis::SourceVerdict& source) const;
  // The norm of its `.grad` after the kept pass, where that is not what the pass sent.
  std::optional<double> total_of(trace::ValueId value) const;
  // All that came back to a value in a query, and each op's part of it.
  std::optional<trace::Stats> whole_gradient(trace::QueryId query, trace::ValueId value) const;
  std::vector<trace::Stats> gradient_parts(trace::QueryId query, trace::ValueId value) const;
  const trace::VariableUpdate* update_of(trace::ValueId value) const;
  // It is of this line, or of none, and has begun.
  bool may_hold(const analysis::Finding& finding) const;
};

std::vector<double> numbers_in(const std::string& text);
// To three significant digits.
bool agrees(double stated, double truth);
// The ends of a range, which may be rounded outwards to two digits.
bool encloses(const std::vector<double>& stated, double low, double high);
// Whether words such as `-4.67`, `norm 0.1 to 0.3`, `None` or `not measured` are true of a gradient. A lone
// element must have its sign, unless the words call the number a norm.
bool is_true_of(const std::string& words, const Known& gradient);

// The statements that were found false, and how many were looked at.
struct Audit {
  std::vector<std::string> faults;
  std::size_t claims = 0;

  void expect(bool is_true, const std::string& subject, const std::string& claim);
};

}  // namespace whygrad::graph::truth
