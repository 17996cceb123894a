#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>
#include <map>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/table.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/session/registry.hpp"
#include "engine/analysis/names.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::gui {
namespace {

using Look = Cell::Look;

constexpr const char* has_gradient = "has a gradient";
constexpr const char* gives_none = "no gradient: gives None";
constexpr const char* raises = "no entry: a query raises";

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

  Row row_of(const analysis::SourceVerdict& source) const {
    const trace::Trace& trace = investigation_.trace();
    Cell norm{.text = source.status == analysis::Status::none ? "None" : "not measured",
              .look = Look::muted,
              .number = -1};
    if (source.gradient && source.gradient->measured()) {
      const trace::Stats& stats = *source.gradient;
      const double size = stats.non_finite() ? INFINITY : stats.norm;
      norm = {.text = stats.nans > 0 ? "nan" : to_qt(trace::number_text(size)),
              .look = Look::code,
              .number = size};
    }
    const bool known = trace.values.contains(source.value);
    return {{to_qt(source.name), Look::code},
            {to_qt(to_string(source.status)), Look::plain, icon(source.status)},
            norm,
            {known ? to_qt(analysis::type_text(trace, source.value)) : "", Look::muted}};
  }

  void fill() {
    const trace::QueryId query = investigation_.query();
    const bool has_query = query != trace::QueryId::none;
    std::vector<Row> rows;
    values_.clear();
    if (has_query) {
      for (const analysis::SourceVerdict& source :
           investigation_.diagnosis().queries[trace::row(query)].sources) {
        rows.push_back(row_of(source));
        values_.push_back(source.value);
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

// `2 of 3`
Cell reached_cell(const std::vector<analysis::SourceVerdict>& sources) {
  if (sources.empty()) return {"none", Look::muted};
  const auto is_ok = [](const analysis::SourceVerdict& source) {
    return source.status == analysis::Status::ok;
  };
  const auto failing = std::find_if_not(sources.begin(), sources.end(), is_ok);
  return {QString("%1 of %2").arg(std::count_if(sources.begin(), sources.end(), is_ok)).arg(sources.size()),
          Look::plain, icon(failing == sources.end() ? analysis::Status::ok : failing->status)};
}

class ComponentsTab final : public TableTab {
 public:
  explicit ComponentsTab(Investigation& investigation)
      : TableTab(investigation, "Components", "Filter components") {
    auto* check = new QPushButton("Check all");
    check->setObjectName("Check all");
    bar_->add(check);
    connect(check, &QPushButton::clicked, &investigation, &Investigation::check_all_components);
    connect(&investigation, &Investigation::result_changed, this, &ComponentsTab::fill);
    connect(table_, &Table::picked, this, &ComponentsTab::pick);
  }

 private:
  void fill() {
    std::vector<Row> rows;
    if (investigation_.has_result()) {
      for (const analysis::ComponentVerdict& component : investigation_.diagnosis().components) {
        QStringList causes;
        for (const analysis::FurtherCut& cut : component.causes) {
          causes << to_qt(graph::with_place(cut.rule, ", ", investigation_.trace(), cut.location));
        }
        rows.push_back({{to_qt(component.name), Look::code},
                        reached_cell(component.inputs),
                        reached_cell(component.variables),
                        {causes.join("; ")}});
      }
    }
    table_->set_rows(
        {"Component", "Inputs", "Variables", "Cut by"}, std::move(rows),
        "A check feeds a gradient into each function and layer alone, and tells whether it reaches "
        "their inputs and variables. It also finds a broken block that hides behind another.");
  }

  void pick(std::size_t row) {
    const analysis::ComponentVerdict& component = investigation_.diagnosis().components[row];
    const trace::Trace& trace = investigation_.trace();
    if (!component.causes.empty())
      return investigation_.select(selection_of_node(trace, component.causes[0].node));
    for (const trace::ComponentProbe& probe : trace.evidence.components) {
      if (probe.scope != component.scope || probe.query.targets.empty()) continue;
      return investigation_.select_value(probe.query.targets.front());
    }
  }
};

class RegistryTab final : public TableTab {
 public:
  explicit RegistryTab(Investigation& investigation)
      : TableTab(investigation, "Registry", "Search ops and states") {
    connect(&investigation, &Investigation::result_changed, this, [this] {
      filled_ = false;
      if (isVisible()) fill();
    });
    connect(table_, &Table::picked, this, [this](std::size_t row) {
      if (first_uses_[row] == trace::NodeId::none) return;
      investigation_.select(selection_of_node(investigation_.trace(), first_uses_[row]));
    });
  }

 protected:
  void showEvent(QShowEvent* /*event*/) override {
    if (!filled_) fill();
  }

 private:
  struct Entry {
    QString state;
    int uses = 0;
    trace::NodeId first_use = trace::NodeId::none;
  };

  // The engine's own list, overruled by what the run showed: a model may register gradients.
  std::map<std::string, Entry> entries() const {
    std::map<std::string, Entry> all;
    const trace::Trace* trace = investigation_.has_result() ? &investigation_.trace() : nullptr;
    if (trace == nullptr || trace->run.dialect == trace::Dialect::tensorflow) {
      for (const session::RegistryEntry& listed : session::registry_entries()) {
        all[listed.op].state = listed.state == "differentiable" ? has_gradient
                               : listed.state == "unregistered" ? raises
                                                                : gives_none;
      }
    }
    if (trace == nullptr) return all;
    for (const trace::NodeId id : trace->nodes.ids()) {
      const trace::Node& node = trace->nodes[id];
      if (node.role != trace::Role::op && node.role != trace::Role::in_place) continue;
      Entry& entry = all[trace->text(node.op)];
      if (entry.uses++ > 0) continue;
      entry.first_use = id;
      if (const QString seen = registry_state(node); !seen.isEmpty()) entry.state = seen;
    }
    return all;
  }

  void fill() {
    filled_ = true;
    const auto by_name = entries();
    std::vector<std::pair<std::string, Entry>> ordered(by_name.begin(), by_name.end());
    std::stable_partition(ordered.begin(), ordered.end(), [](const auto& op) { return op.second.uses > 0; });
    std::vector<Row> rows;
    first_uses_.clear();
    for (const auto& [op, entry] : ordered) {
      const Glyph glyph = entry.state == has_gradient ? Glyph::healthy
                          : entry.state == raises     ? Glyph::error
                                                      : Glyph::note;
      rows.push_back(
          {{to_qt(op), Look::code},
           {entry.state.isEmpty() ? "no input to differentiate" : entry.state, Look::plain, icon(glyph)},
           {.text = entry.uses > 0 ? QString::number(entry.uses) : "",
            .look = Look::muted,
            .number = entry.uses}});
      first_uses_.push_back(entry.first_use);
    }
    table_->set_rows({"Op", "Registry", "Uses"}, std::move(rows), "This run used no op.");
  }

  std::vector<trace::NodeId> first_uses_;
  bool filled_ = false;
};

}  // namespace

QString registry_state(const trace::Node& node) {
  using trace::Flow;
  if (node.role == trace::Role::custom) return "has its own gradient function";
  if (node.role != trace::Role::op && node.role != trace::Role::in_place) return {};
  const auto any_input = [&](Flow flow) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [flow](const trace::Edge& edge) { return edge.flow == flow; });
  };
  if (any_input(Flow::unregistered)) return raises;
  if (any_input(Flow::differentiable)) return has_gradient;
  return any_input(Flow::non_differentiable) || any_input(Flow::stop_gradient) ? gives_none : "";
}

QWidget* make_sources_tab(Investigation& investigation) { return new SourcesTab(investigation); }
QWidget* make_components_tab(Investigation& investigation) { return new ComponentsTab(investigation); }
QWidget* make_registry_tab(Investigation& investigation) { return new RegistryTab(investigation); }

}  // namespace whygrad::gui
