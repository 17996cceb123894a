#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/analysis/catalog.hpp"
#include "engine/analysis/names.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/json_text.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

// SARIF reads braces as placeholders, and `[text](target)` as a link.
Json sarif_message(std::string_view text) {
  const bool looks_like_link = text.find("](") != std::string_view::npos;
  std::string escaped;
  for (const char letter : text) {
    if (letter == '{' || letter == '}') escaped += letter;
    if (looks_like_link && (letter == '[' || letter == ']')) escaped += '\\';
    escaped += letter;
  }
  return {{"text", escaped}};
}

std::string remark_lines(const std::vector<Remark>& remarks) {
  std::string text;
  for (const Remark& remark : remarks) {
    for (const std::string& line : remark.lines) text += fmt::format("\n{}: {}", remark.title, line);
  }
  return text;
}

std::string uri_of(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 ||
                                       std::string_view("/-._~").find(letter) != std::string_view::npos);
    uri += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// Code scanning drops a result that has no place, so an unknown one becomes the input's.
Json sarif_location(const analysis::Examination& examination, const trace::Location& location,
                    std::string_view label = {}) {
  const trace::NotebookCell* cell = trace::cell_of(*examination.trace, location.file);
  const std::string& file = cell != nullptr ? cell->notebook : examination.trace->text(location.file);
  Json physical = {{"artifactLocation", {{"uri", uri_of(file.empty() ? examination.name : file)}}}};
  const trace::Span span = cell != nullptr ? cell->saved_span(location.span) : location.span;
  if (span.line > 0) physical["region"]["startLine"] = span.line;
  if (span.line > 0 && span.column > 0) physical["region"]["startColumn"] = span.column;
  if (span.line > 0 && span.end_line >= span.line) {
    physical["region"]["endLine"] = span.end_line;
    if (span.end_column > 0) physical["region"]["endColumn"] = span.end_column;
  }
  Json json = {{"physicalLocation", std::move(physical)}};
  if (cell != nullptr) {
    const std::string name = trace::line_words(*examination.trace, location);
    json["logicalLocations"] = Json::array({Json{{"name", name}}});
  }
  if (!label.empty()) json["message"] = sarif_message(label);
  return json;
}

Json sarif_rule(const analysis::RuleInfo& rule) {
  const std::string examples =
      fmt::format("{}\n\nBroken:\n\n```python\n{}\n```\n\nRepaired:\n\n```python\n{}\n```\n", rule.why,
                  rule.bad, rule.good);
  Json help = sarif_message(fmt::format("{} Run `whygrad explain {}` for an example.", rule.why, rule.name));
  help["markdown"] = sarif_message(examples)["text"];
  return {{"id", rule.name},
          {"shortDescription", sarif_message(rule.summary)},
          {"fullDescription", sarif_message(rule.why)},
          {"help", std::move(help)},
          {"defaultConfiguration", {{"level", to_string(rule.severity)}}}};
}

Json related_locations(const analysis::Examination& examination, const analysis::Finding& finding) {
  Json places = Json::array();
  const auto add = [&](const trace::Location& location, const std::string& label) {
    if (!location.known()) return;
    places.push_back(sarif_location(examination, location, label));
    places.back()["id"] = places.size();
  };
  for (const analysis::Label& label : finding.related) add(label.location, label.text);
  for (const analysis::FurtherCut& cut : finding.also)
    add(cut.location, fmt::format("also {}: {}", cut.rule, cut.message));
  for (const analysis::FurtherCut& result : finding.consequences)
    add(result.location, fmt::format("leads to {}: {}", result.rule, result.message));
  return places;
}

// Of a long path, its ends and the op to blame: viewers limit a flow's length.
Json flow_steps(const analysis::Examination& examination, const analysis::Finding& finding) {
  constexpr std::size_t steps_at_each_end = 40;
  const trace::Trace& trace = *examination.trace;
  Json steps = Json::array();
  for (std::size_t step = 0; step < finding.path.size(); ++step) {
    const trace::ValueId value = finding.path[step];
    const bool blamed = trace.values[value].producer == finding.node;
    if (!blamed && step >= steps_at_each_end && step + steps_at_each_end < finding.path.size()) continue;
    const std::string label =
        fmt::format("`{}`: {}", analysis::value_name(trace, value), analysis::type_text(trace, value));
    steps.push_back(
        {{"location", sarif_location(examination, trace.location(trace.producer(value).frame), label)},
         {"importance", blamed ? "essential" : "important"}});
  }
  return steps;
}

// Null for an edit of a cell that has no place in the notebook's file.
Json sarif_replacement(const edits::Edit& edit, const trace::NotebookCell* cell) {
  const trace::Span span = cell != nullptr ? cell->saved_span(edit.span) : edit.span;
  if (span.end_line == 0) return nullptr;
  std::string text = edit.replacement;
  if (cell != nullptr) {
    text = Json(text).dump();  // it goes into a JSON string
    text = text.substr(1, text.size() - 2);
  }
  return {{"deletedRegion",
           {{"startLine", span.line},
            {"startColumn", span.column},
            {"endLine", span.end_line},
            {"endColumn", span.end_column}}},
          {"insertedContent", {{"text", text}}}};
}

// Null if not all its edits can be given.
Json sarif_fix(const trace::Trace& trace, const analysis::Fix& fix) {
  if (fix.applied || !may_give_edits(fix)) return nullptr;
  std::map<std::string, Json> by_file;
  for (const edits::Edit& edit : fix.edits) {
    const trace::NotebookCell* cell = trace::cell_of(trace, edit.file);
    Json replacement = sarif_replacement(edit, cell);
    if (replacement.is_null()) return nullptr;
    by_file[cell != nullptr ? cell->notebook : edit.file].push_back(std::move(replacement));
  }
  Json changes = Json::array();
  for (const auto& [file, replacements] : by_file)
    changes.push_back({{"artifactLocation", {{"uri", uri_of(file)}}}, {"replacements", replacements}});
  const std::string text = fmt::format("{} ({})", fix.title, fix.proved ? "proved" : "not yet proved");
  return {{"description", sarif_message(text + remark_lines(remarks_on(fix)))},
          {"artifactChanges", std::move(changes)},
          {"properties", {{"proved", fix.proved}}}};
}

Json sarif_result(const analysis::Examination& examination, const analysis::Finding& finding) {
  const std::string text = finding.message.text() + remark_lines(remarks_on(*examination.trace, finding));
  Json result = {{"ruleId", finding.rule},
                 {"level", to_string(finding.severity)},
                 {"message", sarif_message(text)},
                 {"locations", Json::array({sarif_location(examination, finding.location, finding.label)})},
                 {"relatedLocations", related_locations(examination, finding)},
                 {"partialFingerprints", {{"whygrad/v1", finding.fingerprint}}},
                 {"occurrenceCount", std::max(finding.repeats, 1)},
                 {"properties", {{"sources", finding.sources}}}};
  if (finding.path.size() > 1)
    result["codeFlows"][0]["threadFlows"][0]["locations"] = flow_steps(examination, finding);
  for (const analysis::Fix& fix : offered_fixes(finding)) {
    if (Json given = sarif_fix(*examination.trace, fix); !given.is_null())
      result["fixes"].push_back(std::move(given));
  }
  return result;
}

void add_notifications(Json& notifications, const analysis::Examination& examination,
                       const Options& options) {
  const trace::Trace& trace = *examination.trace;
  const auto add = [&](std::string_view level, const std::string& text, trace::FrameId frame) {
    notifications.push_back(
        {{"level", level},
         {"message", sarif_message(text)},
         {"locations", Json::array({sarif_location(examination, trace.location(frame))})}});
  };
  add("note", "coverage: " + coverage_text(examination), trace::FrameId::none);
  for (const trace::Notice& part : trace.run.left_out) add("note", part.message, part.frame);
  for (const trace::Notice& notice : trace.run.notices) add("note", notice.message, notice.frame);
  const bool unchecked = analysis::outcome(examination, options.fail_on) == analysis::Outcome::unchecked;
  for (const analysis::CoverageGap& gap : examination.diagnosis.coverage.gaps)
    add(unchecked ? "error" : "warning", gap.message + (gap.help.empty() ? "" : "\nhelp: " + gap.help),
        gap.frame);
  const bool crashed = analysis::has_unexplained_crash(examination);
  if (const std::optional<trace::Failure>& failure = trace.run.failure; failure && !trace.run.hit_a_limit())
    add(crashed ? "error" : "note", exception_text(failure->type, failure->message), failure->frame);
  if (!crashed && lacks_a_query(examination)) {
    add("error", no_query_text(trace) + ", so nothing was checked", trace::FrameId::none);
  }
}

}  // namespace

std::string render_sarif(Examinations examinations, const Options& options) {
  Json rules = Json::array();
  for (const analysis::RuleInfo* rule : analysis::rule_catalog()) rules.push_back(sarif_rule(*rule));

  Json results = Json::array();
  Json notifications = Json::array();
  for (const analysis::Examination& examination : examinations) {
    for (const analysis::Finding& finding : examination.diagnosis.findings) {
      if (is_shown(finding, options)) results.push_back(sarif_result(examination, finding));
    }
    add_notifications(notifications, examination, options);
  }

  Json run;
  run["tool"]["driver"] = {{"name", "whygrad"}, {"version", version()}, {"rules", std::move(rules)}};
  run["columnKind"] = "unicodeCodePoints";
  run["invocations"][0] = {
      {"executionSuccessful", outcome(examinations, options.fail_on) != analysis::Outcome::unchecked},
      {"toolExecutionNotifications", std::move(notifications)}};
  run["results"] = std::move(results);
  return json_text(
      {{"$schema",
        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
       {"version", "2.1.0"},
       {"runs", Json::array({std::move(run)})}});
}

}  // namespace whygrad::report
