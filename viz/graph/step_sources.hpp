#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/steps.hpp"

namespace whygrad::graph {

// What is known of one source at the shown step. It points into the examination and the timeline.
struct StepSource {
  const analysis::SourceVerdict* identity = nullptr;  // for its name and value; it may be of another step
  const analysis::ModelPart* part = nullptr;
  const analysis::SourceVerdict* verdict = nullptr;  // of this very step, if that was kept and has the source
  const trace::Source* asked = nullptr;              // likewise, and only if the query reached it
  analysis::Reading norm;                            // stands in for a missing `verdict`
  analysis::Status status = analysis::Status::unknown;
  trace::ValueId drawn = trace::ValueId::none;  // in the graph that is shown, if that has it
  trace::VariableId variable = trace::VariableId::none;

  const std::string& name() const { return identity->name; }
};

// The sources of a query line at one step, whether that was recorded in full, only watched, or is known from
// a span of history alone: those that the step had, and those of the graph that stands for it.
class StepSources {
 public:
  // The examination and the timeline must outlive this.
  StepSources(const analysis::Examination& examination, const analysis::Timeline& timeline,
              const ShownStep& shown);

  const std::vector<StepSource>& all() const { return sources_; }
  // Null if there is none. A variable is found by any of its versions.
  const StepSource* find(trace::ValueId value) const;
  const StepSource* find(std::string_view path) const;

  // The shown step, or the steps around it that the trace does not tell apart.
  trace::Range period() const { return period_; }
  // Those that the gradients are of. A span of history may hold several periods.
  trace::Range gradient_steps() const { return gradient_steps_; }

 private:
  StepSource& add(const analysis::SourceVerdict& identity, const analysis::ModelPart& part);

  const trace::Trace& trace_;
  trace::Range period_;
  trace::Range gradient_steps_;
  std::vector<StepSource> sources_;
  std::map<trace::ValueId, std::size_t> by_value_;
  std::map<trace::VariableId, std::size_t> by_variable_;
  std::map<std::string_view, std::size_t> by_path_;
};

}  // namespace whygrad::graph
