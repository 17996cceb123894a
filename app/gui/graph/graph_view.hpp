#pragma once

#include <QPixmap>
#include <QWidget>

#include "app/gui/graph/drawing.hpp"

namespace whygrad::gui {

class Minimap;

// A Scene under a camera. Until the user pans or zooms, the camera frames the scene by itself.
class GraphView final : public QWidget {
  Q_OBJECT

 public:
  static constexpr double zoom_step = 1.25;

  enum class Framing : std::uint8_t { readable, whole, by_hand };
  // Enough to come back to what is seen now.
  struct Outlook {
    Framing framing = Framing::readable;
    QPointF offset;
    double scale = 1;
  };

  GraphView();

  // What the user is looking at stays where it is on the screen: a group that was just opened or closed, else
  // the selection, else the box nearest to the middle. With `may_reframe`, a camera that the user has not
  // placed frames a small graph anew.
  void set_scene(std::shared_ptr<const graph::Scene> scene, bool may_reframe = true);
  void set_selected(std::optional<std::size_t> item);
  // Fades all other items; none if this is empty.
  void set_lit(const std::vector<std::size_t>& items);

  // The whole scene if it stays readable, and otherwise its focus.
  void frame();
  void fit();
  // The scale at which it is seen whole, or else the smallest that is readable.
  double overview_scale() const;
  // At that scale, with as much of `area` in sight as leaves the selection there too.
  void show_area(const QRectF& area, double scale);
  void zoom(double factor);
  void zoom_at(QPointF position, double factor);
  void pan(QPointF distance);
  void center_on(QPointF scene_point);
  void bring_into_view(std::size_t item);
  void toggle(std::size_t item);
  Outlook outlook() const { return {framing_, offset_, scale_}; }
  void restore(const Outlook& outlook);

  const Drawing& drawing() const { return drawing_; }
  const graph::Scene& scene() const { return drawing_.scene(); }
  std::optional<std::size_t> selected() const { return selected_; }
  bool shows_selection() const;
  const std::vector<bool>& lit() const { return lit_; }
  double scale() const { return scale_; }
  QTransform camera() const { return {scale_, 0, 0, scale_, offset_.x(), offset_.y()}; }
  QRectF visible_area() const { return camera().inverted().mapRect(QRectF(rect())); }

 Q_SIGNALS:
  void picked(std::optional<std::size_t> item);
  void group_toggled(const whygrad::graph::GroupKey& group, bool open);
  // Escape, with nothing selected.
  void escaped();
  void menu_requested(QPoint screen_position);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  // How far the thing that the user is looking at lies from its place in `next`.
  std::optional<QPointF> shift_to(const graph::Scene& next) const;
  // No further from `center` than it takes to see the selection whole.
  QPointF keeping_selection(QPointF center, double scale) const;
  double scale_to_fit(const QRectF& area) const;
  void look_at(QPointF scene_point, double scale);
  void set_camera(QPointF offset, double scale);
  void reframe();
  void refresh_cache();
  void invalidate();
  void step_selection(QPointF direction);
  std::optional<std::size_t> item_at(QPointF position) const;

  Drawing drawing_;
  Minimap* minimap_;
  std::optional<std::size_t> selected_;
  std::vector<bool> lit_;
  graph::GroupKey toggled_;
  Framing framing_ = Framing::readable;
  QPointF offset_;
  double scale_ = 1;
  QPixmap cache_;  // panning shifts it and paints only the strips that come into view
  std::optional<QPointF> cache_offset_;
  std::optional<QPointF> grabbed_at_;
  bool dragging_ = false;
};

}  // namespace whygrad::gui
