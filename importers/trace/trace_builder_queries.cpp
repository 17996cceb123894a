// The TraceBuilder's records about gradients: tapes, queries, optimizers and evidence.
#include <algorithm>
#include <climits>
#include <cmath>

#include "importers/trace/trace_builder.hpp"

namespace whygrad::trace_file {

using namespace trace;

namespace {

// `[low, high, peak_step, non_finite]`, from position `at` of a list on.
Extremes read_extremes(const Field& list, std::size_t at) {
  const std::vector<Field> items = list.items();
  if (items.size() < at + 4) list.reject("must give a low, a high, a peak step and a count");
  Extremes read{.non_finite = items[at + 3].integer()};
  if (!items[at].present() && !items[at + 1].present()) return read;
  read.low = items[at].required().number();
  read.high = items[at + 1].required().number();
  if (!std::isfinite(*read.low) || !std::isfinite(*read.high) || *read.low > *read.high)
    list.reject("must have a finite low and high, in that order");
  if (items[at + 2].present()) read.peak_step = items[at + 2].step();
  return read;
}

double read_loss_scale(const Field& field) {
  const double scale = field.present() ? field.number() : 1;
  if (!std::isfinite(scale) || scale <= 0) field.reject("must be a finite number above 0");
  return scale;
}

}  // namespace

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
                     .step = record["step"].step()};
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
                                   .moment = moment(record["moment"]),
                                   .expects_none = record["expects_none"].flag()});
}

void TraceBuilder::add_skipped_loss(const Field& record) {
  trace_.skipped_losses.push_back({.step = record["step"].step(),
                                   .frame = frame(record["frame"]),
                                   .value = record["value"].id<ValueId>(trace_.values.size())});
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

HistorySpan TraceBuilder::history_span(const Field& record) const {
  HistorySpan span{
      .frame = frame(record["frame"]), .first = record["first"].step(), .last = record["last"].step()};
  if (span.last < span.first) record["last"].reject("must not be below `first`");
  if (record["loss"].present()) span.loss = read_extremes(record["loss"], 0);
  for (const Field& item : record["norms"].items()) {
    const Extremes norm = read_extremes(item, 1);
    span.norms.push_back({item.items().front().required().id<VariableId>(trace_.variables.size()), norm});
  }
  return span;
}

void TraceBuilder::add_history(const Field& record) {
  HistorySpan span = history_span(record);
  count_rows(span.norms.size());
  trace_.history.push_back(std::move(span));
}

Query TraceBuilder::query(const Field& record) {
  Query read{.kind = record["kind"].choice<QueryKind>(),
             .tape = tape(record["tape"]),
             .frame = frame(record["frame"]),
             .moment = moment(record["moment"]),
             .step = record["step"].step(),
             .zero_filled = record["zero_filled"].flag(),
             .allows_unused = record["allows_unused"].flag(),
             .measured = record["measured"].flag(true),
             .crossed_graph = record["crossed_graph"].flag(),
             .crossed_branch = record["crossed_branch"].flag(),
             .loss_scale = read_loss_scale(record["loss_scale"]),
             .targets = values(record["targets"]),
             .seeds = values(record["seeds"])};
  if (!read.seeds.empty() && read.seeds.size() != read.targets.size()) {
    record["seeds"].reject("must have one value for each target, or none");
  }
  for (const Field& item : record["sources"].items()) read.sources.push_back(source(item));
  for (const Field& item : record["steps"].items()) read.steps.add(backward_step(item));
  count_rows(read.sources.size() + read.steps.size());
  if (const Field error = record["error"]; error.present()) {
    read.error = QueryError{.type = std::string(error["type"].text()),
                            .message = std::string(error["message"].text()),
                            .fault = error["fault"].choice<QueryFault>(),
                            .node = error["node"].id<NodeId>(trace_.nodes.size())};
    if (error["shape"].present()) read.error->shape = error["shape"].shape();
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
BackwardStepDraft TraceBuilder::backward_step(const Field& field) const {
  BackwardStepDraft step{.node = field["node"].required().id<NodeId>(trace_.nodes.size()),
                         .incoming = gradients(field["incoming"]),
                         .outgoing = gradients(field["outgoing"]),
                         .refused = values(field["refused"])};
  std::vector<ValueId> inputs;
  for (const Edge& input : trace_.nodes[step.node].inputs) inputs.push_back(input.from);
  std::sort(inputs.begin(), inputs.end());
  const auto is_no_input = [&](ValueId id) { return !std::binary_search(inputs.begin(), inputs.end(), id); };
  std::erase_if(step.incoming,
                [&](const auto& got) { return trace_.values[got.value].producer != step.node; });
  std::erase_if(step.outgoing, [&](const auto& sent) { return is_no_input(sent.value); });
  std::erase_if(step.refused, is_no_input);
  return step;
}

std::vector<BackwardStepDraft::Gradient> TraceBuilder::gradients(const Field& field) const {
  std::vector<BackwardStepDraft::Gradient> read;
  for (const Field& item : field.items()) {
    const std::vector<Field> pair = item.items();
    if (pair.size() < 2) field.reject("must hold pairs of a value and its stats");
    read.push_back({value(pair[0]), pair[1].stats().value_or(Stats{})});
  }
  return read;
}

}  // namespace whygrad::trace_file
