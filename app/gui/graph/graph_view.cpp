#include "app/gui/graph/graph_view.hpp"

#include <QApplication>
#include <QPainter>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

#include "app/gui/graph/minimap.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"

namespace whygrad::gui {
namespace {

constexpr double margin = 4;
constexpr double smallest_readable_scale = 0.7;
constexpr double smallest_focus_scale = 0.8;
constexpr double focus_scale = 0.95;
constexpr double largest_fitted_scale = 1.3;
constexpr double largest_scale = 5;
constexpr double key_pan_distance = 80;

bool is_group(const graph::Item& item) {
  return item.kind == graph::ItemKind::open_group || item.kind == graph::ItemKind::closed_group;
}

QPointF top_center(const graph::Item& item) { return {item.bounds.centre().x, item.bounds.y}; }

QPointF direction_of(int key) {
  if (key == Qt::Key_Left || key == Qt::Key_Right) return {key == Qt::Key_Left ? -1.0 : 1.0, 0};
  if (key == Qt::Key_Up || key == Qt::Key_Down) return {0, key == Qt::Key_Up ? -1.0 : 1.0};
  return {};
}

// The centre nearest to `wanted` that wastes none of the view on what lies outside the scene.
double center_within(double wanted, double seen, double extent) {
  return seen >= extent ? extent / 2 : std::clamp(wanted, seen / 2, extent - seen / 2);
}

}  // namespace

GraphView::GraphView() : minimap_(new Minimap(this)) {
  setAccessibleName("Graph");
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setMinimumSize(240, 160);
  on_theme_change(this, [this] {
    minimap_->redraw();
    invalidate();
  });
}

std::optional<QPointF> GraphView::shift_to(const graph::Scene& next) const {
  const QRectF seen = visible_area();
  std::vector<std::pair<double, const graph::Item*>> anchors;
  for (std::size_t index = 0; index < scene().items.size(); ++index) {
    const graph::Item& item = scene().items[index];
    if (item.kind != graph::ItemKind::box && !is_group(item)) continue;
    const QPointF top = top_center(item);
    const double rank = !toggled_.empty() && item.group == toggled_ ? -2
                        : selected_ == index && seen.contains(top)  ? -1
                                                                    : (top - seen.center()).manhattanLength();
    anchors.emplace_back(rank, &item);
  }
  std::sort(anchors.begin(), anchors.end());
  constexpr std::size_t most_tries = 20;
  anchors.resize(std::min(anchors.size(), most_tries));
  for (const auto& anchor : anchors) {
    if (const auto same = graph::find_key(next, anchor.second->key))
      return top_center(next.items[*same]) - top_center(*anchor.second);
  }
  return std::nullopt;
}

void GraphView::set_scene(std::shared_ptr<const graph::Scene> scene, bool may_reframe) {
  const std::optional<QPointF> shift = scene ? shift_to(*scene) : std::nullopt;
  drawing_ = Drawing(std::move(scene));
  const bool was_toggled = !std::exchange(toggled_, {}).empty();
  selected_.reset();
  lit_.clear();
  minimap_->redraw();
  invalidate();

  const bool fits = scale_to_fit(drawing_.bounds()) >= smallest_readable_scale;
  if (!shift || (may_reframe && fits && framing_ != Framing::by_hand)) return reframe();
  if (was_toggled) framing_ = Framing::by_hand;
  set_camera(offset_ - *shift * scale_, scale_);
}

void GraphView::restore(const Outlook& outlook) {
  framing_ = outlook.framing;
  set_camera(outlook.offset, outlook.scale);
}

void GraphView::set_selected(std::optional<std::size_t> item) {
  selected_ = item;
  setAccessibleDescription(item ? to_qt(scene().items[*item].tooltip) : QString());
  update();
}

bool GraphView::shows_selection() const {
  return selected_ && visible_area().contains(to_qt(scene().items[*selected_].bounds).center());
}

void GraphView::set_lit(const std::vector<std::size_t>& items) {
  if (items.empty() && lit_.empty()) return;
  lit_.assign(items.empty() ? 0 : scene().items.size(), false);
  for (const std::size_t item : items) lit_[item] = true;
  invalidate();
}

void GraphView::frame() {
  framing_ = Framing::readable;
  reframe();
}

void GraphView::fit() {
  framing_ = Framing::whole;
  reframe();
}

double GraphView::overview_scale() const {
  return std::max(scale_to_fit(drawing_.bounds()), smallest_readable_scale);
}

void GraphView::show_area(const QRectF& area, double scale) {
  framing_ = Framing::by_hand;
  look_at(keeping_selection(area.center(), scale), scale);
}

void GraphView::reframe() {
  if (framing_ == Framing::by_hand) return set_camera(offset_, scale_);
  const double whole = scale_to_fit(drawing_.bounds());
  if (framing_ == Framing::whole || whole >= smallest_readable_scale) {
    return look_at(drawing_.bounds().center(), whole);
  }
  const QRectF focus = to_qt(scene().focus);
  const double full_width = scale_to_fit({0, 0, scene().width, 1});
  const double scale = full_width >= smallest_readable_scale
                           ? full_width
                           : std::max(scale_to_fit(focus), smallest_focus_scale);
  const double chosen = std::min(scale, focus_scale);
  look_at(keeping_selection(focus.center(), chosen), chosen);
}

QPointF GraphView::keeping_selection(QPointF center, double scale) const {
  if (!selected_ || scene().items[*selected_].kind == graph::ItemKind::open_group) return center;
  const QRectF box = to_qt(scene().items[*selected_].bounds.grown(3 * margin));
  const QSizeF slack = (QSizeF(size()) / scale - box.size()).expandedTo({0, 0}) / 2;
  return {std::clamp(center.x(), box.center().x() - slack.width(), box.center().x() + slack.width()),
          std::clamp(center.y(), box.center().y() - slack.height(), box.center().y() + slack.height())};
}

double GraphView::scale_to_fit(const QRectF& area) const {
  if (area.isEmpty()) return 1;
  return std::min(
      {(width() - 2 * margin) / area.width(), (height() - 2 * margin) / area.height(), largest_fitted_scale});
}

void GraphView::look_at(QPointF scene_point, double scale) {
  const QPointF center(center_within(scene_point.x(), (width() - 2 * margin) / scale, scene().width),
                       center_within(scene_point.y(), (height() - 2 * margin) / scale, scene().height));
  set_camera(QRectF(rect()).center() - center * scale, scale);
  minimap_->choose_corner();
}

void GraphView::set_camera(QPointF offset, double scale) {
  // Some of the scene stays in sight, and whole device pixels let the cache be shifted.
  constexpr double kept = 60;
  const double ratio = devicePixelRatioF();
  const auto settle = [&](double wanted, double extent, int room) {
    return std::round(std::min(std::max(wanted, kept - extent * scale), room - kept) * ratio) / ratio;
  };
  offset_ = {settle(offset.x(), scene().width, width()), settle(offset.y(), scene().height, height())};
  if (scale != scale_) cache_offset_.reset();
  scale_ = scale;
  minimap_->follow();
  update();
}

void GraphView::zoom(double factor) { zoom_at(QRectF(rect()).center(), factor); }

void GraphView::zoom_at(QPointF position, double factor) {
  const double smallest = std::min(0.25, scale_to_fit(drawing_.bounds()) / 2);
  const double scale = std::clamp(scale_ * factor, smallest, largest_scale);
  framing_ = Framing::by_hand;
  set_camera(position - (position - offset_) * (scale / scale_), scale);
}

void GraphView::pan(QPointF distance) {
  framing_ = Framing::by_hand;
  set_camera(offset_ + distance, scale_);
}

void GraphView::center_on(QPointF scene_point) { pan(QRectF(rect()).center() - camera().map(scene_point)); }

void GraphView::bring_into_view(std::size_t item) {
  const bool legible = scale_ >= smallest_readable_scale / 2;
  const double scale = scale_ < smallest_readable_scale ? focus_scale : scale_;
  // Of a large group, the corner with its title.
  const QRectF whole = to_qt(scene().items[item].bounds);
  const QRectF bounds(whole.topLeft(),
                      whole.size().boundedTo({0.9 * width() / scale, 0.5 * height() / scale}));
  if (visible_area().contains(bounds) && legible) return minimap_->choose_corner();
  framing_ = Framing::by_hand;
  look_at(bounds.center(), scale);
}

void GraphView::toggle(std::size_t item) {
  const graph::Item& chosen = scene().items[item];
  toggled_ = is_group(chosen) ? chosen.group : chosen.parent;
  if (!toggled_.empty()) Q_EMIT group_toggled(toggled_, chosen.kind == graph::ItemKind::closed_group);
}

void GraphView::invalidate() {
  cache_offset_.reset();
  update();
}

void GraphView::refresh_cache() {
  const double ratio = devicePixelRatioF();
  const QSize pixels(std::ceil(width() * ratio), std::ceil(height() * ratio));
  if (cache_.size() != pixels) {
    cache_ = QPixmap(pixels);
    cache_offset_.reset();
  }
  QRegion exposed(cache_.rect());
  if (cache_offset_) {
    const QPoint shift = ((offset_ - *cache_offset_) * ratio).toPoint();
    cache_.scroll(shift.x(), shift.y(), cache_.rect());
    exposed -= cache_.rect().translated(shift);
  }
  cache_offset_ = offset_;

  cache_.setDevicePixelRatio(1);
  const QTransform to_pixels = camera() * QTransform::fromScale(ratio, ratio);
  for (const QRect& strip : exposed) {
    QPainter painter(&cache_);
    painter.setClipRect(strip);
    painter.fillRect(strip, ink_color(graph::Ink::background));
    painter.setTransform(to_pixels);
    drawing_.paint(painter, to_pixels.inverted().mapRect(QRectF(strip)), lit_);
  }
  cache_.setDevicePixelRatio(ratio);
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  refresh_cache();
  QPainter painter(this);
  painter.drawPixmap(0, 0, cache_);
  if (!selected_) return;
  constexpr double gap = 3.5;
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(ink_color(graph::Ink::selection), hasFocus() ? 2.5 : 1.5));
  const QRectF ring =
      camera().mapRect(to_qt(scene().items[*selected_].bounds)).adjusted(-gap, -gap, gap, gap);
  painter.drawRoundedRect(ring, gap + 6 * scale_, gap + 6 * scale_);
}

void GraphView::resizeEvent(QResizeEvent* event) {
  minimap_->redraw();
  reframe();
  if (!selected_ || framing_ != Framing::by_hand) return;
  // A smaller view does not lose a selection that was in sight.
  const QRectF box = camera().mapRect(to_qt(scene().items[*selected_].bounds));
  if (!QRectF({}, event->oldSize()).contains(box)) return;
  const QPointF beyond = box.bottomRight() + QPointF(2 * margin, 2 * margin) - QPointF(width(), height());
  pan({-std::clamp(beyond.x(), 0.0, box.left()), -std::clamp(beyond.y(), 0.0, box.top())});
}

std::optional<std::size_t> GraphView::item_at(QPointF position) const {
  return drawing_.item_at(camera().inverted().map(position), 4 / scale_);
}

bool GraphView::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto item = item_at(help->pos());
    QToolTip::showText(help->globalPos(), item ? tooltip(to_qt(scene().items[*item].tooltip)) : QString(),
                       this);
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture) zoom_at(gesture->position(), 1 + gesture->value());
    return true;
  }
  return QWidget::event(event);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::RightButton) grabbed_at_ = event->position();
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  if (!grabbed_at_)
    return setCursor(item_at(event->position()) ? Qt::PointingHandCursor : Qt::OpenHandCursor);
  const QPointF distance = event->position() - *grabbed_at_;
  if (!dragging_ && distance.manhattanLength() < QApplication::startDragDistance()) return;
  dragging_ = true;
  setCursor(Qt::ClosedHandCursor);
  const QPointF before = offset_;
  pan(distance);
  *grabbed_at_ += offset_ - before;
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
  const bool clicked = grabbed_at_ && !dragging_ && event->button() == Qt::LeftButton;
  grabbed_at_.reset();
  if (std::exchange(dragging_, false)) setCursor(Qt::OpenHandCursor);
  if (clicked) Q_EMIT picked(item_at(event->position()));
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  const auto item = item_at(event->position());
  if (!item) return fit();
  if (is_group(scene().items[*item])) toggle(*item);
}

void GraphView::wheelEvent(QWheelEvent* event) {
  constexpr double zoom_per_unit = 1.0015;  // a notch has 120
  const bool touchpad = event->phase() != Qt::NoScrollPhase && !event->pixelDelta().isNull();
  const bool sideways = event->modifiers().testFlag(Qt::ShiftModifier) || event->angleDelta().y() == 0;
  if (event->modifiers().testFlag(Qt::ControlModifier) || (!touchpad && !sideways)) {
    zoom_at(event->position(), std::pow(zoom_per_unit, event->angleDelta().y()));
  } else {
    pan(touchpad ? event->pixelDelta() : event->angleDelta());
  }
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (const QPointF direction = direction_of(key); !direction.isNull()) {
    return event->modifiers().testFlag(Qt::ShiftModifier) ? pan(-direction * key_pan_distance)
                                                          : step_selection(direction);
  }
  if (key == Qt::Key_Plus || key == Qt::Key_Equal) return zoom(zoom_step);
  if (key == Qt::Key_Minus) return zoom(1 / zoom_step);
  if (key == Qt::Key_0) return fit();
  if (key == Qt::Key_Escape) {
    if (!selected_) Q_EMIT escaped();
    Q_EMIT picked(std::nullopt);
  } else if (selected_ && (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space)) {
    toggle(*selected_);
  } else {
    QWidget::keyPressEvent(event);
  }
}

void GraphView::step_selection(QPointF direction) {
  constexpr double sideways_penalty = 2;
  const QPointF from = selected_ ? top_center(scene().items[*selected_]) : visible_area().center();
  std::optional<std::size_t> nearest;
  double least = INFINITY;
  for (std::size_t index = 0; index < scene().items.size(); ++index) {
    const graph::Item& item = scene().items[index];
    if (item.kind != graph::ItemKind::box && !is_group(item)) continue;
    const QPointF way = top_center(item) - from;
    const double ahead = QPointF::dotProduct(way, direction);
    const double cost = std::abs(ahead) + sideways_penalty * (way - ahead * direction).manhattanLength();
    if ((ahead > 1 || !selected_) && cost < least) {
      nearest = index;
      least = cost;
    }
  }
  if (!nearest) return;
  bring_into_view(*nearest);
  Q_EMIT picked(nearest);
}

void GraphView::contextMenuEvent(QContextMenuEvent* event) {
  if (event->reason() == QContextMenuEvent::Mouse) Q_EMIT picked(item_at(event->pos()));
  Q_EMIT menu_requested(event->globalPos());
}

}  // namespace whygrad::gui
