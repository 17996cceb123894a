#pragma once

#include <QWidget>

#include "engine/trace/ids.hpp"

class QPushButton;

namespace whygrad::gui {

class Choice;
class Investigation;
class Paragraph;

// Asks whether and how any value connects to any other.
class ProbeTab final : public QWidget {
 public:
  explicit ProbeTab(Investigation& investigation);

  void set_target(trace::ValueId value);
  void set_source(trace::ValueId value);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void list_values();
  void choose(Choice& choice, trace::ValueId value);
  void add_value(trace::ValueId value);
  void ask();
  void show_answer();

  Investigation& investigation_;
  Choice* target_;
  Choice* source_;
  QPushButton* ask_;
  Paragraph* answer_;
  trace::QueryId answered_ = trace::QueryId::none;
  bool listed_ = false;
};

}  // namespace whygrad::gui
