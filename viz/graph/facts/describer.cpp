#include "viz/graph/facts/describer.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/views/finding_steps.hpp"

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
      sources_(examination_, *timeline_, shown_),
      writer_(examination_, *timeline_, shown_, sources_) {
  for (const Finding& finding : examination_.diagnosis.findings)
    holds_.push_back(analysis::holds_at(examination_, finding, shown_.graph, shown_.step));
}

std::int64_t Describer::drawn_step() const {
  return shown_.graph == QueryId::none ? 0 : trace_.queries[shown_.graph].step;
}

Facts Describer::describe(const Subject& subject, const trace::Inspection* inspection) const {
  Draft draft{.inspection = inspection};
  const KeyedGroup group = subject.group.empty() ? KeyedGroup() : outline_->find(subject.group);
  // A variable that is no source may have a source's name, and then the value tells them apart.
  const BoxId box = graph_.box_of(subject.value);
  const bool value_has_path = box != no_box && outline_->path_of({box, box}) == subject.path;
  const StepSource* source = sources_.find(subject.path);

  if (!subject.group.empty() && group.key == subject.group) {
    describe_group(draft, group.member);
  } else if (const std::vector<BoxId> leaves = graph_.boxes_of(subject.nodes); leaves.size() > 1) {
    describe_leaves(draft, leaves);
  } else if (!value_has_path && source != nullptr) {
    describe_source(draft, *source, source->identity->value);
  } else if (value_has_path || !describe_module(draft, subject.path)) {
    describe_value(draft, subject.node, subject.value);
  }
  add_findings(draft, subject.finding);
  if (!draft.facts.title.empty() && shown_.borrows_graph()) {
    draft.facts.remark = fmt::format(
        "The ops of {} were not recorded. The graph and the values inside it are those of step {}.",
        analysis::steps_text(sources_.period()), drawn_step());
    if (timeline_->has_totals)
      draft.facts.remark += " A source shows all of its .grad, not one pass's share.";
  }
  return std::move(draft.facts);
}

SourceList Describer::list_sources() const {
  constexpr std::size_t most_in_order = 16;
  std::vector<const StepSource*> ordered;
  for (const StepSource& source : sources_.all()) ordered.push_back(&source);
  // A backward pass meets its leaves in no order that a reader would expect.
  if (shown_.graph != QueryId::none && trace_.queries[shown_.graph].kind == trace::QueryKind::backward) {
    std::ranges::stable_sort(ordered, {}, &StepSource::variable);
  }
  if (ordered.size() > most_in_order) {
    std::set<std::string_view> named;
    for (const Finding& finding : examination_.diagnosis.findings)
      named.insert(finding.sources.begin(), finding.sources.end());
    std::stable_partition(ordered.begin(), ordered.end(),
                          [&](const StepSource* source) { return named.contains(source->name()); });
  }
  SourceList list = writer_.empty_list();
  for (const StepSource* source : ordered) list.sources.push_back(writer_.row(*source));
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
