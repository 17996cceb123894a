#include "app/gui/graph/canvas.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <QtMath>

#include "app/gui/look/text.hpp"

namespace whygrad::gui {

Canvas::Canvas(bool own_height) : own_height_(own_height) {
  setMouseTracking(true);
  setSizePolicy(QSizePolicy::Ignored, own_height ? QSizePolicy::Fixed : QSizePolicy::Expanding);
}

void Canvas::set_source(Source source) {
  source_ = std::move(source);
  drawing_ = Drawing();
  drawn_for_.reset();
  refresh();
}

void Canvas::refresh() {
  const QSize room(width(), own_height_ ? 0 : height());
  if (!isVisible() || drawn_for_ == room) return;
  drawn_for_ = room;
  if (source_) drawing_ = Drawing(std::make_shared<const graph::Scene>(source_(room)));
  if (own_height_) setFixedHeight(qCeil(scene().height));
  update();
}

const graph::Item* Canvas::item_at(QPoint position) const {
  const auto index = drawing_.item_at(position, 2);
  return index ? &scene().items[*index] : nullptr;
}

bool Canvas::event(QEvent* event) {
  if (event->type() == QEvent::Show || event->type() == QEvent::Resize) refresh();
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const graph::Item* item = item_at(help->pos());
    QToolTip::showText(help->globalPos(), item != nullptr ? tooltip(to_qt(item->tooltip)) : QString(), this);
    return true;
  }
  if (event->type() == QEvent::MouseMove || event->type() == QEvent::MouseButtonPress) {
    const graph::Item* item = item_at(static_cast<QMouseEvent*>(event)->pos());
    const bool selectable =
        item != nullptr && (item->value != trace::ValueId::none || item->query != trace::QueryId::none ||
                            item->step || !item->path.empty());
    setCursor(selectable ? Qt::PointingHandCursor : Qt::ArrowCursor);
    // A copy, since the answer to it may replace the scene.
    if (selectable && event->type() == QEvent::MouseButtonPress) Q_EMIT picked(graph::Item(*item));
  }
  return QWidget::event(event);
}

void Canvas::paintEvent(QPaintEvent* event) {
  QPainter painter(this);
  drawing_.paint(painter, event->rect());
}

}  // namespace whygrad::gui
