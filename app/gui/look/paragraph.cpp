#include "app/gui/look/paragraph.hpp"

#include <QAbstractTextDocumentLayout>
#include <QMimeData>
#include <QTextDocumentFragment>
#include <QWheelEvent>
#include <QtMath>

namespace whygrad::gui {

Paragraph::Paragraph(const QString& markup) {
  setProperty("role", "paragraph");
  setOpenLinks(false);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  document()->setDocumentMargin(0);
  document()->setDefaultStyleSheet("p { margin: 0; line-height: 125% } a { text-decoration: none }");
  connect(document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged, this,
          [this](const QSizeF& size) { setFixedHeight(qCeil(size.height())); });
  set_markup(markup);
}

void Paragraph::set_markup(const QString& markup) {
  setHtml(markup.startsWith("<table") || markup.startsWith("<p") ? markup : "<p>" + markup + "</p>");
  setFocusPolicy(markup.contains("<a href") ? Qt::StrongFocus : Qt::ClickFocus);
}

QMimeData* Paragraph::createMimeDataFromSelection() const {
  auto* copied = new QMimeData;
  copied->setText(textCursor().selection().toPlainText().remove(break_point));
  return copied;
}

void Paragraph::wheelEvent(QWheelEvent* event) { event->ignore(); }

}  // namespace whygrad::gui
