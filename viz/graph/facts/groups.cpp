#include <algorithm>
#include <set>

#include "engine/analysis/names.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/facts/describer.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/navigation.hpp"
#include "viz/graph/places.hpp"

// The facts of a layer, a function or any other group, with its parameters.
namespace whygrad::graph::describing {
namespace {

bool is_named_scope(const trace::Scope* scope) {
  return scope != nullptr &&
         (scope->kind == trace::ScopeKind::layer || scope->kind == trace::ScopeKind::function);
}

}  // namespace

void Describer::describe_group(Draft& draft, const Member& group) const {
  Facts& facts = draft.facts;
  const trace::Scope* scope = outline_->scope_of(group);
  const std::vector<BoxId> weights = weights_read_by(group);
  const analysis::ModelPart* module = module_at(outline_->path_of(group));
  draft.first = group.first;
  draft.last = group.last;
  facts.title = group_caption(*outline_, group).title;
  facts.kind = "group";
  if (is_named_scope(scope)) {
    facts.title = scope_title(outline_->group(group).scope);
    facts.kind = scope->kind == trace::ScopeKind::layer ? "layer" : "function";
    add_fact(facts.facts, "Class", {code(trace_.text(scope->type))});
  }
  if (scope != nullptr) {
    facts.location = trace_.location(scope->frame);
    add_fact(facts.facts, "Runs at", {words(place_text(trace_, facts.location))});
    add_fact(facts.facts, "Defined", {words(place_text(trace_, trace_.location(scope->declared)))});
  }
  add_fact(facts.facts, "Holds", {number(counted(graph_.ops_in(group.first, group.last), "op"))});
  add_parameters(draft, weights, module);

  const trace::ValueId result = outline_->value_of(group);
  if (result == trace::ValueId::none) return;
  facts.value = result;
  const std::string name = "output of " + facts.title;
  add_value_section(draft, result, drawn_step(), "Output", name);
  if (!facts.sections.empty()) {
    std::vector<Fact>& rows = facts.sections.back().facts;
    rows.insert(rows.begin(), {"Type", {number(analysis::type_text(trace_, result))}});
  }
  add_gradient_section(draft, result, "Gradient at its output", name);
}

bool Describer::describe_module(Draft& draft, const std::string& path) const {
  if (path.empty()) return false;
  const std::optional<Member> found = find_module(*outline_, path);
  if (found && found->is_group() && outline_->path_of(*found) == path) {
    describe_group(draft, *found);
  } else if (found && outline_->path_of(*found) == path) {
    describe_value(draft, graph_.node_of(found->first), graph_.boxes[found->first].result);
  } else if (const analysis::ModelPart* module = module_at(path)) {
    // A list of layers is never called itself, and neither is a layer that the model does not use.
    draft.facts.title = path;
    draft.facts.kind = "module";
    add_parameters(draft, {}, module);
  }
  return !draft.facts.title.empty();
}

void Describer::describe_leaves(Draft& draft, std::vector<BoxId> leaves) const {
  draft.facts.title = counted(leaves.size(), "input");
  draft.facts.kind = "group";
  Phrase others;
  for (const BoxId leaf : leaves) {
    if (is_weight(leaf) || graph_.boxes[leaf].result == trace::ValueId::none) continue;
    if (!others.empty()) others.push_back(muted(", "));
    others.push_back(value_link(graph_.boxes[leaf].result));
  }
  add_fact(draft.facts.facts, "Data", std::move(others));
  std::erase_if(leaves, [&](BoxId leaf) { return !is_weight(leaf); });
  add_parameters(draft, leaves, nullptr);
}

// A seed or a counter is a variable too.
bool Describer::is_weight(BoxId id) const {
  const Box& box = graph_.boxes[id];
  if (box.result == trace::ValueId::none) return false;
  const trace::Value& value = trace_.values[box.result];
  return value.variable == trace::VariableId::none ? box.source != nullptr && box.leaf
                                                   : value.domain == trace::Domain::floating;
}

std::vector<BoxId> Describer::weights_read_by(const Member& group) const {
  std::vector<BoxId> weights;
  std::set<std::pair<trace::VariableId, BoxId>> seen;
  for (const Link& link : graph_.links_into(group.first, group.last)) {
    if (!is_weight(link.from)) continue;
    const trace::VariableId variable = trace_.values[graph_.boxes[link.from].result].variable;
    if (seen.emplace(variable, variable == trace::VariableId::none ? link.from : no_box).second)
      weights.push_back(link.from);
  }
  return weights;
}

// Null unless some source's name begins with it.
const analysis::ModelPart* Describer::module_at(const std::string& path) const {
  const analysis::ModelPart* part = path.empty() ? nullptr : timeline_->find(path);
  return part == nullptr || part->is_source() ? nullptr : part;
}

// Those that it reads, and those of its module that it leaves unused.
void Describer::add_parameters(Draft& draft, const std::vector<BoxId>& weights,
                               const analysis::ModelPart* module) const {
  Facts& facts = draft.facts;
  std::vector<SourceFacts> unasked;
  for (const BoxId weight : weights) {
    const trace::ValueId value = graph_.boxes[weight].result;
    if (const StepSource* source = sources_.find(value)) {
      draft.sources.push_back(source);
      continue;
    }
    unasked.push_back({.name = box_title(graph_, weight),
                       .subject = {.value = value},
                       .type = analysis::type_text(trace_, value),
                       .status = muted("not a source"),
                       .gradient = muted("not asked for")});
  }
  const std::set<const StepSource*> read(draft.sources.begin(), draft.sources.end());
  for (const StepSource& source : sources_.all()) {
    if (module != nullptr && analysis::is_within(source.name(), module->path) && !read.contains(&source))
      draft.sources.push_back(&source);
  }
  std::ranges::stable_sort(draft.sources, {}, &StepSource::variable);
  if (draft.sources.empty() && unasked.empty()) return;

  facts.parameters = writer_.empty_list();
  analysis::SourceNumbers numbers;
  for (const StepSource* source : draft.sources) {
    facts.parameters.sources.push_back(writer_.row(*source));
    numbers.push_back(source->part->sources.front());
  }
  facts.parameters.sources.insert(facts.parameters.sources.end(), unasked.begin(), unasked.end());
  for (SourceFacts& row : facts.parameters.sources) {
    if (module != nullptr && row.name != module->path && analysis::is_within(row.name, module->path))
      row.name.erase(0, module->path.size() + 1);
  }

  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  if (writer_.has_several_steps()) facts.history_sources = std::move(numbers);
}

// The innermost layer or function around a box.
Phrase Describer::module_link(BoxId box) const {
  const std::vector<KeyedGroup> around = outline_->path_to(box);
  for (auto group = around.rbegin(); group != around.rend(); ++group) {
    if (is_named_scope(outline_->scope_of(group->member))) {
      return {code(scope_title(outline_->group(group->member).scope),
                   Subject{.group = group->key, .path = outline_->path_of(group->member)})};
    }
  }
  return {};
}

std::string Describer::scope_title(trace::ScopeId scope) const {
  return trace_.scopes[scope].kind == trace::ScopeKind::layer ? graph_.modules.title(scope)
                                                              : analysis::scope_path(trace_, scope);
}

}  // namespace whygrad::graph::describing
