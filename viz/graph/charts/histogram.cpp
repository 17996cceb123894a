#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {

Scene histogram(const trace::Contents& contents, Ink ink, ChartSize size) {
  const std::vector<std::int64_t>& bins = contents.histogram;
  const std::int64_t tallest = bins.empty() ? 0 : *std::max_element(bins.begin(), bins.end());
  if (tallest <= 0) return chart_notice("no finite elements", size);
  if (!(contents.high > contents.low))
    return chart_notice("every finite element is " + trace::number_text(contents.low), size);

  Scene scene{.width = size.width, .height = size.height, .title = "histogram"};
  const Rect plot{4, 6, std::max(size.width - 8, 1.0), std::max(size.height - 26, 1.0)};
  const double bar_width = plot.width / bins.size();
  const auto edge = [&](std::size_t bin) {
    const double share = static_cast<double>(bin) / bins.size();
    return trace::number_text(contents.low * (1 - share) + contents.high * share);
  };
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins[bin] <= 0) continue;
    // A lone outlier must still show.
    const double height = std::max(1.5, plot.height * bins[bin] / tallest);
    const double x = plot.x + bin * bar_width;
    scene.items.push_back(
        {.kind = ItemKind::datum,
         .bounds = {x, plot.y, bar_width, plot.height},
         .shapes = {Rectangle{{x, plot.bottom() - height, bar_width * 0.88, height}, 0, {.fill = ink}}},
         .tooltip =
             fmt::format("{} from {} to {}", counted(bins[bin], "element"), edge(bin), edge(bin + 1))});
  }
  const double line = plot.bottom() + 11;
  scene.items.push_back(
      decoration({polyline({{plot.x, plot.bottom()}, {plot.right(), plot.bottom()}}, {.stroke = Ink::border}),
                  lettered(edge(0), {plot.x, line}, axis_font),
                  lettered(edge(bins.size()), {plot.right(), line}, axis_font, Align::right)}));
  return scene;
}

}  // namespace whygrad::graph
