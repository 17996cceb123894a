#pragma once

#include <QTextBrowser>

namespace whygrad::gui {

// Rich text as tall as it needs to be. Unlike a QLabel, it breaks a long name rather than clip it.
class Paragraph final : public QTextBrowser {
 public:
  // A zero-width space, where a long name may break. It is left out of what is copied.
  static constexpr QChar break_point{0x200b};

  explicit Paragraph(const QString& markup = {});

  void set_markup(const QString& markup);
  QSize minimumSizeHint() const override { return {}; }

 protected:
  QMimeData* createMimeDataFromSelection() const override;
  void wheelEvent(QWheelEvent* event) override;
};

}  // namespace whygrad::gui
