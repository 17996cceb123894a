// The TraceBuilder's records about gradients: tapes, queries, optimizers and evidence.
#include <algorithm>
#include <climits>

#include "importers/trace/trace_builder.hpp"

namespace whygrad::trace_file {

using namespace trace;

void TraceBuilder::add_tape(const Field& record) {
  trace_.tapes.add({.frame = frame(record["frame"]),
                    .persistent = record["persistent"].flag(),
                    .watches_variables = record["watches_variables"].flag(true)});
}

void TraceBuilder::add_watch(const Field& record) {
  trace_.watches.push_back({.tape = tape(record["tape"].required()),
                            .value = value(record["value"]),
                            .on = record["on"].flag(true),
                            .frame = frame(record["frame"]),
                            .moment = moment(record["moment"])});
}

void TraceBuilder::add_pause(const Field& record) {
  trace_.pauses.push_back({.tape = tape(record["tape"].required()),
                           .call = symbol(record["call"]),
                           .frame = frame(record["frame"]),
                           .moment = moment(record["moment"])});
}

void TraceBuilder::add_query(const Field& record) { trace_.queries.add(query(record)); }

void TraceBuilder::add_optimizer_setup(const Field& record) {
  OptimizerSetup setup{.optimizer = static_cast<std::uint32_t>(record["optimizer"].integer(0, INT_MAX)),
                       .frame = frame(record["frame"])};
  for (const Field& variable : record["variables"].items()) {
    setup.variables.push_back(variable.required().id<VariableId>(trace_.variables.size()));
  }
  trace_.optimizer_setups.push_back(std::move(setup));
}

void TraceBuilder::add_optimizer_step(const Field& record) {
  OptimizerStep step{.optimizer = static_cast<std::uint32_t>(record["optimizer"].integer(0, INT_MAX)),
                     .type = symbol(record["type"]),
                     .created = frame(record["created"]),
                     .frame = frame(record["frame"]),
                     .moment = moment(record["moment"]),
                     .step = record["step"].integer()};
  for (const Field& held : record["variables"].items()) {
    step.variables.push_back({.variable = held["variable"].required().id<VariableId>(trace_.variables.size()),
                              .trainable = held["trainable"].flag(true),
                              .gradient = held["gradient"].stats(),
                              .stale = held["stale"].flag()});
  }
  count_rows(step.variables.size());
  trace_.optimizer_steps.push_back(std::move(step));
}

void TraceBuilder::add_gradient_read(const Field& record) {
  trace_.gradient_reads.push_back({.value = value(record["value"]),
                                   .gradient = record["gradient"].stats(),
                                   .frame = frame(record["frame"]),
                                   .moment = moment(record["moment"])});
}

void TraceBuilder::add_gradient_check(const Field& record) {
  GradientCheck check{.node = record["node"].required().id<NodeId>(trace_.nodes.size()),
                      .input = record["input"].id<ValueId>(trace_.values.size()),
                      .skipped = std::string(record["skipped"].text()),
                      .claimed = record["claimed"].number(),
                      .numeric = record["numeric"].number(),
                      .error = record["error"].number(),
                      .flat_or_identity = record["flat_or_identity"].flag()};
  if (check.skipped.empty()) record["input"].required();
  if (const Field ignores = record["ignores_incoming"]; ignores.present())
    check.ignores_incoming = ignores.flag();
  if (const Field multiple = record["multiple_of_incoming"]; multiple.present()) {
    check.multiple_of_incoming = multiple.number();
  }
  trace_.evidence.gradient_checks.push_back(std::move(check));
}

void TraceBuilder::add_lost_gradient(const Field& record) {
  trace_.evidence.lost_gradients.push_back(
      {record["query"].required().id<QueryId>(trace_.queries.size()), source(record["source"].required())});
}

void TraceBuilder::add_component(const Field& record) {
  trace_.evidence.components.push_back(
      {record["scope"].required().id<ScopeId>(trace_.scopes.size()), query(record["query"].required())});
}

Query TraceBuilder::query(const Field& record) {
  Query read{.kind = record["kind"].choice<QueryKind>(),
             .tape = tape(record["tape"]),
             .frame = frame(record["frame"]),
             .moment = moment(record["moment"]),
             .step = record["step"].integer(),
             .zero_filled = record["zero_filled"].flag(),
             .allows_unused = record["allows_unused"].flag(),
             .measured = record["measured"].flag(true),
             .targets = values(record["targets"]),
             .seeds = values(record["seeds"])};
  if (!read.seeds.empty() && read.seeds.size() != read.targets.size()) {
    record["seeds"].reject("must have one value for each target, or none");
  }
  for (const Field& item : record["sources"].items()) read.sources.push_back(source(item));
  for (const Field& item : record["steps"].items()) read.steps.push_back(backward_step(item));
  count_rows(read.sources.size() + read.steps.size());
  if (const Field error = record["error"]; error.present()) {
    read.error = QueryError{.type = std::string(error["type"].text()),
                            .message = std::string(error["message"].text()),
                            .fault = error["fault"].choice<QueryFault>(),
                            .node = error["node"].id<NodeId>(trace_.nodes.size())};
  }
  return read;
}

Source TraceBuilder::source(const Field& field) {
  return {.value = value(field["value"]),
          .name = symbol(field["name"]),
          .gradient = field["gradient"].stats(),
          .gradient_shape = field["gradient_shape"].shape()};
}

// A gradient of a value that the node does not touch is dropped: it costs detail, not the whole trace.
BackwardStep TraceBuilder::backward_step(const Field& field) const {
  BackwardStep step{.node = field["node"].required().id<NodeId>(trace_.nodes.size()),
                    .incoming = gradients(field["incoming"]),
                    .outgoing = gradients(field["outgoing"]),
                    .refused = values(field["refused"])};
  std::vector<ValueId> inputs;
  for (const Edge& input : trace_.nodes[step.node].inputs) inputs.push_back(input.from);
  std::sort(inputs.begin(), inputs.end());
  const auto is_no_input = [&](ValueId id) { return !std::binary_search(inputs.begin(), inputs.end(), id); };
  std::erase_if(step.incoming,
                [&](const Gradient& got) { return trace_.values[got.value].producer != step.node; });
  std::erase_if(step.outgoing, [&](const Gradient& sent) { return is_no_input(sent.value); });
  std::erase_if(step.refused, is_no_input);
  return step;
}

std::vector<Gradient> TraceBuilder::gradients(const Field& field) const {
  std::vector<Gradient> read;
  for (const Field& item : field.items()) {
    const std::vector<Field> pair = item.items();
    if (pair.size() < 2) field.reject("must hold pairs of a value and its stats");
    read.push_back({value(pair[0]), pair[1].stats().value_or(Stats{})});
  }
  return read;
}

}  // namespace whygrad::trace_file
