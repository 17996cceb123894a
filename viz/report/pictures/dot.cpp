#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "viz/report/pictures/markup.hpp"
#include "viz/report/pictures/sheet.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/scene_files.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

using graph::Ink;
using graph::Item;
using graph::ItemKind;

// Graphviz expands both backslash escapes and entities in a quoted label.
std::string dot_literal(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
    if (letter == '&') result += "amp;";
  }
  return result;
}

// The item's words, line by line as they are drawn.
std::string label_of(const Item& item) {
  std::string label;
  double baseline = 0;
  for (const graph::Shape& shape : item.shapes) {
    const auto* text = std::get_if<graph::Text>(&shape);
    if (text == nullptr) continue;
    if (!label.empty()) label += text->origin.y > baseline + 4 ? "\\n" : "  ";
    label += dot_literal(text->text);
    baseline = text->origin.y;
  }
  return label;
}

// That of its first outline, leaving out translucent washes.
graph::Style outline_style(const Item& item) {
  for (const graph::Shape& shape : item.shapes) {
    const auto* rectangle = std::get_if<graph::Rectangle>(&shape);
    const auto* path = std::get_if<graph::Path>(&shape);
    const graph::Style style = rectangle ? rectangle->style : path ? path->style : graph::Style();
    if (style.stroke != Ink::none && style.opacity > 0.5) return style;
  }
  return {.stroke = Ink::border};
}

class DotWriter {
 public:
  explicit DotWriter(graph::Theme theme) : theme_(theme) {
    const std::string common =
        fmt::format(R"(fontname="{}", fontcolor="{}")", graph::font_family, colour(Ink::text));
    text_ = fmt::format(
        "digraph whygrad {{\n  graph [{0}, fontsize=12, bgcolor=\"{1}\", labelloc=t, labeljust=l, "
        "ranksep=0.3];\n"
        "  node [{0}, fontsize=11, shape=box];\n  edge [{0}, fontsize=9, arrowsize=0.6];\n",
        common, colour(Ink::background));
  }

  void add(const graph::Scene& scene) {
    marks_.clear();
    members_.clear();
    for (std::size_t index = 0; index < scene.items.size(); ++index) {
      const Item& item = scene.items[index];
      if (item.kind == ItemKind::finding) marks_[item.to] = &item;
      if (item.kind == ItemKind::box || item.kind == ItemKind::closed_group ||
          item.kind == ItemKind::open_group) {
        members_[item.parent].push_back(index);
      }
    }
    text_ += fmt::format("  subgraph cluster_graph{} {{\n    label=\"{}\"; peripheries=0;\n", base_,
                         dot_literal(scene.title));
    add_members(scene, "", "    ");
    for (const Item& item : scene.items) {
      if (item.kind == ItemKind::edge) add_edge(item);
    }
    text_ += "  }\n";
    base_ += scene.items.size();
  }

  std::string finish() const { return text_ + "}\n"; }

 private:
  std::string colour(Ink ink) const { return hex_colour(ink, theme_); }

  void add_members(const graph::Scene& scene, const graph::GroupKey& group, const std::string& indent) {
    for (std::size_t index : members_[group]) {
      const Item& item = scene.items[index];
      const graph::Style style = outline_style(item);
      const std::string_view dashes = style.dash > 0 ? ",dashed" : "";
      if (item.kind == ItemKind::open_group) {
        text_ += fmt::format(
            "{0}subgraph cluster_{1} {{\n{0}  label=\"{2}\"; peripheries=1; style=\"rounded{3}\"; "
            "color=\"{4}\";\n",
            indent, base_ + index, label_of(item), dashes, colour(style.stroke));
        add_members(scene, item.group, indent + "  ");
        text_ += indent + "}\n";
        continue;
      }
      const std::string mark = marks_.contains(index) ? "[" + dot_literal(marks_[index]->label) + "]\\n" : "";
      text_ += fmt::format(
          "{}n{} [label=\"{}{}\", style=\"rounded,filled{}\", color=\"{}\", fillcolor=\"{}\", "
          "penwidth={}];\n",
          indent, base_ + index, mark, label_of(item), dashes, colour(style.stroke), colour(style.fill),
          coordinate(style.width));
    }
  }

  void add_edge(const Item& item) {
    const graph::Style style = outline_style(item);
    const bool cut = std::any_of(item.shapes.begin(), item.shapes.end(), [](const graph::Shape& shape) {
      return std::holds_alternative<graph::Rectangle>(shape);
    });
    text_ += fmt::format("    n{} -> n{} [label=\" {}\", style={}, color=\"{}\", penwidth={}{}];\n",
                         base_ + item.from, base_ + item.to, cut ? "cut" : dot_literal(item.label),
                         style.dash > 0 ? "dashed" : "solid", colour(style.stroke), coordinate(style.width),
                         cut ? ", arrowhead=tee" : "");
  }

  graph::Theme theme_;
  std::string text_;
  std::size_t base_ = 0;  // keeps the names of several graphs apart
  std::map<std::size_t, const Item*> marks_;
  std::map<graph::GroupKey, std::vector<std::size_t>> members_;
};

}  // namespace

std::string to_dot(const graph::Scene& scene, graph::Theme theme) {
  DotWriter writer(theme);
  writer.add(scene);
  return writer.finish();
}

std::string render_dot(Examinations examinations, const Options& options) {
  DotWriter writer(picture_theme(options));
  for (const graph::Scene& scene : first_views(examinations)) writer.add(scene);
  return writer.finish();
}

}  // namespace whygrad::report
