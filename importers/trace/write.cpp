#include <fmt/core.h>

#include "engine/trace/notebook_cell.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/record.hpp"
#include "importers/trace/trace_file.hpp"
#include "importers/trace/training_records.hpp"

namespace whygrad::trace_file {
namespace {

using namespace trace;

std::string encode_edge(const Edge& edge) {
  if (edge.flow == Flow::differentiable && !edge.inferred) return std::to_string(row(edge.from));
  return Record().id("from", edge.from).choice("flow", edge.flow).flag("inferred", edge.inferred).encoded();
}

std::string encode_gradient(const Gradient& gradient) {
  return fmt::format("[{},{}]", row(gradient.value), encode(gradient.stats));
}

std::string encode_step(const BackwardStep& step) {
  return Record()
      .id("node", step.node)
      .list("incoming", step.incoming, encode_gradient)
      .list("outgoing", step.outgoing, encode_gradient)
      .ids("refused", step.refused)
      .encoded();
}

std::string encode_held(const HeldVariable& held) {
  return Record()
      .id("variable", held.variable)
      .flag("trainable", held.trainable, true)
      .stats("gradient", held.gradient)
      .flag("stale", held.stale)
      .encoded();
}

// Without brackets, since a variable's id may lead the list.
std::string encode_extremes(const Extremes& seen) {
  return fmt::format("{},{},{},{}", seen.low ? encode(*seen.low) : "null",
                     seen.high ? encode(*seen.high) : "null",
                     seen.peak_step ? std::to_string(*seen.peak_step) : "null", seen.non_finite);
}

Record history_record(const HistorySpan& span) {
  Record record("history");
  record.id("frame", span.frame).integer("first", span.first).integer("last", span.last);
  if (span.loss) record.json("loss", "[" + encode_extremes(*span.loss) + "]");
  return record.list("norms", span.norms, [](const NormExtremes& source) {
    return fmt::format("[{},{}]", row(source.variable), encode_extremes(source.norm));
  });
}

std::string encode_range(const Range& range) { return fmt::format("[{},{}]", range.first, range.last); }

// Writes table after table, each before those that name its rows.
class TraceWriter {
 public:
  TraceWriter(const Trace& trace, std::ostream& out) : trace_(trace), lines_(out) {}

  void write() {
    write_header();
    for (const SourceFile& file : trace_.files) write_lines(file);
    write_places();
    write_data_flow();
    write_events();
    for (const Query& query : trace_.queries) add(with_query(Record("query"), query));
    for (const HistorySpan& span : trace_.history) add(history_record(span));
    for (const auto records_of : {objective_records, gradient_use_records, update_records, weight_records}) {
      for (const Record& record : records_of(trace_)) add(record);
    }
    write_evidence();
    write_ending();
    lines_.finish();
  }

 private:
  void add(const Record& record) { lines_.add(record.encoded()); }

  void write_header() {
    const Run& run = trace_.run;
    Record header;
    header.text("format", format_name)
        .integer("version", format_version)
        .choice("dialect", run.dialect)
        .text("producer", run.producer)
        .flag("recorded", run.recorded);
    if (run.rank) header.json("rank", std::to_string(*run.rank));
    if (run.world_size) header.integer("world_size", *run.world_size);
    add(header);
  }

  void write_lines(const SourceFile& file) {
    Record lines;
    for (std::size_t line = 1; line <= file.lines.size(); ++line) {
      const std::string& text = file.lines[line - 1];
      if (!text.empty() || line == file.lines.size()) lines.json(std::to_string(line), encode(text));
    }
    Record source("source");
    source.json("file", encode(trace_.text(file.path))).json("lines", lines.encoded());
    if (file.cell != nullptr) source.json("cell", encode_cell(*file.cell));
    add(source);
  }

  static std::string encode_cell(const NotebookCell& cell) {
    const auto encode_line = [](const SavedLine& saved) {
      std::vector<int> numbers{saved.line, saved.column};
      numbers.insert(numbers.end(), saved.escapes.begin(), saved.escapes.end());
      return encode_list(numbers, [](int number) { return std::to_string(number); });
    };
    return Record()
        .text("notebook", cell.notebook)
        .integer("number", cell.number)
        .list("saved", cell.saved_lines, encode_line)
        .encoded();
  }

  void write_places() {
    for (const Frame& frame : trace_.frames()) {
      const Span& span = frame.location.span;
      add(Record("frame")
              .text("file", trace_.text(frame.location.file))
              .shape("span", {span.line, span.column, span.end_line, span.end_column})
              .text("function", trace_.text(frame.function))
              .id("caller", frame.caller));
    }
    for (const Scope& scope : trace_.scopes) {
      add(Record("scope")
              .choice("kind", scope.kind)
              .text("name", trace_.text(scope.name))
              .text("type", trace_.text(scope.type))
              .id("parent", scope.parent)
              .id("frame", scope.frame)
              .id("declared", scope.declared)
              .integer("iteration", scope.iteration));
    }
  }

  void write_data_flow() {
    for (const Tape& tape : trace_.tapes) {
      add(Record("tape")
              .id("frame", tape.frame)
              .flag("persistent", tape.persistent)
              .flag("watches_variables", tape.watches_variables, true));
    }
    for (const Variable& variable : trace_.variables) {
      add(Record("variable")
              .text("name", trace_.text(variable.name))
              .id("frame", variable.frame)
              .flag("trainable", variable.trainable, true)
              .flag("parameter", variable.parameter, true));
    }
    for (const Node& node : trace_.nodes) {
      add(Record("node")
              .text("op", trace_.text(node.op))
              .text("call", trace_.text(node.call))
              .choice("role", node.role)
              .flag("copy", node.copy)
              .flag("adopts", node.adopts)
              .flag("capture", node.capture)
              .id("scope", node.scope)
              .id("frame", node.frame)
              .ids("listening", trace_.tape_set(node.listening))
              .list("inputs", node.inputs, encode_edge)
              .list("outputs", node.outputs, [this](ValueId id) { return encode_value(trace_.values[id]); }));
    }
  }

  template <typename Event>
  static Record event(std::string_view kind, const Event& happened) {
    return Record(kind).id("frame", happened.frame).id("moment", happened.moment);
  }

  void write_events() {
    for (const Binding& binding : trace_.bindings) {
      add(event("binding", binding).text("name", trace_.text(binding.name)).id("value", binding.value));
    }
    for (const Watch& watch : trace_.watches) {
      add(event("watch", watch).id("tape", watch.tape).id("value", watch.value).flag("on", watch.on, true));
    }
    for (const Pause& pause : trace_.pauses) {
      add(event("pause", pause).id("tape", pause.tape).text("call", trace_.text(pause.call)));
    }
    for (const OptimizerSetup& setup : trace_.optimizer_setups) {
      add(Record("optimizer_setup")
              .integer("optimizer", setup.optimizer)
              .id("frame", setup.frame)
              .ids("variables", setup.variables));
    }
    for (const OptimizerStep& step : trace_.optimizer_steps) {
      add(event("optimizer_step", step)
              .integer("optimizer", step.optimizer)
              .text("type", trace_.text(step.type))
              .id("created", step.created)
              .integer("step", step.step)
              .list("variables", step.variables, encode_held));
    }
    for (const GradientRead& read : trace_.gradient_reads) {
      add(event("gradient_read", read)
              .id("value", read.value)
              .stats("gradient", read.gradient)
              .flag("expects_none", read.expects_none));
    }
    for (const SkippedLoss& loss : trace_.skipped_losses) {
      add(Record("skipped_loss").integer("step", loss.step).id("frame", loss.frame).id("value", loss.value));
    }
  }

  void write_evidence() {
    for (const GradientCheck& check : trace_.evidence.gradient_checks) {
      Record record("gradient_check");
      record.id("node", check.node)
          .id("input", check.input)
          .text("skipped", check.skipped)
          .number("claimed", check.claimed)
          .number("numeric", check.numeric)
          .number("error", check.error)
          .flag("flat_or_identity", check.flat_or_identity);
      if (check.ignores_incoming) record.json("ignores_incoming", *check.ignores_incoming ? "true" : "false");
      if (check.multiple_of_incoming)
        record.json("multiple_of_incoming", encode(*check.multiple_of_incoming));
      add(record);
    }
    for (const LostGradient& lost : trace_.evidence.lost_gradients) {
      add(Record("lost_gradient").id("query", lost.query).json("source", encode_source(lost.source)));
    }
    for (const ComponentProbe& probe : trace_.evidence.components) {
      add(Record("component").id("scope", probe.scope).json("query", with_query({}, probe.query).encoded()));
    }
  }

  void write_ending() {
    const Run& run = trace_.run;
    if (!run.output.empty()) add(Record("amend_run").text("output", run.output));
    if (run.stopped) add(Record("amend_run").flag("stopped", true));
    for (const Notice& notice : run.notices) {
      add(Record("notice").text("message", notice.message).id("frame", notice.frame));
    }
    if (!run.made_up_datasets.empty()) {
      add(Record("amend_run").list("made_up_datasets", run.made_up_datasets, [](const std::string& name) {
        return encode(name);
      }));
    }
    for (const Notice& part : run.left_out)
      add(Record("left_out").text("message", part.message).id("frame", part.frame));
    for (const FrozenValue& value : run.frozen_values) {
      add(Record("frozen_value")
              .json("name", encode(value.name))
              .text("traced", value.traced)
              .text("current", value.current)
              .text("function", value.function)
              .id("frame", value.frame));
    }
    for (const Gap& gap : run.gaps) {
      add(Record("gap").json("message", encode(gap.message)).text("help", gap.help).id("frame", gap.frame));
    }
    if (run.steps)
      add(Record("coverage").integer("steps", run.steps->count).list("full", run.steps->full, encode_range));
    if (run.failure) {
      // Even the default fault is written: a reader derives one that is left out.
      add(Record("failure")
              .text("type", run.failure->type)
              .text("message", run.failure->message)
              .text("help", run.failure->help)
              .id("frame", run.failure->frame)
              .text("fault", spellings(run.failure->fault)[row(run.failure->fault)]));
    }
    add(Record("end").flag("truncated", run.truncated));
  }

  Record with_query(Record record, const Query& query) const {
    record.choice("kind", query.kind)
        .id("tape", query.tape)
        .id("frame", query.frame)
        .id("moment", query.moment)
        .integer("step", query.step)
        .flag("zero_filled", query.zero_filled)
        .flag("allows_unused", query.allows_unused)
        .flag("crossed_graph", query.crossed_graph)
        .flag("crossed_branch", query.crossed_branch)
        .flag("measured", query.measured, true)
        .ids("targets", query.targets)
        .ids("seeds", query.seeds)
        .list("sources", query.sources, [this](const Source& source) { return encode_source(source); })
        .list("steps", query.steps, encode_step);
    if (query.loss_scale != 1) record.number("loss_scale", query.loss_scale);
    if (query.error) {
      Record error;
      error.text("type", query.error->type)
          .text("message", query.error->message)
          .choice("fault", query.error->fault)
          .id("node", query.error->node);
      if (const std::optional<Shape>& shape = query.error->shape)
        error.json("shape", encode_list(*shape, [](std::int64_t extent) { return std::to_string(extent); }));
      record.json("error", error.encoded());
    }
    return record;
  }

  std::string encode_source(const Source& source) const {
    return Record()
        .id("value", source.value)
        .text("name", trace_.text(source.name))
        .stats("gradient", source.gradient)
        .shape("gradient_shape", source.gradient_shape)
        .encoded();
  }

  std::string encode_value(const Value& value) const {
    Record record;
    record.text("name", trace_.text(value.name))
        .text("dtype", trace_.text(value.dtype))
        .choice("domain", value.domain)
        .choice("home", value.home)
        .id("variable", value.variable)
        .shape("shape", value.shape);
    if (value.stats.measured()) record.stats("stats", value.stats);
    return record.encoded();
  }

  const Trace& trace_;
  LineWriter lines_;
};

}  // namespace

void write(const trace::Trace& trace, std::ostream& out) { TraceWriter(trace, out).write(); }

}  // namespace whygrad::trace_file
