#pragma once

#include <QWidget>

#include "app/gui/state/investigation.hpp"
#include "engine/analysis/compare/comparison.hpp"

namespace whygrad::gui {

class ElidedLabel;
class GraphPane;

// One of two compared runs: its name, its graph, and the source line of what is selected there.
class ComparedRunPane final : public QWidget {
 public:
  explicit ComparedRunPane(const QString& title);
  ~ComparedRunPane() override;

  void set_run(compare::ComparedRun run);
  // In the place of a graph, until the next run is set.
  void show_waiting(const QString& sentence);
  void go_to(const compare::Place& place);
  void hide_source_line();

  Investigation& investigation() { return investigation_; }
  GraphPane& graph() { return *graph_; }

 private:
  void arrive();
  void show_source_line();

  Investigation investigation_;
  compare::ComparedRun run_;
  std::optional<std::size_t> process_;    // the one that is shown, or about to be
  std::optional<compare::Place> wanted_;  // until that process is drawn
  bool is_on_the_way_ = false;
  ElidedLabel* name_;
  ElidedLabel* place_;
  ElidedLabel* code_;
  GraphPane* graph_;
};

}  // namespace whygrad::gui
