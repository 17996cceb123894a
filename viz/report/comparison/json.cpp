#include <nlohmann/json.hpp>

#include "engine/analysis/names.hpp"
#include "viz/report/comparison/changes.hpp"
#include "viz/report/comparison/formats.hpp"
#include "viz/report/json_text.hpp"

namespace whygrad::report {
namespace {

using compare::Side;

constexpr int comparison_version = 1;

template <typename Enum, std::size_t count>
std::string_view spelt(Enum value, const std::string_view (&names)[count]) {
  return names[static_cast<std::size_t>(value)];
}

std::string_view key_of(Side side) { return side == Side::old_run ? "old" : "new"; }

std::string_view kind_key(compare::GradientKind kind) {
  return spelt(kind, {"finite", "zero", "none", "frozen", "non-finite", "unmeasured", "absent"});
}

Json range_json(trace::Range steps) { return Json::array({steps.first, steps.last}); }

class ComparisonWriter {
 public:
  ComparisonWriter(const compare::Comparison& comparison, const Options& options)
      : comparison_(comparison), options_(options) {}

  Json document() const {
    Json json = {{"format", "whygrad-comparison"},
                 {"version", comparison_version},
                 {"outcome", spelt(comparison_.verdict, {"no-new-findings", "new-findings", "unchecked"})},
                 {"summary", summarize(comparison_, options_).text()}};
    for (const Side side : compare::sides) json[key_of(side)] = run(comparison_.runs[side]);
    json["findings"] = findings();
    for (const char* list : {"sources", "renamed", "first_ops"}) json[list] = Json::array();
    for (const compare::SourceChange& change : comparison_.sources)
      json["sources"].push_back(sources(change));
    for (const auto& names : comparison_.renamed)
      json["renamed"].push_back({{"old", names.before}, {"new", names.after}});
    for (const compare::OpParting& parting : comparison_.ops) json["first_ops"].push_back(op(parting));
    json["first_step"] = nullptr;
    if (const auto& step = comparison_.step)
      json["first_step"] = {
          {"step", step->steps.first}, {"at_latest", step->steps.last}, {"message", step->text}};
    Json by_op = Json::array();
    for (const trace::Range& range : comparison_.steps_by_op) by_op.push_back(range_json(range));
    json["compared"] = {{"steps", comparison_.common_steps}, {"full", by_op}};
    json["not_compared"] = comparison_.left_out;
    return json;
  }

 private:
  Json run(const compare::ComparedRun& compared) const {
    Json inputs = Json::array();
    for (const analysis::Examination& process : compared.processes)
      inputs.push_back(input_json(process, options_));
    return {{"name", compared.name}, {"inputs", inputs}};
  }

  Json findings() const {
    constexpr std::string_view fates[] = {"new", "gone", "undecided", "kept"};
    Json lists;
    for (const std::string_view fate : fates) lists[fate] = Json::array();
    for (const compare::FindingChange& change : comparison_.findings) {
      const Side side = change.side();
      const compare::Place& place = change.places[side];
      Json json =
          finding_json(comparison_.process(side, place), *comparison_.finding(change, side), place.process);
      json["run"] = key_of(side);
      json["fails"] = change.fails;
      json["remark"] = change.remark.empty() ? Json() : Json(change.remark);
      json["old"] = nullptr;
      if (const analysis::Finding* before = comparison_.finding(change, Side::old_run);
          before != nullptr && side == Side::new_run) {
        json["old"] = {{"fingerprint", before->fingerprint},
                       {"severity", to_string(before->severity)},
                       {"location", location(Side::old_run, change.places.before)}};
      }
      lists[spelt(change.fate, fates)].push_back(std::move(json));
    }
    return lists;
  }

  Json location(Side side, const compare::Place& place) const {
    return place.location.known() ? location_json(*comparison_.process(side, place).trace, place.location)
                                  : Json();
  }

  static Json state(const compare::SourceState& source) {
    if (source.kind == compare::GradientKind::absent) return nullptr;
    return {{"name", source.name},
            {"since", source.kind == compare::GradientKind::finite ? Json() : Json(source.since)},
            {"peak_norm", source.peak ? Json(*source.peak) : Json()},
            {"peak_steps", source.peak ? range_json(source.peak_steps) : Json()}};
  }

  Json sources(const compare::SourceChange& change) const {
    Json json = {{"change", change.kinds.before == change.kinds.after ? "size" : "kind"},
                 {"patterns", change.patterns},
                 {"steps", range_json(change.steps)}};
    for (const Side side : compare::sides) {
      json[key_of(side)] = {{"kind", kind_key(change.kinds[side])},
                            {"input", change.places[side].process},
                            {"location", location(side, change.places[side])}};
    }
    for (const auto& member : change.members)
      json["members"].push_back({{"old", state(member.before)}, {"new", state(member.after)}});
    return json;
  }

  Json op(const compare::OpParting& parting) const {
    Json json = {{"kind", spelt(parting.kind, {"structure", "values", "gradient"})},
                 {"step", parting.step},
                 {"message", parting.text}};
    for (const Side side : compare::sides) {
      const compare::Place& place = parting.places[side];
      const trace::Trace& trace = *comparison_.process(side, place).trace;
      json[key_of(side)] = {{"op", analysis::op_name(trace, trace.nodes[place.node])},
                            {"scope", analysis::scope_path(trace, trace.nodes[place.node].scope)},
                            {"input", place.process},
                            {"location", location(side, place)}};
    }
    return json;
  }

  const compare::Comparison& comparison_;
  const Options& options_;
};

}  // namespace

std::string comparison_json(const compare::Comparison& comparison, const Options& options) {
  return json_text(ComparisonWriter(comparison, options).document());
}

}  // namespace whygrad::report
