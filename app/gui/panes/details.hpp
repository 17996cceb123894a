#pragma once

#include <QTabWidget>

// The tabs below the source. Each follows the Investigation by itself.
namespace whygrad::gui {

class Investigation;

QWidget* make_sources_tab(Investigation& investigation);
QWidget* make_components_tab(Investigation& investigation);
QWidget* make_registry_tab(Investigation& investigation);

class ProbeTab;

// Shows only the tabs that have something to say about the open input.
class Details final : public QTabWidget {
 public:
  explicit Details(Investigation& investigation);

  ProbeTab& probe() { return *probe_; }
  // A tab for what a recorded job prints. Showing it also makes it the current one.
  void set_job_output(QWidget* output);
  void show_job_output(bool shown);

 private:
  void offer_tabs();
  void choose_first_tab();

  Investigation& investigation_;
  ProbeTab* probe_;
  bool shows_job_ = false;
};

}  // namespace whygrad::gui
