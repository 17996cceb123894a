#include "app/gui/compare/compared_run_pane.hpp"

#include <QBoxLayout>
#include <utility>

#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "viz/graph/places.hpp"
#include "viz/report/marked_line.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {

ComparedRunPane::ComparedRunPane(const QString& title)
    : name_(new ElidedLabel("")),
      place_(new ElidedLabel("muted")),
      code_(new ElidedLabel("")),
      graph_(new GraphPane(investigation_)) {
  setObjectName(title);
  auto* heading = new Bar;
  heading->add(label(title, "title"));
  heading->add(name_, 1);
  auto* line = new Bar("footer");
  code_->setObjectName("Code");
  code_->setFont(code_font());
  place_->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Preferred);
  line->add(place_);
  line->add(code_, 1);
  stack(this, {heading, graph_, line})->setStretchFactor(graph_, 1);

  // The graph's pane has to take in a new result before it is sent anywhere.
  connect(&investigation_, &Investigation::selection_changed, this, [this](Chooser chooser) {
    show_source_line();
    if (chooser == Chooser::opening) arrive();
  });
  // Another query's graph is framed afresh, which may leave the place out of sight.
  connect(&investigation_, &Investigation::scene_changed, this, [this] {
    const std::optional<std::size_t> item = graph_->view().selected();
    if (std::exchange(is_on_the_way_, false) && item) graph_->view().bring_into_view(*item);
  });
}

// The graph's pane refers to the investigation, which goes before a widget's children do.
ComparedRunPane::~ComparedRunPane() { delete graph_; }

void ComparedRunPane::set_run(compare::ComparedRun run) {
  run_ = std::move(run);
  process_.reset();
  wanted_.reset();
}

void ComparedRunPane::show_waiting(const QString& sentence) {
  set_run({});
  investigation_.close();
  investigation_.set_waiting(sentence);
}

void ComparedRunPane::go_to(const compare::Place& place) {
  wanted_ = place;
  if (std::exchange(process_, place.process) == place.process) return arrive();
  const analysis::Examination& process = run_.processes[place.process];
  name_->setText(to_qt(report::input_title(process)));
  investigation_.close();
  investigation_.show_newer(session::Session::adopting(process, {}), false);
}

void ComparedRunPane::hide_source_line() { code_->parentWidget()->hide(); }

void ComparedRunPane::arrive() {
  if (!wanted_ || !investigation_.has_result()) return;
  const compare::Place place = *wanted_;
  wanted_.reset();
  is_on_the_way_ = true;
  if (!investigation_.view().root.empty()) investigation_.show_group_alone({});
  investigation_.show_query(place.query);
  if (place.finding) return investigation_.select_finding(*place.finding);
  if (place.node != trace::NodeId::none && !place.is_in_update) {
    investigation_.select_subject({.node = place.node});
  } else {
    investigation_.select_subject({.path = place.source});
  }
  if (place.step) investigation_.show_step(*place.step);
}

void ComparedRunPane::show_source_line() {
  place_->clear();
  code_->clear();
  if (!investigation_.has_result()) return;
  const trace::Trace& trace = investigation_.trace();
  const trace::Location at = location_of(investigation_.examination(), investigation_.selection());
  if (!at.known()) return;
  place_->setText(to_qt(graph::place_text(trace, at)));
  code_->setText(
      to_qt(report::marked_line(trace.source_line(at.file, at.span.line), at.span.line, at.span).text())
          .trimmed());
}

}  // namespace whygrad::gui
