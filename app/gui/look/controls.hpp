#pragma once

#include <QComboBox>
#include <QFrame>
#include <QLabel>
#include <functional>

class QBoxLayout;
class QHBoxLayout;
class QLineEdit;
class QPushButton;
class QSplitter;
class QToolButton;

// The small parts that every pane is made of. Roles are those of window.qss.
namespace whygrad::gui {

// A column without margins or gaps.
QBoxLayout* stack(QWidget* parent, std::initializer_list<QWidget*> children);
// Two panes with a thin handle between them. Neither can be dragged shut.
QSplitter* split(Qt::Orientation direction, QWidget* first, QWidget* second, const QList<int>& sizes);
QLabel* label(const QString& text, const char* role = "");
// Fills an empty pane with a sentence that says why it is empty.
QLabel* placeholder(const QString& text = {});
QToolButton* tool_button(QAction* action);
QLineEdit* search_field(const QString& prompt);
// Calls `repaint` when the theme changes, for widgets that keep colours in rich text or formats.
void on_theme_change(QWidget* widget, std::function<void()> repaint);

// A name or a path, which gives up its middle where room is short.
class ElidedLabel final : public QLabel {
 public:
  explicit ElidedLabel(const char* role);

  QSize minimumSizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

// A line of statements, parted by `; ` or ` · `. Where room is short the last ones go whole, since one that
// has lost some words says something else.
class ClauseLabel final : public QLabel {
 public:
  explicit ClauseLabel(const char* role);

  void set_clauses(const QString& line);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  QString line_;
};

// A row of controls above a pane.
class Bar final : public QFrame {
 public:
  explicit Bar(const char* role = "bar");

  void add(QWidget* widget, int stretch = 0);
  void add_space();

 private:
  QHBoxLayout* row_;
};

// A message across a pane, with buttons that answer it.
class Banner final : public QFrame {
 public:
  explicit Banner(const char* role);

  // Hides the banner if `markup` is empty.
  void set_message(const QString& markup);
  QString message() const { return message_->text(); }
  QPushButton* add_button(const QString& text);

 private:
  QHBoxLayout* row_;
  QLabel* message_;
};

// A combo box that may shrink below its longest entry. Style sheets can take its arrow only from a file.
class Choice final : public QComboBox {
 public:
  explicit Choice(const QString& name);

  // Changes them in place, since the user may have the list open.
  void set_entries(const QStringList& entries);
  void showPopup() override;
  QSize minimumSizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

}  // namespace whygrad::gui
