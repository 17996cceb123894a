#pragma once

#include <QScrollArea>

#include "viz/graph/facts.hpp"

class QBoxLayout;

namespace whygrad::gui {

class Investigation;
class Proofs;

// Explains the selection: a finding, then the Facts of what it sits at.
class Inspector final : public QScrollArea {
 public:
  // `group_actions` become buttons when a function or a layer is selected.
  Inspector(Investigation& investigation, const Proofs& proofs, QList<QAction*> group_actions);

 private:
  void rebuild();
  void describe_selection();
  void describe_run();
  void describe_finding(std::size_t index);
  void add_explanation(std::size_t finding);
  QString list_markup(const std::vector<graph::Span>& entries, const QString& separator, std::size_t most);

  void describe(const graph::Facts& facts);
  void add_group_buttons();
  void add_parameters(const graph::SourceList& list);
  void add_history(const graph::Facts& facts);
  void add_facts(const graph::FactSection& section);

  // A null `into` is the page itself.
  void add_text(const QString& markup, QBoxLayout* into = nullptr);
  void add_section(const QString& title, const QString& markup);
  void add_card(const char* role, const QString& title, const QString& markup);
  void add_rule();
  void follow_link(const QUrl& link);

  Investigation& investigation_;
  const Proofs& proofs_;
  QList<QAction*> group_actions_;
  QBoxLayout* page_ = nullptr;
  std::vector<graph::Subject> links_;  // where the links on the page lead
  bool shows_long_lists_ = false;
  bool keeps_place_ = false;  // the next page is of the same selection, at another step or after a rerun
};

}  // namespace whygrad::gui
