#include "viz/graph/charts/chart_key.hpp"

#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr double key_margin = 6;

}  // namespace

void ChartKey::add_words(const std::string& words) {
  add({lettered(words, {0, 0}, {axis_font.size, Ink::text, true})});
}

void ChartKey::add_line(const std::string& words, Ink ink, bool is_secondary) {
  add({polyline({{0, 0}, {16, 0}}, {.stroke = ink, .width = 1.4, .dash = is_secondary ? 3.0 : 0.0}),
       Rectangle{Rect{8, 0}.grown(2.5), is_secondary ? 0 : 2.5, {.fill = ink}},
       lettered(words, {20, 0}, axis_font)});
}

void ChartKey::add_bar(const std::string& words, Ink ink) {
  add({Rectangle{{0, -2, 10, 4}, 0, {.fill = ink}}, lettered(words, {14, 0}, axis_font)});
}

void ChartKey::add_colours(const std::string& words, analysis::Measure measure, const ValueScale& scale) {
  constexpr double swatch = 4;
  const Text low = lettered(words + " " + axis_number(scale.low), {0, 0}, axis_font);
  std::vector<Shape> shapes{low};
  const double height = measure == analysis::Measure::update ? 6 : 10;
  double x = low.width + 4;
  for (int step = 0; step < scale_steps; ++step, x += swatch) {
    const double share = scale.high > scale.low ? step / (scale_steps - 1.0) : 0.5;
    shapes.emplace_back(Rectangle{{x, -height / 2, swatch, height}, 0, stripe_style(measure, share)});
  }
  if (scale.high > scale.low) shapes.emplace_back(lettered(axis_number(scale.high), {x + 4, 0}, axis_font));
  add(std::move(shapes));
}

void ChartKey::add_signs(const Signs& signs) {
  for (const auto& [kind, word] : signs) {
    std::vector<Shape> shapes{lettered(std::string(word), {12, 0}, axis_font)};
    add_sign(shapes, kind, {4, 0}, 3);
    add(std::move(shapes));
  }
}

void ChartKey::add(std::vector<Shape> shapes) {
  Item entry = decoration(std::move(shapes));
  const double length = entry.bounds.right();
  if (x_ > 0 && x_ + length > width_ - 2 * key_margin) {
    x_ = 0;
    ++lines_;
  }
  move_by(entry, {key_margin + x_, (lines_ - 0.5) * line_height});
  shapes_.insert(shapes_.end(), entry.shapes.begin(), entry.shapes.end());
  x_ += length + 14;
}

Item ChartKey::placed_at(double top) const {
  Item key = decoration(shapes_);
  move_by(key, {0, top});
  return key;
}

}  // namespace whygrad::graph
