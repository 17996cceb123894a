#include "viz/graph/draw/callouts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/places.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr double callout_size = 11;
constexpr double callout_gap = 14;
constexpr double callout_leading = 15;
constexpr int callout_columns = 36;

Item cap_item(const Mark& mark, const Rect& body) {
  const Ink accent = severity_ink(mark.severity);
  const bool quiet = mark.severity == analysis::Severity::note;
  const Ink ink = quiet ? Ink::muted_text : Ink::on_accent;
  Item item{.kind = ItemKind::finding,
            .bounds = {body.x, body.y, body.width, cap_height},
            .label = mark.rule,
            .finding = mark.finding};
  if (quiet) {
    item.shapes = {polyline({{body.x, item.bounds.bottom()}, {body.right(), item.bounds.bottom()}},
                            {.stroke = Ink::border})};
  } else {
    const Style fill{accent, accent, 1.6};
    item.shapes = {Rectangle{item.bounds, corner_radius, fill},
                   Rectangle{{body.x, body.y + cap_height / 2, body.width, cap_height / 2}, 0, fill}};
  }
  add_mark(item.shapes, mark.rule, {body.x + 16, body.y + cap_height / 2}, ink);
  item.shapes.emplace_back(lettered(mark.rule, {body.x + 29, body.y + cap_height / 2}, {12, ink, true}));
  return item;
}

// A finding's own words, so that the picture stands alone.
void add_callout(Item& item, std::string heading, Ink ink, const analysis::Finding& finding,
                 const Rect& body) {
  constexpr std::size_t most_lines = 4;
  // All of a picture is set as code. Where room is short, the cause matters more than the sources.
  std::string words = unmarked_text(finding.message.spans());
  if (wrapped(words, callout_columns, most_lines + 1).size() > most_lines)
    words = unmarked_text(finding.message.cause);
  double line = body.y + cap_height / 2;
  const auto add_line = [&](std::string text, const Font& font) {
    item.shapes.emplace_back(lettered(std::move(text), {body.right() + callout_gap, line}, font));
    line += callout_leading;
  };
  add_line(std::move(heading), {callout_size, ink, true});
  for (std::string& text : wrapped(words, callout_columns, 2 * most_lines))
    add_line(std::move(text), {callout_size, Ink::text});
}

// `error at line 7, from step 25`
std::string callout_heading(const trace::Trace& trace, const analysis::Finding& finding, const Mark& mark) {
  if (mark.answer) return with_place("the probe's answer", ": ", trace, finding.location);
  std::string heading =
      with_place(std::string(analysis::to_string(finding.severity)), " at ", trace, finding.location);
  if (finding.first_step) return fmt::format("{}, from step {}", heading, *finding.first_step);
  // Its figures are those of one step, and it is marked at others too.
  const auto has_figure = [](const analysis::TextSpan& span) {
    return !span.is_code && span.text.find_first_of("0123456789") != std::string::npos;
  };
  const analysis::Spans& cause = finding.message.cause;
  if (finding.repeats > 1 && finding.query != trace::QueryId::none &&
      std::any_of(cause.begin(), cause.end(), has_figure))
    return fmt::format("{}, as of step {}", heading, trace.queries[finding.query].step);
  return heading;
}

}  // namespace

Item mark_item(const BoxGraph& graph, const Mark& mark, const Rect& body) {
  Item item = cap_item(mark, body);
  item.tooltip = "the gradient stops here: " + mark.rule;
  if (mark.finding) {
    const analysis::Finding& finding = graph.examination.diagnosis.findings[*mark.finding];
    item.tooltip = finding.message.text();
    if (mark.primary && mark.is_grave())
      add_callout(item, callout_heading(graph.trace, finding, mark), severity_ink(mark.severity), finding,
                  body);
  }
  item.bounds = bounds_of(item.shapes);
  return item;
}

}  // namespace whygrad::graph
