#include "engine/autodiff/long_run/stand_ins.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "engine/autodiff/request_server.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

constexpr std::string_view stand_in_op = "EarlierStep";

Tensor traced_from_nowhere(RunState& run, const Tensor& x, trace::Node node, trace::VariableId variable) {
  node.outputs = {static_cast<std::uint32_t>(run.trace.values.size()), 1};
  const trace::NodeId producer = run.trace.nodes.add(std::move(node));
  Tensor traced(x.array(), x.key(), add_value(run, producer, x.array(), x.home(), variable), x.home());
  if (run.requests) run.requests->saw({&traced, 1});
  return traced;
}

}  // namespace

void StandIns::suspend() { edges_.push_back(run_.next_key); }

void StandIns::resume() {
  edges_.push_back(run_.next_key);
  update_variables();
}

void StandIns::update_variables() {
  for (const Key key : std::exchange(stale_variables_, {})) {
    const std::shared_ptr<VariableState> variable = run_.variable(key);
    // An optimizer's slots and a metric's sums stay out, until a traced op reads one.
    if (variable && (variable->trainable || variable->id != trace::VariableId::none)) update(*variable);
  }
}

void StandIns::update(VariableState& variable) {
  if (variable.version.id() != trace::ValueId::none || !variable.version) return;
  trace::Trace& trace = run_.trace;
  const bool is_new = variable.id == trace::VariableId::none;
  if (is_new) {
    variable.id = trace.variables.add(
        {.name = trace.intern(variable.name), .frame = variable.made_at, .trainable = variable.trainable});
  }
  variable.version = traced_from_nowhere(run_, variable.version,
                                         {.op = trace.intern(is_new ? "VarHandleOp" : "AssignVariableOp"),
                                          .role = is_new ? trace::Role::variable : trace::Role::write,
                                          .frame = is_new ? variable.made_at : variable.written_at},
                                         variable.id);
}

Tensor StandIns::traced(const Tensor& x) {
  if (!x || x.id() != trace::ValueId::none) return x;
  if (!x.is_variable()) return was_watched(x.key()) ? stand_in_for(x) : x;
  const std::shared_ptr<VariableState> variable = run_.variable(x.key());
  if (!variable) return x;
  update(*variable);
  return {x.array(), x.key(), variable->version.id(), x.home()};
}

trace::ValueId StandIns::require_id(const Tensor& x) {
  const trace::ValueId id = traced(x).id();
  return id != trace::ValueId::none ? id : stand_in_for(x).id();
}

bool StandIns::is_stand_in(trace::ValueId value) const {
  return run_.trace.text(run_.trace.producer(value).op) == stand_in_op;
}

bool StandIns::was_watched(Key key) const {
  return (std::upper_bound(edges_.begin(), edges_.end(), key) - edges_.begin()) % 2 == 1;
}

Tensor StandIns::stand_in_for(const Tensor& x) {
  if (const auto found = known_.find(x.key()); found != known_.end())
    return {x.array(), x.key(), found->second, x.home()};
  Tensor traced = traced_from_nowhere(
      run_, x, {.op = run_.trace.intern(stand_in_op), .role = trace::Role::constant, .frame = run_.frame()},
      trace::VariableId::none);
  known_.emplace(x.key(), traced.id());
  return traced;
}

}  // namespace whygrad::autodiff
