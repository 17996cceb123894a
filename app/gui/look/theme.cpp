#include "app/gui/look/theme.hpp"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <QStyle>
#include <QToolTip>

#include "app/gui/look/files.hpp"
#include "app/gui/look/text.hpp"

namespace whygrad::gui {
namespace {

const Theme light_theme{.dark = false,
                        .chrome = 0xf4f5f7,
                        .surface = 0xffffff,
                        .raised = 0xeef0f4,
                        .border = 0xd9dde3,
                        .text = 0x1c2330,
                        .muted = 0x5f6978,
                        .accent = 0x1f63d6,
                        .selection = 0xe1ecfd,
                        .error = 0xcc2a30,
                        .warning = 0xa35f00,
                        .healthy = 0x1a7d45,
                        .keyword = 0x8638c9,
                        .string = 0x1a7248,
                        .number = 0xa8500a,
                        .call = 0x1a58bd};

const Theme dark_theme{.dark = true,
                       .chrome = 0x1d2129,
                       .surface = 0x15181e,
                       .raised = 0x272d37,
                       .border = 0x323945,
                       .text = 0xe2e6ed,
                       .muted = 0x97a1b1,
                       .accent = 0x6ea8ff,
                       .selection = 0x213452,
                       .error = 0xff7570,
                       .warning = 0xe9b04a,
                       .healthy = 0x57c785,
                       .keyword = 0xc99bf5,
                       .string = 0x8fd3a4,
                       .number = 0xf0b078,
                       .call = 0x86b7ff};

QPalette palette_of(const Theme& colors) {
  QPalette palette(colors.chrome, colors.chrome);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText,
                          QPalette::HighlightedText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role,
                     colors.dark ? colors.muted.darker(150) : colors.muted.lighter(160));
  }
  palette.setColor(QPalette::Base, colors.surface);
  palette.setColor(QPalette::AlternateBase, colors.chrome);
  palette.setColor(QPalette::ToolTipBase, colors.chrome);
  palette.setColor(QPalette::PlaceholderText, colors.muted);
  palette.setColor(QPalette::Highlight, colors.dark ? QColor(0x2d4c7c) : QColor(0xc3d9fb));
  palette.setColor(QPalette::Link, colors.accent);
  return palette;
}

QString style_sheet_of(const Theme& colors) {
  QString sheet = to_qt(window_files().at("look/window.qss"));
  const std::pair<const char*, QColor> names[] = {{"@chrome", colors.chrome},
                                                  {"@surface", colors.surface},
                                                  {"@raised", colors.raised},
                                                  {"@border", colors.border},
                                                  {"@text", colors.text},
                                                  {"@muted", colors.muted},
                                                  {"@accent", colors.accent},
                                                  {"@selection", colors.selection},
                                                  {"@error", tint(colors.error, 0.13)},
                                                  {"@warning", tint(colors.warning, 0.15)},
                                                  {"@healthy", tint(colors.healthy, 0.13)},
                                                  {"@handle", tint(colors.muted, 0.4)}};
  for (const auto& [name, color] : names) sheet.replace(name, color.name());
  return sheet;
}

}  // namespace

QColor Theme::color(analysis::Severity severity) const {
  if (severity == analysis::Severity::note) return muted;
  return severity == analysis::Severity::error ? error : warning;
}

QColor Theme::color(analysis::Status status) const {
  if (status == analysis::Status::ok) return healthy;
  return status == analysis::Status::none || status == analysis::Status::non_finite ? error : warning;
}

const Theme& theme() {
  return QGuiApplication::palette().window().color().lightness() < 128 ? dark_theme : light_theme;
}

void apply_theme(bool dark) {
  const Theme& colors = dark ? dark_theme : light_theme;
  if (qApp->styleSheet().isEmpty()) QApplication::setStyle("Fusion");
  QApplication::setPalette(palette_of(colors));
  QToolTip::setPalette(palette_of(colors));
  qApp->setStyleSheet(style_sheet_of(colors));
}

QFont code_font() {
  QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setPointSizeF(QGuiApplication::font().pointSizeF());
  return font;
}

QFont scaled(QFont font, double factor, QFont::Weight weight) {
  font.setPointSizeF(font.pointSizeF() * factor);
  font.setWeight(weight);
  return font;
}

QColor tint(const QColor& color, double strength) {
  const QColor& under = theme().surface;
  const auto mix = [strength](int below, int above) { return qRound(below + (above - below) * strength); };
  return {mix(under.red(), color.red()), mix(under.green(), color.green()), mix(under.blue(), color.blue())};
}

}  // namespace whygrad::gui
