#include "viz/graph/charts/chart_parts.hpp"

#include <algorithm>
#include <cmath>

#include "engine/trace/text.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {

Item colour_key(const SizeScale& scale, Point left) {
  constexpr double swatch = 10;
  const Text low = lettered("∇ " + trace::number_text(scale.low), left, axis_font);
  std::vector<Shape> shapes{low};
  double x = left.x + low.width + 6;
  for (int step = 0; step < scale_steps; ++step, x += swatch) {
    shapes.emplace_back(
        Rectangle{{x, left.y - 5, swatch, 10}, 0, {.fill = scale_ink(step / (scale_steps - 1.0))}});
  }
  shapes.emplace_back(lettered(trace::number_text(scale.high), {x + 6, left.y}, axis_font));
  return decoration(std::move(shapes));
}

Scene chart_notice(const std::string& words, ChartSize size) {
  constexpr Font font{12, Ink::muted_text};
  Scene scene{.width = size.width, .height = size.height, .title = words};
  double line = size.height / 2;
  for (std::string& text : wrapped(words, std::max(8, columns_within(size.width - 16, font.size)), 3)) {
    scene.items.push_back(
        decoration({lettered(std::move(text), {size.width / 2, line}, font, Align::centre)}));
    line += 16;
  }
  return scene;
}

std::string stage_label(std::string_view path, int limit) {
  for (std::size_t dot = path.find_first_of("./"); dot != std::string_view::npos && columns(path) > limit;
       dot = path.find_first_of("./")) {
    path.remove_prefix(dot + 1);
  }
  return clipped(path, limit);
}

std::size_t label_stride(std::size_t count, double length, double label_size) {
  return static_cast<std::size_t>(std::max(1.0, std::ceil(count * label_size / std::max(length, 1.0))));
}

}  // namespace whygrad::graph
