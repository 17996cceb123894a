#pragma once

#include <QTextBrowser>

namespace whygrad::gui {

// Rich text as tall as it needs to be. Unlike a QLabel, it breaks a long name rather than clip it.
class Paragraph final : public QTextBrowser {
 public:
  explicit Paragraph(const QString& markup = {});

  void set_markup(const QString& markup);
  QSize minimumSizeHint() const override { return {}; }

 protected:
  void wheelEvent(QWheelEvent* event) override;
};

}  // namespace whygrad::gui
