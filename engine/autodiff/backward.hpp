#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/autodiff/records.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

// The part of a list of records that a gradient may cross.
struct Route {
  Records& records;
  std::size_t begin = 0;
  std::size_t end = 0;
  // Whether the record at a position owes one of its inputs a gradient.
  std::function<bool(const Record&, std::size_t position, std::size_t input)> owes;
  bool frees_records = false;  // as it passes them
  // A source that is a variable means that version alone, and a cut that is on the route is bridged.
  bool is_probe = false;
};

// The route of a tape that heard everything: only what lies downstream of `sources`, by edges that `open`
// lets through.
Route route_from(const Tensors& sources, Records& records, std::size_t begin, bool is_probe,
                 const std::function<bool(const Record&, std::size_t input)>& open);

// The exception that is being handled, as a Trace keeps it.
trace::QueryError current_error();

void describe_gradient(trace::Source& source, const Tensor& gradient, bool with_elements = true);

// One walk from targets to sources. It sums what arrives at a value and undoes broadcasts, so that rules
// need not.
class BackwardPass {
 public:
  BackwardPass(RunState& run, const Route& route, const Tensors& sources);

  // An empty seed stands for ones.
  void seed(const Tensor& target, const Tensor& seed);
  // Appends to `steps` as it goes, so that they survive an exception.
  void run(trace::BackwardSteps& steps);
  Tensor gradient_of(const Tensor& source) const;

  // The last gradient of each value that a request inspects.
  std::unordered_map<trace::ValueId, Array> inspected;
  // The furthest kind of junction that handed out zeros.
  Junction crossed = Junction::none;

 private:
  Key key_of(const Tensor& x) const { return route_.is_probe ? version_key(x) : x.key(); }
  void accumulate(const Tensor& value, Tensor gradient);
  bool collect_incoming(const Record& record);
  void hand_out_zeros(const Record& record, std::size_t position);
  void visit(const Record& record, std::size_t position, trace::BackwardSteps& steps);
  void step_through(const Record& record);
  Tensors apply_user_rule(const Record& record, const Backward& pass);

  RunState& run_;
  const Route& route_;
  std::unordered_set<Key> sources_;
  std::unordered_map<Key, Tensor> gradients_;
  // Of the record at hand. Members, to save allocations.
  Tensors incoming_;
  std::vector<char> wanted_;
  trace::BackwardStepDraft step_;
};

}  // namespace whygrad::autodiff
