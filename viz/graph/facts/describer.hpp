#pragma once

#include <memory>
#include <set>
#include <vector>

#include "viz/graph/facts/source_writer.hpp"
#include "viz/graph/fold/outline.hpp"

namespace whygrad::graph::describing {

// Makes the Facts of one step. A call of the user's code is described as the picture shows it, as one box.
class Describer {
 public:
  Describer(const Picture& picture, const View& view);

  Facts describe(const Subject& subject, const trace::Inspection* inspection) const;
  SourceList list_sources() const;

 private:
  struct Draft {
    Facts facts;
    const trace::Inspection* inspection = nullptr;
    std::vector<const StepSource*> sources;  // those that the subject is or holds
    BoxId first = no_box;                    // the boxes that it covers
    BoxId last = no_box;
  };

  // In values.cpp.
  // `chosen` stands for a source that the drawn graph does not know as one.
  void describe_source(Draft& draft, const StepSource& source, trace::ValueId chosen) const;
  void describe_value(Draft& draft, trace::NodeId node, trace::ValueId value) const;
  void describe_variable(Draft& draft, trace::ValueId value) const;
  void describe_call(Draft& draft, trace::NodeId node, trace::ValueId value) const;
  void add_value_section(Draft& draft, trace::ValueId value, std::optional<std::int64_t> step,
                         const std::string& title, const std::string& name) const;
  void add_gradient_section(Draft& draft, trace::ValueId value, const std::string& title,
                            const std::string& name) const;
  void add_lost_gradient(Draft& draft, trace::ValueId value, const std::string& name) const;
  const trace::Inspection* inspection_of(const Draft& draft, trace::ValueId value) const;
  Span value_link(trace::ValueId value) const;

  // In groups.cpp.
  void describe_group(Draft& draft, const Member& group) const;
  bool describe_module(Draft& draft, const std::string& path) const;
  void describe_leaves(Draft& draft, std::vector<BoxId> leaves) const;
  bool is_weight(BoxId box) const;
  std::vector<BoxId> weights_read_by(const Member& group) const;
  const analysis::ModelPart* module_at(const std::string& path) const;
  std::string scope_title(trace::ScopeId scope) const;
  Phrase module_link(BoxId box) const;
  void add_parameters(Draft& draft, const std::vector<BoxId>& weights,
                      const analysis::ModelPart* module) const;

  // In findings.cpp.
  std::set<std::size_t> findings_concerning(const Draft& draft) const;
  void add_findings(Draft& draft, std::optional<std::size_t> selected) const;
  Phrase where_it_holds(std::size_t finding) const;

  std::int64_t drawn_step() const;

  Picture picture_;  // keeps the examination alive
  ShownStep shown_;
  std::shared_ptr<const Outline> outline_;
  std::shared_ptr<const analysis::Timeline> timeline_;
  const analysis::Examination& examination_;
  const trace::Trace& trace_;
  const BoxGraph& graph_;
  StepSources sources_;
  SourceWriter writer_;
  std::vector<bool> holds_;  // by finding
};

}  // namespace whygrad::graph::describing
