#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/trace/ids.hpp"
#include "engine/trace/stats.hpp"

namespace whygrad::trace {

struct Gradient {
  ValueId value;
  const Stats& stats;
};

// One node's part of a backward pass. What it refers to lives as long as its BackwardSteps.
struct BackwardStep {
  NodeId node = NodeId::none;
  std::span<const Gradient> incoming;  // the whole gradient of each output that has one
  std::span<const Gradient> outgoing;  // what this node alone sends to each input
  std::span<const ValueId> refused;    // inputs whose gradient was wanted, and the rule gave None
};

// A step as its producer writes it down.
struct BackwardStepDraft {
  struct Gradient {
    ValueId value = ValueId::none;
    Stats stats;
  };

  NodeId node = NodeId::none;
  std::vector<Gradient> incoming;
  std::vector<Gradient> outgoing;
  std::vector<ValueId> refused;
};

// The steps of one backward pass. What one step sends is mostly what the next receives, and a sum sends on
// what it got, so statistics that repeat are stored once.
class BackwardSteps {
 public:
  void add(const BackwardStepDraft& step);
  void clear() { *this = {}; }

  auto begin() const { return steps_.begin(); }
  auto end() const { return steps_.end(); }
  auto rbegin() const { return steps_.rbegin(); }
  auto rend() const { return steps_.rend(); }
  std::size_t size() const { return steps_.size(); }
  bool empty() const { return steps_.empty(); }
  const BackwardStep& operator[](std::size_t index) const { return steps_[index]; }
  const BackwardStep& at(std::size_t index) const { return steps_.at(index); }
  const BackwardStep& front() const { return steps_.front(); }
  const BackwardStep& back() const { return steps_.back(); }

 private:
  class Arena;

  std::deque<BackwardStep> steps_;  // in small blocks, which reuse what a tape frees during the pass
  std::shared_ptr<Arena> arena_;    // nothing in it changes, so copies share it
};

}  // namespace whygrad::trace
