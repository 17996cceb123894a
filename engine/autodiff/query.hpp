#pragma once

#include "engine/autodiff/backward.hpp"
#include "engine/autodiff/tape.hpp"

namespace whygrad::autodiff {

// One call of `gradient`, `jacobian` or `tf.gradients`, and the Query that tells of it.
class QueryRun {
 public:
  // Computes one gradient per source, by one call of `backward` or many.
  using Method = std::function<Tensors(QueryRun&)>;

  QueryRun(RunState& run, GradientQuery query, trace::TapeId tape);

  // Writes the Query, whether `method` returns or throws. Its ops are traced one by one only if a tape is
  // listening or the program's own gradient functions may run.
  Tensors answer(const Method& method, bool runs_user_code);
  [[noreturn]] void refuse(const tensor::Error& error, trace::QueryFault fault);

  const GradientQuery& query() const { return query_; }
  // One pass. Of several, the Query keeps the steps of the one that has the most to tell.
  Tensors backward(const Route& route, const Tensors& seeds);

 private:
  void check_arguments();
  Tensors compute(const Method& method, bool runs_user_code);
  void name_values();
  void write_answer(const Tensors& gradients, const Tensors& filled);
  void write_error(trace::QueryError error);
  void write();

  RunState& run_;
  GradientQuery query_;
  Guard<int> running_;
  bool is_whole_;  // the Trace has every op that the tape heard
  trace::Query written_;
  double kept_size_ = -1;
  std::unordered_map<trace::ValueId, Array> inspected_;
};

}  // namespace whygrad::autodiff
