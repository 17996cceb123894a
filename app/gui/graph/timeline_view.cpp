#include "app/gui/graph/timeline_view.hpp"

#include <QApplication>
#include <QPainter>
#include <QPushButton>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

constexpr double range_zoom_step = 1.5;
constexpr int wheel_notch = 120;

// The next step in a direction at which a finding begins or the ops were recorded; else `step`.
std::int64_t next_landmark(const analysis::Timeline& timeline, std::int64_t step, int direction) {
  std::int64_t nearest = step;
  const auto consider = [&](std::int64_t other) {
    const std::int64_t ahead = (other - step) * direction;
    if (ahead > 0 && (nearest == step || ahead < (nearest - step) * direction)) nearest = other;
  };
  for (const analysis::Onset& onset : timeline.onsets) consider(onset.step);
  for (const analysis::Period& period : timeline.periods) {
    if (period.is_full) consider(period.first);
  }
  return nearest;
}

}  // namespace

TimelineView::TimelineView(Investigation& investigation)
    : investigation_(investigation),
      whole_run_(new QPushButton("Whole run")),
      chart_(std::make_shared<const graph::StepChart>()) {
  setObjectName("Timeline");
  setAccessibleName("Timeline");
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumHeight(150);
  whole_run_->setParent(this);  // only now, since it calls `event`, which reads the members
  whole_run_->setObjectName("Whole run");
  whole_run_->setProperty("role", "overlay");
  whole_run_->setToolTip("Show all steps (0)");
  whole_run_->setFocusPolicy(Qt::NoFocus);
  whole_run_->hide();
  connect(whole_run_, &QPushButton::clicked, this, [this] { set_range(std::nullopt); });
  connect(&investigation, &Investigation::result_changed, this, [this](bool fresh) {
    if (fresh) choice_ = {};
  });
  connect(&investigation, &Investigation::timeline_changed, this, &TimelineView::show_timeline);
  connect(&investigation, &Investigation::step_changed, this, &TimelineView::show_step);
  connect(&investigation, &Investigation::selection_changed, this, &TimelineView::show_selection);
  on_theme_change(this, [this] { cache_ = {}; });
}

void TimelineView::show_timeline() {
  const analysis::Timeline& timeline = investigation_.timeline();
  if (std::exchange(line_, timeline.query) != timeline.query) choice_.root.clear();
  if (choice_.range && choice_.range->last >= timeline.steps()) choice_.range.reset();
  draw_soon();
}

// A step that is chosen outside the zoomed range takes the range along.
void TimelineView::show_step() {
  const std::int64_t step = investigation_.step();
  if (std::exchange(step_, step) != step && choice_.range)
    slide(step - std::clamp(step, choice_.range->first, choice_.range->last));
  update();
}

void TimelineView::show_selection() {
  const std::string& path = investigation_.selection().path;
  const auto& rows = chart().rows;
  // With nothing selected, the keyboard may rest on the loss.
  const bool is_nameless = path.empty() && investigation_.selection() != Selection();
  if (!row_ || *row_ >= rows.size() || rows[*row_].path != path || is_nameless) {
    const graph::ChartRow* row = path.empty() ? nullptr : chart().row_of(path);
    row_ = row == nullptr ? std::nullopt : std::optional<std::size_t>(row - rows.data());
  }
  update();
}

// Opening a run changes the timeline and the widget's size several times before anything is seen.
void TimelineView::draw_soon() {
  is_outdated_ = true;
  whole_run_->setVisible(choice_.range.has_value());
  update();
}

void TimelineView::draw() {
  is_outdated_ = false;
  const graph::ChartSize size{static_cast<double>(width()), static_cast<double>(height())};
  chart_ = std::make_shared<const graph::StepChart>(
      graph::timeline_chart(investigation_.timeline(), choice_, size));
  drawing_ = Drawing({chart_, &chart_->scene});
  cache_ = {};
  whole_run_->adjustSize();
  whole_run_->move(4, qRound(chart().plot.bottom()) + 1);
  show_selection();
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
  if (cache_.isNull() || cache_.devicePixelRatio() != devicePixelRatioF()) {
    cache_ = QPixmap(size() * devicePixelRatioF());
    cache_.setDevicePixelRatio(devicePixelRatioF());
    cache_.fill(theme().surface);
    QPainter painter(&cache_);
    drawing_.paint(painter, rect());
  }
  QPainter painter(this);
  painter.drawPixmap(0, 0, cache_);
  paint_cursor(painter);
  if (hasFocus()) painter.fillRect(0, 0, 3, height(), theme().accent);
}

void TimelineView::paint_cursor(QPainter& painter) const {
  const QRectF plot = to_qt(chart().plot);
  const QColor ink = ink_color(graph::Ink::selection);
  painter.setRenderHint(QPainter::Antialiasing);
  // A pale edge keeps the line apart from cells of any colour.
  const auto outline = [&](const QRectF& area) {
    for (const QPen& pen : {QPen(theme().surface, 3.5), QPen(ink, 1.5)}) {
      painter.setPen(pen);
      painter.drawRect(area);
    }
  };
  if (row_) {
    const graph::ChartRow& row = chart().rows[*row_];
    const QRectF band = to_qt(row.bounds);
    painter.setPen(QPen(ink, 1.2));
    painter.drawRoundedRect(QRectF(QPointF(row.label_bounds.x + 3, band.top()), band.bottomRight()), 2, 2);
  }
  if (const graph::ChartColumn* column = chart().column_of(investigation_.step())) {
    constexpr double narrowest = 5;
    const double spare = std::max(0.0, narrowest - column->width) / 2;
    outline({column->x - spare, plot.top(), column->width + 2 * spare, plot.height()});
  }
  if (pressed_at_ && dragged_to_) {
    QColor shade = ink;
    shade.setAlphaF(0.25F);
    const QRectF swept(QPointF(pressed_at_->x(), plot.top()), QPointF(*dragged_to_, plot.bottom()));
    painter.fillRect(swept.normalized() & plot, shade);
  }
}

bool TimelineView::event(QEvent* event) {
  if (event->type() == QEvent::Resize) draw_soon();
  if (is_outdated_ && (event->type() == QEvent::Paint || event->isInputEvent())) draw();
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const graph::Item* item = item_at(help->pos());
    QToolTip::showText(help->globalPos(), item != nullptr ? tooltip(to_qt(item->tooltip)) : QString(), this,
                       item != nullptr ? to_qt(item->bounds).toAlignedRect() : QRect());
    return true;
  }
  return QWidget::event(event);
}

const graph::Item* TimelineView::item_at(QPointF position) const {
  const auto index = drawing_.item_at(position, 0);
  return index ? &chart().scene.items[*index] : nullptr;
}

const graph::ChartColumn* TimelineView::nearest_column(double x) const {
  if (chart().columns.empty()) return nullptr;
  if (const graph::ChartColumn* column = chart().column_at(x)) return column;
  return x < chart().plot.centre().x ? &chart().columns.front() : &chart().columns.back();
}

trace::Range TimelineView::shown_steps() const {
  return choice_.range.value_or(trace::Range{0, investigation_.timeline().steps() - 1});
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::LeftButton) pressed_at_ = event->position();
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
  const QPointF position = event->position();
  if (!pressed_at_) {
    const bool is_link = item_at(position) != nullptr || to_qt(chart().above_bounds).contains(position);
    return setCursor(is_link ? Qt::PointingHandCursor : Qt::ArrowCursor);
  }
  const bool far = std::abs(position.x() - pressed_at_->x()) >= QApplication::startDragDistance();
  if (pressed_at_->x() < chart().plot.x || (!far && !dragged_to_)) return;
  dragged_to_ = position.x();
  update();
}

void TimelineView::mouseReleaseEvent(QMouseEvent* /*event*/) {
  const std::optional<QPointF> from = std::exchange(pressed_at_, std::nullopt);
  const std::optional<double> to = std::exchange(dragged_to_, std::nullopt);
  if (!from || chart().columns.empty()) return;
  if (!to) return click(*from);
  set_range(trace::Range{nearest_column(std::min(from->x(), *to))->steps.first,
                         nearest_column(std::max(from->x(), *to))->steps.last});
  update();
}

// The first click has done the work. The second would land on whatever has taken the place of its target.
void TimelineView::mouseDoubleClickEvent(QMouseEvent* /*event*/) {}

void TimelineView::click(QPointF position) {
  if (chart().above && to_qt(chart().above_bounds).contains(position)) return set_root(*chart().above);
  if (const graph::Item* item = item_at(position); item != nullptr && item->finding) {
    investigation_.select_finding(*item->finding);
    if (item->step) investigation_.show_step(*item->step);
    return;
  }
  const graph::ChartRow* row = chart().row_at(position.y());
  const graph::ChartColumn* column = chart().column_at(position.x());
  if (row != nullptr && !row->path.empty()) choose_row(row - chart().rows.data());
  if (column != nullptr) {
    investigation_.show_step(column->step);
  } else if (row != nullptr && position.x() < chart().plot.x && !row->opens.empty()) {
    set_root(row->opens);
  }
}

void TimelineView::choose_row(std::size_t row) {
  row_ = row;
  setAccessibleDescription(to_qt(chart().rows[row].label));
  investigation_.select_path(chart().rows[row].path);
}

void TimelineView::set_root(const std::string& root) {
  choice_.root = root;
  row_.reset();
  draw_soon();
}

void TimelineView::set_range(std::optional<trace::Range> range) {
  if (range && range->first <= 0 && range->last >= investigation_.timeline().steps() - 1) range.reset();
  if (std::exchange(choice_.range, range) != range) draw_soon();
}

void TimelineView::zoom(std::int64_t around, double factor) {
  set_range(graph::zoomed(investigation_.timeline(), choice_.range, around, factor));
}

void TimelineView::slide(std::int64_t steps) {
  if (!choice_.range) return;
  const trace::Range range = *choice_.range;
  steps = std::max(-range.first, std::min(steps, investigation_.timeline().steps() - 1 - range.last));
  set_range(trace::Range{range.first + steps, range.last + steps});
}

void TimelineView::wheelEvent(QWheelEvent* event) {
  const graph::ChartColumn* column = nearest_column(event->position().x());
  const QPoint turn = event->angleDelta();
  const bool across = std::abs(turn.x()) > std::abs(turn.y());
  // A touchpad sends turns too small to change a range of whole steps, so they are added up.
  wheel_travel_ += across ? turn.x() : turn.y();
  const int notches = wheel_travel_ / wheel_notch;
  wheel_travel_ %= wheel_notch;
  if (column == nullptr || notches == 0) return;
  if (across || event->modifiers().testFlag(Qt::ShiftModifier)) {
    slide(-notches * std::max<std::int64_t>(1, (shown_steps().last - shown_steps().first) / 8));
  } else {
    zoom(column->step, std::pow(range_zoom_step, -notches));
  }
}

std::optional<std::int64_t> TimelineView::step_for_key(const QKeyEvent& event) const {
  const analysis::Timeline& timeline = investigation_.timeline();
  const std::int64_t step = investigation_.step();
  const std::int64_t page = std::max<std::int64_t>(1, (shown_steps().last - shown_steps().first + 1) / 10);
  switch (event.key()) {
    case Qt::Key_Left:
    case Qt::Key_Right: {
      const int direction = event.key() == Qt::Key_Left ? -1 : 1;
      return event.modifiers().testFlag(Qt::ControlModifier) ? next_landmark(timeline, step, direction)
                                                             : timeline.next_stop(step, direction);
    }
    case Qt::Key_PageUp:
      return step - page;
    case Qt::Key_PageDown:
      return step + page;
    case Qt::Key_Home:
      return 0;
    case Qt::Key_End:
      return timeline.steps() - 1;
    default:
      return std::nullopt;
  }
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  const std::size_t rows = chart().rows.size();
  if (rows == 0) return QWidget::keyPressEvent(event);
  if (const auto step = step_for_key(*event)) {
    investigation_.show_step(*step);
    if (key == Qt::Key_End) investigation_.set_following(true);
  } else if (key == Qt::Key_Down) {
    choose_row(row_ ? std::min(*row_ + 1, rows - 1) : 0);
  } else if (key == Qt::Key_Up) {
    choose_row(row_ ? std::max<std::size_t>(*row_, 1) - 1 : rows - 1);
  } else if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space) {
    if (row_ && !chart().rows[*row_].opens.empty()) set_root(chart().rows[*row_].opens);
  } else if (key == Qt::Key_Backspace || key == Qt::Key_Escape) {
    if (chart().above) set_root(*chart().above);
  } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
    zoom(investigation_.step(), key == Qt::Key_Minus ? range_zoom_step : 1 / range_zoom_step);
  } else if (key == Qt::Key_0) {
    set_range(std::nullopt);
  } else {
    QWidget::keyPressEvent(event);
  }
}

}  // namespace whygrad::gui
