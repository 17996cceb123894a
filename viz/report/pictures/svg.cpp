#include <fmt/core.h>

#include "viz/report/pictures/markup.hpp"
#include "viz/report/pictures/sheet.hpp"
#include "viz/report/scene_files.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {

std::string to_svg(const graph::Scene& scene, graph::Theme theme) {
  std::string text = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(fill="none" stroke-linecap="round" stroke-linejoin="round" xml:space="preserve" )"
      R"(font-family="'{2}', Menlo, Consolas, monospace">)"
      "\n<title>{3}</title>\n"
      R"(<rect width="{0}" height="{1}" fill="{4}"/>)"
      "\n",
      coordinate(scene.width), coordinate(scene.height), graph::font_family, escaped(scene.title),
      hex_colour(graph::Ink::background, theme));
  for (const graph::Item& item : scene.items) {
    const std::string title = item.tooltip.empty() ? "" : "<title>" + escaped(item.tooltip) + "</title>";
    text += "<g>" + title + svg_shapes(item, theme) + "</g>\n";
  }
  return text + "</svg>\n";
}

std::string render_svg(Examinations examinations, const Options& options) {
  return to_svg(sheet(examinations), picture_theme(options));
}

}  // namespace whygrad::report
