#pragma once

#include <QGlyphRun>
#include <QPainterPath>
#include <memory>
#include <optional>
#include <vector>

#include "viz/graph/scene.hpp"

class QPainter;

namespace whygrad::gui {

graph::Theme scene_theme();
QColor ink_color(graph::Ink ink);
QRectF to_qt(const graph::Rect& rect);

// A Scene made ready for QPainter: curves and glyphs are built once, not for each frame.
class Drawing {
 public:
  explicit Drawing(std::shared_ptr<const graph::Scene> scene = nullptr);

  const graph::Scene& scene() const { return *scene_; }
  QRectF bounds() const { return {0, 0, scene_->width, scene_->height}; }

  // Paints what touches `area`. If `lit` is not empty, items that are false in it are faint.
  void paint(QPainter& painter, const QRectF& area, const std::vector<bool>& lit = {}) const;
  // The topmost selectable item. Edges count within `reach` of their line.
  std::optional<std::size_t> item_at(QPointF point, double reach) const;

 private:
  struct Figure {
    QPainterPath path;
    graph::Style style;
    QList<QGlyphRun> glyphs;  // then the figure is text, in the colour of `style.fill`
    QTransform placement;
    double text_size = 0;
  };

  static Figure figure_of(const graph::Rectangle& rectangle);
  static Figure figure_of(const graph::Path& path);
  static Figure figure_of(const graph::Text& text);
  static void paint_figure(QPainter& painter, const Figure& figure, double opacity);
  const std::vector<Figure>& figures(std::size_t item) const;

  std::shared_ptr<const graph::Scene> scene_;
  mutable std::vector<std::vector<Figure>> figures_;  // built when an item is first seen
};

}  // namespace whygrad::gui
