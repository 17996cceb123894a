#include <algorithm>
#include <cmath>

#include "engine/autodiff/dry_run.hpp"
#include "engine/autodiff/long_run/allowance.hpp"
#include "engine/autodiff/long_run/review.hpp"
#include "engine/autodiff/long_run/scalar_reads.hpp"
#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/request_server.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

using trace::Flow;
using trace::Role;

trace::Domain domain_of(DType dtype) {
  if (tensor::is_floating(dtype)) return trace::Domain::floating;
  if (tensor::is_integer(dtype)) return trace::Domain::integer;
  return dtype == DType::boolean ? trace::Domain::boolean : trace::Domain::text;
}

Flow edge_flow(const Event& event, Home home, const Tensor& input) {
  if (event.flow == Flow::shape_only || event.flow == Flow::state_write) return event.flow;
  if (input.home() != Home::framework)
    return home == Home::framework && event.flow != Flow::differentiable ? event.flow : Flow::data;
  if (home == Home::framework) return event.flow;
  return home == Home::host ? Flow::leaves_framework : Flow::state_write;
}

Role role_of(const Event& event, Home home, const trace::Edges& inputs) {
  if (event.role != Role::op || home == Home::framework) return event.role;
  if (home == Home::host) return Role::host;
  const bool writes = std::any_of(inputs.begin(), inputs.end(),
                                  [](const trace::Edge& edge) { return edge.flow == Flow::state_write; });
  return writes ? Role::write : Role::op;
}

trace::NodeId add_node(RunState& run, trace::Node node, std::size_t output_count) {
  run.allowance->count_op();
  node.call = run.call;
  node.scope = run.scope;
  node.frame = run.frame();
  run.schedule->saw_traced_op(node.frame);
  node.outputs = {static_cast<std::uint32_t>(run.trace.values.size()),
                  static_cast<std::uint32_t>(output_count)};
  return run.trace.nodes.add(std::move(node));
}

trace::NodeId trace_event(RunState& run, const Event& event, Home home, std::span<const Tensor> inputs,
                          std::size_t output_count) {
  trace::Node node{.op = run.trace.intern(event.op), .listening = run.listening};
  node.inputs.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    if (input.id() != trace::ValueId::none)
      node.inputs.push_back({input.id(), edge_flow(event, home, input)});
  }
  if (event.carries_first_input) node.inputs.front().flow = Flow::data;
  node.role = role_of(event, home, node.inputs);
  const trace::NodeId id = add_node(run, std::move(node), output_count);
  // Only now, so that a limit cannot leave a variable without a version.
  if (event.role == trace::Role::variable) {
    VariableState& made = *event.variable;
    made.id = run.trace.variables.add(
        {.name = run.trace.intern(made.name), .frame = run.frame(), .trainable = made.trainable});
  }
  return id;
}

// An op at a place that is new to the run may start a recording, and is then traced after all.
void watch_op(RunState& run) {
  run.schedule->saw_watched_op(run.frame());
  if (run.watching) run.allowance->count_op();
}

// Empty if that would change none of them.
Tensors with_stand_ins(RunState& run, std::span<const Tensor> inputs) {
  const auto lacks_id = [](const Tensor& x) { return x.id() == trace::ValueId::none; };
  Tensors traced;
  if (std::none_of(inputs.begin(), inputs.end(), lacks_id)) return traced;
  for (const Tensor& input : inputs) traced.push_back(run.stand_ins->traced(input));
  return traced;
}

void note_unseen_write(RunState& run, VariableState& variable, bool is_first) {
  if (is_first || variable.version.id() != trace::ValueId::none)
    run.stand_ins->lost_track_of(variable.version.key());
  (is_first ? variable.made_at : variable.written_at) = run.frame();
}

// A scalar under a tape may be a loss.
void review_scalar(RunState& run, const Tensor& x) {
  if (run.tracing != Tracing::on || x.size() != 1 || !tensor::is_floating(x.dtype())) return;
  if (run.watching) run.scalar_reads->made(x, run.frame());
  if (!std::isfinite(x.array().number())) run.review->saw_non_finite_scalar(run.frame());
}

// Hands the op to every tape that cares, and to the probes of a second run.
void share(RunState& run, Event event, Home home, trace::NodeId node, std::span<const Tensor> inputs,
           std::span<const Tensor> results) {
  const bool floating = std::any_of(results.begin(), results.end(),
                                    [](const Tensor& result) { return tensor::is_floating(result.dtype()); });
  const bool has_one_hearer = run.listeners.size() == 1 && !run.requests;
  const auto heard = [&] {
    HeardOp op{node, event.flow, home, inputs, results, event.reads, Junction::none, {}, event.user_op};
    if (has_one_hearer) {
      op.rule.swap(event.rule);
    } else {
      op.rule = event.rule;
    }
    return op;
  };
  const bool audible = is_audible(event.flow, home);
  for (Recording* listener : run.listeners) {
    if (!audible || !listener->cares_about(inputs) || !floating) continue;
    listener->add(heard());
    review_scalar(run, results.front());
  }
  if (run.requests && !run.watching && (run.tracing == Tracing::on || run.tracing == Tracing::quiet)) {
    if (floating && event.flow != Flow::shape_only && run.requests->cares_about(inputs))
      run.requests->add(heard());
    if (run.traced()) run.requests->saw(results);
  }
}

}  // namespace

trace::ValueId add_value(RunState& run, trace::NodeId producer, const Array& array, Home home,
                         trace::VariableId variable) {
  trace::Symbol& dtype = run.dtype_symbols[static_cast<std::size_t>(array.dtype())];
  if (dtype == trace::Symbol::empty) dtype = run.trace.intern(tensor::dtype_name(array.dtype()));
  return run.trace.values.add({.producer = producer,
                               .dtype = dtype,
                               .domain = domain_of(array.dtype()),
                               .home = home,
                               .variable = variable,
                               .shape = array.shape(),
                               .stats = stats_of(array)});
}

void emit(Event event, std::span<const Tensor> inputs, std::span<Array> arrays, std::span<Tensor> results) {
  RunState& run = RunState::current();
  if (run.enclosure != nullptr) return emit_enclosed(std::move(event), inputs, arrays, results);
  run.check_in();
  if (run.watching && run.tracing == Tracing::on) watch_op(run);
  if (run.tracing == Tracing::unrecorded) run.allowance->count_unrecorded_op();
  if (run.runs_unseen() && event.flow != Flow::shape_only) {
    for (const Tensor& input : inputs) run.scalar_reads->read(input);
  }
  const Tensors traced_inputs = run.traced() ? with_stand_ins(run, inputs) : Tensors();
  if (!traced_inputs.empty()) inputs = traced_inputs;
  VariableState* const variable = event.variable;
  if (variable != nullptr && run.runs_unseen())
    note_unseen_write(run, *variable, event.role == Role::variable);
  if (variable != nullptr && run.traced() && event.role == Role::write &&
      variable->id == trace::VariableId::none)
    run.stand_ins->traced(variable->version);
  const Home home = variable != nullptr ? Home::framework : run.home;
  const trace::NodeId node =
      run.traced() ? trace_event(run, event, home, inputs, arrays.size()) : trace::NodeId::none;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const trace::ValueId id = run.traced()
                                  ? add_value(run, node, arrays[i], home,
                                              variable != nullptr ? variable->id : trace::VariableId::none)
                                  : trace::ValueId::none;
    results[i] = Tensor(std::move(arrays[i]), variable != nullptr ? variable->version.key() : run.next_key++,
                        id, home);
  }
  if (run.variables_read != nullptr && variable == nullptr && event.flow != Flow::shape_only) {
    for (const Tensor& input : inputs) {
      if (input.is_variable()) run.variables_read->push_back(input.key());
    }
  }
  if (run.dry_run != nullptr) run.dry_run->hear(event, inputs, results);
  if (!run.listeners.empty() || run.requests) share(run, std::move(event), home, node, inputs, results);
}

Tensor emit(Event event, Inputs inputs, Array array) {
  Tensor result;
  emit(std::move(event), inputs, {&array, 1}, {&result, 1});
  return result;
}

void emit_gradient_node(RunState& run, const Tensors& inputs, Tensors& gradients) {
  const auto count = std::count_if(gradients.begin(), gradients.end(),
                                   [](const Tensor& gradient) { return static_cast<bool>(gradient); });
  if (count == 0) return;
  trace::Node node{.op = run.trace.intern("Gradient"), .role = Role::gradient};
  for (const Tensor& input : inputs) {
    if (const trace::ValueId from = run.stand_ins->traced(input).id(); from != trace::ValueId::none)
      node.inputs.push_back({from});
  }
  const trace::NodeId id = add_node(run, std::move(node), count);
  for (Tensor& gradient : gradients) {
    if (!gradient) continue;
    // The key stays, so that a probe can still differentiate through the pass.
    gradient = Tensor(gradient.array(), gradient.key(),
                      add_value(run, id, gradient.array(), Home::framework, trace::VariableId::none),
                      Home::framework);
  }
  if (run.requests) run.requests->saw(gradients);
}

}  // namespace whygrad::autodiff
