#include "app/gui/panes/probe_tab.hpp"

#include <QBoxLayout>
#include <QPushButton>
#include <QScrollArea>
#include <map>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/investigation.hpp"
#include "engine/analysis/gradient_map.hpp"
#include "engine/analysis/names.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* probe_introduction =
    "A probe asks for the gradient of any value with respect to any other, as if one tape had watched and "
    "recorded everything. Choose named values here, or right-click any box in the graph.";

trace::ValueId chosen_value(const Choice& choice) {
  return static_cast<trace::ValueId>(choice.currentData().toUInt());
}

// The newest value of each variable, and of each name and line, at the time of a query.
std::vector<trace::ValueId> named_values(const trace::Trace& trace, trace::QueryId query) {
  const trace::Moment end = query == trace::QueryId::none ? trace.now() : trace.queries[query].moment;
  std::map<std::tuple<trace::VariableId, trace::Symbol, int>, trace::ValueId> newest;
  for (const trace::ValueId id : trace.values.ids()) {
    const trace::Value& value = trace.values[id];
    if (value.producer >= end) break;
    if (value.variable != trace::VariableId::none) {
      newest[{value.variable, trace::Symbol::empty, 0}] = id;
    } else if (value.name != trace::Symbol::empty) {
      newest[{value.variable, value.name, trace.location(trace.producer(id).frame).span.line}] = id;
    }
  }
  std::vector<trace::ValueId> values;
  values.reserve(newest.size());
  for (const auto& entry : newest) values.push_back(entry.second);
  std::sort(values.begin(), values.end());
  return values;
}

QStringList cuts_on_the_way(const trace::Trace& trace, trace::QueryId query, trace::ValueId source) {
  const analysis::GradientMap map(trace, query, {source});
  QStringList cuts;
  for (const trace::NodeId id : map.nodes()) {
    const trace::Node& node = trace.nodes[id];
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      const analysis::Crossing crossing = map.crossing(id, input);
      if (crossing.kind != analysis::Crossing::Kind::cut || !crossing.cut) continue;
      const std::string cut =
          std::string(rule_name(*crossing.cut)) + " at `" + analysis::op_name(trace, node) + "`";
      cuts << to_qt(graph::with_place(cut, ", ", trace, trace.location(node.frame)));
    }
  }
  cuts.removeDuplicates();
  return cuts;
}

QString probe_verdict(const analysis::SourceVerdict& source, bool has_cuts) {
  using analysis::Status;
  if (source.status == Status::none)
    return has_cuts ? "Data flows, but no gradient comes back" : "Not connected";
  if (source.status == Status::zero) return "Connected, but the gradient is zero";
  if (source.status == Status::non_finite) return "Connected, but the gradient is not finite";
  return has_cuts || source.status == Status::partial ? "Connected by some paths, and cut on others"
                                                      : "Connected";
}

QString probe_answer(const analysis::Examination& examination, trace::QueryId id) {
  const trace::Trace& trace = *examination.trace;
  const trace::Query& query = trace.queries[id];
  const analysis::SourceVerdict& source = examination.diagnosis.queries[trace::row(id)].sources.front();
  const QStringList cuts = cuts_on_the_way(trace, id, source.value);
  const QString target_name = to_qt(analysis::value_name(trace, query.targets.front()));

  QStringList lines;
  if (query.error) {
    lines << to_qt("A query like this would raise " + query.error->type + ": " + query.error->message);
  } else if (source.status == analysis::Status::none && cuts.isEmpty()) {
    lines << QString("`%1` is not computed from `%2`.").arg(target_name, to_qt(source.name));
  } else if (source.gradient && source.gradient->measured() && !source.gradient->non_finite()) {
    const bool is_scalar = source.gradient->size == 1;
    lines << QString("The gradient of `%1` with respect to `%2` %3 %4.")
                 .arg(target_name, to_qt(source.name), is_scalar ? "is" : "has norm",
                      to_qt(trace::number_text(is_scalar ? source.gradient->mean : source.gradient->norm)));
  }
  for (const QString& cut : cuts) lines << "Cut: " + cut;
  if (!query.measured) lines << "A saved trace cannot be run again, so this tells connectivity only.";
  // A probe is a question, so no answer to it has the colour of a fault.
  return "<b>" + (query.error ? "No gradient can be computed" : probe_verdict(source, !cuts.isEmpty())) +
         "</b><br>" + prose(lines.join('\n'));
}

}  // namespace

ProbeTab::ProbeTab(Investigation& investigation)
    : investigation_(investigation),
      target_(new Choice("Target")),
      source_(new Choice("Source")),
      ask_(new QPushButton("Probe")),
      answer_(new Paragraph) {
  target_->setObjectName("Probe target");
  source_->setObjectName("Probe source");
  answer_->setObjectName("Probe answer");
  ask_->setObjectName("Probe");
  ask_->setProperty("role", "primary");
  auto* bar = new Bar("strip");
  bar->add(label("Target", "muted"));
  bar->add(target_, 1);
  bar->add(label("Source", "muted"));
  bar->add(source_, 1);
  bar->add(ask_);
  auto* page = new QFrame;
  page->setProperty("role", "page");
  QBoxLayout* column = stack(page, {answer_});
  column->setContentsMargins(12, 12, 12, 12);
  column->addStretch();
  auto* scroller = new QScrollArea;
  scroller->setWidget(page);
  scroller->setWidgetResizable(true);
  scroller->setFocusPolicy(Qt::NoFocus);
  stack(this, {bar, scroller});

  connect(ask_, &QPushButton::clicked, this, &ProbeTab::ask);
  connect(&investigation, &Investigation::result_changed, this, [this] {
    listed_ = false;
    answered_ = trace::QueryId::none;
    if (isVisible()) list_values();
  });
  connect(&investigation, &Investigation::probed, this, [this](trace::QueryId query) {
    const trace::Query& probe = investigation_.trace().queries[query];
    set_target(probe.targets.front());
    set_source(probe.sources.front().value);
    answered_ = query;
    show_answer();
  });
  on_theme_change(this, [this] { show_answer(); });
}

void ProbeTab::set_target(trace::ValueId value) { choose(*target_, value); }

void ProbeTab::set_source(trace::ValueId value) { choose(*source_, value); }

void ProbeTab::showEvent(QShowEvent* /*event*/) { list_values(); }

void ProbeTab::list_values() {
  if (std::exchange(listed_, true)) return;
  target_->clear();
  source_->clear();
  if (investigation_.has_result()) {
    const trace::Trace& trace = investigation_.trace();
    const trace::QueryId query = investigation_.query();
    for (const trace::ValueId value : named_values(trace, query)) add_value(value);
    target_->setCurrentIndex(target_->count() - 1);
    if (query != trace::QueryId::none) {
      if (const auto& targets = trace.queries[query].targets; !targets.empty()) set_target(targets.front());
      if (const auto& sources = trace.queries[query].sources; !sources.empty())
        set_source(sources.front().value);
    }
  }
  ask_->setEnabled(target_->count() > 0);
  show_answer();
}

void ProbeTab::add_value(trace::ValueId value) {
  const trace::Trace& trace = investigation_.trace();
  const QString text = to_qt(graph::with_place(analysis::value_name(trace, value), " · ", trace,
                                               trace.location(trace.producer(value).frame)));
  for (Choice* choice : {target_, source_}) choice->addItem(text, static_cast<uint>(value));
}

void ProbeTab::choose(Choice& choice, trace::ValueId value) {
  if (!investigation_.has_result() || !investigation_.trace().values.contains(value)) return;
  list_values();
  if (choice.findData(static_cast<uint>(value)) < 0) add_value(value);
  choice.setCurrentIndex(choice.findData(static_cast<uint>(value)));
  ask_->setEnabled(true);
}

void ProbeTab::ask() { investigation_.probe(chosen_value(*target_), chosen_value(*source_)); }

void ProbeTab::show_answer() {
  answer_->set_markup(answered_ == trace::QueryId::none
                          ? colored(probe_introduction, theme().muted)
                          : probe_answer(investigation_.examination(), answered_));
}

}  // namespace whygrad::gui
