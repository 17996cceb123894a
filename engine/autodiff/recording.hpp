#pragma once

#include <map>
#include <unordered_set>

#include "engine/autodiff/records.hpp"

namespace whygrad::autodiff {

struct RunState;
struct VariableState;

// What one tape has heard: the ops that had an input which it tracks. Their results are tracked in turn.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  enum class Watches : std::uint8_t { what_it_is_told, trainable_variables, everything };

  Recording(RunState& run, trace::TapeId id, Watches watches);
  ~Recording() { stop(); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  trace::TapeId id() const { return id_; }
  bool watches_everything() const { return watches_ == Watches::everything; }
  bool listening() const { return listening_; }
  void start();
  void stop();

  void watch(const Tensor& x);
  // Also starts to watch the variables among them.
  bool cares_about(std::span<const Tensor> inputs);
  void add(HeardOp op);

  // Whether the record at `position` owes this input a gradient. As in TensorFlow, watching a plain tensor
  // also counts for ops that were recorded before, and watching a variable does not.
  bool tracks(const Tensor& input, std::size_t position) const;

  Records& records() { return records_; }
  bool has_user_ops() const { return has_user_ops_; }
  std::vector<std::shared_ptr<VariableState>> watched_variables() const;

 private:
  struct WatchedVariable {
    std::shared_ptr<VariableState> variable;
    std::size_t since = 0;
  };

  void track(Key key);

  RunState& run_;
  trace::TapeId id_;
  Watches watches_;
  bool listening_ = false;
  bool has_user_ops_ = false;
  Records records_;
  // Keys are handed out in order, so a bit each serves for those made since the tape began.
  Key first_key_;
  std::vector<bool> newer_keys_;
  std::unordered_set<Key> older_keys_;
  std::map<Key, WatchedVariable> variables_;
};

}  // namespace whygrad::autodiff
