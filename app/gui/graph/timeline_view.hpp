#pragma once

#include <QPixmap>
#include <QWidget>

#include "app/gui/graph/drawing.hpp"
#include "viz/graph/charts.hpp"

class QPushButton;

namespace whygrad::gui {

class Investigation;

// The whole run of the line shown. A click leads to a step and a module; a drag or the wheel zooms.
class TimelineView final : public QWidget {
 public:
  explicit TimelineView(Investigation& investigation);

  // As it was last painted.
  const graph::StepChart& chart() const { return *chart_; }
  const graph::TimelineChoice& choice() const { return choice_; }
  std::optional<std::size_t> current_row() const { return row_; }

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void show_timeline();
  void show_step();
  void show_selection();
  void draw_soon();
  void draw();
  void paint_cursor(QPainter& painter) const;

  void click(QPointF position);
  void choose_row(std::size_t row);
  void set_root(const std::string& root);
  void set_range(std::optional<trace::Range> range);
  void zoom(std::int64_t around, double factor);
  void slide(std::int64_t steps);
  std::optional<std::int64_t> step_for_key(const QKeyEvent& event) const;

  trace::Range shown_steps() const;
  const graph::ChartColumn* nearest_column(double x) const;
  const graph::Item* item_at(QPointF position) const;

  Investigation& investigation_;
  QPushButton* whole_run_;
  // Without the step and the selection. Those are painted on top, so that stepping draws no new chart.
  graph::TimelineChoice choice_;
  std::shared_ptr<const graph::StepChart> chart_;
  Drawing drawing_;
  QPixmap cache_;
  bool is_outdated_ = false;
  trace::QueryId line_ = trace::QueryId::none;
  std::int64_t step_ = 0;
  std::optional<std::size_t> row_;
  std::optional<QPointF> pressed_at_;
  std::optional<double> dragged_to_;
  int wheel_travel_ = 0;
};

}  // namespace whygrad::gui
