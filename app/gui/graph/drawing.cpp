#include "app/gui/graph/drawing.hpp"

#include <QPainter>
#include <QTextLayout>
#include <cmath>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

constexpr double faint_opacity = 0.24;
constexpr double smallest_legible_pixels = 3;
constexpr double stroke_margin = 4;

QPointF point_of(graph::Point point) { return {point.x, point.y}; }

QPen pen_of(const graph::Style& style, double scale) {
  if (style.stroke == graph::Ink::none || style.width <= 0) return Qt::NoPen;
  QPen pen(ink_color(style.stroke), style.width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin);
  if (style.dash * scale > 1) pen.setDashPattern({style.dash / style.width, style.dash / style.width});
  return pen;
}

}  // namespace

graph::Theme scene_theme() { return theme().dark ? graph::Theme::dark : graph::Theme::light; }

QColor ink_color(graph::Ink ink) { return QColor::fromRgb(graph::colour(ink, scene_theme())); }

QRectF to_qt(const graph::Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

Drawing::Drawing(std::shared_ptr<const graph::Scene> scene)
    : scene_(scene ? std::move(scene) : std::make_shared<const graph::Scene>()),
      figures_(scene_->items.size()) {}

Drawing::Figure Drawing::figure_of(const graph::Rectangle& rectangle) {
  Figure figure{.style = rectangle.style};
  const double radius = std::min({rectangle.radius, rectangle.rect.width / 2, rectangle.rect.height / 2});
  figure.path.addRoundedRect(to_qt(rectangle.rect), radius, radius);
  return figure;
}

Drawing::Figure Drawing::figure_of(const graph::Path& path) {
  Figure figure{.style = path.style};
  const auto& points = path.points;
  if (points.empty()) return figure;
  figure.path.setFillRule(Qt::WindingFill);
  figure.path.moveTo(point_of(points[0]));
  for (std::size_t end = 3; end < points.size(); end += 3) {
    figure.path.cubicTo(point_of(points[end - 2]), point_of(points[end - 1]), point_of(points[end]));
  }
  if (path.closed) figure.path.closeSubpath();
  return figure;
}

Drawing::Figure Drawing::figure_of(const graph::Text& text) {
  // Fonts come in whole pixels, and hinting would tie the letters' widths to one zoom.
  QFont font(graph::font_family);
  font.setStyleHint(QFont::Monospace);
  font.setPixelSize(std::max(1, qRound(text.size)));
  font.setBold(text.bold);
  font.setHintingPreference(QFont::PreferNoHinting);
  QTextLayout layout(to_qt(text.text), font);
  layout.beginLayout();
  QTextLine line = layout.createLine();
  line.setNumColumns(static_cast<int>(layout.text().size()));
  layout.endLayout();

  const double scale = text.size / font.pixelSize();
  const double natural_width = line.naturalTextWidth() * scale;
  const double squeeze = text.width > 0 && natural_width > text.width ? text.width / natural_width : 1;
  Figure figure{.style = {.fill = text.ink}, .glyphs = layout.glyphRuns(), .text_size = text.size};
  figure.placement.translate(text.origin.x, text.origin.y)
      .scale(scale * squeeze, scale)
      .translate(0, -line.ascent());
  return figure;
}

const std::vector<Drawing::Figure>& Drawing::figures(std::size_t item) const {
  if (figures_[item].empty()) {
    for (const graph::Shape& shape : scene_->items[item].shapes) {
      figures_[item].push_back(std::visit([](const auto& kind) { return figure_of(kind); }, shape));
    }
  }
  return figures_[item];
}

void Drawing::paint(QPainter& painter, const QRectF& area, const std::vector<bool>& lit) const {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  for (std::size_t item = 0; item < scene_->items.size(); ++item) {
    if (!area.intersects(to_qt(scene_->items[item].bounds.grown(stroke_margin)))) continue;
    const double opacity = lit.empty() || lit[item] ? 1 : faint_opacity;
    for (const Figure& figure : figures(item)) paint_figure(painter, figure, opacity);
  }
  painter.restore();
}

void Drawing::paint_figure(QPainter& painter, const Figure& figure, double opacity) {
  const QTransform camera = painter.worldTransform();
  const graph::Style& style = figure.style;
  painter.setOpacity(opacity * style.opacity);
  if (figure.glyphs.isEmpty()) {
    painter.setPen(pen_of(style, camera.m22()));
    painter.setBrush(style.fill == graph::Ink::none ? QBrush() : QBrush(ink_color(style.fill)));
    painter.drawPath(figure.path);
  } else if (figure.text_size * camera.m22() >= smallest_legible_pixels) {
    painter.setPen(ink_color(style.fill));
    painter.setWorldTransform(figure.placement, true);
    for (const QGlyphRun& run : figure.glyphs) painter.drawGlyphRun({}, run);
    painter.setWorldTransform(camera);
  }
}

std::optional<std::size_t> Drawing::item_at(QPointF point, double reach) const {
  QPainterPathStroker stroker;
  stroker.setWidth(2 * reach);
  const auto on_line = [&](const Figure& figure) {
    return stroker.createStroke(figure.path).contains(point);
  };
  for (std::size_t index = scene_->items.size(); index-- > 0;) {
    const graph::Item& item = scene_->items[index];
    const bool is_edge = item.kind == graph::ItemKind::edge;
    if (item.kind == graph::ItemKind::decoration) continue;
    if (!to_qt(item.bounds.grown(is_edge ? reach : 0)).contains(point)) continue;
    if (!is_edge || std::any_of(figures(index).begin(), figures(index).end(), on_line)) return index;
  }
  return std::nullopt;
}

}  // namespace whygrad::gui
