#include "app/gui/panes/inspector.hpp"

#include <QAbstractItemView>
#include <QAction>
#include <QBoxLayout>
#include <QPushButton>
#include <QScrollBar>
#include <QTimer>

#include "app/gui/fixes/fix_card.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/graph/canvas.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/panes/inspector_parts.hpp"
#include "app/gui/panes/tensor_table.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/gui/state/probes.hpp"
#include "engine/analysis/dialects/phrases.hpp"
#include "engine/analysis/names.hpp"
#include "viz/graph/charts.hpp"
#include "viz/graph/explanation.hpp"
#include "viz/graph/places.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

constexpr int section_gap = 8;
constexpr const char* parameters_name = "Parameters";

// `when` names the steps that the section is of.
QString caption(const QString& title, const std::string& when = {}) {
  return "<b>" + escaped(title) + "</b>" +
         (when.empty() ? "" : colored("&nbsp; " + to_qt(when).replace(' ', QChar::Nbsp), theme().muted));
}

QString headline(const QString& markup) {
  return QString("<span style='font-size:%1pt'>").arg(code_font().pointSizeF() * 1.2) + markup + "</span>";
}

QString sentences(const std::vector<std::string>& lines) {
  QStringList markup;
  for (const std::string& line : lines) markup << sentence(line);
  return markup.join("<br>");
}

QString place_markup(const trace::Trace& trace, const trace::Location& location) {
  return escaped(to_qt(graph::place_text(trace, location)));
}

}  // namespace

Inspector::Inspector(Investigation& investigation, const Proofs& proofs, QList<QAction*> group_actions)
    : investigation_(investigation), proofs_(proofs), group_actions_(std::move(group_actions)) {
  setObjectName("Inspector");
  setAccessibleName("Inspector");
  setWidgetResizable(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

  // One change comes as several signals, and a click on a link must not delete the link.
  auto* soon = new QTimer(this);
  soon->setSingleShot(true);
  connect(soon, &QTimer::timeout, this, &Inspector::rebuild);
  const auto rebuild_soon = [soon] { soon->start(0); };
  connect(&investigation, &Investigation::inspection_changed, this, rebuild_soon);
  connect(&investigation, &Investigation::problem_changed, this, rebuild_soon);
  connect(&proofs, &Proofs::changed, this, [this, rebuild_soon] {
    if (investigation_.selection().finding) rebuild_soon();
  });
  connect(&investigation, &Investigation::query_changed, this, rebuild_soon);
  connect(&investigation, &Investigation::selection_changed, this, [this, rebuild_soon](Chooser chooser) {
    if (chooser != Chooser::rerun) {
      verticalScrollBar()->setValue(0);
      shows_long_lists_ = false;
      keeps_place_ = false;
    }
    rebuild_soon();
  });
  on_theme_change(this, rebuild_soon);
}

void Inspector::rebuild() {
  auto* page = new QFrame;
  page->setProperty("role", "page");
  page_ = new QVBoxLayout(page);
  page_->setContentsMargins(14, 14, 14, 14);
  page_->setSpacing(4);

  const auto* old_list = findChild<QAbstractItemView*>(parameters_name);
  const int list_position = old_list != nullptr && keeps_place_ ? old_list->verticalScrollBar()->value() : 0;
  links_.clear();
  if (!investigation_.has_result()) {
    page_->addWidget(placeholder("Findings and values are explained here once the model has run."), 1);
  } else {
    describe_selection();
    describe_run();
    page_->addStretch();
  }

  // Paragraphs learn their height only once they have a width, and the old position needs that height.
  const int position = verticalScrollBar()->value();
  const QWidget* focused = window()->focusWidget();
  const bool had_focus = widget() != nullptr && widget()->isAncestorOf(focused);
  const QString focused_name = had_focus && keeps_place_ ? focused->objectName() : QString();
  if (had_focus) setFocus();
  page->resize(viewport()->size());
  setWidget(page);
  if (auto* same = focused_name.isEmpty() ? nullptr : page->findChild<QWidget*>(focused_name))
    same->setFocus();
  QTimer::singleShot(0, page, [this, page, position, list_position] {
    verticalScrollBar()->setValue(position);
    if (const auto* list = page->findChild<QAbstractItemView*>(parameters_name))
      list->verticalScrollBar()->setValue(list_position);
  });
  keeps_place_ = true;
}

void Inspector::describe_selection() {
  const Selection& selection = investigation_.selection();
  const std::optional<trace::Inspection>& inspection = investigation_.inspection();
  graph::Facts facts = graph::StepFacts(investigation_.picture(), investigation_.view())
                           .of(selection.subject(), inspection ? &*inspection : nullptr);
  if (selection.finding && !facts.findings.empty()) {
    if (facts.findings.front().holds) {
      describe_finding(*selection.finding);
    } else {
      add_text(markup_of(facts.findings.front().text, links_));
    }
    facts.findings.erase(facts.findings.begin());
  }
  if (!facts.title.empty()) describe(facts);
}

void Inspector::describe_run() {
  const trace::Trace& trace = investigation_.trace();
  QStringList notices;
  for (const trace::Notice& notice : trace.run.notices) notices << sentence(notice.message);
  if (trace.run.interrupted()) notices << sentence("the program was stopped with Ctrl-C");
  if (trace.run.crashed() && investigation_.diagnosis().failure_explained) {
    notices << sentence("because of a finding, the program stopped with " +
                        report::exception_text(trace.run.failure->type, trace.run.failure->message));
  }
  if (trace.queries.empty() && !trace.run.failure) {
    notices << sentence(report::no_query_text(trace) + ", so nothing was checked: call " + "`" +
                        std::string(analysis::phrases(trace).query) + "`, or use the probe");
  }
  const std::vector<analysis::CoverageGap>& gaps = investigation_.diagnosis().coverage.gaps;
  if (investigation_.selection().finding && notices.isEmpty() && gaps.empty()) return;

  add_rule();
  add_text(headline("This run"));
  add_text(facts_table({{"Made by", {{trace.run.producer}}},
                        {"Ops", {{std::to_string(trace.nodes.size())}}},
                        {"Variables", {{std::to_string(trace.variables.size())}}},
                        {"Queries", {{std::to_string(trace.queries.size())}}}},
                       links_));
  add_section("Coverage", sentence(report::coverage_text(investigation_.examination())));
  for (const analysis::CoverageGap& gap : gaps)
    add_card("card", "Not checked",
             gap.help.empty() ? sentence(gap.message) : sentences({gap.message, gap.help}));
  for (const QString& notice : notices) add_card("card", "Note", notice);
}

void Inspector::describe_finding(std::size_t index) {
  const trace::Trace& trace = investigation_.trace();
  const analysis::Finding& finding = investigation_.diagnosis().findings[index];
  const bool answers_a_probe = found_by_probe(trace, finding);
  if (answers_a_probe)
    add_text(
        colored("The answer to your probe. The program itself never asks for this gradient.", theme().muted));
  add_text(headline(statement(finding.message.text())));
  add_explanation(index);
  add_section("Why", sentence(finding.reason));
  add_section("Why it is only a note", sentence(report::exemption_text(finding)));
  // Its figures stay those of the step in which it was found, whichever is shown.
  const bool is_of_another_step = finding.query != trace::QueryId::none &&
                                  trace.queries[finding.query].step != investigation_.scene()->step;
  const QString found_at =
      is_of_another_step ? QString(", as found at step %1").arg(trace.queries[finding.query].step) : "";
  add_section("Evidence" + found_at, sentences(finding.evidence));
  add_card("card", "Lost gradient" + found_at, statement(finding.lost));
  add_card(answers_a_probe ? "card" : "advice",
           answers_a_probe ? "If you want this gradient" : "How to fix it", sentence(finding.help));
  if (QWidget* fix = make_fix_card(trace, finding, proofs_)) {
    page_->addSpacing(section_gap / 2);
    page_->addWidget(fix);
  }

  const auto linked = [&](const std::vector<analysis::FurtherCut>& faults) {
    QStringList lines;
    for (const analysis::FurtherCut& fault : faults) {
      const QString title = escaped(to_qt(fault.rule)) + ", " + place_markup(trace, fault.location);
      lines << (fault.node == trace::NodeId::none ? title : link_to({.node = fault.node}, title, links_)) +
                   ": " + prose(to_qt(fault.message));
    }
    return lines.join("<br>");
  };
  add_section("Leads to", linked(finding.consequences));
  add_section("Also needs mending", linked(finding.also));
  QStringList related;
  for (const analysis::Label& other : finding.related) {
    related << colored(place_markup(trace, other.location) + ": ", theme().muted) + prose(to_qt(other.text));
  }
  add_section("Related", related.join("<br>"));
  std::vector<graph::Span> sources;
  for (std::size_t at = 0; at < finding.sources.size(); ++at) {
    sources.push_back(
        {.text = finding.sources[at],
         .kind = graph::Span::Kind::code,
         .link = graph::Subject{.value = finding.source_values[at], .path = finding.sources[at]}});
  }
  add_section("Affects", list_markup(sources, sources.size() > 3 ? "<br>" : ", ", 4));
  std::vector<graph::Span> path;
  for (const trace::ValueId value : finding.path) {
    graph::Span stop{.text = analysis::value_name(trace, value),
                     .kind = graph::Span::Kind::code,
                     .link = graph::Subject{.value = value}};
    // One call may be several ops with one name, and the last has its result.
    if (!path.empty() && path.back().text == stop.text) path.pop_back();
    path.push_back(std::move(stop));
  }
  if (path.size() > 1) add_section("Path", list_markup(path, " → ", 10));
  if (finding.inferred) add_text(colored("A link of this path was inferred, not observed.", theme().muted));
  add_section("Seen", statement(report::occurrence_text(finding)));
  add_section("Call stack", sentences(report::call_stack(trace, finding.frame)));
}

void Inspector::add_explanation(std::size_t finding) {
  const auto draw = [picture = investigation_.picture(), finding](double width) {
    return graph::explanation(picture.examination(), finding, std::max(width, 240.0));
  };
  if (!draw(0)) return;
  auto* canvas = new Canvas(true);
  canvas->setObjectName("Explanation");
  canvas->setAccessibleName("A picture of the fault");
  canvas->set_source([draw](QSizeF room) { return draw(room.width()).value_or(graph::Scene()); });
  page_->addSpacing(section_gap / 2);
  page_->addWidget(canvas);
}

// Of many, the first and the last few, and a link to the rest.
QString Inspector::list_markup(const std::vector<graph::Span>& entries, const QString& separator,
                               std::size_t most) {
  constexpr std::size_t fewest_folded = 4;  // a link that saves a line or two is not worth its click
  QStringList shown;
  const bool is_cut = entries.size() >= most + fewest_folded && !shows_long_lists_;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (is_cut && index == most / 2) {
      shown << QString("<a href='more:'>%1&nbsp;more</a>").arg(entries.size() - most);
      index = entries.size() - most / 2;
    }
    shown << markup_of({entries[index]}, links_);
  }
  return shown.join(colored(separator, theme().muted));
}

void Inspector::describe(const graph::Facts& facts) {
  add_rule();
  add_text(headline(path_markup(facts.title)) + "&nbsp; " +
           colored(to_qt(facts.kind).replace(' ', QChar::Nbsp), theme().muted));
  if (!facts.facts.empty()) add_text(facts_table(facts.facts, links_));

  if (!facts.remark.empty()) add_text(colored(escaped(to_qt(facts.remark)), theme().muted));
  add_parameters(facts.parameters);
  add_history(facts);
  if (!investigation_.selection().group.empty()) add_group_buttons();
  QStringList findings;
  for (const graph::FindingFacts& finding : facts.findings) findings << markup_of(finding.text, links_);
  add_section("Findings", findings.join("<br>"));
  for (const graph::FactSection& section : facts.sections) add_facts(section);
}

void Inspector::add_parameters(const graph::SourceList& list) {
  constexpr int most_rows = 5;
  if (list.sources.empty()) return;
  QStringList headings{"Name", "Gradient"};
  if (has_updates(list)) headings << "Update";
  std::vector<Row> rows;
  for (const graph::SourceFacts& source : list.sources) {
    rows.push_back({{.text = to_qt(source.name),
                     .look = Cell::Look::code,
                     .icon = status_icon(source.status),
                     .tooltip = to_qt(source.name + "\n" + source.type + "\n" + source.status.text)},
                    figure_cell(source.gradient, source.gradient_size)});
    if (headings.size() == 3) rows.back().push_back(update_cell(source));
  }
  page_->addSpacing(section_gap);
  add_text(caption(counted(std::ssize(rows), "parameter"), list.when));
  auto* table = new Table(parameters_name);
  table->stack_to_fit(3);
  table->make_dispensable(2);
  table->pick_only_on_click_or_enter();
  table->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  table->set_rows(headings, std::move(rows), {});
  table->fit_height(most_rows);
  connect(table, &Table::picked, this, [this, sources = list.sources](std::size_t row) {
    investigation_.select_subject(sources[row].subject);
  });
  page_->addWidget(table);
  if (!list.note.empty()) add_text(markup_of(list.note, links_));
}

void Inspector::add_history(const graph::Facts& facts) {
  constexpr double height = 110;
  if (facts.history_sources.empty()) return;
  auto* canvas = new Canvas(true);
  canvas->setObjectName("History");
  canvas->setAccessibleName("History of " + to_qt(facts.title));
  canvas->set_source([timeline = investigation_.picture().timeline(investigation_.view()),
                      sources = facts.history_sources, step = investigation_.scene()->step](QSizeF room) {
    return graph::history_chart(*timeline, sources, step, {room.width(), height}).scene;
  });
  connect(canvas, &Canvas::picked, this, [this](const graph::Item& datum) {
    if (datum.step) investigation_.show_step(*datum.step);
  });
  page_->addSpacing(section_gap);
  add_text(caption("History"));
  page_->addWidget(canvas);
}

void Inspector::add_facts(const graph::FactSection& section) {
  constexpr double histogram_height = 96;
  page_->addSpacing(section_gap);
  add_text(caption(to_qt(section.title), section.when));
  if (!section.facts.empty()) add_text(facts_table(section.facts, links_));
  if (!section.note.empty()) add_text(markup_of(section.note, links_));
  if (!section.tensor) return;
  const graph::TensorContents& tensor = *section.tensor;
  if (tensor.wants_histogram) {
    auto* histogram = new Canvas(true);
    histogram->setObjectName("Histogram");
    histogram->setAccessibleName("Histogram of " + to_qt(tensor.caption));
    histogram->set_source([tensor](QSizeF room) {
      return graph::histogram(tensor.contents, tensor.ink, {room.width(), histogram_height});
    });
    add_text(colored(escaped("Histogram: " + to_qt(tensor.caption)), theme().muted));
    page_->addWidget(histogram);
  }
  if (tensor.has_all_elements) page_->addWidget(make_tensor_table(tensor.shape, tensor.contents.elements));
}

void Inspector::add_group_buttons() {
  auto* buttons = new QHBoxLayout;
  for (QAction* action : std::as_const(group_actions_)) {
    if (!action->isEnabled()) continue;
    auto* button = new QPushButton(action->iconText());
    button->setObjectName(action->objectName());
    connect(button, &QPushButton::clicked, action, &QAction::trigger);
    buttons->addWidget(button);
  }
  buttons->addStretch();
  page_->addSpacing(section_gap / 2);
  page_->addLayout(buttons);
}

void Inspector::add_text(const QString& markup, QBoxLayout* into) {
  auto* paragraph = new Paragraph(markup);
  connect(paragraph, &Paragraph::anchorClicked, this, &Inspector::follow_link);
  (into != nullptr ? into : page_)->addWidget(paragraph);
}

void Inspector::add_section(const QString& title, const QString& markup) {
  if (markup.isEmpty()) return;
  page_->addSpacing(section_gap);
  add_text(caption(title) + "<br>" + markup);
}

void Inspector::add_card(const char* role, const QString& title, const QString& markup) {
  if (markup.isEmpty()) return;
  auto* card = new QFrame;
  card->setProperty("role", role);
  QBoxLayout* inside = stack(card, {});
  inside->setContentsMargins(12, 10, 12, 7);
  add_text(caption(title) + "<br>" + markup, inside);
  page_->addSpacing(section_gap / 2);
  page_->addWidget(card);
}

void Inspector::add_rule() {
  if (page_->count() == 0) return;
  auto* rule = new QFrame;
  rule->setProperty("role", "strip");
  rule->setFixedHeight(section_gap + 1);
  page_->addWidget(rule);
  page_->addSpacing(section_gap);
}

void Inspector::follow_link(const QUrl& link) {
  if (!investigation_.has_result()) return;
  if (link.scheme() == "more") {
    shows_long_lists_ = true;
    QTimer::singleShot(0, this, &Inspector::rebuild);
  } else if (const std::size_t index = link.path().toUInt(); index < links_.size()) {
    investigation_.select_subject(graph::Subject(links_[index]));
  }
}

}  // namespace whygrad::gui
