#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/autodiff/records.hpp"
#include "engine/trace/evidence.hpp"

namespace whygrad::autodiff {

struct RunState;

// Answers a Request during a second run. It is a tape that hears everything downstream of the probes'
// sources, cuts included. It answers each probe as soon as its values exist, while the program's gradient
// functions can still be called.
class RequestServer {
 public:
  RequestServer(RunState& run, trace::Request request);

  bool cares_about(std::span<const Tensor> inputs) const;
  void add(HeardOp op);
  // The outputs of a node that has just been traced.
  void saw(std::span<const Tensor> values);

  bool inspects(trace::ValueId value) const { return inspected_.contains(value); }
  void saw_query(trace::QueryId query, const std::unordered_map<trace::ValueId, Array>& gradients);

  // Whether the rest of the run could add nothing to the answers.
  bool is_done() const;
  trace::Answers take_answers();

 private:
  // A value that some probe names.
  struct Needed {
    Tensor tensor;
    bool is_source = false;
    std::size_t position = 0;  // in `records_`, when it was made
  };

  void answer(const trace::Probe& probe, trace::Query& query);
  Tensors tensors_of(const std::vector<trace::ValueId>& values) const;

  RunState& run_;
  std::vector<trace::Probe> probes_;
  trace::Answers answers_;
  // Each unanswered probe's last value and its index. The next to be answered is at the back.
  std::vector<std::pair<trace::ValueId, std::size_t>> waiting_;
  std::unordered_map<trace::ValueId, Needed> needed_;
  std::unordered_set<trace::ValueId> inspected_;
  std::unordered_map<trace::ValueId, Array> probed_gradients_;
  std::unordered_set<Key> downstream_;
  Records records_;
};

}  // namespace whygrad::autodiff
