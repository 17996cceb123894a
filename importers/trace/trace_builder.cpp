#include "importers/trace/trace_builder.hpp"

#include <algorithm>
#include <charconv>
#include <climits>

#include <fmt/core.h>

#include "engine/trace/notebook_cell.hpp"
#include "importers/trace/migration.hpp"

namespace whygrad::trace_file {
namespace {

using namespace trace;

// Far above real text, and low enough that arithmetic on a span cannot overflow.
constexpr int last_position = 100'000'000;
// What a trace may hold for each op that Limits allows: its values, its frames, its backward steps.
constexpr std::int64_t rows_per_op = 8;
// A call brings its loops and their iterations with it.
constexpr int scopes_per_call = 8;

Span read_span(const Field& field) {
  std::vector<int> numbers;
  for (const Field& number : field.items()) numbers.push_back(number.integer(0, last_position));
  numbers.resize(4);
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::size_t read_line_number(std::string_view key) {
  int line = 0;
  const auto parsed = std::from_chars(key.data(), key.data() + key.size(), line);
  if (parsed.ptr != key.data() + key.size() || line < 1) {
    throw BadRecord("the keys of `lines` must be line numbers");
  }
  return line;
}

template <typename Event>
void sort_by_moment(std::vector<Event>& events) {
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& first, const Event& second) { return first.moment < second.moment; });
}

std::shared_ptr<const NotebookCell> read_cell(const Field& field) {
  const auto read_number = [](const Field& number) {
    return static_cast<int>(number.integer(1, std::numeric_limits<int>::max()));
  };
  NotebookCell cell{std::string(field["notebook"].required().text()),
                    read_number(field["number"].required())};
  for (const Field& line : field["saved"].items()) {
    std::vector<int> numbers;
    for (const Field& number : line.items()) numbers.push_back(read_number(number));
    if (numbers.size() < 2) line.reject("lacks a line and a column");
    cell.saved_lines.push_back({numbers[0], numbers[1], {numbers.begin() + 2, numbers.end()}});
  }
  return std::make_shared<NotebookCell>(std::move(cell));
}

}  // namespace

void TraceBuilder::add_header(const Field& header) {
  trace_.run.dialect = header["dialect"].choice<Dialect>();
  trace_.run.recorded = header["recorded"].flag();
  amend_run(header);
}

void TraceBuilder::add(const Field& record) {
  using Handler = void (TraceBuilder::*)(const Field&);
  static constexpr std::pair<std::string_view, Handler> handlers[] = {
      {"node", &TraceBuilder::add_node},
      {"frame", &TraceBuilder::add_frame},
      {"scope", &TraceBuilder::add_scope},
      {"variable", &TraceBuilder::add_variable},
      {"binding", &TraceBuilder::add_binding},
      {"tape", &TraceBuilder::add_tape},
      {"watch", &TraceBuilder::add_watch},
      {"pause", &TraceBuilder::add_pause},
      {"query", &TraceBuilder::add_query},
      {"optimizer_setup", &TraceBuilder::add_optimizer_setup},
      {"optimizer_step", &TraceBuilder::add_optimizer_step},
      {"gradient_read", &TraceBuilder::add_gradient_read},
      {"skipped_loss", &TraceBuilder::add_skipped_loss},
      {"gradient_check", &TraceBuilder::add_gradient_check},
      {"lost_gradient", &TraceBuilder::add_lost_gradient},
      {"component", &TraceBuilder::add_component},
      {"history", &TraceBuilder::add_history},
      {"coverage", &TraceBuilder::add_coverage},
      {"notice", &TraceBuilder::add_notice},
      {"gap", &TraceBuilder::add_gap},
      {"left_out", &TraceBuilder::add_left_out},
      {"frozen_value", &TraceBuilder::add_frozen_value},
      {"amend_value", &TraceBuilder::amend_value},
      {"amend_variable", &TraceBuilder::amend_variable},
      {"amend_scope", &TraceBuilder::amend_scope},
      {"amend_run", &TraceBuilder::amend_run},
      {"source", &TraceBuilder::add_source_lines},
      {"failure", &TraceBuilder::add_failure},
      {"end", &TraceBuilder::add_end},
  };
  count_rows(1);
  const std::string_view kind = record["record"].required().text();
  for (const auto& [name, handler] : handlers) {
    if (name == kind) return (this->*handler)(record);
  }
  add_objective_record(kind, record);
  add_gradient_use_record(kind, record);
  add_update_record(kind, record);
  add_weight_record(kind, record);
}

Trace TraceBuilder::finish() && {
  Run& run = trace_.run;
  if (!ended_) run.truncated = true;
  // The two may come from different launchers, and then the size says nothing about this rank's run.
  if (run.rank && run.world_size <= run.rank) run.world_size.reset();
  give_every_variable_a_version();
  sort_by_moment(trace_.bindings);
  sort_by_moment(trace_.watches);
  sort_by_moment(trace_.pauses);
  sort_by_moment(trace_.optimizer_steps);
  sort_by_moment(trace_.gradient_reads);
  state_what_op_names_implied(trace_);
  state_what_words_implied(trace_);
  state_untracked_variables(trace_);
  state_carried_gradients(trace_);
  turn_notices_into_gaps(run);
  if (run.failure && !fault_is_stated_) run.failure->fault = fault_from_words(trace_, *run.failure);
  return std::move(trace_);
}

void TraceBuilder::add_frame(const Field& record) {
  frames_.push_back(trace_.intern(Frame{.location = {symbol(record["file"]), read_span(record["span"])},
                                        .function = symbol(record["function"]),
                                        .caller = frame(record["caller"])}));
}

void TraceBuilder::add_scope(const Field& record) {
  const auto parent = record["parent"].id<ScopeId>(trace_.scopes.size());
  const int depth = parent == ScopeId::none ? 1 : scope_depths_[row(parent)] + 1;
  if (depth > limits_.call_depth * scopes_per_call) throw BadRecord("scopes are nested too deeply");
  scope_depths_.push_back(depth);
  trace_.scopes.add({.kind = record["kind"].choice<ScopeKind>(),
                     .name = symbol(record["name"]),
                     .type = symbol(record["type"]),
                     .parent = parent,
                     .frame = frame(record["frame"]),
                     .declared = frame(record["declared"]),
                     .iteration = static_cast<std::uint32_t>(record["iteration"].integer(0, INT_MAX))});
}

void TraceBuilder::add_variable(const Field& record) {
  trace_.variables.add({.name = symbol(record["name"]),
                        .frame = frame(record["frame"]),
                        .trainable = record["trainable"].flag(true),
                        .parameter = record["parameter"].flag(true)});
}

void TraceBuilder::add_node(const Field& record) {
  if (static_cast<std::int64_t>(trace_.nodes.size()) >= limits_.ops) {
    throw BadRecord(fmt::format("the trace has more than {} ops", limits_.ops));
  }
  std::vector<TapeId> listening;
  for (const Field& item : record["listening"].items()) listening.push_back(tape(item.required()));
  Node node{.op = symbol(record["op"]),
            .call = symbol(record["call"]),
            .role = record["role"].choice<Role>(),
            .copy = record["copy"].flag(),
            .adopts = record["adopts"].flag(),
            .capture = record["capture"].flag(),
            .scope = record["scope"].id<ScopeId>(trace_.scopes.size()),
            .frame = frame(record["frame"]),
            .listening = trace_.intern(std::move(listening))};
  for (const Field& input : record["inputs"].items()) node.inputs.push_back(edge(input));

  const std::vector<Field> output_fields = record["outputs"].items();
  count_rows(output_fields.size());
  std::vector<Value> outputs;
  outputs.reserve(output_fields.size());
  for (const Field& output : output_fields) outputs.push_back(new_value(output));
  trace_.add_node(std::move(node), std::move(outputs));
}

void TraceBuilder::add_binding(const Field& record) {
  trace_.bindings.push_back({.name = symbol(record["name"]),
                             .value = value(record["value"]),
                             .frame = frame(record["frame"]),
                             .moment = moment(record["moment"])});
}

void TraceBuilder::add_notice(const Field& record) {
  trace_.run.notices.push_back({std::string(record["message"].text()), frame(record["frame"])});
}

void TraceBuilder::add_gap(const Field& record) {
  trace_.run.gaps.push_back({std::string(record["message"].required().text()),
                             std::string(record["help"].text()), frame(record["frame"])});
}

void TraceBuilder::add_left_out(const Field& record) {
  trace_.run.left_out.push_back({std::string(record["message"].text()), frame(record["frame"])});
}

void TraceBuilder::add_frozen_value(const Field& record) {
  FrozenValue value{.name = std::string(record["name"].required().text()),
                    .traced = std::string(record["traced"].text()),
                    .current = std::string(record["current"].text()),
                    .function = std::string(record["function"].text()),
                    .frame = frame(record["frame"])};
  std::vector<FrozenValue>& values = trace_.run.frozen_values;
  const auto [position, is_new] = frozen_positions_.try_emplace({value.name, value.frame}, values.size());
  if (is_new) values.emplace_back();
  values[position->second] = std::move(value);
}

void TraceBuilder::add_coverage(const Field& record) {
  const std::int64_t count = record["steps"].step();
  std::vector<Range> full;
  for (const Field& item : record["full"].items()) {
    const std::vector<Field> ends = item.items();
    if (ends.size() != 2) item.reject("must hold pairs of a first and a last step");
    const Range range{ends[0].required().step(), ends[1].required().step()};
    if (range.last < range.first) item.reject("has a range that ends before it begins");
    // A recorder may have opened a full recording for steps that never began.
    if (range.first < count) full.push_back({range.first, std::min(range.last, count - 1)});
  }
  trace_.run.steps = RecordedSteps{count, joined(std::move(full))};
}

void TraceBuilder::add_source_lines(const Field& record) {
  const Symbol path = symbol(record["file"].required());
  const auto [position, is_new] = file_positions_.try_emplace(path, trace_.files.size());
  if (is_new) trace_.files.push_back({.path = path});
  if (record["cell"].present()) trace_.files[position->second].cell = read_cell(record["cell"]);
  std::vector<std::string>& lines = trace_.files[position->second].lines;
  for (const auto& [key, text] : record["lines"].members()) {
    const std::size_t line = read_line_number(key);
    if (line > lines.size()) {
      count_rows(line - lines.size());
      lines.resize(line);
    }
    lines[line - 1] = text.text();
  }
}

void TraceBuilder::add_failure(const Field& record) {
  trace_.run.failure = Failure{.type = std::string(record["type"].text()),
                               .message = std::string(record["message"].text()),
                               .help = std::string(record["help"].text()),
                               .frame = frame(record["frame"]),
                               .fault = record["fault"].choice<FailureFault>()};
  fault_is_stated_ = record["fault"].present();
}

void TraceBuilder::add_end(const Field& record) {
  trace_.run.truncated = record["truncated"].flag();
  ended_ = true;
}

void TraceBuilder::amend_value(const Field& record) {
  Value& amended = trace_.values[value(record["id"])];
  if (record["name"].present()) amended.name = symbol(record["name"]);
  amended.stats = record["stats"].stats().value_or(amended.stats);
}

void TraceBuilder::amend_variable(const Field& record) {
  Variable& amended = trace_.variables[record["id"].required().id<VariableId>(trace_.variables.size())];
  if (record["name"].present()) amended.name = symbol(record["name"]);
  if (record["frame"].present()) amended.frame = frame(record["frame"]);
  amended.trainable = record["trainable"].flag(amended.trainable);
  amended.parameter = record["parameter"].flag(amended.parameter);
}

void TraceBuilder::amend_scope(const Field& record) {
  Scope& amended = trace_.scopes[record["id"].required().id<ScopeId>(trace_.scopes.size())];
  if (record["name"].present()) amended.name = symbol(record["name"]);
  if (record["type"].present()) amended.type = symbol(record["type"]);
  if (record["declared"].present()) amended.declared = frame(record["declared"]);
}

void TraceBuilder::amend_run(const Field& record) {
  Run& run = trace_.run;
  if (record["rank"].present()) run.rank = static_cast<int>(record["rank"].integer(0, INT_MAX));
  if (const Field size = record["world_size"]; size.present())
    run.world_size = static_cast<int>(size.integer(1, INT_MAX));
  run.stopped |= record["stopped"].flag();
  if (record["producer"].present()) run.producer = record["producer"].text();
  if (const Field datasets = record["made_up_datasets"]; datasets.present()) {
    run.made_up_datasets.clear();
    for (const Field& name : datasets.items()) run.made_up_datasets.emplace_back(name.required().text());
  }
  if (record["output"].present()) run.output = record["output"].text();
}

Edge TraceBuilder::edge(const Field& field) const {
  if (!field.is_object()) return {.from = value(field)};
  return {.from = value(field["from"]),
          .flow = field["flow"].choice<Flow>(),
          .inferred = field["inferred"].flag()};
}

Value TraceBuilder::new_value(const Field& field) {
  return {.name = symbol(field["name"]),
          .dtype = symbol(field["dtype"]),
          .domain = field["domain"].choice<Domain>(),
          .home = field["home"].choice<Home>(),
          .variable = field["variable"].id<VariableId>(trace_.variables.size()),
          .shape = field["shape"].shape(),
          .stats = field["stats"].stats().value_or(Stats{})};
}

FrameId TraceBuilder::frame(const Field& field) const {
  return field.present() ? frames_[row(field.id<FrameId>(frames_.size()))] : FrameId::none;
}

Moment TraceBuilder::moment(const Field& field) const {
  return field.present() ? field.id<Moment>(trace_.nodes.size() + 1) : trace_.now();
}

ValueId TraceBuilder::value(const Field& field) const {
  return field.required().id<ValueId>(trace_.values.size());
}

std::vector<ValueId> TraceBuilder::values(const Field& field) const {
  std::vector<ValueId> ids;
  for (const Field& item : field.items()) ids.push_back(value(item));
  return ids;
}

TapeId TraceBuilder::tape(const Field& field) const { return field.id<TapeId>(trace_.tapes.size()); }

// A few bytes of the file can stand for a much larger row, so the rows have a bound of their own.
void TraceBuilder::count_rows(std::size_t added) {
  rows_ += static_cast<std::int64_t>(added);
  if (rows_ > limits_.ops * rows_per_op) throw BadRecord("the trace is too large");
}

// A file may be cut off between a variable and the node that makes it.
void TraceBuilder::give_every_variable_a_version() {
  std::vector<bool> has_version(trace_.variables.size());
  for (const Value& version : trace_.values) {
    if (version.variable != VariableId::none) has_version[row(version.variable)] = true;
  }
  for (const VariableId id : trace_.variables.ids()) {
    if (has_version[row(id)]) continue;
    trace_.add_node(
        {.op = trace_.intern("Variable"), .role = Role::variable, .frame = trace_.variables[id].frame},
        {Value{.variable = id}});
  }
}

}  // namespace whygrad::trace_file
