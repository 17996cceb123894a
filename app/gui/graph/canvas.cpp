#include "app/gui/graph/canvas.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <QtMath>

#include "app/gui/look/text.hpp"

namespace whygrad::gui {
namespace {

bool leads_somewhere(const graph::Item& item) {
  return item.value != trace::ValueId::none || item.query != trace::QueryId::none || item.step ||
         !item.path.empty();
}

}  // namespace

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
  const bool has_data = std::any_of(scene().items.begin(), scene().items.end(), leads_somewhere);
  setFocusPolicy(has_data ? Qt::StrongFocus : Qt::NoFocus);
  update();
}

void Canvas::pick(std::size_t item) {
  current_ = item;
  setAccessibleDescription(to_qt(scene().items[item].tooltip));
  update();
  // A copy, since the answer to it may replace the scene.
  Q_EMIT picked(graph::Item(scene().items[item]));
}

bool Canvas::event(QEvent* event) {
  constexpr double reach = 2;
  if (event->type() == QEvent::Show || event->type() == QEvent::Resize) refresh();
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto item = drawing_.item_at(help->pos(), reach);
    QToolTip::showText(help->globalPos(), item ? tooltip(to_qt(scene().items[*item].tooltip)) : QString(),
                       this);
    return true;
  }
  if (event->type() == QEvent::MouseMove || event->type() == QEvent::MouseButtonPress) {
    const auto item = drawing_.item_at(static_cast<QMouseEvent*>(event)->pos(), reach);
    const bool selectable = item && leads_somewhere(scene().items[*item]);
    setCursor(selectable ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (selectable && event->type() == QEvent::MouseButtonPress) pick(*item);
  }
  return QWidget::event(event);
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right) return QWidget::keyPressEvent(event);
  const auto& items = scene().items;
  std::vector<std::size_t> data;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (leads_somewhere(items[index])) data.push_back(index);
  }
  std::stable_sort(data.begin(), data.end(), [&](std::size_t one, std::size_t other) {
    return items[one].bounds.centre().x < items[other].bounds.centre().x;
  });
  if (event->key() == Qt::Key_Left) std::reverse(data.begin(), data.end());
  const auto here = std::find(data.begin(), data.end(), current_);
  const auto next = here == data.end() ? data.begin() : here + 1;
  if (next != data.end()) pick(*next);
}

void Canvas::paintEvent(QPaintEvent* event) {
  QPainter painter(this);
  drawing_.paint(painter, event->rect());
  if (!hasFocus()) return;
  const bool has_current = current_ && *current_ < scene().items.size();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(ink_color(graph::Ink::selection), 1.5));
  painter.drawRoundedRect(
      has_current ? to_qt(scene().items[*current_].bounds) : QRectF(rect()).adjusted(1, 1, -1, -1), 3, 3);
}

}  // namespace whygrad::gui
