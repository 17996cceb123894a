#include <QPushButton>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/table_tab.hpp"
#include "app/gui/state/investigation.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::gui {
namespace {

// `2 of 3`
Cell reached_cell(const std::vector<analysis::SourceVerdict>& sources) {
  if (sources.empty()) return {"–", Cell::Look::muted};
  const auto is_ok = [](const analysis::SourceVerdict& source) {
    return source.status == analysis::Status::ok;
  };
  const auto reached = std::count_if(sources.begin(), sources.end(), is_ok);
  // A cut inside a component may be meant, so it weighs as a note.
  return {QString("%1 of %2").arg(reached).arg(sources.size()), Cell::Look::plain,
          icon(reached == std::ssize(sources) ? Glyph::healthy : Glyph::note)};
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
        rows.push_back({{to_qt(component.name), Cell::Look::code},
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

}  // namespace

QWidget* make_components_tab(Investigation& investigation) { return new ComponentsTab(investigation); }

}  // namespace whygrad::gui
