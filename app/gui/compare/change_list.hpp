#pragma once

#include <QListWidget>

#include "viz/report/comparison/changes.hpp"

namespace whygrad::gui {

// The changes under their headings, and then what was compared.
class ChangeList final : public QListWidget {
  Q_OBJECT

 public:
  ChangeList();

  void show_changes(const compare::Comparison& comparison, const std::vector<report::Change>& changes);
  void choose(std::size_t change);

 Q_SIGNALS:
  void chosen(std::size_t change);

 private:
  void add_heading(std::string_view heading);
  QListWidgetItem* add_entry(const std::string& title, report::Style style, const std::string& text,
                             const std::string& remark = {});
};

}  // namespace whygrad::gui
