#include "app/gui/graph/minimap.hpp"

#include <QMouseEvent>
#include <QPainter>

#include "app/gui/graph/graph_view.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

constexpr QSizeF largest_size(110, 140);
constexpr QSizeF smallest_size(44, 36);
constexpr int padding = 6;
constexpr int inset = 10;

QColor color_of(const graph::Item& item) {
  if (item.kind != graph::ItemKind::finding) return theme().muted;
  for (const graph::Shape& shape : item.shapes) {
    if (const auto* words = std::get_if<graph::Text>(&shape);
        words != nullptr && words->bold && words->ink != graph::Ink::on_accent) {
      return ink_color(words->ink);
    }
  }
  return theme().muted;
}

}  // namespace

Minimap::Minimap(GraphView* view) : QWidget(view), view_(view) {
  setObjectName("minimap");
  setAccessibleName("Minimap");
  setCursor(Qt::PointingHandCursor);
  hide();
}

void Minimap::redraw() {
  const QSizeF room = largest_size.boundedTo(QSizeF(view_->size()) * 0.3);
  const QSizeF inner = view_->drawing().bounds().size().scaled(room, Qt::KeepAspectRatio);
  resize(inner.expandedTo(smallest_size).toSize() + QSize(2 * padding, 2 * padding));
  thumbnail_ = {};
  follow();
}

void Minimap::follow() {
  const QRectF bounds = view_->drawing().bounds();
  setGeometry(place_in(corner_));
  setVisible(!bounds.isEmpty() && !view_->visible_area().contains(bounds));
  update();
}

void Minimap::choose_corner() {
  const auto hidden_in = [this](Qt::Corner corner) {
    const QRectF covered = view_->camera().inverted().mapRect(QRectF(place_in(corner)));
    const auto& items = view_->scene().items;
    const auto hides = [&](const graph::Item& item) {
      const bool is_large = item.kind == graph::ItemKind::edge || item.kind == graph::ItemKind::open_group;
      return !is_large && covered.intersects(to_qt(item.bounds));
    };
    const auto hides_finding = [&](const graph::Item& item) { return item.finding && hides(item); };
    return std::tuple(view_->selected() && hides(items[*view_->selected()]),
                      std::count_if(items.begin(), items.end(), hides_finding),
                      std::count_if(items.begin(), items.end(), hides));
  };
  corner_ = std::min({Qt::BottomRightCorner, Qt::BottomLeftCorner, Qt::TopRightCorner, Qt::TopLeftCorner},
                     [&](Qt::Corner one, Qt::Corner other) { return hidden_in(one) < hidden_in(other); });
  follow();
}

QRect Minimap::place_in(Qt::Corner corner) const {
  const bool left = corner == Qt::TopLeftCorner || corner == Qt::BottomLeftCorner;
  const bool top = corner == Qt::TopLeftCorner || corner == Qt::TopRightCorner;
  return {QPoint(left ? inset : view_->width() - width() - inset,
                 top ? inset : view_->height() - height() - inset),
          size()};
}

// A very long graph is stretched across, or it would be a hairline.
QTransform Minimap::from_scene() const {
  const QRectF bounds = view_->drawing().bounds();
  return {(width() - 2 * padding) / bounds.width(),   0,       0,
          (height() - 2 * padding) / bounds.height(), padding, padding};
}

void Minimap::paint_thumbnail() {
  thumbnail_ = QPixmap(size() * devicePixelRatioF());
  thumbnail_.setDevicePixelRatio(devicePixelRatioF());
  thumbnail_.fill(Qt::transparent);
  QPainter painter(&thumbnail_);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme().border);
  painter.setBrush(theme().chrome);
  painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
  for (const graph::Item& item : view_->scene().items) {
    if (item.kind == graph::ItemKind::edge || item.kind == graph::ItemKind::decoration) continue;
    QColor color = color_of(item);
    color.setAlphaF(item.kind == graph::ItemKind::open_group ? 0.12F : 0.6F);
    painter.fillRect(from_scene().mapRect(to_qt(item.bounds)), color);
  }
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  if (thumbnail_.isNull() || thumbnail_.devicePixelRatio() != devicePixelRatioF()) paint_thumbnail();
  QPainter painter(this);
  painter.drawPixmap(0, 0, thumbnail_);
  painter.setRenderHint(QPainter::Antialiasing);
  QColor fill = theme().accent;
  fill.setAlphaF(0.1F);
  painter.setPen(theme().accent);
  painter.setBrush(fill);
  const QRectF seen = from_scene().mapRect(view_->visible_area());
  painter.drawRoundedRect(seen & QRectF(rect()).adjusted(2.5, 2.5, -2.5, -2.5), 3, 3);
}

void Minimap::mousePressEvent(QMouseEvent* event) {
  view_->center_on(from_scene().inverted().map(event->position()));
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons() != Qt::NoButton) mousePressEvent(event);
}

void Minimap::mouseDoubleClickEvent(QMouseEvent* /*event*/) { view_->fit(); }

}  // namespace whygrad::gui
