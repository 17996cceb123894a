#pragma once

#include <QWidget>
#include <array>
#include <cstdint>

class QLabel;
class QListView;
class QToolButton;

namespace whygrad::gui {

class Bar;
class Choice;
class FindingsModel;
class Investigation;
enum class Chooser : std::uint8_t;

// The findings, filtered by rule and severity. It is no taller than they need.
class FindingsPane final : public QWidget {
 public:
  explicit FindingsPane(Investigation& investigation);

  // Selects the next listed finding, or with -1 the one before.
  void step(int direction);

 private:
  void show_result(bool fresh);
  void apply_filter();
  void show_verdict();
  void follow_selection(Chooser chooser);

  Investigation& investigation_;
  FindingsModel* model_;
  QListView* list_;
  Choice* rule_;
  std::array<QToolButton*, 3> severities_{};  // in the order of Severity
  Bar* verdict_row_;
  QToolButton* verdict_icon_;
  QLabel* verdict_;
  bool following_ = false;
};

}  // namespace whygrad::gui
