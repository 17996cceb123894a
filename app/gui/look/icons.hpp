#pragma once

#include <QIcon>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::gui {

enum class Glyph : std::uint8_t {
  home,
  open,
  save,
  run,
  stop,
  share,
  search,
  fit,
  zoom_in,
  zoom_out,
  upstream,
  downstream,
  heat,
  legend,
  timeline,
  chevron,
  previous,
  next,
  close,
  error,
  warning,
  note,
  healthy,
};

// Icons are drawn when shown, so they follow the theme and are sharp at any scale.
QIcon icon(Glyph glyph);
QIcon icon(analysis::Severity severity);
QIcon icon(analysis::Status status);
QIcon application_icon();

}  // namespace whygrad::gui
