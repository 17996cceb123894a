#include "viz/report/html/finding_card.hpp"

#include <fmt/core.h>

#include "viz/graph/explanation.hpp"
#include "viz/graph/legend.hpp"
#include "viz/graph/marks.hpp"
#include "viz/report/html/parts.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr double explanation_width = 330;  // fits a phone

std::string path_step_html(const Row& cells) {
  std::string text;
  for (const Cell& cell : cells)
    text += fmt::format(R"(<span class="{}">{}</span>)", style_class(cell.style), escaped(cell.text));
  return R"(<div class="path-step">)" + text + "</div>\n";
}

std::string path_html(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) text += path_step_html(row);
  return html_disclosure("Path from source to target", text);
}

// The message names a few of them, or a pattern.
std::string affected_html(const analysis::Finding& finding) {
  std::string names;
  for (const std::string& name : finding.sources) names += "<li>" + escaped(name) + "</li>";
  return html_disclosure(fmt::format("All {} that it affects", count_text(finding.sources.size(), "source")),
                         R"(<ul class="names">)" + names + "</ul>");
}

std::string remarks_html(const trace::Trace& trace, const analysis::Finding& finding) {
  std::string list;
  std::string disclosures = finding.sources.size() > 1 ? affected_html(finding) : "";
  for (const Remark& remark : remarks_on(trace, finding)) {
    if (!remark.table.empty()) disclosures += path_html(remark.table);
    if (remark.lines.empty()) continue;
    list += fmt::format("<dt>{}</dt>", escaped(remark.title));
    for (const std::string& line : remark.lines) list += fmt::format("<dd>{}</dd>", html_prose(line));
  }
  return "<dl>" + list + "</dl>" + disclosures;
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
