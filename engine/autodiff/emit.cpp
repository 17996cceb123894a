#include <algorithm>

#include <fmt/core.h>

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

Role role_of(const Event& event, Home home, const std::vector<trace::Edge>& inputs) {
  if (event.role != Role::op || home == Home::framework) return event.role;
  if (home == Home::host) return Role::host;
  const bool writes = std::any_of(inputs.begin(), inputs.end(),
                                  [](const trace::Edge& edge) { return edge.flow == Flow::state_write; });
  return writes ? Role::write : Role::op;
}

trace::NodeId add_node(RunState& run, trace::Node node, std::size_t output_count) {
  if (std::ssize(run.trace.nodes) >= run.limits.ops) {
    throw tensor::Refusal("ResourceExhaustedError",
                          fmt::format("the model ran more than the limit of {} ops", run.limits.ops),
                          "a few steps of a training loop show the same gradient flow as all of them; or "
                          "raise `--limit ops=N`");
  }
  node.call = run.call;
  node.scope = run.scope;
  node.frame = run.frame();
  node.outputs = {static_cast<std::uint32_t>(run.trace.values.size()),
                  static_cast<std::uint32_t>(output_count)};
  return run.trace.nodes.add(std::move(node));
}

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

void keep(Record& record, std::span<const Tensor> tensors, bool with_elements) {
  for (const Tensor& x : tensors)
    record.tensors.emplace_back(with_elements ? x.array() : x.array().outline(), x.key(), x.id(), x.home());
}

// Hands the op to every tape that cares, and to the probes of a second run.
void share(RunState& run, Event event, Home home, trace::NodeId node, std::span<const Tensor> inputs,
           std::span<const Tensor> results) {
  const bool floating = std::any_of(results.begin(), results.end(),
                                    [](const Tensor& result) { return tensor::is_floating(result.dtype()); });
  std::shared_ptr<Record> made;
  const auto record = [&] {
    if (made) return made;
    made = std::make_shared<Record>(Record{node,
                                           event.flow,
                                           home,
                                           static_cast<std::uint32_t>(inputs.size()),
                                           {},
                                           std::move(event.rule),
                                           std::move(event.user_op)});
    made->tensors.reserve(inputs.size() + results.size());
    keep(*made, inputs, event.reads == Reads::everything || event.reads == Reads::inputs);
    keep(*made, results, event.reads == Reads::everything || event.reads == Reads::results);
    return made;
  };
  const bool audible = is_audible(event.flow, home);
  for (Recording* listener : run.listeners) {
    if (audible && listener->cares_about(inputs) && floating) listener->add(record());
  }
  if (run.requests && run.tracing != Tracing::rehearsal) {
    if (floating && event.flow != Flow::shape_only && run.requests->cares_about(inputs))
      run.requests->add(record());
    if (run.traced()) run.requests->saw(results);
  }
}

}  // namespace

void emit(Event event, std::span<const Tensor> inputs, std::span<Array> arrays, std::span<Tensor> results) {
  RunState& run = RunState::current();
  if (run.enclosure != nullptr) return emit_enclosed(std::move(event), inputs, arrays, results);
  run.check_in();
  VariableState* const variable = event.variable;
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
    if (input.id() != trace::ValueId::none) node.inputs.push_back({input.id()});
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
