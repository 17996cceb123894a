#include "viz/graph/marks.hpp"

#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

struct Ring {
  Point centre;
  double radius = 0;
};

// On a grid from -6 to 6.
struct Glyph {
  std::string_view rule;
  std::vector<std::vector<Point>> strokes;
  std::vector<Ring> rings;
};

const Glyph& glyph_of(std::string_view rule) {
  static const std::vector<Glyph> glyphs = {
      {"", {{{0, -5}, {0, 1}}}, {{{0, 4.5}, 0.4}}},
      {"unconnected", {}, {{{-3.5, 3.5}, 2}, {{3.5, -3.5}, 2}}},
      {"variable-replaced", {{{-5, -2}, {5, -2}, {2, -5}}, {{5, 2}, {-5, 2}, {-2, 5}}}},
      {"not-watched",
       {{{-6, 0}, {-3, -3}, {3, -3}, {6, 0}, {3, 3}, {-3, 3}, {-6, 0}}, {{-4, 5.5}, {4, -5.5}}}},
      {"outside-tape", {{{-2.5, -5}, {-2.5, 5}}, {{2.5, -5}, {2.5, 5}}}},
      {"left-framework",
       {{{-1, -5}, {-5, -5}, {-5, 5}, {-1, 5}}, {{-1.5, 0}, {6, 0}}, {{3, -3}, {6, 0}, {3, 3}}}},
      {"integer-path", {{{-1, -5}, {-3, 5}}, {{3, -5}, {1, 5}}, {{-4.5, -2}, {5, -2}}, {{-5, 2}, {4.5, 2}}}},
      {"stateful-break",
       {{{-5, 1}, {-5, 5}, {5, 5}, {5, 1}}, {{0, -5.5}, {0, 2}}, {{-3, -1}, {0, 2}, {3, -1}}}},
      {"stop-gradient", {{{-2.7, 0}, {2.7, 0}}}, {{{0, 0}, 5.5}}},
      {"non-differentiable", {{{-6, 5}, {-2, 5}, {-2, 0}, {2, 0}, {2, -5}, {6, -5}}}},
      {"unregistered-gradient",
       {{{-3, -3}, {-1.5, -5}, {1.5, -5}, {3, -3}, {2.5, -1.3}, {0, 0.3}, {0, 2}}},
       {{{0, 5}, 0.4}}},
      {"tape-reused", {{{-5, -2}, {2, -2}, {2, 5}, {-5, 5}, {-5, -2}}, {{-2, -5}, {5, -5}, {5, 2}}}},
      {"zero-gradient", {{{-5, 5.5}, {5, -5.5}}}, {{{0, 0}, 4.2}}},
      {"non-finite-gradient", {}, {{{-3, 0}, 3}, {{3, 0}, 3}}},
      {"wrong-gradient", {{{-5, -2}, {5, -2}}, {{-5, 2}, {5, 2}}, {{-2.5, 5.5}, {2.5, -5.5}}}},
      {"vanishing-gradient",
       {{{-5, -5}, {-5, 5}}, {{-1.6, 0}, {-1.6, 5}}, {{1.7, 3}, {1.7, 5}}, {{5, 4.8}, {5, 5}}}},
      {"exploding-gradient", {{{0, -6}, {0, 6}}, {{-6, 0}, {6, 0}}, {{-4, -4}, {4, 4}}, {{-4, 4}, {4, -4}}}},
      {"modified-in-place", {{{-5, 5}, {-4.5, 1.5}, {2.5, -5.5}, {5.5, -2.5}, {-1.5, 4.5}, {-5, 5}}}},
      {"never-updated",
       {{{-4.5, -1}, {4.5, -1}, {4.5, 5}, {-4.5, 5}, {-4.5, -1}},
        {{-2.5, -1}, {-2.5, -4}, {-1, -5.5}, {1, -5.5}, {2.5, -4}, {2.5, -1}}}},
      {"stale-gradient", {{{0, -3}, {0, 0}, {2.3, 1.5}}}, {{{0, 0}, 5.5}}},
      {"non-finite-loss", {{{-5.5, 5}, {5.5, 5}}}, {{{-2.8, -1.5}, 2.8}, {{2.8, -1.5}, 2.8}}},
      {"broadcast-loss",
       {{{-5, -5}, {5, -5}, {5, 5}, {-5, 5}, {-5, -5}}, {{-1.5, -5}, {-1.5, 5}}, {{-5, -1.5}, {5, -1.5}}}},
      {"wrong-loss-input",
       {{{-5.5, 4.5}, {-2, 4}, {-0.7, 2}, {0.7, -2}, {2, -4}, {5.5, -4.5}}, {{-4, -4}, {4, 4}}}},
      {"unused-loss", {{{-6, 0}, {2, 0}}, {{-1, -3}, {2, 0}, {-1, 3}}, {{5, -5}, {5, 5}}}},
      {"discarded-gradient",
       {{{-5.5, -3}, {5.5, -3}}, {{-4, -3}, {-3, 5.5}, {3, 5.5}, {4, -3}}, {{-1.5, -5.5}, {1.5, -5.5}}}},
      {"unsynced-gradient",
       {{{0, 6}, {0, 1}, {-5, -5}},
        {{0, 1}, {5, -5}},
        {{-5, -1.5}, {-5, -5}, {-1.8, -5}},
        {{5, -1.5}, {5, -5}, {1.8, -5}}}},
      {"loss-scale-mismatch", {{{-5.5, 0}, {5.5, -5}}, {{0, -2.5}, {-3, 5}, {3, 5}, {0, -2.5}}}},
      {"lost-update", {{{-5, -5.5}, {-5, 5}, {5.5, 5}}, {{-2, -1}, {5.5, -1}}}},
      {"not-traceable",
       {{{-3, -5}, {-5.5, -5}, {-5.5, 5}, {-3, 5}},
        {{3, -5}, {5.5, -5}, {5.5, 5}, {3, 5}},
        {{-2, -2}, {2, 2}},
        {{-2, 2}, {2, -2}}}},
  };
  for (const Glyph& glyph : glyphs) {
    if (glyph.rule == rule) return glyph;
  }
  return glyphs.front();
}

}  // namespace

void add_mark(std::vector<Shape>& shapes, std::string_view rule, Point centre, Ink ink) {
  const Style pen{.stroke = ink, .width = 1.5};
  const Glyph& glyph = glyph_of(rule);
  for (std::vector<Point> stroke : glyph.strokes) {
    for (Point& point : stroke) point = {centre.x + point.x, centre.y + point.y};
    shapes.emplace_back(polyline(stroke, pen));
  }
  for (const Ring& ring : glyph.rings) {
    shapes.emplace_back(circle({centre.x + ring.centre.x, centre.y + ring.centre.y}, ring.radius, pen));
  }
}

void add_cut_sign(std::vector<Shape>& shapes, Point centre, Ink ink) {
  constexpr double arm = 3.2;
  const Style pen{.stroke = ink, .width = 2};
  shapes.emplace_back(circle(centre, 8, {.fill = Ink::background, .stroke = ink, .width = 1.5}));
  shapes.emplace_back(polyline({{centre.x - arm, centre.y - arm}, {centre.x + arm, centre.y + arm}}, pen));
  shapes.emplace_back(polyline({{centre.x - arm, centre.y + arm}, {centre.x + arm, centre.y - arm}}, pen));
}

Ink severity_ink(analysis::Severity severity) {
  if (severity == analysis::Severity::error) return Ink::error;
  return severity == analysis::Severity::warning ? Ink::warning : Ink::note;
}

Ink severity_fill(analysis::Severity severity) {
  if (severity == analysis::Severity::error) return Ink::error_fill;
  return severity == analysis::Severity::warning ? Ink::warning_fill : Ink::note_fill;
}

}  // namespace whygrad::graph
