#pragma once

#include <QApplication>
#include <QMessageBox>
#include <QSettings>
#include <QTemporaryDir>
#include <functional>
#include <memory>
#include <ostream>

#include <doctest/doctest.h>

#include "app/gui/main_window.hpp"
#include "engine/analysis/compare/comparison.hpp"

class QAbstractItemView;

inline std::ostream& operator<<(std::ostream& out, const QString& text) { return out << text.toStdString(); }

namespace whygrad::gui {

class Editor;
class GraphView;

// `w` is cut off at line 5, and `b` is healthy.
inline constexpr const char* numpy_model = R"(w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    squares = w * w
    total = np.sum(squares)
    loss = b * b + total
tape.gradient(loss, [w, b])
)";

// `a` at line 5 is healthy. `b` at line 8 gives `w` no gradient.
inline constexpr const char* two_queries_model = R"(w = tf.Variable(2.0)
v = tf.Variable(3.0)
with tf.GradientTape() as tape:
    a = w * v
g1 = tape.gradient(a, [w, v])
with tf.GradientTape() as tape:
    b = tf.stop_gradient(w) * v * 10.0
g2 = tape.gradient(b, [w, v])
)";

// The real window on a screen in memory, with its files and settings in a temporary folder.
class Window {
 public:
  Window();
  ~Window();

  // Closes the window and opens another with the same settings.
  void restart();
  QString path(const QString& name = "model.py") const { return folder_.filePath(name); }
  void write(const QByteArray& bytes, const QString& name = "model.py") const;
  QByteArray read(const QString& name = "model.py") const;
  void open(const QByteArray& bytes, const QString& name = "model.py");
  // One of tests/support/recordings, in a window of 1280x720.
  void open_recording(const QString& name);
  void settle();
  static void wait_until(const std::function<bool()>& condition);

  template <typename Widget>
  Widget& find(const QString& name = {}) const {
    auto* found = window->findChild<Widget*>(name);
    REQUIRE_MESSAGE(found != nullptr, name);
    return *found;
  }
  Editor& editor() const;
  GraphView& graph() const;
  Investigation& investigation() const { return window->investigation(); }

  // What a user does. Each waits for the window to settle.
  void trigger(const QString& action);
  void click(const QString& button);
  void click_row(const QString& view, int row);
  void click_box(const std::string& label, bool twice = false);
  void click_line(int line);
  void press(QWidget& widget, Qt::Key key, Qt::KeyboardModifiers modifiers = {});
  void type_step(int step);
  void show_tab(const QString& title);
  void retype_line(int line, const QString& text);
  void apply_fix();
  // Presses a button of the message box that `action` is about to bring up, and returns the box's text.
  QString answering(QMessageBox::StandardButton button, const std::function<void()>& action);

  // What a user sees.
  QStringList column(const QString& view, int column, int role = Qt::DisplayRole) const;
  QStringList listed_rules() const;
  QString inspector_text() const;
  // As plain text, and empty if the banner is hidden.
  QString banner_message(const QString& name) const;
  QString applied_fix_text() const { return banner_message("Applied fix"); }
  QString preview_text(const QString& part) const;
  // What a source gets in the graph on one side of the preview.
  analysis::Status status_in_preview(compare::Side side, const std::string& source) const;
  std::optional<std::size_t> box(const std::string& label) const;
  std::string selected_label() const;
  // Where the top left corner of a box or group is in the graph's view.
  QPoint place_of(const std::string& label) const;
  bool selection_is_in_sight() const;

  std::unique_ptr<MainWindow> window;

 private:
  void start();

  QTemporaryDir folder_;
  std::unique_ptr<QApplication> application_;
  QSettings settings_;
};

}  // namespace whygrad::gui
