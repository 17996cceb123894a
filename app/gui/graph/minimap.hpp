#pragma once

#include <QPixmap>
#include <QWidget>

namespace whygrad::gui {

class GraphView;

// The whole graph in a corner of its view, whenever some of it is out of sight.
class Minimap final : public QWidget {
 public:
  explicit Minimap(GraphView* view);

  // After the scene changed, and after the camera moved.
  void redraw();
  void follow();
  // Moves to the corner where it hides least. It stays there while the user pans.
  void choose_corner();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  QTransform from_scene() const;
  QRect place_in(Qt::Corner corner) const;
  void paint_thumbnail();

  GraphView* view_;
  QPixmap thumbnail_;
  Qt::Corner corner_ = Qt::BottomRightCorner;
};

}  // namespace whygrad::gui
