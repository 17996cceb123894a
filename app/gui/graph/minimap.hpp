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

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  QTransform from_scene() const;
  void paint_thumbnail();

  GraphView* view_;
  QPixmap thumbnail_;
};

}  // namespace whygrad::gui
