#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/facts/describer.hpp"
#include "viz/graph/facts/registry.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/facts/tensors.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/places.hpp"

// The facts of one op, value or source.
namespace whygrad::graph::describing {

using trace::NodeId;
using trace::QueryId;
using trace::ValueId;

void Describer::describe_value(Draft& draft, NodeId node, ValueId value) const {
  if (trace_.values.contains(value)) {
    node = trace_.values[value].producer;
  } else if (trace_.nodes.contains(node)) {
    value = trace_.nodes[node].outputs.empty() ? ValueId::none : trace_.nodes[node].outputs[0];
  } else {
    return;
  }
  // `np.sum(gaps)` is two ops, and a finding blames the first: the step out to NumPy. That one's output is
  // only a copy of `gaps`, and bears the call's name for want of another.
  const BoxId box = value == ValueId::none ? graph_.box_of(node) : graph_.box_of(value);
  if (box != no_box && graph_.node_of(box) != node) {
    node = graph_.node_of(box);
    value = graph_.boxes[box].result;
  }
  draft.first = draft.last = box;

  // Only the version that the query asked about has its gradient, though the graph may show others. A weight
  // that was still frozen in the graph that is drawn has no such version.
  const bool is_other_version = box != no_box && graph_.boxes[box].source == nullptr;
  const StepSource* source = sources_.find(value);
  if (source != nullptr && (!is_other_version || source->drawn == ValueId::none))
    return describe_source(draft, *source, value);

  draft.facts.value = value;
  if (value != ValueId::none && trace_.values[value].variable != trace::VariableId::none) {
    draft.facts.title = analysis::value_name(trace_, value);
    describe_variable(draft, value);
  } else {
    describe_call(draft, node, value);
  }
  if (value == ValueId::none) return;

  if (box != no_box && graph_.boxes[box].target && shown_.borrows_graph()) {
    const analysis::Reading loss = timeline_->loss(sources_.period());
    draft.facts.sections.push_back({.title = "Loss",
                                    .when = writer_.when(loss.steps),
                                    .note = reading_phrase(loss, analysis::Measure::loss)});
  }
  const std::string name = draft.facts.title;
  if (box == no_box && shown_.graph != QueryId::none) {
    // Nothing says to which step it belongs.
    add_value_section(draft, value, std::nullopt, "Value", name);
    draft.facts.sections.push_back(
        {.title = "Gradient", .note = {muted("This value has no part in the query and the step shown.")}});
    return;
  }
  add_value_section(draft, value, drawn_step(), "Value", name);
  add_gradient_section(draft, value, "Gradient", name);
}

void Describer::describe_source(Draft& draft, const StepSource& source, ValueId chosen) const {
  Facts& facts = draft.facts;
  const ValueId drawn = source.drawn == ValueId::none ? chosen : source.drawn;
  draft.sources = {&source};
  draft.first = draft.last = graph_.box_of(drawn);
  if (trace_.values.contains(drawn)) {
    if (source.variable == trace::VariableId::none) {
      describe_call(draft, trace_.values[drawn].producer, drawn);
    } else {
      describe_variable(draft, drawn);
    }
    facts.value = drawn;
  }
  facts.title = source.name();
  if (source.variable == trace::VariableId::none) facts.kind = "source";
  add_fact(facts.facts, "Status", {writer_.row(source).status});
  if (writer_.has_several_steps()) facts.history_sources = source.part->sources;

  const trace::Inspection* inspection = shown_.borrows_graph() ? nullptr : inspection_of(draft, drawn);
  if (facts.value != ValueId::none) {
    // A watched step shows a weight's value only if a version of it was made for that step.
    const ValueId own = source.identity->value;
    const bool is_fresh =
        shown_.borrows_graph() && source.verdict != nullptr && own != drawn &&
        trace_.values[own].stats.measured() && trace::row(shown_.query) > 0 &&
        trace_.values[own].producer >= trace_.queries[QueryId(trace::row(shown_.query) - 1)].moment;
    if (is_fresh) {
      add_value_section(draft, own, shown_.step, "Value", facts.title);
    } else if (draft.first != no_box) {
      add_value_section(draft, drawn, drawn_step(), "Value", facts.title);
    }
  }
  facts.sections.push_back(writer_.gradient_section(
      source, inspection != nullptr && inspection->gradient ? &*inspection->gradient : nullptr));
  add_lost_gradient(draft, drawn, facts.title);
  if (std::optional<FactSection> update = writer_.update_section(source))
    facts.sections.push_back(std::move(*update));
  // What is of the shown step comes first.
  if (shown_.borrows_graph()) {
    std::stable_partition(facts.sections.begin(), facts.sections.end(),
                          [](const FactSection& section) { return section.title != "Value"; });
  }
}

void Describer::describe_variable(Draft& draft, ValueId value) const {
  Facts& facts = draft.facts;
  const trace::Variable& variable = trace_.variables[trace_.values[value].variable];
  const trace::Node& maker = trace_.producer(value);
  facts.kind = variable_kind(trace_, trace_.values[value].variable);
  facts.location = trace_.location(variable.frame);
  add_fact(facts.facts, "Type", {number(analysis::type_text(trace_, value))});
  if (const BoxId box = graph_.box_of(value); box != no_box && graph_.boxes[box].first_user != no_box)
    add_fact(facts.facts, "Used in", module_link(graph_.boxes[box].first_user));
  add_fact(facts.facts, "Made at", {words(place_text(trace_, facts.location))});
  // A recorder sees that a weight has changed only when it is next read.
  if (maker.role != trace::Role::variable && maker.call != trace::Symbol::empty) {
    add_fact(
        facts.facts, "Written by",
        {code(trace_.text(maker.call)), words(with_place("", ", ", trace_, trace_.location(maker.frame)))});
  }
}

void Describer::describe_call(Draft& draft, NodeId id, ValueId value) const {
  constexpr std::size_t most_inputs = 100;
  Facts& facts = draft.facts;
  const trace::Node& node = trace_.nodes[id];
  const BoxId box = value == ValueId::none ? graph_.box_of(id) : graph_.box_of(value);
  const std::string call = analysis::op_name(trace_, node);
  const std::string& op = trace_.text(node.op);
  facts.title = value == ValueId::none ? call : value_link(value).text;
  facts.kind = node.role == trace::Role::constant ? "constant"
               : node.role == trace::Role::host   ? "host op"
                                                  : "op";
  facts.location = trace_.location(node.frame);

  std::vector<ValueId> inputs;
  if (box == no_box) {
    for (const trace::Edge& edge : node.inputs) inputs.push_back(edge.from);
  } else {
    for (const Link& link : graph_.links_into(box, box)) inputs.push_back(link.value);
  }
  std::set<ValueId> seen;
  std::erase_if(inputs, [&](ValueId input) { return !seen.insert(input).second; });
  Phrase links;
  for (std::size_t index = 0; index < std::min(inputs.size(), most_inputs); ++index) {
    if (index > 0) links.push_back(muted(", "));
    links.push_back(value_link(inputs[index]));
  }
  if (inputs.size() > most_inputs)
    links.push_back(muted(fmt::format(" and {} more", inputs.size() - most_inputs)));

  add_fact(facts.facts, "Op", {code(call), muted(call.ends_with(op) ? "" : " " + op)});
  if (value != ValueId::none) add_fact(facts.facts, "Type", {number(analysis::type_text(trace_, value))});
  add_fact(facts.facts, "Inputs", std::move(links));
  add_fact(facts.facts, "Inside",
           box == no_box ? Phrase{code(analysis::scope_path(trace_, node.scope))} : module_link(box));
  add_fact(facts.facts, "Made at", {words(place_text(trace_, facts.location))});
  add_fact(facts.facts, "Registry", {words(std::string(registry::state_of(node)))});
}

void Describer::add_value_section(Draft& draft, ValueId value, std::optional<std::int64_t> step,
                                  const std::string& title, const std::string& name) const {
  const trace::Value& described = trace_.values[value];
  if (described.home == trace::Home::state || described.domain == trace::Domain::text) return;
  FactSection section{.title = title, .when = step ? writer_.when({*step, *step}) : ""};
  add_figures(section, trace_, described.stats, true);
  if (const trace::Inspection* inspection = inspection_of(draft, value);
      inspection != nullptr && inspection->data)
    add_contents(section, name, Ink::data, described.shape, described.stats, *inspection->data);
  draft.facts.sections.push_back(std::move(section));
}

void Describer::add_gradient_section(Draft& draft, ValueId value, const std::string& title,
                                     const std::string& name) const {
  if (!graph_.gradients) return;
  const trace::Query& query = trace_.queries[shown_.graph];
  FactSection section{.title = title, .when = writer_.when({query.step, query.step})};
  if (const std::optional<trace::Stats> gradient = graph_.gradients->gradient(value)) {
    add_figures(section, trace_, *gradient, false);
    if (!gradient->measured()) section.note = {muted("One arrives, but its size was not measured.")};
    if (const trace::Inspection* found = inspection_of(draft, value); found != nullptr && found->gradient) {
      add_contents(section, "gradient of " + name, Ink::gradient, trace_.values[value].shape, *gradient,
                   *found->gradient);
    }
  } else if (graph_.box_of(value) == no_box) {
    section.note = {muted("None: the target does not depend on it.")};
  } else if (query.error) {
    section.note = {words("None had arrived when the query raised.")};
  } else if (graph_.gradients->starved(value)) {
    section.note = {words("None arrives.")};
  } else if (!query.measured) {
    section.note = {muted("Not measured: this query tells connectivity only.")};
  } else if (std::find(query.targets.begin(), query.targets.end(), value) != query.targets.end()) {
    section.note = {muted("This is the target, where the backward pass begins.")};
  } else {
    section.note = {muted("None: no source of this query needs one here.")};
  }
  draft.facts.sections.push_back(std::move(section));
}

void Describer::add_lost_gradient(Draft& draft, ValueId value, const std::string& name) const {
  for (const trace::LostGradient& lost : trace_.evidence.lost_gradients) {
    if (lost.query != shown_.query || lost.source.value != value || !lost.source.gradient) continue;
    FactSection section{.title = "Lost gradient", .when = writer_.when({shown_.step, shown_.step})};
    add_figures(section, trace_, *lost.source.gradient, false);
    section.note.push_back(
        muted(section.note.empty() ? "Had the cut passed it on." : ", had the cut passed it on"));
    add_contents(section, "lost gradient of " + name, Ink::gradient, lost.source.gradient_shape,
                 *lost.source.gradient, {lost.source.elements});
    draft.facts.sections.push_back(std::move(section));
  }
}

const trace::Inspection* Describer::inspection_of(const Draft& draft, ValueId value) const {
  const auto matches = [&](const trace::Inspection& inspection) {
    return inspection.value == value && inspection.query == shown_.graph;
  };
  if (draft.inspection != nullptr && matches(*draft.inspection)) return draft.inspection;
  const std::vector<trace::Inspection>& known = trace_.evidence.inspections;
  const auto found = std::find_if(known.begin(), known.end(), matches);
  return found == known.end() ? nullptr : &*found;
}

// By the name on its box, unless that box has several results.
Span Describer::value_link(ValueId value) const {
  const BoxId box = graph_.box_of(value);
  const bool fills_box = box != no_box &&
                         (graph_.boxes[box].source != nullptr || graph_.op_of(box).outputs.size() == 1) &&
                         graph_.boxes[box].result == value;
  return code(fills_box ? box_title(graph_, box) : analysis::value_name(trace_, value),
              Subject{.value = value});
}

}  // namespace whygrad::graph::describing
