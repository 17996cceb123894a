#include <QToolButton>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/inspector_parts.hpp"
#include "app/gui/panes/table_tab.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

class SourcesTab final : public TableTab {
 public:
  explicit SourcesTab(Investigation& investigation)
      : TableTab(investigation, "Sources", "Filter sources"),
        when_(label("", "muted")),
        unconnected_(label("  Unconnected", "muted")),
        note_(label("", "muted")) {
    table_->make_dispensable(3);

    when_->setObjectName("Sources step");
    note_->setObjectName("Sources note");
    note_->setWordWrap(true);
    note_->setContentsMargins(9, 4, 9, 4);
    note_->hide();
    bar_->add(when_);
    bar_->add(unconnected_);
    none_ = add_choice("NONE", false, "Run with unconnected_gradients=NONE: a missing gradient is None");
    zero_ = add_choice("ZERO", true, "Run with unconnected_gradients=ZERO: a missing gradient is zeros");
    layout()->addWidget(note_);
    connect(&investigation, &Investigation::query_changed, this, &SourcesTab::fill);
    connect(&investigation, &Investigation::selection_changed, this, &SourcesTab::follow_selection);
    connect(table_, &Table::picked, this, [this](std::size_t row) {
      investigation_.select_subject(graph::Subject(list_.sources[row].subject));
    });
  }

 private:
  QToolButton* add_choice(const QString& text, bool zero_filled, const QString& tip) {
    auto* button = new QToolButton;
    button->setObjectName(text);
    button->setText(text);
    button->setToolTip(tip);
    button->setProperty("role", "segment");
    button->setCheckable(true);
    button->setAutoExclusive(true);
    connect(button, &QToolButton::clicked, this,
            [this, zero_filled] { investigation_.set_zero_filled(zero_filled); });
    bar_->add(button);
    return button;
  }

  void fill() {
    const trace::QueryId query = investigation_.query();
    const bool has_query = query != trace::QueryId::none;
    list_ = has_query ? graph::StepFacts(investigation_.picture(), investigation_.view()).sources()
                      : graph::SourceList();
    QStringList headings{"Source", "Status", "Gradient", "Type"};
    if (has_updates(list_)) headings.insert(3, "Update");
    std::vector<Row> rows;
    for (const graph::SourceFacts& source : list_.sources) {
      rows.push_back({{to_qt(source.name), Cell::Look::code},
                      {to_qt(source.status.text), Cell::Look::plain, status_icon(source.status)},
                      figure_cell(source.gradient, source.gradient_size)});
      if (headings.size() == 5) rows.back().push_back(update_cell(source));
      rows.back().push_back({to_qt(source.type), Cell::Look::muted});
    }
    table_->stack_to_fit(headings.size() - 1);
    table_->set_rows(headings, std::move(rows),
                     has_query ? "This query reached no source."
                               : "The sources of a gradient query are listed here, each with what it got.");
    when_->setText(to_qt(list_.when));
    when_->setVisible(!list_.when.empty());
    note_->setText(to_qt(plain_text(list_.note)));
    note_->setVisible(!list_.note.empty());

    const bool zero_filled = investigation_.options().zero_filled.value_or(
        has_query && investigation_.trace().queries[query].zero_filled);
    (zero_filled ? zero_ : none_)->setChecked(true);
    const bool can_choose = has_query && investigation_.can_run_again();
    for (QToolButton* button : {none_, zero_}) button->setVisible(can_choose);
    unconnected_->setVisible(can_choose && list_.when.empty());  // there is no room for both
    follow_selection();
  }

  // By value where that is known, since two sources may share a name.
  void follow_selection() {
    const Selection& selection = investigation_.selection();
    std::optional<std::size_t> current;
    for (std::size_t row = 0; row < list_.sources.size() && selection.group.empty(); ++row) {
      const graph::Subject& source = list_.sources[row].subject;
      if (source.value == selection.value || (!current && source.path == selection.path)) current = row;
    }
    table_->set_current(current);
  }

  QLabel* when_;
  QLabel* unconnected_;
  QLabel* note_;
  QToolButton* none_;
  QToolButton* zero_;
  graph::SourceList list_;
};

}  // namespace

QWidget* make_sources_tab(Investigation& investigation) { return new SourcesTab(investigation); }

}  // namespace whygrad::gui
