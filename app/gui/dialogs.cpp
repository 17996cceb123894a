#include "app/gui/dialogs.hpp"

#include <QAbstractButton>
#include <QFileDialog>
#include <QMessageBox>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "viz/report/report.hpp"

namespace whygrad::gui {
namespace {

int message(QWidget* parent, const QString& heading, const QString& markup,
            QMessageBox::StandardButtons buttons) {
  QMessageBox box(QMessageBox::NoIcon, "whygrad", "<p><b>" + escaped(heading) + "</b></p>" + markup, buttons,
                  parent);
  box.setTextFormat(Qt::RichText);
  return box.exec();
}

// `.svg` for `SVG (*.svg)`
QString extension_of(const QString& filter) { return filter.section('*', 1, 1).remove(')').trimmed(); }

}  // namespace

UnsavedChoice ask_about_unsaved(QWidget* parent, const QString& name) {
  const int answer = message(parent, "Save the changes to " + name + "?", "They are lost if you do not.",
                             QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  if (answer == QMessageBox::Save) return UnsavedChoice::save;
  return answer == QMessageBox::Discard ? UnsavedChoice::discard : UnsavedChoice::cancel;
}

bool ask_to_overwrite_changes(QWidget* parent, const QString& name) {
  return message(parent, name + " changed on disk", "Saving replaces those changes with your text.",
                 QMessageBox::Save | QMessageBox::Cancel) == QMessageBox::Save;
}

bool ask_to_stop_job(QWidget* parent, const QString& name, const QString& trace, bool was_asked_before) {
  QMessageBox box(QMessageBox::NoIcon, "whygrad", {}, QMessageBox::Yes | QMessageBox::Cancel, parent);
  box.setTextFormat(Qt::RichText);
  box.setText("<p><b>" + escaped(name + (was_asked_before ? " has not stopped yet" : " is still running")) +
              "</b></p>" + (was_asked_before ? "Forcing it kills it." : "Stopping it is like Ctrl-C.") +
              " What was recorded is kept in " + as_code(trace) + ".");
  box.button(QMessageBox::Yes)->setText(was_asked_before ? "&Force stop" : "&Stop the job");
  box.setDefaultButton(QMessageBox::Cancel);
  return box.exec() == QMessageBox::Yes;
}

bool ask_to_prove_with_job(QWidget* parent, const QString& name) {
  QMessageBox box(QMessageBox::NoIcon, "whygrad", {}, QMessageBox::Yes | QMessageBox::Cancel, parent);
  box.setTextFormat(Qt::RichText);
  box.setText(
      "<p><b>" + escaped("Run " + name + " again to prove its fixes?") +
      "</b></p><p>The command runs again, as it is and with each edit, and is ended after "
      "the few steps that the proof needs. Your code is not changed, and what those runs write to files is "
      "discarded.</p><p>Whatever else the job does until then, such as calling a server, it does again.</p>");
  box.button(QMessageBox::Yes)->setText("&Run it again");
  box.setDefaultButton(QMessageBox::Cancel);
  return box.exec() == QMessageBox::Yes;
}

QString ask_where_to_save(QWidget* parent, const QString& title, const QString& suggestion,
                          const QStringList& filters) {
  QFileDialog dialog(parent, title, suggestion);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setNameFilters(filters);
  dialog.setDefaultSuffix(extension_of(filters.front()));
  QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog,
                   [&dialog](const QString& filter) { dialog.setDefaultSuffix(extension_of(filter)); });
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

void show_error(QWidget* parent, const QString& what, const QString& why) {
  message(parent, what, prose(why), QMessageBox::Ok);
}

void show_shortcuts(QWidget* parent) {
  const std::pair<const char*, const char*> uses[] = {
      {"Drag, Shift+arrows", "Pan the graph"},
      {"Wheel, pinch, + and -", "Zoom at the pointer"},
      {"0, double-click the background", "Fit the graph"},
      {"Click, arrows", "Select a box"},
      {"Double-click, Enter", "Open or close a group"},
      {"Right-click, Menu key", "Probe, highlight or check the selection"},
      {"Escape", "Select nothing"},
      {"Timeline: arrows", "Choose a step and a row"},
      {"Timeline: Enter, Backspace", "Open and close a module"},
      {"Timeline: drag, wheel, 0", "Zoom in on some steps, and show the whole run"},
      {"F8, Shift+F8", "Next and previous finding"},
      {"Alt+Enter", "Apply the finding's fix"},
      {"F6, Shift+F6", "Next and previous pane"},
      {"Tab, Shift+Tab", "Indent and unindent in the source"},
  };
  QString rows;
  for (const auto& [keys, effect] : uses) {
    rows += "<tr><td style='padding: 3px 24px 3px 0; white-space: pre'>" + colored(keys, theme().muted) +
            "</td><td style='padding: 3px 0; white-space: pre'>" + effect + "</td></tr>";
  }
  message(parent, "Keys and mouse", "<table>" + rows + "</table><p>The menus show all other shortcuts.</p>",
          QMessageBox::Ok);
}

void show_about(QWidget* parent) {
  message(parent, "whygrad " + to_qt(report::version()),
          "Shows why a gradient is missing, zero or wrong, and which line to change.", QMessageBox::Ok);
}

}  // namespace whygrad::gui
