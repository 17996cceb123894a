#pragma once

#include <QWidget>
#include <functional>

#include "app/gui/graph/drawing.hpp"

namespace whygrad::gui {

// Shows a Scene that is made for the widget's size: a chart or a legend. The arrow keys pick a chart's data
// in turn.
class Canvas final : public QWidget {
  Q_OBJECT

 public:
  using Source = std::function<graph::Scene(QSizeF)>;

  // With `own_height`, the scene decides the widget's height.
  explicit Canvas(bool own_height = false);

  // `source` is called only while the widget is visible. Null shows nothing.
  void set_source(Source source);
  const graph::Scene& scene() const { return drawing_.scene(); }

 Q_SIGNALS:
  void picked(const whygrad::graph::Item& item);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void refresh();
  void pick(std::size_t item);

  Source source_;
  Drawing drawing_;
  std::optional<QSize> drawn_for_;
  std::optional<std::size_t> current_;  // the item picked last
  bool own_height_;
};

}  // namespace whygrad::gui
