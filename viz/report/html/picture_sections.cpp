#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "viz/graph/charts.hpp"
#include "viz/graph/legend.hpp"
#include "viz/report/html/sections.hpp"
#include "viz/report/pictures/markup.hpp"

namespace whygrad::report {
namespace {

using graph::Item;
using graph::ItemKind;

constexpr graph::ChartSize wide_chart{540, 220};
constexpr graph::ChartSize small_chart{250, 84};
constexpr std::size_t most_lines_of_group = 40;

std::string_view kind_class(ItemKind kind) {
  constexpr std::string_view names[] = {"decoration", "box", "closed", "open", "edge", "mark", "datum"};
  return names[static_cast<std::size_t>(kind)];
}

template <typename Id>
std::string id_attribute(std::string_view name, Id id) {
  return id == Id::none ? "" : fmt::format(R"( data-{}="{}")", name, trace::row(id));
}

std::string item_html(const Item& item, const std::string& attributes) {
  return fmt::format(R"(<g class="{}"{}{}{}>{}{}</g>)"
                     "\n",
                     kind_class(item.kind), id_attribute("value", item.value),
                     id_attribute("query", item.query), attributes,
                     item.tooltip.empty() ? "" : "<title>" + escaped(item.tooltip) + "</title>",
                     svg_shapes(item, std::nullopt));
}

std::string svg_element(const graph::Rect& view, std::string_view css_class, std::string_view content) {
  return fmt::format(R"(<svg class="scene {}" width="{}" height="{}" viewBox="{} {} {} {}">{}</svg>)",
                     css_class, coordinate(view.width), coordinate(view.height), coordinate(view.x),
                     coordinate(view.y), coordinate(view.width), coordinate(view.height), content);
}

std::string linked_svg(const graph::Scene& scene, std::string_view css_class) {
  std::string items;
  for (const Item& item : scene.items) items += item_html(item, "");
  return svg_element({0, 0, scene.width, scene.height}, css_class, items);
}

// Its own line first, then those of whatever it stands for.
std::string lines_of(const trace::Trace& trace, const Item& item) {
  const trace::FrameId own =
      item.scope != trace::ScopeId::none ? trace.scopes[item.scope].frame : trace.nodes[item.node].frame;
  std::string text = line_key(trace.location(own));
  std::set<trace::FrameId> frames;
  std::set<std::string> keys{text};
  for (trace::NodeId node : item.nodes) {
    if (keys.size() >= most_lines_of_group) break;
    if (!frames.insert(trace.nodes[node].frame).second) continue;
    const std::string key = line_key(trace.location(trace.nodes[node].frame));
    if (keys.insert(key).second) text += " " + key;
  }
  return text;
}

std::string links_of(const trace::Trace& trace, const Plate& plate, const Item& item) {
  if (item.kind == ItemKind::edge) return fmt::format(R"( data-from="{}" data-to="{}")", item.from, item.to);
  std::string text = item.finding ? fmt::format(R"( data-finding="{}")", *item.finding) : "";
  if (item.kind == ItemKind::finding) return text + fmt::format(R"( data-to="{}")", item.to);
  if (item.kind != ItemKind::box && item.kind != ItemKind::closed_group) return text;
  text += fmt::format(R"( tabindex="0" aria-label="{}" data-lines="{}")", escaped(item.label),
                      lines_of(trace, item));
  if (item.kind == ItemKind::closed_group) text += fmt::format(R"( data-group="{}")", escaped(item.group));
  if (const auto door = plate.doors.find(item.group); door != plate.doors.end())
    text += fmt::format(R"( data-plate="{}")", door->second);
  return text;
}

// Entry by entry, so that the browser can wrap them. The scale of sizes comes last.
std::string legend_html(const graph::Scene& scene) {
  std::string text;
  const graph::Scene legend = graph::legend(scene, 0);
  for (const Item& entry : legend.items) {
    const graph::Rect view{0, entry.bounds.centre().y - 10, entry.bounds.right() + 2, 20};
    text += svg_element(view, &entry == &legend.items.back() ? "size-key" : "", item_html(entry, ""));
  }
  return R"(<div class="legend">)" + text + "</div>";
}

std::string plate_html(const trace::Trace& trace, const Plate& plate) {
  const graph::Scene& scene = plate.scene;
  std::string items;
  for (const Item& item : scene.items) items += item_html(item, links_of(trace, plate, item));
  const bool is_group = !plate.view.root.empty();
  const std::string depth =
      is_group ? "" : linked_svg(graph::depth_chart(trace, scene.query, wide_chart), "depth");
  return fmt::format(
      R"(<template class="plate" data-series="{}"{}{} data-step="{}" data-size="{} {}" data-focus="{} {}">)"
      R"(<svg><g class="world">{}</g></svg>{}{}</template>)"
      "\n",
      plate.series, id_attribute("query", scene.query),
      is_group ? fmt::format(R"( data-parent="{}" data-root="{}")", plate.parent, escaped(plate.view.root))
               : "",
      trace.queries.contains(scene.query) ? trace.queries[scene.query].step : 0, coordinate(scene.width),
      coordinate(scene.height), coordinate(scene.focus.centre().x), coordinate(scene.focus.centre().y), items,
      legend_html(scene), depth);
}

std::string histograms_html(const trace::Inspection& inspection) {
  std::string figures;
  const auto add = [&](const std::optional<trace::Contents>& contents, graph::Ink ink,
                       std::string_view caption) {
    if (!contents || contents->elements.size() == 1) return;
    figures += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>", caption,
                           linked_svg(graph::histogram(*contents, ink, small_chart), "histogram"));
  };
  add(inspection.data, graph::Ink::data, "value");
  add(inspection.gradient, graph::Ink::gradient, "gradient");
  if (figures.empty()) return "";
  return fmt::format(R"(<template class="histograms"{}{}>{}</template>)"
                     "\n",
                     id_attribute("value", inspection.value), id_attribute("query", inspection.query),
                     figures);
}

std::string query_options(const Atlas& atlas) {
  std::string text;
  for (const Series& series : atlas.series) {
    std::string steps;
    for (std::size_t plate : series.steps) steps += fmt::format("{}{}", steps.empty() ? "" : " ", plate);
    const std::string& title = atlas.plates[series.leading].scene.title;
    text += fmt::format(R"(<option value="{}" data-steps="{}">{}</option>)", series.leading, steps,
                        escaped(title.substr(0, title.rfind(", step "))));
  }
  return text;
}

}  // namespace

std::string graph_html(const analysis::Examination& examination, const Atlas& atlas) {
  const trace::Trace& trace = *examination.trace;
  std::string text = fmt::format(R"(<div class="toolbar">
<select class="queries" aria-label="Query">{}</select>
<label class="stepper">step <input type="range" min="0" value="0"><output></output></label>
<input class="search" type="search" placeholder="Find a name or op" aria-label="Find a name or op">
<label><input class="by-size" type="checkbox"> colour by size</label>
<span class="zoom"><button class="zoom-out" aria-label="Zoom out">−</button><button class="zoom-in" aria-label="Zoom in">+</button><button class="fit">Fit</button></span>
</div>
<nav class="crumbs"></nav>
<div class="stage"><svg class="scene canvas" tabindex="0" aria-label="Gradient flow"></svg>
<div class="inspector" hidden></div><noscript>The graph needs JavaScript; <code>--format svg</code> does not.</noscript></div>
<div class="legend"></div>
)",
                                 query_options(atlas));
  for (const Plate& plate : atlas.plates) text += plate_html(trace, plate);
  for (const trace::Inspection& inspection : trace.evidence.inspections) text += histograms_html(inspection);
  return text;
}

std::string charts_html(const analysis::Examination& examination, const Atlas& atlas) {
  std::string text =
      R"(<div class="charts"><h2>Gradient size</h2><div class="card flush depth-card"><h4>Norm by depth, from the input to the target</h4><div class="depth-chart"></div></div>)";
  for (std::size_t series = 0; series < atlas.series.size(); ++series) {
    if (atlas.series[series].steps.size() < 2) continue;
    const trace::QueryId query = atlas.plates[atlas.series[series].leading].scene.query;
    text += fmt::format(
        R"(<div class="card flush heat-card" data-series="{}"><h4>Norm by step; pick a step to see its graph</h4>{}</div>)",
        series, linked_svg(graph::heat_map(*examination.trace, query, {wide_chart.width, 260}), "heat"));
  }
  return text + "</div>";
}

}  // namespace whygrad::report
