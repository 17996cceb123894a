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
  probe_tab,
  components_tab,
  registry_tab,
  output_tab,
  job_tab
};

QWidget* make_layers_tab(Investigation& investigation) {
  auto* canvas = new Canvas;
  canvas->setObjectName("Gradient by layer");
  canvas->setAccessibleName(canvas->objectName());
  QObject::connect(&investigation, &Investigation::query_changed, canvas, [&investigation, canvas] {
    if (investigation.query() == trace::QueryId::none) return canvas->set_source(nullptr);
    canvas->set_source([picture = investigation.picture(), view = investigation.view()](QSizeF room) {
      const graph::ShownStep shown = picture.shown(view);
      return graph::depth_chart(*picture.examination().trace, *picture.timeline(view), shown.step,
                                shown.query, {room.width(), room.height()});
    });
  });
  QObject::connect(canvas, &Canvas::picked, canvas, [&investigation](const graph::Item& datum) {
    investigation.select_subject({.node = datum.node, .value = datum.value, .path = datum.path});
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
    const QString text = to_qt(printed.substr(0, most_bytes)) + (printed.size() > most_bytes ? "\n…" : "");
    if (text != output->toPlainText()) output->setPlainText(text);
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
  addTab(make_layers_tab(investigation), "Layers");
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

void Details::set_job_output(QWidget* output) {
  addTab(output, "Output");
  setTabVisible(job_tab, false);
}

void Details::show_job_output(bool shown) {
  shows_job_ = shown;
  setTabVisible(job_tab, shown);
  offer_tabs();
  if (shown) setCurrentIndex(job_tab);
}

void Details::offer_tabs() {
  const trace::Trace* trace = investigation_.has_result() ? &investigation_.trace() : nullptr;
  const trace::QueryId query = investigation_.query();
  const bool has_query = query != trace::QueryId::none;
  const int shown = currentIndex();
  setTabVisible(layers_tab, has_query);
  setTabVisible(probe_tab, trace != nullptr);
  setTabVisible(components_tab, trace != nullptr && has_components(*trace));
  setTabVisible(output_tab, trace != nullptr && !trace->run.output.empty() && !shows_job_);
  setCurrentIndex(isTabVisible(shown) ? shown : sources_tab);
}

void Details::choose_first_tab() {
  // A job's output is all there is to see at first, and the user may be reading it when the graph comes.
  if (shows_job_) return;
  const auto finding = investigation_.selection().finding;
  const std::string rule = finding ? investigation_.diagnosis().findings[*finding].rule : "";
  setCurrentIndex(rule == "vanishing-gradient" || rule == "exploding-gradient" ? layers_tab : sources_tab);
}

}  // namespace whygrad::gui
