#pragma once

#include <array>
#include <map>
#include <set>

#include "engine/autodiff/context.hpp"
#include "engine/autodiff/record.hpp"
#include "engine/tensor/cpu.hpp"
#include "engine/tensor/memory.hpp"
#include "engine/tensor/work.hpp"

namespace whygrad::autodiff {

class Allowance;
class DryRun;
struct Enclosure;
class Recording;
class RequestServer;
class Review;
class ScalarReads;
class Schedule;
class StandIns;

// The id of a tape of the program that has no row in the Trace.
inline constexpr auto unseen_tape = static_cast<trace::TapeId>(trace::no_row - 1);

struct VariableState {
  std::string name;
  bool trainable = true;
  trace::VariableId id = trace::VariableId::none;
  Tensor version;
  trace::FrameId made_at = trace::FrameId::none;
  trace::FrameId written_at = trace::FrameId::none;  // by the latest write that was not traced
};

enum class Tracing : std::uint8_t {
  on,
  quiet,       // a backward pass that the Trace sums up in one node; none of the program's code runs
  unrecorded,  // see `unrecorded`
  rehearsal,   // see Context::rehearsing
};

// Everything behind a Context, for this folder's own use.
struct RunState {
  RunState(Context& owner, trace::Trace& written, Registry ops, RunOptions options);
  ~RunState();

  static RunState& current();

  bool traced() const { return tracing == Tracing::on && !watching; }
  // The program's own ops run for real, and leave nothing in the Trace.
  bool runs_unseen() const { return tracing == Tracing::unrecorded || (tracing == Tracing::on && watching); }
  bool traces(trace::TapeId tape) const { return traced() && trace.tapes.contains(tape); }
  // The id of a tape that starts afresh: none in a rehearsal.
  trace::TapeId begin_tape(bool persistent, bool watches_variables);
  trace::FrameId frame() const;
  void start_listening(Recording& recording);
  void stop_listening(Recording& recording);
  // Null if the program has dropped it.
  std::shared_ptr<VariableState> variable(Key key) const { return variables[key & ~variable_key_bit].lock(); }
  // Throws a Refusal if the run was cancelled.
  void check_in() const;

  Context& context;
  trace::Trace& trace;
  Registry registry;
  trace::Limits limits;
  trace::Progress* progress;
  tensor::MemoryBudget memory;
  tensor::WorkBudget work;
  tensor::FlushSubnormals flush_subnormals;
  tensor::Seeds seeds;
  std::unique_ptr<RequestServer> requests;  // null in a first run
  std::unique_ptr<Schedule> schedule;
  std::unique_ptr<Review> review;
  std::unique_ptr<Allowance> allowance;
  std::unique_ptr<StandIns> stand_ins;
  std::unique_ptr<ScalarReads> scalar_reads;
  std::array<trace::Symbol, tensor::dtype_count> dtype_symbols{};

  std::function<trace::FrameId()> frame_hook;
  trace::FrameId fixed_frame = trace::FrameId::none;
  trace::ScopeId scope = trace::ScopeId::none;
  trace::Symbol call = trace::Symbol::empty;
  Home home = Home::framework;
  Tracing tracing = Tracing::on;
  bool watching = false;      // see Schedule
  DryRun* dry_run = nullptr;  // while a graph is traced
  int asides = 0;             // how many calls of `untraced` and `lasting` are running
  int running_queries = 0;

  std::vector<Recording*> listeners;
  trace::TapeSetId listening = trace::TapeSetId::empty;  // those of them that are tapes of the Trace
  std::set<trace::TapeId> partly_watched_tapes;          // none stands for the current graph's
  Key next_key = 1;
  std::vector<std::weak_ptr<VariableState>> variables;  // by key
  std::vector<Key>* variables_read = nullptr;           // inside a function with a custom gradient
  const Enclosure* enclosure = nullptr;                 // inside `call_enclosed`
  std::int64_t state_changes = 0;
  std::vector<std::pair<std::shared_ptr<VariableState>, Tensor>> rehearsed_writes;  // what to put back

  std::int64_t backward_steps_kept = 0;
  std::map<trace::Location, std::int64_t> user_gradients_run_at;

  bool only_untraced =
      false;  // this is the work of `untraced` or `unrecorded`, which `lasting` may interrupt
  std::shared_ptr<void> library_state;

  RunState* outer;
};

// Runs what follows unseen by the Trace and by the program's tapes, and undoes what it does to variables and
// seeds.
class Rehearsal {
 public:
  explicit Rehearsal(RunState& run);
  ~Rehearsal();
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

 private:
  RunState& run_;
  std::size_t earlier_writes_;
  Guard<Tracing> tracing_;
  Guard<Home> home_;
  Guard<std::vector<Recording*>> listeners_;
  Guard<trace::TapeSetId> listening_;
  Guard<std::vector<Key>*> variables_read_;
  Guard<std::int64_t> state_changes_;
  Guard<tensor::Seeds> seeds_;
  Guard<bool> only_untraced_;
};

// An op on its way to the Trace and the tapes.
struct Event {
  std::string_view op;
  trace::Role role = trace::Role::op;
  trace::Flow flow = trace::Flow::differentiable;  // of the op itself; an input's home may override it
  Rule rule;
  Reads reads = Reads::everything;
  std::shared_ptr<const UserOp> user_op;
  VariableState* variable = nullptr;  // its result is this variable's next version
  bool carries_first_input = false;   // `assign_add`: the old version lives on, which is no cut of its own
};

// Gives each array its tensor, in `results`.
void emit(Event event, std::span<const Tensor> inputs, std::span<Array> arrays, std::span<Tensor> results);
Tensor emit(Event event, Inputs inputs, Array array);
// What `emit` does inside `call_enclosed`.
void emit_enclosed(Event event, std::span<const Tensor> inputs, std::span<Array> arrays,
                   std::span<Tensor> results);

trace::ValueId add_value(RunState& run, trace::NodeId producer, const Array& array, Home home,
                         trace::VariableId variable);

// Whether tapes hear such an op.
inline bool is_audible(trace::Flow flow, Home home) {
  using trace::Flow;
  return home == Home::framework &&
         (flow == Flow::differentiable || flow == Flow::non_differentiable || flow == Flow::unregistered);
}

// Writes the node that stands for a quiet backward pass, and gives the gradients their values.
void emit_gradient_node(RunState& run, const Tensors& inputs, Tensors& gradients);

// For an op that the engine has no gradient for, given its entry in the registry.
inline trace::Flow registered_flow(const Registry::Entry* entry) {
  if (entry == nullptr || entry->state == GradientState::unregistered) return trace::Flow::unregistered;
  return entry->user_rule ? trace::Flow::differentiable : trace::Flow::non_differentiable;
}

inline Tensors pass_through(const Backward& pass) { return {pass.grad()}; }

}  // namespace whygrad::autodiff
