#pragma once

#include <map>

#include "engine/analysis/views/finding_steps.hpp"
#include "engine/trace/updates.hpp"
#include "viz/graph/facts.hpp"
#include "viz/graph/step_sources.hpp"

namespace whygrad::graph::describing {

// Puts into words what is known of the sources at the shown step.
class SourceWriter {
 public:
  SourceWriter(const analysis::Examination& examination, const analysis::Timeline& timeline,
               const ShownStep& shown, const StepSources& sources);

  SourceFacts row(const StepSource& source) const;
  // With its `when` and `note`, and no rows yet.
  SourceList empty_list() const;
  // `inspected`: the contents of its gradient, if they were fetched.
  FactSection gradient_section(const StepSource& source, const trace::Contents* inspected) const;
  // Empty if the run measured no update at all.
  std::optional<FactSection> update_section(const StepSource& source) const;

  // `step 32`; empty in a run of one step.
  std::string when(trace::Range steps) const;
  bool has_several_steps() const { return !is_probe_ && timeline_.steps() > 1; }

 private:
  struct MeasuredUpdate {
    const trace::VariableUpdate* update = nullptr;
    std::optional<double> rate;
  };

  void read_updates();
  bool raised() const { return query_ != nullptr && query_->error; }
  bool has_updates() const { return !is_probe_ && !trace_.updates->steps.empty(); }
  analysis::Reading relative_update(const StepSource& source) const;
  std::optional<double> total_after_pass(const StepSource& source) const;
  Span status_span(const StepSource& source) const;
  Span gradient_span(const StepSource& source) const;

  const trace::Trace& trace_;
  const analysis::Timeline& timeline_;
  const StepSources& sources_;
  ShownStep shown_;
  const trace::Query* query_;  // of this very step, if it was kept
  bool is_probe_;
  analysis::Objections objections_;
  std::map<trace::VariableId, MeasuredUpdate> updates_;
};

}  // namespace whygrad::graph::describing
