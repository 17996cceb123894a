#include <algorithm>
#include <climits>
#include <cmath>

#include "engine/trace/gradient_use.hpp"
#include "importers/trace/trace_builder.hpp"
#include "importers/trace/training_records.hpp"

namespace whygrad::trace_file {
namespace {

using namespace trace;

constexpr std::string_view stage_kinds[] = {"backward", "edit", "clip", "unscale"};

std::size_t position_below(const Field& field, std::size_t count) {
  const auto position = static_cast<std::size_t>(field.integer());
  if (position >= count) field.reject("must name an earlier record");
  return position;
}

std::vector<VariableId> listed_variables(const Field& field, const Trace& trace) {
  std::vector<VariableId> variables;
  for (const Field& item : field.items())
    variables.push_back(item.required().id<VariableId>(trace.variables.size()));
  return variables;
}

ScalingStage read_stage(const Field& field, FrameId frame) {
  const auto* kind =
      std::find(std::begin(stage_kinds), std::end(stage_kinds), field["kind"].required().text());
  if (kind == std::end(stage_kinds)) field["kind"].reject("must be `backward`, `edit`, `clip` or `unscale`");
  const double scale = field["scale"].present() ? field["scale"].number() : 1;
  return {.kind = static_cast<StageKind>(kind - std::begin(stage_kinds)),
          .frame = frame,
          .gradient = field["gradient"].stats().value_or(Stats{}),
          .scale = scale > 0 && std::isfinite(scale) ? scale : 1,
          .by_scaler = field["by_scaler"].flag()};
}

std::string encode_stage(const ScalingStage& stage) {
  Record record;
  record.text("kind", stage_kinds[row(stage.kind)])
      .id("frame", stage.frame)
      .stats("gradient", stage.gradient);
  if (stage.scale != 1) record.number("scale", stage.scale);
  return record.flag("by_scaler", stage.by_scaler).encoded();
}

Record record_at_step(std::string_view kind, std::size_t step) {
  return Record(kind).integer("optimizer_step", static_cast<std::int64_t>(step));
}

}  // namespace

void TraceBuilder::add_gradient_use_record(std::string_view kind, const Field& record) {
  Indirect<GradientUse>& use = trace_.gradient_use;
  const auto step = [&] { return position_below(record["optimizer_step"], trace_.optimizer_steps.size()); };
  const auto query_in = [&](const Field& field) { return field.id<QueryId>(trace_.queries.size()); };
  const auto variables = [&](std::string_view key) {
    std::vector<VariableId> listed = listed_variables(record[key], trace_);
    count_rows(listed.size());
    return listed;
  };
  if (kind == "discarded_passes") {
    use->discards.push_back({.step = step(),
                             .frame = frame(record["frame"]),
                             .cleared = frame(record["cleared"]),
                             .count = record["count"].present() ? record["count"].integer(1, INT_MAX) : 1,
                             .query = query_in(record["query"]),
                             .line_is_used = record["line_is_used"].flag(),
                             .taken = record["taken"].flag(),
                             .hooked = record["hooked"].flag()});
  } else if (kind == "reused_pass") {
    use->reused.push_back({step(), query_in(record["query"].required())});
  } else if (kind == "carried_gradients") {
    use->carried.push_back({query_in(record["query"].required()), variables("variables")});
  } else if (kind == "gradient_totals") {
    GradientTotals totals{query_in(record["query"].required()), variables("variables")};
    for (const Field& norm : record["norms"].items()) totals.norms.push_back(std::abs(norm.number()));
    if (totals.norms.size() != totals.variables.size())
      record["norms"].reject("must have one for each variable");
    use->totals.push_back(std::move(totals));
  } else if (kind == "gradient_scaling") {
    GradientScaling scaling{.step = step()};
    for (const Field& stage : record["stages"].items())
      scaling.stages.push_back(read_stage(stage, frame(stage["frame"])));
    count_rows(scaling.stages.size());
    use->scalings.push_back(std::move(scaling));
  } else if (kind == "data_parallel") {
    DataParallel wrapper{.type = symbol(record["type"]),
                         .frame = frame(record["frame"]),
                         .variables = variables("variables"),
                         .frozen = variables("frozen"),
                         .ignored = variables("ignored")};
    for (const Field& rank : record["ranks"].items())
      wrapper.ranks.push_back(static_cast<int>(rank.integer(0, INT_MAX)));
    count_rows(wrapper.ranks.size());
    use->wrappers.push_back(std::move(wrapper));
  } else if (kind == "replica_step") {
    use->replica_steps.push_back({.step = step(),
                                  .wrapper = position_below(record["wrapper"], use->wrappers.size()),
                                  .paused = record["paused"].flag(),
                                  .own_reduction = record["own_reduction"].flag(),
                                  .rewritten = record["rewritten"].flag()});
  }
}

std::vector<Record> gradient_use_records(const Trace& trace) {
  const Indirect<GradientUse>& use = trace.gradient_use;
  std::vector<Record> records;
  for (const DiscardedPasses& passes : use->discards) {
    records.push_back(record_at_step("discarded_passes", passes.step)
                          .id("frame", passes.frame)
                          .id("cleared", passes.cleared)
                          .integer("count", passes.count)
                          .id("query", passes.query)
                          .flag("line_is_used", passes.line_is_used)
                          .flag("taken", passes.taken)
                          .flag("hooked", passes.hooked));
  }
  for (const ReusedPass& pass : use->reused)
    records.push_back(record_at_step("reused_pass", pass.step).id("query", pass.query));
  for (const CarriedGradients& carried : use->carried)
    records.push_back(
        Record("carried_gradients").id("query", carried.query).ids("variables", carried.variables));
  for (const GradientTotals& totals : use->totals) {
    records.push_back(Record("gradient_totals")
                          .id("query", totals.query)
                          .ids("variables", totals.variables)
                          .list("norms", totals.norms, [](double norm) { return encode(norm); }));
  }
  for (const GradientScaling& scaling : use->scalings)
    records.push_back(
        record_at_step("gradient_scaling", scaling.step).list("stages", scaling.stages, encode_stage));
  for (const DataParallel& wrapper : use->wrappers) {
    records.push_back(Record("data_parallel")
                          .text("type", trace.text(wrapper.type))
                          .id("frame", wrapper.frame)
                          .list("ranks", wrapper.ranks, [](int rank) { return std::to_string(rank); })
                          .ids("variables", wrapper.variables)
                          .ids("frozen", wrapper.frozen)
                          .ids("ignored", wrapper.ignored));
  }
  for (const ReplicaStep& replica : use->replica_steps) {
    records.push_back(record_at_step("replica_step", replica.step)
                          .integer("wrapper", static_cast<std::int64_t>(replica.wrapper))
                          .flag("paused", replica.paused)
                          .flag("own_reduction", replica.own_reduction)
                          .flag("rewritten", replica.rewritten));
  }
  return records;
}

}  // namespace whygrad::trace_file
