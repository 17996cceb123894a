#pragma once

#include <QWidget>
#include <vector>

#include "viz/graph/picture.hpp"

class QToolButton;

namespace whygrad::gui {

// The way from the whole graph down to a group, as buttons. Where room is short, the outermost go into a
// menu.
class Breadcrumb final : public QWidget {
  Q_OBJECT

 public:
  Breadcrumb();

  void set_trail(const std::vector<graph::Crumb>& trail);
  const std::vector<graph::Crumb>& trail() const { return trail_; }

 Q_SIGNALS:
  void picked(const whygrad::graph::GroupKey& group);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void arrange();

  std::vector<graph::Crumb> trail_;
  QToolButton* more_;
  std::vector<QToolButton*> buttons_;  // reused, so that one which has the focus keeps it
};

}  // namespace whygrad::gui
