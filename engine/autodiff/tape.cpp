#include "engine/autodiff/tape.hpp"

#include <algorithm>

#include "engine/autodiff/jacobian.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
#include "engine/autodiff/query.hpp"
#include "engine/autodiff/recording.hpp"

namespace whygrad::autodiff {

struct TapeState {
  TapeOptions options;
  std::shared_ptr<Recording> recording;  // null before the tape begins, and once it is used up
  trace::TapeId id = trace::TapeId::none;
  std::vector<Variable> watched_when_used_up;
};

namespace {

using Computation = Tensors (*)(QueryRun&, const Route&);

Tensors compute_gradients(QueryRun& query, const Route& route) {
  return query.backward(route, query.query().seeds);
}

std::vector<Variable> variables_watched_by(const Recording& recording) {
  std::vector<Variable> variables;
  for (const std::shared_ptr<VariableState>& variable : recording.watched_variables())
    variables.emplace_back(variable);
  return variables;
}

// A rehearsed function may close over one of the program's tapes, which must come out of it unchanged.
bool is_read_only(const TapeState& tape) {
  return tape.id != trace::TapeId::none && Context::current().rehearsing();
}

Recording& listening_recording(const TapeState& tape) {
  if (!tape.recording || !tape.recording->listening()) throw tensor::value_error("Tape is not recording.");
  return *tape.recording;
}

void note_pause(trace::TapeId tape, std::string_view call) {
  RunState& run = RunState::current();
  if (run.traces(tape))
    run.trace.pauses.push_back({tape, run.trace.intern(call), run.frame(), run.trace.now()});
}

Tensors ask(TapeState& tape, const GradientQuery& asked, Computation compute) {
  RunState& run = RunState::current();
  QueryRun query(run, asked, tape.id);
  // Held here, since a gradient function of the program may reset the tape.
  const std::shared_ptr<Recording> recording = tape.recording;
  if (!recording) {
    query.refuse(
        {"RuntimeError",
         "A non-persistent GradientTape can only be used to compute one set of gradients (or jacobians)"},
        tape.id == trace::TapeId::none ? trace::QueryFault::other : trace::QueryFault::tape_used_up);
  }
  const bool uses_up = !tape.options.persistent && !is_read_only(tape);
  if (uses_up) {
    recording->stop();
    tape.watched_when_used_up = variables_watched_by(*recording);
    tape.recording.reset();
  }
  const Route route{
      .records = recording->records(),
      .end = recording->records().size(),
      .owes = [&](const Record& record, std::size_t position,
                  std::size_t input) { return recording->tracks(record.inputs()[input], position); },
      .frees_records = uses_up && compute == compute_gradients};
  return query.answer([&](QueryRun& running) { return compute(running, route); }, recording->has_user_ops());
}

Recording* graph_recording(const RunState& run) {
  const auto found = std::find_if(run.listeners.begin(), run.listeners.end(),
                                  [](const Recording* listener) { return listener->watches_everything(); });
  return found == run.listeners.end() ? nullptr : *found;
}

}  // namespace

Tape::Tape(TapeOptions options) : state_(std::make_unique<TapeState>(TapeState{options})) {}

Tape::~Tape() = default;

void Tape::begin() {
  if (is_read_only(*state_))
    Context::current().before_side_effect("it starts a tape that was made outside it");
  RunState& run = RunState::current();
  if (!state_->recording) {
    // A tape that starts afresh is a new tape to the Trace, as it is inside TensorFlow.
    const TapeOptions& options = state_->options;
    state_->id = run.begin_tape(options.persistent, options.watch_accessed_variables);
    state_->recording =
        std::make_shared<Recording>(run, state_->id,
                                    options.watch_accessed_variables ? Recording::Watches::trainable_variables
                                                                     : Recording::Watches::what_it_is_told);
  }
  if (state_->recording->listening())
    throw tensor::value_error("Tape is still recording: it cannot be entered again while it is active.");
  state_->recording->start();
}

void Tape::end() {
  if (state_->recording && state_->recording->listening() && !is_read_only(*state_))
    state_->recording->stop();
}

void Tape::pause() {
  if (is_read_only(*state_)) return;
  if (!state_->recording)
    throw tensor::Error("RuntimeError", "Trying to stop recording a tape which is not recording.");
  listening_recording(*state_).stop();
  note_pause(state_->id, "stop_recording");
}

void Tape::resume() {
  if (!is_read_only(*state_)) begin();
}

void Tape::reset() {
  if (is_read_only(*state_)) Context::current().before_side_effect("it resets a tape");
  listening_recording(*state_).stop();
  state_->recording.reset();
  begin();
  note_pause(state_->id, "reset");
}

bool Tape::persistent() const { return state_->options.persistent; }

void Tape::watch(const Tensor& x) {
  if (is_read_only(*state_)) return;
  if (x.home() != Home::framework) {
    throw tensor::value_error("a tape can watch a tensor or a variable, not a NumPy value",
                              "convert it with `tf.constant` first");
  }
  if (!state_->recording)
    throw tensor::Error("AttributeError", "`watch` was called on a tape that has not begun or is used up",
                        "call it inside the `with` block");
  state_->recording->watch(x);
  RunState& run = RunState::current();
  if (!run.traces(state_->id)) return;
  if (const trace::ValueId value = run.stand_ins->traced(x).id(); value != trace::ValueId::none)
    run.trace.watches.push_back({state_->id, value, true, run.frame(), run.trace.now()});
}

std::vector<Variable> Tape::watched_variables() const {
  return state_->recording ? variables_watched_by(*state_->recording) : state_->watched_when_used_up;
}

Tensors Tape::gradient(const GradientQuery& query) { return ask(*state_, query, compute_gradients); }

Tensors Tape::jacobian(const GradientQuery& query) { return ask(*state_, query, compute_jacobians); }

Tensor Tape::batch_jacobian(const GradientQuery& query) {
  // TensorFlow gives zeros here, whatever was asked for.
  GradientQuery filled = query;
  filled.zero_filled = true;
  return ask(*state_, filled, compute_batch_jacobian).front();
}

void with_tapes_paused(std::string_view call, const std::function<void()>& body) {
  RunState& run = RunState::current();
  // Held here, since the body may use a tape up.
  std::vector<std::shared_ptr<Recording>> paused;
  for (Recording* listener : run.listeners) paused.push_back(listener->shared_from_this());
  for (const std::shared_ptr<Recording>& recording : paused) {
    recording->stop();
    note_pause(recording->id(), call);
  }
  const auto resume = [&] {
    for (const std::shared_ptr<Recording>& recording : paused) {
      if (!recording->listening()) recording->start();
    }
  };
  try {
    body();
  } catch (const tensor::Error&) {
    resume();
    throw;
  }
  resume();
}

GraphTape::GraphTape() : state_(std::make_unique<TapeState>()) {
  RunState& run = RunState::current();
  if (graph_recording(run) != nullptr) return;
  state_->recording = std::make_shared<Recording>(run, trace::TapeId::none, Recording::Watches::everything);
  state_->recording->start();
}

GraphTape::~GraphTape() = default;

Tensors graph_gradients(const GradientQuery& asked, const Tensors& stops) {
  RunState& run = RunState::current();
  Recording* recording = graph_recording(run);
  if (recording == nullptr) {
    throw tensor::Error(
        "RuntimeError",
        "tf.gradients is not supported when eager execution is enabled. Use tf.GradientTape instead.");
  }
  QueryRun query(run, asked, trace::TapeId::none);
  const auto is_stopped = [&stops](const Tensor& result) {
    return std::any_of(stops.begin(), stops.end(),
                       [&result](const Tensor& stop) { return stop.key() == result.key(); });
  };
  const Route route = route_from(
      asked.sources, recording->records(), 0, false, [&](const Record& record, std::size_t /*input*/) {
        return std::none_of(record.results().begin(), record.results().end(), is_stopped);
      });
  return query.answer([&](QueryRun& running) { return compute_gradients(running, route); },
                      recording->has_user_ops());
}

}  // namespace whygrad::autodiff
