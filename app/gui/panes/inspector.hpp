#pragma once

#include <QScrollArea>

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/gradient_map.hpp"
#include "viz/graph/palette.hpp"

class QBoxLayout;

namespace whygrad::gui {

class Investigation;

// Explains the selection: a finding, then the group or the value that it sits at.
class Inspector final : public QScrollArea {
 public:
  // `group_actions` become buttons when a function or a layer is selected.
  Inspector(Investigation& investigation, QList<QAction*> group_actions);

 private:
  void rebuild();
  void describe_run();
  void describe_finding(const analysis::Finding& finding);
  void describe_group();
  void describe_value(trace::NodeId node, trace::ValueId value);
  void describe_gradient(trace::ValueId value);
  void describe_tensor(const trace::Shape& shape, const trace::Stats& stats,
                       const std::optional<trace::Contents>& contents, graph::Ink ink);

  // A null `into` is the page itself.
  void add_text(const QString& markup, QBoxLayout* into = nullptr);
  void add_section(const QString& title, const QString& markup);
  void add_card(const char* role, const QString& title, const QString& markup);
  void add_rule();
  void follow_link(const QUrl& link);
  const analysis::GradientMap& gradient_map();

  Investigation& investigation_;
  QList<QAction*> group_actions_;
  QBoxLayout* page_ = nullptr;
  std::optional<analysis::GradientMap> gradient_map_;  // of the shown query
};

}  // namespace whygrad::gui
