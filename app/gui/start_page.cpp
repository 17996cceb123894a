#include "app/gui/start_page.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QDir>
#include <QLineEdit>
#include <QPushButton>

#include "app/gui/actions.hpp"
#include "app/gui/look/cards.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/session/samples.hpp"

namespace whygrad::gui {
namespace {

constexpr int widest_page = 1240;
constexpr qsizetype most_recent_cards = 6;

}  // namespace

StartPage::StartPage(const Actions& actions)
    : commands_title_(label("Record again", "title")),
      commands_(new CardGrid),
      recent_title_(label("Recent files", "title")),
      recent_(new CardGrid),
      samples_(new CardGrid) {
  auto* column = new QWidget;
  column->setMaximumWidth(widest_page);
  QLineEdit* filter = search_field("Search the samples");
  filter->setFixedWidth(260);
  connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) { samples_->set_filter(text); });
  auto* gallery_title = new QHBoxLayout;
  gallery_title->setContentsMargins(0, card_gap, 0, 0);
  gallery_title->addWidget(label("Samples", "title"), 1);
  gallery_title->addWidget(filter);

  QBoxLayout* rows =
      stack(column, {make_header(actions), commands_title_, commands_, recent_title_, recent_});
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
  QLabel* invitation = label(
      "See where a gradient stops, and why. Record a training script, or drop a model, a notebook or a saved "
      "trace here.",
      "muted");
  invitation->setWordWrap(true);
  auto* words = new QWidget;
  stack(words, {name, invitation});

  auto* header = new QWidget;
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(0, 0, 0, card_gap);
  row->addWidget(logo);
  row->addSpacing(card_gap);
  row->addWidget(words, 1, Qt::AlignVCenter);
  for (QAction* action : {actions.new_model, actions.open, actions.record}) {
    auto* button = new QPushButton(action->text().remove('&'));
    if (action == actions.record) button->setProperty("role", "primary");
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

void StartPage::set_recent_commands(const QList<JobCommand>& commands) {
  constexpr qsizetype most_command_cards = 3;
  commands_->clear();
  for (const JobCommand& command : commands.mid(0, most_command_cards)) {
    const QString typed = (QFileInfo(command.interpreter).fileName() + ' ' + command.arguments).trimmed();
    Card* card = commands_->add(new Card(typed, QDir::toNativeSeparators(command.folder), 1));
    connect(card, &Card::clicked, this, [this, command] { Q_EMIT command_chosen(command); });
  }
  commands_title_->setVisible(!commands.isEmpty());
  commands_->setVisible(!commands.isEmpty());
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
