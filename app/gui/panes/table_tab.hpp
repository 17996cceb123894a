#pragma once

#include <QBoxLayout>
#include <QLineEdit>

#include "app/gui/look/controls.hpp"
#include "app/gui/panes/table.hpp"

namespace whygrad::gui {

class Investigation;

// A filter above a table.
class TableTab : public QWidget {
 protected:
  TableTab(Investigation& investigation, const QString& name, const QString& prompt)
      : investigation_(investigation), bar_(new Bar("strip")), table_(new Table(name)) {
    QLineEdit* filter = search_field(prompt);
    filter->setObjectName(name + " filter");
    connect(filter, &QLineEdit::textChanged, table_, &Table::set_filter);
    bar_->add(filter, 1);
    stack(this, {bar_, table_})->setStretch(1, 1);
  }

  Investigation& investigation_;
  Bar* bar_;
  Table* table_;
};

}  // namespace whygrad::gui
