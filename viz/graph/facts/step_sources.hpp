#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/analysis/views/timeline.hpp"
#include "engine/trace/updates.hpp"
#include "viz/graph/facts.hpp"

namespace whygrad::graph::describing {

// What is known of one source at the shown step. All of it points into the examination.
struct StepSource {
  const analysis::SourceVerdict* identity = nullptr;  // for its name and value; it may be of another step
  const analysis::SourceVerdict* verdict = nullptr;   // of this very step
  const trace::Source* asked = nullptr;               // likewise; null if the query did not reach it
  const analysis::ModelPart* part = nullptr;          // in the timeline
  analysis::Reading norm;                             // stands in for a missing `verdict`
  const trace::VariableUpdate* update = nullptr;
  const trace::UpdateGroup* update_group = nullptr;
  trace::ValueId drawn = trace::ValueId::none;  // in the graph that is shown, if that has it
  trace::VariableId variable = trace::VariableId::none;
  analysis::Status status = analysis::Status::unknown;
  std::string_view objection;  // a rule

  const std::string& name() const { return identity->name; }
};

// The sources of a query line at one step, whether that was recorded in full, only watched, or is known from
// a span of history alone.
class StepSources {
 public:
  StepSources(const analysis::Examination& examination, const analysis::Timeline& timeline,
              const ShownStep& shown);

  const std::vector<StepSource>& all() const { return sources_; }
  // Null if there is none. A variable is found by any of its versions.
  const StepSource* find(trace::ValueId value) const;
  const StepSource* find(std::string_view name) const;

  SourceFacts row(const StepSource& source) const;
  // With its `when` and `note`, and no rows yet.
  SourceList empty_list() const;
  // `inspected`: the contents of its gradient, if they were fetched.
  FactSection gradient_section(const StepSource& source, const trace::Contents* inspected) const;
  // Empty if the run measured no update at all.
  std::optional<FactSection> update_section(const StepSource& source) const;

  // `step 32`; empty in a run of one step.
  std::string when(trace::Range steps) const;
  // The shown step, or the steps around it that the trace does not tell apart.
  trace::Range period() const { return period_; }
  bool has_several_steps() const { return has_several_steps_; }

 private:
  StepSource& add(const analysis::SourceVerdict& identity);
  void read_kept_query();
  void add_drawn_sources();
  void read_timeline();
  void read_updates();
  Span status_span(const StepSource& source) const;
  Span gradient_span(const StepSource& source) const;

  const analysis::Examination& examination_;
  const trace::Trace& trace_;
  const analysis::Timeline& timeline_;
  ShownStep shown_;
  trace::Range period_;
  trace::Range gradient_steps_;          // those that the gradients are of
  const trace::Query* query_ = nullptr;  // of this very step
  bool is_probe_ = false;
  bool has_several_steps_ = false;
  bool has_updates_ = false;
  std::vector<StepSource> sources_;
  std::map<trace::VariableId, std::size_t> by_variable_;
  std::map<trace::ValueId, std::size_t> by_value_;
  std::map<std::string_view, std::size_t> by_name_;
};

}  // namespace whygrad::graph::describing
