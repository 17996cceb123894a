#include "viz/report/html/finding_card.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/explanation.hpp"
#include "viz/graph/legend.hpp"
#include "viz/graph/marks.hpp"
#include "viz/report/fixes.hpp"
#include "viz/report/html/parts.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/tables.hpp"

namespace whygrad::report {
namespace {

constexpr double explanation_width = 330;  // fits a phone

std::string path_step_html(const Row& cells) {
  std::string text;
  for (const Cell& cell : cells)
    text += fmt::format(R"(<span class="{}">{}</span>)", style_class(cell.style), escaped(cell.text));
  return R"(<div class="path-step">)" + text + "</div>\n";
}

std::string stretch_html(const PathStretch& stretch) {
  std::string text;
  for (const Row& step : stretch.steps) text += path_step_html(step);
  if (stretch.is_essential) return text;
  if (const std::size_t rest = stretch.length - stretch.steps.size(); rest > 0)
    text += fmt::format("<p>The next {} are only in the JSON report.</p>", rest);
  return html_disclosure(fmt::format("… {} more steps", stretch.length), text);
}

std::string path_html(const trace::Trace& trace, const analysis::Finding& finding) {
  std::string text;
  for (const PathStretch& stretch : whole_path(trace, finding)) text += stretch_html(stretch);
  return text.empty() ? "" : html_disclosure("Path from source to target", text);
}

// Empty if the message names each one, rather than a few of them or a pattern.
std::string affected_html(const analysis::Finding& finding) {
  const analysis::Spans message = finding.message.spans();
  const auto is_named = [&](const std::string& name) {
    return std::ranges::find(message, analysis::TextSpan{name, true}) != message.end();
  };
  if (std::ranges::all_of(finding.sources, is_named)) return "";
  std::string names;
  for (const std::string& name : finding.sources) names += "<li>" + escaped(name) + "</li>";
  return html_disclosure(fmt::format("The {} that it affects", count_text(finding.sources.size(), "source")),
                         R"(<ul class="names">)" + names + "</ul>");
}

std::string remark_html(const Remark& remark) {
  constexpr std::size_t most_lines = 6;
  const std::size_t shown = remark.lines.size() > most_lines ? most_lines - 1 : remark.lines.size();
  std::string text = fmt::format("<dt>{}</dt>", escaped(remark.title));
  std::string rest;
  for (std::size_t line = 0; line < remark.lines.size(); ++line) {
    const std::string prose = html_prose(remark.lines[line]);
    if (line < shown) text += "<dd>" + prose + "</dd>";
    if (line >= shown) rest += "<p>" + prose + "</p>";
  }
  if (rest.empty()) return text;
  return text + "<dd>" + html_disclosure(fmt::format("… {} more", remark.lines.size() - shown), rest) +
         "</dd>";
}

std::string fix_html(const trace::Trace& trace, const analysis::Finding& finding, const analysis::Fix& fix) {
  std::string diff;
  for (const DiffLine& line : diff_lines(fix, trace.text(finding.location.file))) {
    const std::string_view tag = line.kind == DiffLine::Kind::removed ? "del"
                                 : line.kind == DiffLine::Kind::added ? "ins"
                                                                      : "span";
    diff += fmt::format("<{0}>{1} {2}</{0}>", tag, line.sign(), escaped(line.text));
  }
  std::string list;
  for (const Remark& remark : remarks_on(fix)) list += remark_html(remark);
  return fmt::format(R"(<section class="fix{}"><p><b>{}:</b> {}</p><pre>{}</pre>{}</section>)",
                     fix.proved ? " proved" : "", fix_heading(finding, fix), html_prose(fix.title), diff,
                     list.empty() ? "" : "<dl>" + list + "</dl>");
}

std::string remarks_html(const trace::Trace& trace, const analysis::Finding& finding) {
  std::string list;
  for (const Remark& remark : remarks_on(trace, finding, Length::whole)) {
    if (!remark.lines.empty() && remark.title != "affects") list += remark_html(remark);
  }
  std::string fixes;
  for (const analysis::Fix& fix : offered_fixes(finding)) fixes += fix_html(trace, finding, fix);
  return "<dl>" + list + "</dl>" + fixes + affected_html(finding) + path_html(trace, finding);
}

}  // namespace

std::string finding_card(const analysis::Examination& examination, std::size_t index) {
  const trace::Trace& trace = *examination.trace;
  const analysis::Finding& finding = examination.diagnosis.findings[index];
  std::string text = fmt::format(
      R"(<article class="card finding {0}" data-finding="{1}" data-line="{2}">)"
      R"(<header>{3}<b>{4}</b><span>{0}</span><span class="place">{5}</span></header><h3>{6}</h3>)",
      to_string(finding.severity), index, line_key(finding.location),
      inline_svg(graph::mark_icon(finding.rule, graph::severity_ink(finding.severity)), "icon"),
      escaped(finding.rule), escaped(location_text(trace, finding.location)),
      html_spans(finding.message.spans()));
  text += excerpt_html(trace, finding.location, finding.label, "primary");
  for (const analysis::Label& related : finding.related)
    text += excerpt_html(trace, related.location, related.text, "related");
  if (const std::optional<graph::Scene> picture = graph::explanation(examination, index, explanation_width))
    text += inline_svg(*picture, "explanation");
  return text + remarks_html(trace, finding) + "</article>\n";
}

}  // namespace whygrad::report
