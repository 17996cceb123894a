#include <algorithm>
#include <charconv>
#include <cmath>

#include <nlohmann/json.hpp>

#include "engine/analysis/names.hpp"
#include "engine/analysis/views/finding_steps.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/json_text.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

constexpr int report_version = 1;

bool fits_on_a_line(const Json& value) {
  constexpr std::size_t most_members = 8;
  if (value.is_object() && value.size() > most_members) return false;
  return std::none_of(value.begin(), value.end(), [](const Json& member) { return member.is_structured(); });
}

// Recursion is safe: a report's depth is fixed.
void append_json(std::string& text, const Json& value, std::size_t depth) {
  if (!value.is_structured()) {
    text += value.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  const bool one_line = fits_on_a_line(value);
  text += value.is_object() ? '{' : '[';
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) text += one_line ? ", " : ",";
    if (!one_line) text.append("\n").append(2 * depth + 2, ' ');
    if (value.is_object()) text.append("\"").append(member.key()).append("\": ");
    append_json(text, *member, depth + 1);
  }
  if (!one_line) text.append("\n").append(2 * depth, ' ');
  text += value.is_object() ? '}' : ']';
}

Json number_json(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number > 0 ? "inf" : "-inf";
  return number;
}

// The double that prints as the float does: 0.1 rather than 0.10000000149011612.
double shortest_as_float(double number) {
  char digits[32];
  const char* end = std::to_chars(std::begin(digits), std::end(digits), static_cast<float>(number)).ptr;
  std::from_chars(digits, end, number);
  return number;
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <typename Items, typename Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

std::string_view outcome_name(analysis::Outcome outcome) {
  if (outcome == analysis::Outcome::healthy) return "healthy";
  return outcome == analysis::Outcome::findings ? "findings" : "unchecked";
}

std::string_view kind_name(trace::QueryKind kind) {
  if (kind == trace::QueryKind::named) return "named";
  return kind == trace::QueryKind::backward ? "backward" : "probe";
}

std::string_view kind_name(analysis::CoverageGap::Kind kind) {
  constexpr std::string_view names[] = {"recording", "sources", "truncated", "ranks", "limit"};
  return names[static_cast<std::size_t>(kind)];
}

Json ranges_json(const trace::Ranges& ranges) {
  return list_of(ranges, [](const trace::Range& range) { return Json::array({range.first, range.last}); });
}

Json with_extremes(Json json, const trace::Extremes& seen) {
  json["low"] = or_null(seen.low);
  json["high"] = or_null(seen.high);
  json["peak_step"] = or_null(seen.peak_step);
  json["non_finite"] = seen.non_finite;
  return json;
}

Json span_json(const std::string& file, const trace::NotebookCell* cell, const trace::Span& span) {
  Json json = {{"file", cell != nullptr ? cell->notebook : file},
               {"line", span.line},
               {"column", span.column},
               {"end_line", span.end_line},
               {"end_column", span.end_column}};
  if (cell != nullptr) json["cell"] = cell->number;
  return json;
}

// A training loop may make a million queries, which take far less memory as text than as a tree.
class QueryList {
 public:
  std::size_t size() const { return size_; }

  void add(const Json& query) {
    text_ += size_++ == 0 ? "\n    " : ",\n    ";
    append_json(text_, query, 2);
  }

  // The text of `report`, with this list as its last member.
  std::string added_to(const Json& report) && {
    std::string head = json_text(report);
    head.erase(head.rfind("\n}"));
    text_.insert(0, head + ",\n  \"queries\": [");
    text_ += size_ == 0 ? "]\n}\n" : "\n  ]\n}\n";
    return std::move(text_);
  }

 private:
  std::string text_;
  std::size_t size_ = 0;
};

// Adds one input to the report's lists, which all inputs share.
class InputWriter {
 public:
  InputWriter(const analysis::Examination& examination, std::size_t input, std::size_t first_query)
      : examination_(examination), trace_(*examination.trace), input_(input), first_query_(first_query) {}

  void add_to(Json& report, QueryList& queries, const Options& options) {
    const analysis::Diagnosis& diagnosis = examination_.diagnosis;
    report["inputs"].push_back(input(options));
    report["inputs"].back()["history"] = history();
    for (std::size_t index = 0; index < diagnosis.queries.size(); ++index) {
      queries.add(query(trace_.queries[static_cast<trace::QueryId>(index)], diagnosis.queries[index]));
    }
    for (const auto& found : diagnosis.findings) report["findings"].push_back(finding(found));
    for (const auto& found : diagnosis.ignored) report["ignored"].push_back(finding(found));
    for (const auto& verdict : diagnosis.components) report["components"].push_back(component(verdict));
  }

  Json input(const Options& options) const {
    const auto notice = [&](const trace::Notice& told) -> Json {
      return {{"message", told.message}, {"location", location(trace_.location(told.frame))}};
    };
    return {{"name", examination_.name},
            {"outcome", outcome_name(analysis::outcome(examination_, options.fail_on))},
            {"producer", trace_.run.producer},
            {"recorded", trace_.run.recorded},
            {"truncated", trace_.run.truncated},
            {"rank", or_null(trace_.run.rank)},
            {"output", trace_.run.output},
            {"failure", failure()},
            {"notices", list_of(trace_.run.notices, notice)},
            {"coverage", coverage()}};
  }

  Json fix(const analysis::Fix& proposed) const {
    const auto edit = [&](const edits::Edit& one) -> Json {
      return {{"location", span_json(one.file, trace::cell_of(trace_, one.file), one.span)},
              {"replacement", one.replacement}};
    };
    return {{"title", proposed.title},
            {"edits", may_give_edits(proposed) ? list_of(proposed.edits, edit) : Json::array()},
            {"changes", proposed.change.empty() ? Json() : Json(proposed.change)},
            {"proved", proposed.proved},
            {"evidence", proposed.evidence.empty() ? "the edited program was not run" : proposed.evidence},
            {"applied", proposed.applied}};
  }

  Json other_fixes(const analysis::Finding& found) const {
    Json others = Json::array();
    for (std::size_t index = 1; index < found.fixes.size(); ++index)
      others.push_back(fix(found.fixes[index]));
    return others;
  }

  Json finding(const analysis::Finding& found) const {
    const auto label = [&](const analysis::Label& related) -> Json {
      return {{"label", related.text}, {"location", location(related.location)}};
    };
    return {{"rule", found.rule},
            {"severity", to_string(found.severity)},
            {"fingerprint", found.fingerprint},
            {"message", found.message.text()},
            {"reason", found.reason},
            {"help", found.help},
            {"fix", found.fixes.empty() ? Json() : fix(found.fixes.front())},
            {"other_fixes", other_fixes(found)},
            {"sources", found.sources},
            {"location", location(found.location)},
            {"module", found.module.empty() ? Json() : Json(found.module)},
            {"label", found.label},
            {"related", list_of(found.related, label)},
            {"stack", stack(found.frame)},
            {"evidence", found.evidence},
            {"path", path(found)},
            {"inferred", found.inferred},
            {"lost", found.lost.empty() ? Json() : Json(found.lost)},
            {"also", cuts(found.also)},
            {"consequences", cuts(found.consequences)},
            {"exemption", found.exemption
                              ? Json{{"name", found.exemption->name}, {"reason", found.exemption->reason}}
                              : Json()},
            {"input", input_},
            {"query", found.query == trace::QueryId::none ? Json() : Json(first_query_ + row(found.query))},
            {"repeats", found.repeats},
            {"first_step", or_null(found.first_step)},
            {"ranks", found.ranks}};
  }

 private:
  Json location(const trace::Location& place) const { return location_json(trace_, place); }

  Json stack(trace::FrameId frame) const {
    Json frames = Json::array();
    for (; frame != trace::FrameId::none; frame = trace_.frames()[frame].caller) {
      frames.push_back(location(trace_.location(frame)));
      frames.back()["function"] = trace_.text(trace_.frames()[frame].function);
    }
    return frames;
  }

  Json failure() const {
    if (!trace_.run.failure) return nullptr;
    const trace::Failure& failure = *trace_.run.failure;
    const analysis::CoverageGap* limit = limit_gap(examination_);
    return {{"type", failure.type},
            {"message", failure.message},
            {"help", limit != nullptr ? limit->help : failure.help},
            {"location", location(trace_.location(failure.frame))},
            {"explained", examination_.diagnosis.failure_explained},
            {"limit", limit != nullptr}};
  }

  Json coverage() const {
    const analysis::Coverage& covered = examination_.diagnosis.coverage;
    const auto gap = [&](const analysis::CoverageGap& left) -> Json {
      return {{"kind", kind_name(left.kind)},
              {"message", left.message},
              {"help", left.help},
              {"location", location(trace_.location(left.frame))}};
    };
    return {{"text", coverage_text(examination_)},
            {"steps", covered.steps},
            {"steps_are_exact", covered.steps_are_exact},
            {"full", ranges_json(covered.full)},
            {"watched", ranges_json(trace::complement(covered.full, covered.steps))},
            {"sources", covered.sources},
            {"measured", covered.sources - covered.unmeasured.size()},
            {"unmeasured", covered.unmeasured},
            {"ranks", covered.ranks},
            {"world_size", or_null(trace_.run.world_size)},
            {"missing_ranks", ranges_json(covered.missing_ranks)},
            {"made_up_datasets", covered.made_up_datasets},
            {"left_out", covered.left_out},
            {"gaps", list_of(covered.gaps, gap)}};
  }

  // One entry for each query line.
  Json history() const {
    Json lines = Json::array();
    if (trace_.history.empty()) return lines;
    const std::vector<std::string> names = analysis::variable_names(trace_);
    const auto norm = [&](const trace::NormExtremes& source) {
      return with_extremes({{"name", names[row(source.variable)]}}, source.norm);
    };
    std::map<trace::FrameId, std::size_t> positions;
    for (const trace::HistorySpan& span : trace_.history) {
      const auto [position, is_new] = positions.try_emplace(span.frame, lines.size());
      if (is_new)
        lines.push_back({{"location", location(trace_.location(span.frame))}, {"spans", Json::array()}});
      lines[position->second]["spans"].push_back(
          {{"first", span.first},
           {"last", span.last},
           {"loss", span.loss ? with_extremes(Json::object(), *span.loss) : Json()},
           {"norms", list_of(span.norms, norm)}});
    }
    return lines;
  }

  Json gradient(const analysis::SourceVerdict& verdict, const trace::Source* source) const {
    const std::optional<trace::Stats>& stats = source != nullptr ? source->gradient : verdict.gradient;
    if (!stats) return nullptr;
    const trace::Value& value = trace_.values[verdict.value];
    Json json = {{"shape", source != nullptr ? source->gradient_shape : value.shape.extents()}};
    if (!stats->measured()) return json;
    if (source != nullptr && !trace_.run.recorded && std::ssize(source->elements) == stats->size) {
      const bool single = trace_.text(value.dtype) == "float32";
      json["values"] = list_of(source->elements, [&](double element) {
        return number_json(single ? shortest_as_float(element) : element);
      });
    }
    json["statistics"] = {{"size", stats->size},
                          {"zeros", stats->zeros},
                          {"nans", stats->nans},
                          {"infinities", stats->infinities},
                          {"min", number_json(stats->min)},
                          {"max", number_json(stats->max)},
                          {"mean", number_json(stats->mean)},
                          {"norm", number_json(stats->norm)}};
    if (stats->estimated) json["statistics"]["estimated"] = true;
    return json;
  }

  Json source(const analysis::SourceVerdict& verdict, const trace::Source* asked = nullptr) const {
    Json json = {{"name", verdict.name}, {"status", to_string(verdict.status)}, {"gradient", nullptr}};
    if (!trace_.values.contains(verdict.value)) return json;
    json["gradient"] = gradient(verdict, asked);
    json["dtype"] = trace_.text(trace_.values[verdict.value].dtype);
    json["shape"] = trace_.values[verdict.value].shape.extents();
    return json;
  }

  Json query(const trace::Query& asked, const analysis::QueryVerdict& verdict) {
    Json sources = Json::array();
    const analysis::Objections& objections =
        objections_.try_emplace(trace_.location(asked.frame), examination_, asked).first->second;
    for (std::size_t index = 0; index < verdict.sources.size(); ++index) {
      sources.push_back(
          source(verdict.sources[index], index < asked.sources.size() ? &asked.sources[index] : nullptr));
      if (const std::string_view rule = objections.against(verdict.sources[index]); !rule.empty())
        sources.back()["rule"] = rule;
    }
    return {{"input", input_},
            {"location", location(trace_.location(asked.frame))},
            {"kind", kind_name(asked.kind)},
            {"step", asked.step},
            {"targets",
             list_of(asked.targets, [&](auto target) { return analysis::value_name(trace_, target); })},
            {"unconnected", asked.zero_filled ? "zero" : "none"},
            {"measured", asked.measured},
            {"loss_scale", asked.loss_scale},
            {"error", asked.error ? Json(asked.error->type) : Json()},
            {"error_message", asked.error ? Json(asked.error->message) : Json()},
            {"sources", std::move(sources)}};
  }

  Json cuts(const std::vector<analysis::FurtherCut>& further) const {
    return list_of(further, [&](const analysis::FurtherCut& cut) -> Json {
      return {{"rule", cut.rule}, {"message", cut.message}, {"location", location(cut.location)}};
    });
  }

  Json path(const analysis::Finding& found) const {
    return list_of(found.path, [&](trace::ValueId id) -> Json {
      const trace::Value& value = trace_.values[id];
      return {{"name", analysis::value_name(trace_, id)},
              {"op", analysis::op_name(trace_, trace_.producer(id))},
              {"dtype", trace_.text(value.dtype)},
              {"shape", value.shape.extents()},
              {"location", location(trace_.location(trace_.producer(id).frame))},
              {"blamed", value.producer == found.node}};
    });
  }

  Json component(const analysis::ComponentVerdict& verdict) const {
    const auto reached = [&](const analysis::SourceVerdict& part) { return source(part); };
    return {{"input", input_},
            {"name", verdict.name},
            {"inputs", list_of(verdict.inputs, reached)},
            {"variables", list_of(verdict.variables, reached)},
            {"causes", cuts(verdict.causes)}};
  }

  const analysis::Examination& examination_;
  const trace::Trace& trace_;
  std::size_t input_;
  std::size_t first_query_;
  std::map<trace::Location, analysis::Objections> objections_;
};

}  // namespace

std::string json_text(const Json& document) {
  std::string text;
  append_json(text, document, 0);
  return text + '\n';
}

Json location_json(const trace::Trace& trace, const trace::Location& place) {
  return span_json(trace.text(place.file), trace::cell_of(trace, place.file), place.span);
}

Json input_json(const analysis::Examination& examination, const Options& options) {
  return InputWriter(examination, 0, 0).input(options);
}

Json finding_json(const analysis::Examination& examination, const analysis::Finding& finding,
                  std::size_t input) {
  Json json = InputWriter(examination, input, 0).finding(finding);
  json.erase("query");
  return json;
}

std::string render_json(Examinations examinations, const Options& options) {
  Json report = {{"format", "whygrad-report"},
                 {"version", report_version},
                 {"outcome", outcome_name(outcome(examinations, options.fail_on))},
                 {"summary", summarize(examinations, options).text()}};
  for (const char* list : {"inputs", "findings", "ignored", "components"}) report[list] = Json::array();
  QueryList queries;
  for (const analysis::Examination& examination : examinations) {
    InputWriter(examination, report["inputs"].size(), queries.size()).add_to(report, queries, options);
  }
  return std::move(queries).added_to(report);
}

}  // namespace whygrad::report
