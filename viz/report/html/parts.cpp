#include "viz/report/html/parts.hpp"

#include <fmt/core.h>

#include "viz/report/marked_line.hpp"
#include "viz/report/pictures/markup.hpp"

namespace whygrad::report {

std::string html_spans(const analysis::Spans& spans) {
  std::string text;
  for (const analysis::TextSpan& span : spans)
    text += span.is_code ? "<code>" + escaped(span.text) + "</code>" : escaped(span.text);
  return text;
}

std::string html_prose(std::string_view sentence) { return html_spans(analysis::spans_of(sentence)); }

std::string_view style_class(Style style) {
  constexpr std::string_view names[] = {"plain", "strong",  "faint", "faint",
                                        "error", "warning", "note",  "good"};
  return names[static_cast<std::size_t>(style)];
}

std::string html_table(const std::vector<Row>& rows, bool has_heading) {
  std::string text = R"(<div class="scroll"><table>)";
  for (const Row& row : rows) {
    const std::string_view tag = has_heading && &row == &rows.front() ? "th" : "td";
    text += "<tr>";
    for (const Cell& cell : row) {
      text += fmt::format(R"(<{0} class="{1}"{2}>{3}</{0}>)", tag, style_class(cell.style),
                          row.size() == 1 ? R"( colspan="9")" : "", html_prose(cell.text));
    }
    text += "</tr>\n";
  }
  return text + "</table></div>\n";
}

std::string html_disclosure(std::string_view summary, std::string_view html) {
  return fmt::format("<details><summary>{}</summary>{}</details>", escaped(summary), html);
}

std::string line_key(const trace::Location& location) {
  return fmt::format("{}:{}", trace::row(location.file), location.span.line);
}

std::string excerpt_html(const trace::Trace& trace, const trace::Location& place, std::string_view label,
                         std::string_view css_class) {
  const std::string_view line = trace.source_line(place.file, place.span.line);
  if (line.empty()) return "";
  MarkedLine shown = marked_line(line, place.span.line, place.span);
  shown.before.erase(0, shown.before.find_first_not_of(' '));
  return fmt::format(
      R"(<div class="excerpt {}" data-line="{}"><b>{}</b><div><code>{}<mark>{}</mark>{}</code><p>{}</p></div></div>)",
      css_class, line_key(place), place.span.line, escaped(shown.before), escaped(shown.marked),
      escaped(shown.after), html_prose(label));
}

std::string inline_svg(const graph::Scene& scene, std::string_view css_class) {
  std::string items;
  for (const graph::Item& item : scene.items) {
    const std::string shapes = svg_shapes(item, std::nullopt);
    items += item.tooltip.empty() ? shapes
                                  : fmt::format("<g><title>{}</title>{}</g>", escaped(item.tooltip), shapes);
  }
  return fmt::format(
      R"(<svg class="scene {0}" role="img" aria-label="{1}" width="{2}" height="{3}" viewBox="0 0 {2} {3}">{4}</svg>)",
      css_class, escaped(scene.title), coordinate(scene.width), coordinate(scene.height), items);
}

}  // namespace whygrad::report
