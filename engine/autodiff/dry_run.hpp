#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/autodiff/tensor.hpp"

namespace whygrad::autodiff {

struct Event;
class Recording;
struct RunState;
enum class Tracing : std::uint8_t;

// The engine's side of tracing a graph. The program's own code runs for real, though unheard by the tapes
// that are open. The graph's steps run in between, as one rehearsal on example values: its tapes and its
// writes to variables last from step to step, and end with this.
class DryRun {
 public:
  struct Handlers {
    std::function<void()> making_variable;
    // For an op between steps that no graph would repeat: the framework's, or NumPy's on a variable.
    std::function<void(std::string_view op, Home home)> stray_op;
  };

  // Running totals of what the steps did.
  struct Tally {
    std::int64_t ops = 0;
    std::int64_t reads_of_contents = 0;
    std::int64_t reads_of_shape = 0;
    std::int64_t fresh_values = 0;  // of variables and of random ops, which differ from call to call
    std::int64_t writes = 0;
    std::int64_t variables_made = 0;
    bool taped = false;
    std::string last_op;
  };

  // Where a branch or a loop's body began.
  struct Mark {
    Key first_key = 0;
    std::size_t reads = 0;
    std::size_t writes = 0;
  };

  explicit DryRun(Handlers handlers);
  ~DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

  // Null unless a step is running, and has not turned aside into `untraced` or `lasting`.
  static DryRun* in_step();
  // Runs `work` for real, as if no graph were being traced.
  static void suspended(const std::function<void()>& work);

  void step(const std::function<void()>& work);
  // For a step that calls back into the program.
  void between_steps(const std::function<void()>& work);

  const Tally& tally() const { return tally_; }
  Mark mark() const;
  void undo_writes_since(const Mark& mark);

  // The floating tensors from before `mark` that were read since, and those that a gradient of `results`
  // would reach.
  std::vector<Key> read_since(const Mark& mark) const;
  std::vector<Key> sources_of(const Tensors& results, const Mark& mark) const;
  bool made(Key key) const { return gradient_inputs_.contains(key); }
  // A variable or a tensor that a step read, and that none made. Empty for any other key.
  Tensor captured(Key key) const;

  // What the rest of the engine reports.
  void hear(const Event& event, std::span<const Tensor> inputs, std::span<const Tensor> results);
  void hear_junction(std::span<const Tensor> inputs, std::span<const Tensor> results);
  void hear_new_variable();

 private:
  void change_sides();
  void note_read(const Tensor& input);

  RunState& run_;
  Handlers handlers_;
  DryRun* outer_;
  bool interrupts_outer_;
  int asides_;
  Mark start_;
  bool stepping_ = false;
  Tally tally_;

  // The settings of the side that is not running. The tapes are held, since the program may drop one.
  Tracing other_tracing_;
  bool other_only_untraced_ = false;
  std::vector<std::shared_ptr<Recording>> other_tapes_;

  std::vector<std::shared_ptr<Recording>> outer_tapes_;
  trace::TapeSetId outer_listening_ = trace::TapeSetId::empty;

  std::unordered_map<Key, std::vector<Key>> gradient_inputs_;  // of every tensor that a step made
  std::vector<Key> reads_;
  std::unordered_map<Key, Tensor> captured_;
};

}  // namespace whygrad::autodiff
