#include "app/gui/start_page.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QDir>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>

#include "app/gui/actions.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/session/samples.hpp"

namespace whygrad::gui {
namespace {

constexpr int card_gap = 12;
constexpr int card_padding = 14;
constexpr int narrowest_card = 340;
constexpr int widest_page = 1240;
constexpr qsizetype most_recent_cards = 6;

}  // namespace

// A title and a few lines that can be pressed.
class Card final : public QAbstractButton {
 public:
  Card(const QString& title, const QString& description, int lines) : lines_(lines) {
    setObjectName(title);
    setAccessibleName(title);
    setAccessibleDescription(description);
    setToolTip(tooltip(description));
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
  }

  // A second thing to press, beside the title.
  QPushButton* add_link(const QString& text) {
    link_ = new QPushButton(text, this);
    link_->setProperty("role", "link");
    return link_;
  }

  int wanted_height() const { return (lines_ + 1) * fontMetrics().lineSpacing() + 8 + 2 * card_padding; }

  bool matches(const QString& text) const {
    return (accessibleName() + ' ' + accessibleDescription()).contains(text, Qt::CaseInsensitive);
  }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override {
    if (link_ == nullptr) return;
    link_->resize(link_->sizeHint());
    link_->move(width() - link_->width() - card_padding + 5, card_padding - 3);
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return click();
    QAbstractButton::keyPressEvent(event);
  }

  void paintEvent(QPaintEvent* /*event*/) override {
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

 private:
  QString fitted_description(const QRect& room) const {
    QString text = accessibleDescription().remove('`');
    if (lines_ == 1) return fontMetrics().elidedText(text, Qt::ElideLeft, room.width());
    while (text.contains(' ') &&
           fontMetrics().boundingRect(room, Qt::TextWordWrap, text).height() > room.height()) {
      text = text.section(' ', 0, -2) + "…";
    }
    return text;
  }

  int lines_;
  QPushButton* link_ = nullptr;
};

// Cards in as many columns as there is room for.
class CardGrid final : public QWidget {
 public:
  CardGrid() { setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); }

  Card* add(Card* card) {
    card->setParent(this);
    cards_.push_back(card);
    arrange();
    return card;
  }

  void clear() {
    for (Card* card : std::exchange(cards_, {})) {
      card->hide();
      card->deleteLater();
    }
    arrange();
  }

  void set_filter(const QString& text) {
    filter_ = text.trimmed();
    arrange();
  }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { arrange(); }

 private:
  void arrange() {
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

  std::vector<Card*> cards_;
  QString filter_;
};

StartPage::StartPage(const Actions& actions)
    : recent_title_(label("Recent files", "title")), recent_(new CardGrid), samples_(new CardGrid) {
  auto* column = new QWidget;
  column->setMaximumWidth(widest_page);
  QLineEdit* filter = search_field("Search the samples");
  filter->setFixedWidth(260);
  connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) { samples_->set_filter(text); });
  auto* gallery_title = new QHBoxLayout;
  gallery_title->setContentsMargins(0, card_gap, 0, 0);
  gallery_title->addWidget(label("Samples", "title"), 1);
  gallery_title->addWidget(filter);

  QBoxLayout* rows = stack(column, {make_header(actions), recent_title_, recent_});
  rows->setSpacing(card_gap);
  rows->addLayout(gallery_title);
  rows->addWidget(samples_);
  rows->addStretch();
  add_samples();

  auto* page = new QFrame;
  page->setProperty("role", "page");
  auto* centered = new QHBoxLayout(page);
  centered->setContentsMargins(40, 40, 40, 32);
  centered->addWidget(column);
  setWidget(page);
  setWidgetResizable(true);
}

QWidget* StartPage::make_header(const Actions& actions) {
  constexpr int logo_size = 60;
  auto* logo = new QLabel;
  logo->setPixmap(application_icon().pixmap(4 * logo_size));
  logo->setScaledContents(true);
  logo->setFixedSize(logo_size, logo_size);
  QLabel* name = label("whygrad");
  name->setFont(scaled(font(), 2.2, QFont::DemiBold));
  QLabel* invitation =
      label("See where a gradient stops, and why. Drop a model, Keras JSON or a saved trace here.", "muted");
  invitation->setWordWrap(true);
  auto* words = new QWidget;
  stack(words, {name, invitation});

  auto* header = new QWidget;
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(0, 0, 0, card_gap);
  row->addWidget(logo);
  row->addSpacing(card_gap);
  row->addWidget(words, 1, Qt::AlignVCenter);
  for (QAction* action : {actions.new_model, actions.open}) {
    auto* button = new QPushButton(action->text().remove('&'));
    if (action == actions.open) button->setProperty("role", "primary");
    connect(button, &QPushButton::clicked, action, &QAction::trigger);
    row->addWidget(button);
  }
  return header;
}

// A repaired twin is a link on the card of its broken model, which it follows in the list.
void StartPage::add_samples() {
  Card* card = nullptr;
  for (const session::Sample& sample : session::samples()) {
    const QString name = to_qt(sample.name);
    QAbstractButton* opener = nullptr;
    if (card != nullptr && QString(name).replace("_fixed.", ".") == card->objectName()) {
      opener = card->add_link("See the fix");
      opener->setObjectName(name);
      opener->setToolTip(tooltip(to_qt(sample.description)));
    } else {
      opener = card = samples_->add(new Card(name, to_qt(sample.description), 2));
    }
    connect(opener, &QAbstractButton::clicked, this, [this, name] { Q_EMIT sample_chosen(name); });
  }
}

void StartPage::set_recent_files(const QStringList& paths) {
  recent_->clear();
  for (const QString& path : paths.mid(0, most_recent_cards)) {
    const QFileInfo file(path);
    Card* card = recent_->add(new Card(file.fileName(), QDir::toNativeSeparators(file.absolutePath()), 1));
    connect(card, &Card::clicked, this, [this, path] { Q_EMIT file_chosen(path); });
  }
  recent_title_->setVisible(!paths.isEmpty());
  recent_->setVisible(!paths.isEmpty());
}

}  // namespace whygrad::gui
