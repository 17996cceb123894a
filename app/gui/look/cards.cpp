#include "app/gui/look/cards.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QPushButton>
#include <utility>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {

namespace {

constexpr int card_padding = 14;
constexpr int narrowest_card = 340;

}  // namespace

Card::Card(const QString& title, const QString& description, int lines) : lines_(lines) {
  setObjectName(title);
  setAccessibleName(title);
  setAccessibleDescription(description);
  setToolTip(tooltip(description));
  setCursor(Qt::PointingHandCursor);
  setAttribute(Qt::WA_Hover);
}

QPushButton* Card::add_link(const QString& text) {
  link_ = new QPushButton(text, this);
  link_->setProperty("role", "link");
  return link_;
}

int Card::wanted_height() const { return (lines_ + 1) * fontMetrics().lineSpacing() + 8 + 2 * card_padding; }

bool Card::matches(const QString& text) const {
  return (accessibleName() + ' ' + accessibleDescription()).contains(text, Qt::CaseInsensitive);
}

void Card::resizeEvent(QResizeEvent* /*event*/) {
  if (link_ == nullptr) return;
  link_->resize(link_->sizeHint());
  link_->move(width() - link_->width() - card_padding + 5, card_padding - 3);
}

void Card::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return click();
  QAbstractButton::keyPressEvent(event);
}

void Card::paintEvent(QPaintEvent* /*event*/) {
  const Theme& colors = theme();
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(hasFocus() || underMouse() ? colors.accent : colors.border);
  painter.setBrush(isDown() || hasFocus() ? colors.selection : colors.chrome);
  painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 9, 9);

  QRect inner = rect().adjusted(card_padding, card_padding, -card_padding, -card_padding);
  painter.setFont(scaled(font(), 1.05, QFont::DemiBold));
  painter.setPen(colors.text);
  const int title_room = inner.width() - (link_ != nullptr ? link_->width() : 0);
  painter.drawText(inner, Qt::TextSingleLine,
                   painter.fontMetrics().elidedText(accessibleName(), Qt::ElideMiddle, title_room));
  inner.setTop(inner.top() + fontMetrics().lineSpacing() + 8);
  painter.setFont(font());
  painter.setPen(colors.muted);
  painter.drawText(inner, Qt::TextWordWrap, fitted_description(inner));
}

QString Card::fitted_description(const QRect& room) const {
  QString text = accessibleDescription().remove('`');
  if (lines_ == 1) return fontMetrics().elidedText(text, Qt::ElideLeft, room.width());
  while (text.contains(' ') &&
         fontMetrics().boundingRect(room, Qt::TextWordWrap, text).height() > room.height()) {
    text = text.section(' ', 0, -2) + "…";
  }
  return text;
}

CardGrid::CardGrid() { setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); }

Card* CardGrid::add(Card* card) {
  card->setParent(this);
  cards_.push_back(card);
  arrange();
  return card;
}

void CardGrid::clear() {
  for (Card* card : std::exchange(cards_, {})) {
    card->hide();
    card->deleteLater();
  }
  arrange();
}

void CardGrid::set_filter(const QString& text) {
  filter_ = text.trimmed();
  arrange();
}

void CardGrid::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

void CardGrid::arrange() {
  const int columns = std::max(1, (width() + card_gap) / (narrowest_card + card_gap));
  const int pitch = (width() + card_gap) / columns;
  int placed = 0;
  int bottom = 0;
  for (Card* card : cards_) {
    card->setVisible(card->matches(filter_));
    if (card->isHidden()) continue;
    const int height = card->wanted_height();
    card->setGeometry(placed % columns * pitch, placed / columns * (height + card_gap), pitch - card_gap,
                      height);
    bottom = card->y() + height;
    ++placed;
  }
  setFixedHeight(bottom);
}

}  // namespace whygrad::gui
