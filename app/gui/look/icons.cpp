#include "app/gui/look/icons.hpp"

#include <QIconEngine>
#include <QPainter>
#include <QSvgRenderer>

#include "app/gui/look/files.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

// SVG path data on a grid of 16.
const char* outline(Glyph glyph) {
  switch (glyph) {
    case Glyph::home:
      return "M2.5 7.5L8 2.5l5.5 5v6h-4v-4h-3v4h-4z";
    case Glyph::open:
      return "M1.5 3.5h4.5l1.5 2h7v7.5h-13z";
    case Glyph::save:
      return "M2.5 2.5h9l2 2v9h-11zM5 13.5v-4h6v4M5.5 2.5v3h4";
    case Glyph::run:
      return "M4.5 2.5l8.5 5.5-8.5 5.5z";
    case Glyph::stop:
      return "M3.5 3.5h9v9h-9z";
    case Glyph::share:
      return "M8 10V2M5 5l3-3 3 3M2.5 9v4.5h11V9";
    case Glyph::search:
      return "M2.5 7a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M10.5 10.5l3 3";
    case Glyph::fit:
      return "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10";
    case Glyph::zoom_in:
      return "M8 3v10M3 8h10";
    case Glyph::zoom_out:
      return "M3 8h10";
    case Glyph::upstream:
      return "M8 10V2M5 5l3-3 3 3M6 12.3a2 2 0 1 0 4 0a2 2 0 1 0-4 0";
    case Glyph::downstream:
      return "M8 6v8M5 11l3 3 3-3M6 3.7a2 2 0 1 0 4 0a2 2 0 1 0-4 0";
    case Glyph::heat:
      return "M8 1.8C6 4.5 3.5 7 3.5 9.7a4.5 4.5 0 0 0 9 0C12.5 7 10 4.5 8 1.8zM6 10a2 2 0 0 0 2 2";
    case Glyph::legend:
      return "M2.5 4h1M6.5 4h7M2.5 8h1M6.5 8h7M2.5 12h1M6.5 12h7";
    case Glyph::chevron:
      return "M4.5 6.5L8 10l3.5-3.5";
    case Glyph::previous:
      return "M9.5 4.5L6 8l3.5 3.5";
    case Glyph::next:
      return "M6.5 4.5L10 8l-3.5 3.5";
    case Glyph::timeline:
      return "M2.5 2.5v11h11M5 5l2.5 4.5 2.5-2 3.5 3";
    case Glyph::close:
      return "M4 4l8 8M12 4l-8 8";
    case Glyph::error:
      return "M1.7 8a6.3 6.3 0 1 0 12.6 0a6.3 6.3 0 1 0-12.6 0M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4";
    case Glyph::warning:
      return "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1";
    case Glyph::note:
      return "M1.7 8a6.3 6.3 0 1 0 12.6 0a6.3 6.3 0 1 0-12.6 0M8 7.5V11M8 5v.1";
    case Glyph::healthy:
      return "M1.7 8a6.3 6.3 0 1 0 12.6 0a6.3 6.3 0 1 0-12.6 0M5.2 8.2l2 2 3.6-4";
  }
  return "";
}

QColor ink(Glyph glyph, QIcon::Mode mode, QIcon::State state) {
  if (mode == QIcon::Disabled) return tint(theme().muted, 0.45);
  if (glyph == Glyph::error) return theme().error;
  if (glyph == Glyph::warning) return theme().warning;
  if (glyph == Glyph::healthy) return theme().healthy;
  return state == QIcon::On ? theme().accent : theme().muted;
}

class SvgIconEngine final : public QIconEngine {
 public:
  using Source = std::function<QByteArray(QIcon::Mode, QIcon::State)>;

  explicit SvgIconEngine(Source source) : source_(std::move(source)) {}

  QIconEngine* clone() const override { return new SvgIconEngine(source_); }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override {
    QSvgRenderer renderer(source_(mode, state));
    renderer.setAspectRatioMode(Qt::KeepAspectRatio);
    renderer.render(painter, rect);
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap drawn(size);
    drawn.fill(Qt::transparent);
    QPainter painter(&drawn);
    paint(&painter, drawn.rect(), mode, state);
    return drawn;
  }

  QList<QSize> availableSizes(QIcon::Mode /*mode*/, QIcon::State /*state*/) override {
    return {{32, 32}, {128, 128}};
  }

 private:
  Source source_;
};

}  // namespace

QIcon icon(Glyph glyph) {
  return QIcon(new SvgIconEngine([glyph](QIcon::Mode mode, QIcon::State state) {
    return QString(
               "<svg viewBox='0 0 16 16'><path d='%1' fill='none' stroke='%2' stroke-width='1.4' "
               "stroke-linecap='round' stroke-linejoin='round'/></svg>")
        .arg(outline(glyph), ink(glyph, mode, state).name())
        .toUtf8();
  }));
}

QIcon icon(analysis::Severity severity) {
  if (severity == analysis::Severity::note) return icon(Glyph::note);
  return icon(severity == analysis::Severity::error ? Glyph::error : Glyph::warning);
}

QIcon icon(analysis::Status status) {
  if (status == analysis::Status::ok) return icon(Glyph::healthy);
  return icon(theme().color(status) == theme().error ? Glyph::error : Glyph::warning);
}

QIcon application_icon() {
  return QIcon(new SvgIconEngine(
      [](QIcon::Mode, QIcon::State) { return to_qt(window_files().at("whygrad.svg")).toUtf8(); }));
}

}  // namespace whygrad::gui
