#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"
#include "importers/trace/field.hpp"

namespace whygrad::trace_file {

// Turns records into a Trace, and lets nothing in that the analysis could trip over. Throws BadRecord.
class TraceBuilder {
 public:
  explicit TraceBuilder(const trace::Limits& limits) : limits_(limits) {}

  void add_header(const Field& header);
  void add(const Field& record);
  bool ended() const { return ended_; }
  // The rows as they were read, before `finish` has put them in order.
  const trace::Trace& unfinished() const { return trace_; }
  trace::HistorySpan history_span(const Field& record) const;
  trace::Trace finish() &&;

 private:
  void add_frame(const Field& record);
  void add_scope(const Field& record);
  void add_variable(const Field& record);
  void add_node(const Field& record);
  void add_binding(const Field& record);
  void add_tape(const Field& record);
  void add_watch(const Field& record);
  void add_pause(const Field& record);
  void add_query(const Field& record);
  void add_optimizer_setup(const Field& record);
  void add_optimizer_step(const Field& record);
  void add_gradient_read(const Field& record);
  void add_skipped_loss(const Field& record);
  void add_gradient_check(const Field& record);
  void add_lost_gradient(const Field& record);
  void add_component(const Field& record);
  void add_history(const Field& record);
  void add_coverage(const Field& record);
  void add_notice(const Field& record);
  void add_gap(const Field& record);
  void add_source_lines(const Field& record);
  void add_left_out(const Field& record);
  void add_frozen_value(const Field& record);
  void add_failure(const Field& record);
  void add_end(const Field& record);
  void amend_value(const Field& record);
  void amend_variable(const Field& record);
  void amend_scope(const Field& record);
  void amend_run(const Field& record);
  // Each of these passes over the kinds that are not its own.
  void add_objective_record(std::string_view kind, const Field& record);
  void add_gradient_use_record(std::string_view kind, const Field& record);
  void add_update_record(std::string_view kind, const Field& record);
  void add_weight_record(std::string_view kind, const Field& record);

  trace::Edge edge(const Field& field) const;
  trace::Value new_value(const Field& field);
  trace::Query query(const Field& record);
  trace::Source source(const Field& field);
  trace::BackwardStepDraft backward_step(const Field& field) const;
  std::vector<trace::BackwardStepDraft::Gradient> gradients(const Field& field) const;

  trace::Symbol symbol(const Field& field) { return trace_.intern(field.text()); }
  trace::FrameId frame(const Field& field) const;
  trace::Moment moment(const Field& field) const;
  trace::ValueId value(const Field& field) const;
  std::vector<trace::ValueId> values(const Field& field) const;
  trace::TapeId tape(const Field& field) const;

  void count_rows(std::size_t added);
  void give_every_variable_a_version();

  trace::Limits limits_;
  trace::Trace trace_;
  std::vector<trace::FrameId> frames_;  // by the file's ids, which count equal frames twice
  std::vector<int> scope_depths_;
  std::unordered_map<trace::Symbol, std::size_t> file_positions_;
  std::int64_t rows_ = 0;
  std::map<std::pair<std::string, trace::FrameId>, std::size_t> frozen_positions_;
  bool ended_ = false;
  bool fault_is_stated_ = false;
};

}  // namespace whygrad::trace_file
