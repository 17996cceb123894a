#pragma once

#include <QLineEdit>
#include <map>
#include <optional>
#include <vector>

#include "viz/graph/picture.hpp"

class QCompleter;
class QLabel;
class QStringListModel;

namespace whygrad::gui {

class Investigation;

// A field that lists and counts what matches in the graph. Typing moves nothing: Enter goes to a match and
// then to the next, Shift+Enter to the one before, and Escape gives `graph` the focus.
class GraphSearch final : public QLineEdit {
 public:
  GraphSearch(Investigation& investigation, QWidget* graph);

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void find_matches();
  void list_matches();
  void go_to(std::size_t match);
  void show_count();

  Investigation& investigation_;
  QWidget* graph_;
  QStringListModel* lines_;
  QCompleter* list_;
  QLabel* count_;
  std::vector<graph::Match> matches_;
  bool has_more_ = false;
  std::optional<std::size_t> visited_;
  std::optional<std::map<graph::GroupKey, bool>> groups_before_;  // the first match was visited
};

}  // namespace whygrad::gui
