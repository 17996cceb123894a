#include "app/gui/live/record_dialog.hpp"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QStandardPaths>

#include "app/gui/live/recent_commands.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::gui {
namespace {

// Those of the active environment, of one in the project's folder, and on the PATH.
QStringList likely_interpreters(const QString& folder) {
  QStringList found;
  for (const QString& environment : {qEnvironmentVariable("VIRTUAL_ENV"), folder + "/.venv", folder + "/venv",
                                     qEnvironmentVariable("CONDA_PREFIX")}) {
    if (!environment.isEmpty()) found << QStandardPaths::findExecutable("python", {environment + "/bin"});
  }
  for (const char* name : {"python", "python3"}) found << QStandardPaths::findExecutable(name);
  found.removeAll(QString());
  return found;
}

QComboBox* editable_choice(const QString& name, const QString& prompt) {
  auto* choice = new Choice(name);
  choice->setObjectName(name);
  choice->setEditable(true);
  choice->setInsertPolicy(QComboBox::NoInsert);
  choice->setCompleter(nullptr);
  choice->lineEdit()->setPlaceholderText(prompt);
  return choice;
}

}  // namespace

RecordDialog::RecordDialog(QWidget* parent, QSettings& settings, JobCommand suggestion)
    : QDialog(parent),
      arguments_(editable_choice("Command", "train.py --epochs 3")),
      interpreter_(editable_choice("Interpreter", "none, for a command such as torchrun")),
      folder_(new QLineEdit),
      fault_(new QLabel) {
  setWindowTitle("Record a command");
  setMinimumWidth(680);
  folder_->setObjectName("Folder");
  fault_->setObjectName("Command fault");
  fault_->setTextFormat(Qt::RichText);
  fault_->setWordWrap(true);
  fault_->hide();

  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(18, 18, 18, 14);
  grid->setSpacing(10);
  grid->setColumnStretch(1, 1);
  const auto add_row = [&](int row, const QString& title, QWidget* field,
                           const std::function<void()>& browse) {
    auto* caption = new QLabel(title);
    caption->setBuddy(field);
    auto* button = new QPushButton("Choose…");
    button->setAutoDefault(false);
    button->setAccessibleName("Choose the " + field->objectName().toLower());
    connect(button, &QPushButton::clicked, this, browse);
    grid->addWidget(caption, row, 0);
    grid->addWidget(field, row, 1);
    grid->addWidget(button, row, 2);
  };
  add_row(0, "&Script and arguments", arguments_, [this] { choose_script(); });
  add_row(1, "&Interpreter", interpreter_, [this] {
    // An environment's `python` is a link, and what it leads to lies outside the environment.
    const QString path = QFileDialog::getOpenFileName(this, "Interpreter", interpreter_->currentText(), {},
                                                      nullptr, QFileDialog::DontResolveSymlinks);
    if (!path.isEmpty()) interpreter_->setEditText(path);
  });
  add_row(2, "&Folder", folder_, [this] {
    const QString path = QFileDialog::getExistingDirectory(this, "Folder", folder_->text());
    if (!path.isEmpty()) folder_->setText(path);
  });
  QLabel* hint = label(
      "The command is remembered without what looks like a password, a token or a key. "
      "To keep one out for certain, name it by a variable, as in --token $HF_TOKEN.",
      "muted");
  hint->setWordWrap(true);
  grid->addWidget(hint, 3, 1, 1, 2);
  grid->addWidget(fault_, 4, 1, 1, 2);

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  QPushButton* record = buttons->addButton("&Record", QDialogButtonBox::AcceptRole);
  record->setProperty("role", "primary");
  QPushButton* forget = buttons->addButton("Forget recent commands", QDialogButtonBox::ResetRole);
  forget->setObjectName("Forget recent commands");
  grid->addWidget(buttons, 5, 0, 1, 3);
  record->setDefault(true);  // only once it is in the dialog
  connect(buttons, &QDialogButtonBox::accepted, this, &RecordDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &RecordDialog::reject);
  connect(forget, &QPushButton::clicked, this, [this, forget, &settings] {
    const JobCommand typed = command();
    forget_recent_commands(settings);
    offer({});
    show_command(typed);
    forget->setEnabled(false);
  });
  // Typing the words of a recent command activates it too, and must not change the other fields.
  connect(arguments_->lineEdit(), &QLineEdit::textEdited, this,
          [this](const QString& text) { typed_ = text; });
  connect(arguments_, &QComboBox::activated, this, [this](int index) {
    if (std::exchange(typed_, {}) != arguments_->itemText(index)) show_command(recent_.value(index));
  });

  offer(recent_commands(settings));
  forget->setEnabled(!recent_.isEmpty());
  if (suggestion == JobCommand())
    suggestion = recent_.value(0, {interpreter_->itemText(0), {}, QDir::currentPath()});
  show_command(suggestion);
}

JobCommand RecordDialog::command() const {
  const QString folder = folder_->text().trimmed();
  return {interpreter_->currentText().trimmed(), arguments_->currentText().trimmed(),
          QDir(folder.startsWith("~/") ? QDir::homePath() + folder.mid(1) : folder).absolutePath()};
}

void RecordDialog::accept() {
  try {
    if (const qsizetype blank = arguments_->currentText().indexOf(left_out); blank >= 0) {
      arguments_->lineEdit()->setSelection(static_cast<int>(blank), 3);
      throw trace::InputError("`***` stands for a value that was not remembered: type it again");
    }
    words_of(command());
    QDialog::accept();
  } catch (const trace::InputError& error) {
    fault_->setText(colored(prose(to_qt(error.what())), theme().error));
    fault_->show();
    resize(width(), std::max(height(), layout()->totalHeightForWidth(width())));
    arguments_->setFocus();
  }
}

void RecordDialog::offer(const QList<JobCommand>& recent) {
  recent_ = recent;
  arguments_->clear();
  QStringList interpreters;
  for (const JobCommand& command : recent) {
    arguments_->addItem(command.arguments);
    arguments_->setItemData(arguments_->count() - 1, tooltip(command.folder), Qt::ToolTipRole);
    if (!command.interpreter.isEmpty()) interpreters << command.interpreter;
  }
  interpreters << likely_interpreters(recent.isEmpty() ? QDir::currentPath() : recent.front().folder);
  interpreters.removeDuplicates();
  interpreter_->clear();
  interpreter_->addItems(interpreters);
}

void RecordDialog::show_command(const JobCommand& command) {
  arguments_->setEditText(command.arguments);
  interpreter_->setEditText(command.interpreter);
  folder_->setText(command.folder);
}

void RecordDialog::choose_script() {
  const QFileInfo script(
      QFileDialog::getOpenFileName(this, "Script", folder_->text(), "Python scripts (*.py);;All files (*)"));
  if (!script.isFile()) return;
  if (QDir(command().folder).relativeFilePath(script.filePath()).startsWith(".."))
    folder_->setText(script.path());
  const QString relative = QDir(command().folder).relativeFilePath(script.filePath());
  arguments_->setEditText(command_of({"python", relative}, {}).arguments);
}

}  // namespace whygrad::gui
