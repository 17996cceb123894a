#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/autodiff/variable.hpp"
#include "engine/trace/queries.hpp"

namespace whygrad::autodiff {

struct TapeState;

struct GradientQuery {
  Tensors targets;
  Tensors sources;                          // flattened; `value()` for a variable
  std::vector<trace::Symbol> source_names;  // as the call spells them; optional
  Tensors seeds;                            // `output_gradients`: none, or one per target, empty for ones
  bool zero_filled = false;                 // `unconnected_gradients=ZERO`
  trace::QueryKind kind = trace::QueryKind::named;
};

struct TapeOptions {
  bool persistent = false;
  bool watch_accessed_variables = true;
};

// `tf.GradientTape`. Queries give one tensor per source, empty for None, and are written to the Trace,
// also when they throw.
class Tape {
 public:
  explicit Tape(TapeOptions options = {});
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  // `__enter__` and `__exit__`.
  void begin();
  void end();
  // The two ends of `stop_recording`.
  void pause();
  void resume();
  void reset();

  bool persistent() const;

  void watch(const Tensor& x);
  // In the order of their creation.
  std::vector<Variable> watched_variables() const;

  Tensors gradient(const GradientQuery& query);
  // One target. Each result has the target's shape followed by the source's.
  Tensors jacobian(const GradientQuery& query);
  // One target [b, ...] and one source [b, ...].
  Tensor batch_jacobian(const GradientQuery& query);

 private:
  std::unique_ptr<TapeState> state_;
};

// Runs `body` unheard by the tapes that are open now. The Trace gives `call` as what paused them.
void with_tapes_paused(std::string_view call, const std::function<void()>& body);

// The body of a `tf.function`, which `tf.gradients` differentiates as if everything in it were watched.
// It keeps the body's tensors alive and is no tape of the Trace.
class GraphTape {
 public:
  GraphTape();
  ~GraphTape();
  GraphTape(const GraphTape&) = delete;
  GraphTape& operator=(const GraphTape&) = delete;

 private:
  std::unique_ptr<TapeState> state_;
};

// `tf.gradients`, on the outermost GraphTape. Throws RuntimeError if there is none.
// Nothing flows back through `stops` (`stop_gradients=`).
Tensors graph_gradients(const GradientQuery& query, const Tensors& stops = {});

}  // namespace whygrad::autodiff
