#pragma once

#include <QColor>
#include <QFont>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::gui {

struct Theme {
  bool dark = false;
  QColor chrome;   // bars and headers
  QColor surface;  // the panes' contents
  QColor raised;   // cards, code and hovered rows
  QColor border;
  QColor text;
  QColor muted;
  QColor accent;
  QColor selection;
  QColor error;
  QColor warning;
  QColor healthy;
  QColor keyword;
  QColor string;
  QColor number;
  QColor call;

  QColor color(analysis::Severity severity) const;
  QColor color(analysis::Status status) const;
};

// The theme that the application's palette shows now.
const Theme& theme();
void apply_theme(bool dark);

QFont code_font();
QFont scaled(QFont font, double factor, QFont::Weight weight = QFont::Normal);
// `color` laid thinly over the panes' background.
QColor tint(const QColor& color, double strength);

}  // namespace whygrad::gui
