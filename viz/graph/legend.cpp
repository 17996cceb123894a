#include "viz/graph/legend.hpp"

#include <algorithm>
#include <cmath>

#include "engine/analysis/catalog.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/draw/cards.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr double legend_row = 21;
constexpr double sample_width = 28;
constexpr double entry_gap = 20;
constexpr double poster_margin = 20;
constexpr Font legend_font{11, Ink::muted_text};

struct Entry {
  std::vector<Shape> sample;
  std::string_view words;
};

std::vector<Shape> sample_line(Ink ink, double width, double dash) {
  return {polyline({{1, legend_row / 2}, {sample_width - 1, legend_row / 2}},
                   {.stroke = ink, .width = width, .dash = dash})};
}

std::vector<Shape> sample_card(const Look& look) {
  std::vector<Shape> shapes;
  add_card_body(shapes, look.stacked ? Rect{1, 1, sample_width - 9, 11} : Rect{1, 3.5, sample_width - 2, 14},
                look);
  return shapes;
}

std::vector<Shape> sample_words(std::string words, Ink ink) {
  return {lettered(std::move(words), {sample_width / 2, legend_row / 2}, {11, ink, true}, Align::centre)};
}

Entry entry_for(Convention convention, const Scene& graph) {
  switch (convention) {
    case Convention::source:
      return {sample_card({.fill = Ink::source_fill, .border = Ink::source, .round = true}), "source"};
    case Convention::target:
      return {sample_card({.fill = Ink::target_fill, .border = Ink::target, .border_width = 2}), "target"};
    case Convention::gradient:
      return {sample_line(Ink::gradient, 2.2, 0), "gradient (∇ is its norm)"};
    case Convention::scalar:
      return {sample_words("∇ ±", Ink::gradient), "a scalar's gradient, with its sign"};
    case Convention::range:
      return {sample_words("a–b", Ink::gradient), "range over several steps"};
    case Convention::weights:
      return {sample_words("∇w", Ink::gradient), "norm for a group's weights"};
    case Convention::zero:
      return {sample_line(Ink::warning, 1, 0), "zero gradient"};
    case Convention::none:
      return {sample_words("None", graph.answers_probe ? Ink::text : Ink::error), "no gradient arrives"};
    case Convention::unmeasured:
      return {sample_line(Ink::muted_text, 1.8, 0), "gradient not measured"};
    case Convention::data:
      return {sample_line(Ink::data, 1.1, 4), "data only"};
    case Convention::shape:
      return {sample_line(Ink::data, 1.1, 1.8), "shape only"};
    case Convention::non_finite:
      return {sample_line(Ink::non_finite, 3, 0), "NaN or inf gradient"};
    case Convention::cut: {
      std::vector<Shape> sign = sample_line(Ink::muted_text, 1.1, 4);
      add_cut_sign(sign, {sample_width / 2, legend_row / 2}, Ink::muted_text);
      return {sign, "gradient stops"};
    }
    case Convention::starved:
      return {sample_card({.starved = true}), "gets no gradient"};
    case Convention::fold:
      return {sample_card({.fill = Ink::panel, .stacked = true}), "repeats"};
  }
  return {};
}

Item entry_item(Entry entry) {
  entry.sample.emplace_back(
      lettered(std::string(entry.words), {sample_width + 7, legend_row / 2}, legend_font));
  return decoration(std::move(entry.sample));
}

std::vector<Item> legend_entries(const Scene& graph) {
  std::vector<Item> entries;
  for (Convention convention : graph.conventions) entries.push_back(entry_item(entry_for(convention, graph)));
  for (const std::string& rule : graph.marks) {
    Entry entry{.words = rule};
    add_mark(entry.sample, rule, {sample_width / 2, legend_row / 2}, Ink::text);
    entries.push_back(entry_item(std::move(entry)));
    if (const analysis::RuleInfo* info = analysis::find_rule(rule)) entries.back().tooltip = info->summary;
  }
  if (graph.scale) entries.push_back(colour_key(*graph.scale, {0, legend_row / 2}));
  return entries;
}

}  // namespace

Scene legend(const Scene& graph, double width) {
  Scene scene{.title = "legend"};
  Point next;
  for (Item& entry : legend_entries(graph)) {
    const double entry_width = entry.bounds.right();
    if (next.x > 0 && next.x + entry_width > width) next = {0, next.y + legend_row};
    move_by(entry, next);
    scene.width = std::max(scene.width, next.x + entry_width);
    scene.height = next.y + legend_row;
    scene.items.push_back(std::move(entry));
    next.x += entry_width + entry_gap;
  }
  return scene;
}

Scene mark_icon(std::string_view rule, Ink ink) {
  std::vector<Shape> shapes;
  add_mark(shapes, rule, {8, 8}, ink);
  return {.width = 16, .height = 16, .items = {decoration(std::move(shapes))}, .title = std::string(rule)};
}

Scene poster(const Scene& graph) {
  constexpr double least_width = 460;
  const Text title = lettered(clipped(graph.title, 110), {poster_margin, 24}, {14, Ink::text, true});
  std::vector<Shape> heading{title};
  if (!graph.remark.empty())
    heading.emplace_back(lettered(graph.remark, {poster_margin, 44}, {12, Ink::muted_text}));
  const Rect words = bounds_of(heading);
  Scene scene{.width = std::max({graph.width, least_width, words.width + 2 * poster_margin}),
              .items = {decoration(std::move(heading))},
              .title = graph.title,
              .query = graph.query,
              .step = graph.step};
  paste(scene, graph, {std::round((scene.width - graph.width) / 2), graph.remark.empty() ? 34.0 : 52.0});
  const Scene key = legend(graph, scene.width - 2 * poster_margin);
  if (key.items.empty()) return scene;
  scene.items.push_back(
      decoration({polyline({{poster_margin, scene.height}, {scene.width - poster_margin, scene.height}},
                           {.stroke = Ink::border, .opacity = 0.6})}));
  paste(scene, key, {poster_margin, scene.height + 10});
  scene.height += 12;
  return scene;
}

}  // namespace whygrad::graph
