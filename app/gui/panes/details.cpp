#include "app/gui/panes/details.hpp"

#include <QBoxLayout>
#include <QPlainTextEdit>
#include <QTabBar>

#include "app/gui/graph/canvas.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/panes/probe_tab.hpp"
#include "app/gui/state/investigation.hpp"
#include "viz/graph/charts.hpp"

namespace whygrad::gui {
namespace {

enum Tab : std::uint8_t {
  sources_tab,
  layers_tab,
  steps_tab,
  probe_tab,
  components_tab,
  registry_tab,
  output_tab
};

using Chart = graph::Scene (*)(const trace::Trace&, trace::QueryId, graph::ChartSize);

QWidget* make_chart_tab(Investigation& investigation, const QString& name, Chart chart) {
  auto* canvas = new Canvas;
  canvas->setObjectName(name);
  canvas->setAccessibleName(name);
  QObject::connect(&investigation, &Investigation::query_changed, canvas, [&investigation, canvas, chart] {
    if (investigation.query() == trace::QueryId::none) return canvas->set_source(nullptr);
    canvas->set_source(
        [chart, trace = investigation.examination().trace, query = investigation.query()](QSizeF room) {
          return chart(*trace, query, {room.width(), room.height()});
        });
  });
  QObject::connect(canvas, &Canvas::picked, canvas, [&investigation](const graph::Item& datum) {
    investigation.show_query(datum.query);
    if (datum.value != trace::ValueId::none) investigation.select_value(datum.value);
  });
  auto* page = new QFrame;
  page->setProperty("role", "page");
  stack(page, {canvas})->setContentsMargins(4, 4, 4, 4);
  return page;
}

QWidget* make_output_tab(Investigation& investigation) {
  constexpr std::size_t most_bytes = 1 << 20;
  auto* output = new QPlainTextEdit;
  output->setAccessibleName("What the model printed");
  output->setReadOnly(true);
  output->setFont(code_font());
  output->document()->setDocumentMargin(10);
  QObject::connect(&investigation, &Investigation::result_changed, output, [&investigation, output] {
    if (!investigation.has_result()) return output->clear();
    const std::string_view printed = investigation.trace().run.output;
    output->setPlainText(to_qt(printed.substr(0, most_bytes)) + (printed.size() > most_bytes ? "\n…" : ""));
  });
  return output;
}

bool has_components(const trace::Trace& trace) {
  return std::any_of(trace.scopes.begin(), trace.scopes.end(), [](const trace::Scope& scope) {
    return scope.kind == trace::ScopeKind::function || scope.kind == trace::ScopeKind::layer;
  });
}

}  // namespace

Details::Details(Investigation& investigation)
    : investigation_(investigation), probe_(new ProbeTab(investigation)) {
  setAttribute(Qt::WA_StyledBackground);
  setElideMode(Qt::ElideNone);
  setUsesScrollButtons(false);
  addTab(make_sources_tab(investigation), "Sources");
  addTab(make_chart_tab(investigation, "Gradient by layer", graph::depth_chart), "Layers");
  addTab(make_chart_tab(investigation, "Gradient by layer and step", graph::heat_map), "Steps");
  addTab(probe_, "Probe");
  addTab(make_components_tab(investigation), "Components");
  addTab(make_registry_tab(investigation), "Registry");
  addTab(make_output_tab(investigation), "Output");

  connect(&investigation, &Investigation::query_changed, this, &Details::offer_tabs);
  connect(&investigation, &Investigation::selection_changed, this, [this](Chooser chooser) {
    if (chooser == Chooser::opening) choose_first_tab();
  });
  connect(&investigation, &Investigation::probed, this, [this] { setCurrentIndex(probe_tab); });
  connect(&investigation, &Investigation::components_checked, this,
          [this] { setCurrentIndex(components_tab); });
}

void Details::offer_tabs() {
  const trace::Trace* trace = investigation_.has_result() ? &investigation_.trace() : nullptr;
  const trace::QueryId query = investigation_.query();
  const bool has_query = query != trace::QueryId::none;
  const int shown = currentIndex();
  setTabVisible(layers_tab, has_query);
  setTabVisible(steps_tab, has_query && graph::training_steps(*trace, query).size() > 1);
  setTabVisible(probe_tab, trace != nullptr);
  setTabVisible(components_tab, trace != nullptr && has_components(*trace));
  setTabVisible(output_tab, trace != nullptr && !trace->run.output.empty());
  setCurrentIndex(isTabVisible(shown) ? shown : sources_tab);
}

void Details::choose_first_tab() {
  const auto finding = investigation_.selection().finding;
  const std::string rule = finding ? investigation_.diagnosis().findings[*finding].rule : "";
  setCurrentIndex(rule == "vanishing-gradient" || rule == "exploding-gradient" ? layers_tab : sources_tab);
}

}  // namespace whygrad::gui
