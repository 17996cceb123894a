#include <QToolButton>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/table_tab.hpp"
#include "app/gui/state/investigation.hpp"
#include "engine/analysis/names.hpp"
#include "engine/trace/text.hpp"
#include "viz/report/source_status.hpp"

namespace whygrad::gui {
namespace {

struct ListedSource {
  const analysis::SourceVerdict* verdict;
  report::Cell status;
};

std::vector<ListedSource> listed_sources(const analysis::Examination& examination, trace::QueryId id) {
  const trace::Query& query = examination.trace->queries[id];
  const report::Objections objections(examination, query);
  std::vector<ListedSource> sources;
  for (const analysis::SourceVerdict& source : examination.diagnosis.queries[trace::row(id)].sources)
    sources.push_back({&source, report::status_cell(query, source.status, objections.against(source))});
  if (sources.size() > report::most_sources_in_order) {
    std::stable_partition(sources.begin(), sources.end(), [](const ListedSource& source) {
      return source.status.style != report::Style::good;
    });
  }
  return sources;
}

Glyph status_glyph(report::Style style) {
  if (style == report::Style::good) return Glyph::healthy;
  if (style == report::Style::warning) return Glyph::warning;
  return style == report::Style::error ? Glyph::error : Glyph::note;
}

class SourcesTab final : public TableTab {
 public:
  explicit SourcesTab(Investigation& investigation) : TableTab(investigation, "Sources", "Filter sources") {
    table_->make_last_column_dispensable();
    bar_->add(label("  Unconnected", "muted"));
    none_ = add_choice("NONE", false, "Run with unconnected_gradients=NONE: a missing gradient is None");
    zero_ = add_choice("ZERO", true, "Run with unconnected_gradients=ZERO: a missing gradient is zeros");
    connect(&investigation, &Investigation::query_changed, this, &SourcesTab::fill);
    connect(&investigation, &Investigation::selection_changed, this, &SourcesTab::follow_selection);
    connect(table_, &Table::picked, this,
            [this](std::size_t row) { investigation_.select_value(values_[row]); });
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

  Row row_of(const analysis::SourceVerdict& source, const report::Cell& status) const {
    const trace::Trace& trace = investigation_.trace();
    Cell norm{.text = source.status == analysis::Status::none ? "None" : "not measured",
              .look = Cell::Look::muted,
              .number = -1};
    if (source.gradient && source.gradient->measured()) {
      const trace::Stats& stats = *source.gradient;
      const double size = stats.non_finite() ? INFINITY : stats.norm;
      norm = {.text = stats.nans > 0 ? "nan" : to_qt(trace::number_text(size)),
              .look = Cell::Look::code,
              .number = size};
    }
    const bool known = trace.values.contains(source.value);
    return {{to_qt(source.name), Cell::Look::code},
            {to_qt(status.text), Cell::Look::plain, icon(status_glyph(status.style))},
            norm,
            {known ? to_qt(analysis::type_text(trace, source.value)) : "", Cell::Look::muted}};
  }

  void fill() {
    const trace::QueryId query = investigation_.query();
    const bool has_query = query != trace::QueryId::none;
    std::vector<Row> rows;
    values_.clear();
    if (has_query) {
      for (const ListedSource& source : listed_sources(investigation_.examination(), query)) {
        rows.push_back(row_of(*source.verdict, source.status));
        values_.push_back(source.verdict->value);
      }
    }
    table_->set_rows({"Source", "Status", "∇ norm", "Type"}, std::move(rows),
                     has_query ? "This query reached no source."
                               : "The sources of a gradient query are listed here, each with what it got.");
    const bool zero_filled = investigation_.options().zero_filled.value_or(
        has_query && investigation_.trace().queries[query].zero_filled);
    (zero_filled ? zero_ : none_)->setChecked(true);
    for (QToolButton* button : {none_, zero_})
      button->setEnabled(has_query && investigation_.can_run_again());
    follow_selection();
  }

  void follow_selection() {
    const auto row = std::find(values_.begin(), values_.end(), investigation_.selection().value);
    table_->set_current(row == values_.end() ? std::nullopt : std::optional(row - values_.begin()));
  }

  QToolButton* none_;
  QToolButton* zero_;
  std::vector<trace::ValueId> values_;
};

}  // namespace

QWidget* make_sources_tab(Investigation& investigation) { return new SourcesTab(investigation); }

}  // namespace whygrad::gui
