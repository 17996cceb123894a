#include "viz/graph/facts/describer.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/views/finding_steps.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::graph {
namespace describing {

using analysis::Finding;
using trace::QueryId;

Describer::Describer(const Picture& picture, const View& view)
    : picture_(picture),
      shown_(picture.shown(view)),
      outline_(picture.outline(view)),
      timeline_(picture.timeline(view)),
      examination_(picture_.examination()),
      trace_(*examination_.trace),
      graph_(outline_->graph),
      sources_(examination_, *timeline_, shown_) {
  for (const Finding& finding : examination_.diagnosis.findings)
    holds_.push_back(analysis::holds_at(examination_, finding, shown_.graph, shown_.step));
}

std::int64_t Describer::drawn_step() const {
  return shown_.graph == QueryId::none ? 0 : trace_.queries[shown_.graph].step;
}

Facts Describer::describe(const Subject& subject, const trace::Inspection* inspection) const {
  Draft draft{.inspection = inspection};
  const KeyedGroup group = subject.group.empty() ? KeyedGroup() : outline_->find(subject.group);
  // Two weights may share a name, and then the value tells them apart.
  const BoxId box = graph_.box_of(subject.value);
  const bool value_has_path = box != no_box && outline_->path_of({box, box}) == subject.path;
  const StepSource* source = sources_.find(subject.value);
  if (source == nullptr || source->name() != subject.path) source = sources_.find(subject.path);

  if (!subject.group.empty() && group.key == subject.group) {
    describe_group(draft, group.member);
  } else if (const std::vector<BoxId> leaves = boxes_of(subject.nodes); leaves.size() > 1) {
    describe_leaves(draft, leaves);
  } else if (!value_has_path && source != nullptr && !subject.path.empty()) {
    describe_source(draft, *source, source->identity->value);
  } else if (value_has_path || !describe_module(draft, subject.path)) {
    describe_value(draft, subject.node, subject.value);
  }
  add_findings(draft, subject.finding);
  if (!draft.facts.title.empty() && shown_.borrows_graph()) {
    draft.facts.remark = fmt::format(
        "The ops of {} were not recorded. The graph and the values inside it are those of step {}.",
        analysis::steps_text(sources_.period()), drawn_step());
  }
  return std::move(draft.facts);
}

// One node may have made many weights, and one box may hold many nodes.
std::vector<BoxId> Describer::boxes_of(const std::vector<trace::NodeId>& nodes) const {
  std::vector<BoxId> boxes;
  for (const trace::NodeId node : nodes) {
    for (BoxId box = graph_.box_of(node); box < graph_.boxes.size() && graph_.nodes_of(box).front() <= node;
         ++box) {
      if (boxes.empty() || boxes.back() < box) boxes.push_back(box);
    }
  }
  return boxes;
}

void Describer::add_findings(Draft& draft, std::optional<std::size_t> selected) const {
  const std::vector<Finding>& findings = examination_.diagnosis.findings;
  std::set<std::size_t> concerning;
  if (draft.first != no_box) {
    for (const auto& [finding, box] : graph_.finding_boxes) {
      if (draft.first <= box && box <= draft.last) concerning.insert(finding);
    }
    for (auto mark = graph_.marks.lower_bound(draft.first); mark != graph_.marks.upper_bound(draft.last);
         ++mark) {
      if (const std::optional<std::size_t> finding = mark->second.finding) concerning.insert(*finding);
    }
  }
  const std::set<const StepSource*> own(draft.sources.begin(), draft.sources.end());
  for (std::size_t index = 0; index < findings.size() && !own.empty(); ++index) {
    const std::vector<trace::ValueId>& named = findings[index].source_values;
    if (std::any_of(named.begin(), named.end(),
                    [&](trace::ValueId value) { return own.contains(sources_.find(value)); }))
      concerning.insert(index);
  }

  const auto add = [&](std::size_t index) {
    const Finding& finding = findings[index];
    const bool is_fault =
        finding.severity != analysis::Severity::note &&
        (finding.query == QueryId::none || trace_.queries[finding.query].kind != trace::QueryKind::probe);
    const Tone tone = !is_fault                                       ? Tone::plain
                      : finding.severity == analysis::Severity::error ? Tone::error
                                                                      : Tone::warning;
    Phrase text{{finding.rule, Span::Kind::words, tone, Subject{.finding = index}}, words(": ")};
    for (const analysis::TextSpan& span : finding.message.spans())
      text.push_back(span.is_code ? code(span.text) : words(span.text));
    draft.facts.findings.push_back({index, true, std::move(text)});
  };
  if (selected && *selected < findings.size()) {
    concerning.erase(*selected);
    if (holds_[*selected]) {
      add(*selected);
    } else {
      draft.facts.findings.push_back({*selected, false, where_it_holds(*selected)});
    }
  }
  for (const std::size_t index : concerning) {
    if (holds_[index]) add(index);
  }
}

Phrase Describer::where_it_holds(std::size_t index) const {
  const Finding& finding = examination_.diagnosis.findings[index];
  Phrase text{{finding.rule, Span::Kind::words, Tone::plain, Subject{.finding = index}}};
  const std::int64_t first =
      finding.first_step.value_or(finding.query == QueryId::none ? 0 : trace_.queries[finding.query].step);
  if (analysis::holds_at(examination_, finding, shown_.graph, first)) {
    text.push_back(muted(fmt::format(" was found at step {}, and is not known to hold at {}.", first,
                                     analysis::steps_text(sources_.period()))));
  } else if (finding.query == QueryId::none) {
    text.push_back(muted(" is about the program's own training, not about this probe."));
  } else if (trace_.queries[finding.query].kind == trace::QueryKind::probe) {
    text.push_back(muted(" is the answer to a probe, not about the query shown."));
  } else {
    const trace::Location asked = trace_.location(trace_.queries[finding.query].frame);
    text.push_back(muted(with_place(" was found in another query", ", at ", trace_, asked) + "."));
  }
  return text;
}

SourceList Describer::list_sources() const {
  constexpr std::size_t most_in_order = 16;
  std::vector<const StepSource*> ordered;
  for (const StepSource& source : sources_.all()) ordered.push_back(&source);
  // A backward pass meets its leaves in no order that a reader would expect.
  if (shown_.graph != QueryId::none && trace_.queries[shown_.graph].kind == trace::QueryKind::backward) {
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](const StepSource* a, const StepSource* b) { return a->variable < b->variable; });
  }
  if (ordered.size() > most_in_order) {
    std::set<std::string_view> named;
    for (const Finding& finding : examination_.diagnosis.findings)
      named.insert(finding.sources.begin(), finding.sources.end());
    std::stable_partition(ordered.begin(), ordered.end(),
                          [&](const StepSource* source) { return named.contains(source->name()); });
  }
  SourceList list = sources_.empty_list();
  for (const StepSource* source : ordered) list.sources.push_back(sources_.row(*source));
  return list;
}

}  // namespace describing

Subject subject_of(const Item& item) {
  Subject subject{.node = item.node, .value = item.value, .group = item.group, .path = item.path};
  // A closed group wears the mark of a finding inside it, but choosing the group is not choosing the finding.
  if (item.kind != ItemKind::closed_group && item.kind != ItemKind::open_group)
    subject.finding = item.finding;
  if (item.kind == ItemKind::box && item.nodes.size() > 1) subject.nodes = item.nodes;
  return subject;
}

std::string plain_text(const Phrase& phrase) {
  std::string text;
  for (const Span& span : phrase) text += span.text;
  return text;
}

StepFacts::StepFacts(const Picture& picture, const View& view)
    : describer_(std::make_shared<describing::Describer>(picture, view)) {}

Facts StepFacts::of(const Subject& subject, const trace::Inspection* inspection) const {
  return describer_->describe(subject, inspection);
}

SourceList StepFacts::sources() const { return describer_->list_sources(); }

}  // namespace whygrad::graph
