#include "engine/analysis/depth_profile.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/names.hpp"

namespace whygrad::analysis {
namespace {

// The scope that makes an op part of a stage: the innermost layer, or a time step inside one.
ScopeId stage_scope(const Trace& trace, ScopeId scope) {
  ScopeId iteration = ScopeId::none;
  for (; scope != ScopeId::none; scope = trace.scopes[scope].parent) {
    const ScopeKind kind = trace.scopes[scope].kind;
    if (kind == ScopeKind::iteration && iteration == ScopeId::none) iteration = scope;
    if (kind == ScopeKind::layer) return iteration == ScopeId::none ? scope : iteration;
  }
  return ScopeId::none;
}

std::vector<const Gradient*> gradients_in_forward_order(const Query& query) {
  std::vector<const Gradient*> gradients;
  for (const BackwardStep& step : query.steps) {
    for (const Gradient& incoming : step.incoming) {
      if (incoming.stats.measured() && !is_scaled_target(query, incoming.value))
        gradients.push_back(&incoming);
    }
  }
  std::sort(gradients.begin(), gradients.end(),
            [](const Gradient* a, const Gradient* b) { return a->value < b->value; });
  return gradients;
}

// Of the innermost loop around a value.
std::optional<std::uint32_t> iteration_of(const Trace& trace, ValueId value) {
  for (ScopeId scope = trace.producer(value).scope; scope != ScopeId::none;
       scope = trace.scopes[scope].parent) {
    if (trace.scopes[scope].kind == ScopeKind::iteration) return trace.scopes[scope].iteration;
  }
  return std::nullopt;
}

class ProfileMaker {
 public:
  ProfileMaker(const Trace& trace, const Timeline& timeline, const DepthProfile& asked, QueryId graph)
      : trace_(trace), timeline_(timeline), step_(asked.step), pass_(asked.pass), graph_(graph) {}

  std::vector<Stage> make() {
    if (graph_ != QueryId::none) find_first_uses();
    // Another step's graph gives the order of the sources, but what arrived there says nothing of this one.
    if (graph_ != QueryId::none && graph_ == pass_) add_outputs();
    add_sources();
    std::stable_sort(placed_.begin(), placed_.end(), [](const Placed& a, const Placed& b) {
      return std::pair(a.at, !a.stage.weights) < std::pair(b.at, !b.stage.weights);
    });
    std::vector<Stage> stages;
    stages.reserve(placed_.size());
    for (Placed& each : placed_) stages.push_back(std::move(each.stage));
    return stages;
  }

 private:
  struct Placed {
    NodeId at = NodeId::none;
    Stage stage;
  };

  void add_outputs() {
    const std::vector<const Gradient*> gradients = gradients_in_forward_order(trace_.queries[graph_]);
    add_layers(gradients);
    for (const bool named_only : {true, false}) {
      if (placed_.size() >= 2) break;
      placed_.clear();
      of_layer_.clear();
      for (const Gradient* gradient : gradients) {
        const Value& value = trace_.values[gradient->value];
        if ((named_only && value.name == Symbol::empty) || value.variable != VariableId::none) continue;
        placed_.push_back({.stage = {.name = value_name(trace_, gradient->value)}});
        set_output(*gradient);
      }
    }
    tell_repeats_apart();
  }

  // Each innermost layer's last value.
  void add_layers(const std::vector<const Gradient*>& gradients) {
    IdSet<ScopeId> containers;
    for (const Scope& scope : trace_.scopes) {
      if (scope.kind != ScopeKind::layer) continue;
      if (const ScopeId outer = stage_scope(trace_, scope.parent); outer != ScopeId::none)
        containers.insert(outer);
    }
    ScopeId current = ScopeId::none;
    for (const Gradient* gradient : gradients) {
      const ScopeId scope = stage_scope(trace_, trace_.producer(gradient->value).scope);
      if (scope == ScopeId::none || containers.contains(scope)) continue;
      if (std::exchange(current, scope) != scope) {
        if (trace_.scopes[scope].kind == ScopeKind::layer) of_layer_[scope] = placed_.size();
        placed_.push_back({.stage = {.name = scope_path(trace_, scope)}});
      }
      set_output(*gradient);
    }
  }

  void set_output(const Gradient& gradient) {
    Placed& latest = placed_.back();
    latest.at = latest.stage.node = trace_.values[gradient.value].producer;
    latest.stage.value = gradient.value;
    latest.stage.arriving = Reading::of_norm(unscaled(trace_.queries[graph_], gradient.stats), step_);
  }

  // A name that comes once is a layer's path, and leads to it. Repeats go by their ops.
  void tell_repeats_apart() {
    std::map<std::string, std::vector<Stage*>> bearers;
    for (Placed& each : placed_) bearers[each.stage.name].push_back(&each.stage);
    for (const auto& [name, stages] : bearers) {
      if (stages.size() == 1) {
        if (!of_layer_.empty()) stages.front()->path = name;
        continue;
      }
      // They count from 0, and in a loop as its iterations do.
      std::vector<std::size_t> numbers;
      for (const Stage* stage : stages) {
        const std::optional<std::uint32_t> iteration = iteration_of(trace_, stage->value);
        if (iteration && (numbers.empty() || *iteration > numbers.back())) numbers.push_back(*iteration);
      }
      for (std::size_t index = 0; index < stages.size(); ++index)
        stages[index]->name += fmt::format(" #{}", numbers.size() == stages.size() ? numbers[index] : index);
    }
  }

  // Over all data flow, so that a source behind a cut keeps its place.
  void find_first_uses() {
    const Query& query = trace_.queries[graph_];
    std::map<ValueId, const ModelPart*> tensors;
    for (const Source& source : query.sources) {
      if (is_variable(trace_, source.value)) continue;
      tensors[source.value] = timeline_.find(source.name == Symbol::empty ? value_name(trace_, source.value)
                                                                          : trace_.text(source.name));
    }
    ancestors(trace_, query.targets, [&](const Node&, const Edge& edge, ValueId output) {
      const auto tensor = tensors.find(edge.from);
      const ModelPart* source =
          tensor != tensors.end() ? tensor->second : timeline_.find(trace_.values[edge.from].variable);
      if (source != nullptr && source->is_source()) {
        const FirstUse use{trace_.values[output].producer, edge.from};
        FirstUse& first = first_uses_.try_emplace(source->sources.front(), use).first->second;
        first = std::min(first, use);
      }
      return !is_variable(trace_, edge.from);
    });
  }

  // A module that holds only sources is one stage.
  void add_sources() {
    std::vector<bool> is_layer(timeline_.parts.size());
    for (std::size_t index = 1; index < timeline_.parts.size(); ++index) {
      const ModelPart& part = timeline_.parts[index];
      is_layer[index] = !part.children.empty() &&
                        std::all_of(part.children.begin(), part.children.end(),
                                    [&](std::size_t child) { return timeline_.parts[child].is_source(); }) &&
                        is_used_in_one_layer(part);
      if (is_layer[index] || (part.is_source() && !is_layer[part.parent])) add_weights(part);
    }
  }

  // `self.w1` and `self.w2` of a hand-written model are no layer.
  bool is_used_in_one_layer(const ModelPart& module) const {
    return std::all_of(module.sources.begin(), module.sources.end(), [&](std::uint32_t source) {
      const auto use = first_uses_.find(source);
      return use == first_uses_.end() ||
             stage_scope(trace_, trace_.nodes[use->second.first].scope) != ScopeId::none;
    });
  }

  void add_weights(const ModelPart& part) {
    FirstUse first{NodeId::none, timeline_.source(part.sources.front()).value};
    for (const std::uint32_t source : part.sources) {
      if (const auto use = first_uses_.find(source); use != first_uses_.end())
        first = std::min(first, use->second);
    }
    const auto layer = first.first == NodeId::none
                           ? of_layer_.end()
                           : of_layer_.find(stage_scope(trace_, trace_.nodes[first.first].scope));
    const bool joins = layer != of_layer_.end() && !placed_[layer->second].stage.weights && !part.is_source();
    if (!joins) {
      const NodeId node = part.is_source() ? trace_.values[first.second].producer : first.first;
      placed_.push_back(
          {first.first, {.node = node, .value = part.is_source() ? first.second : ValueId::none}});
    }
    Stage& stage = placed_[joins ? layer->second : placed_.size() - 1].stage;
    stage.name = stage.path = part.path;
    stage.is_source = part.is_source();
    stage.weights = pass_ != QueryId::none ? timeline_.gradient_in(part.sources, pass_)
                                           : timeline_.gradient(part.sources, {step_, step_});
  }

  using FirstUse = std::pair<NodeId, ValueId>;  // the op, and the source's value that it reads

  const Trace& trace_;
  const Timeline& timeline_;
  std::int64_t step_;
  QueryId pass_;
  QueryId graph_;
  std::vector<Placed> placed_;
  std::map<ScopeId, std::size_t> of_layer_;       // in placed_
  std::map<std::uint32_t, FirstUse> first_uses_;  // by source
};

}  // namespace

DepthProfile depth_profile(const Trace& trace, const Timeline& timeline, std::int64_t step, QueryId pass) {
  if (timeline.periods.empty()) return {};
  DepthProfile profile{.step = std::clamp<std::int64_t>(step, 0, timeline.steps() - 1)};
  const std::vector<QueryId>& passes = timeline.period_at(profile.step).queries;
  if (!passes.empty()) profile.pass = contains(passes, pass) ? pass : passes.front();

  const auto has_graph = [&](QueryId query) {
    return query != QueryId::none && !trace.queries[query].targets.empty();
  };
  QueryId graph = has_graph(profile.pass) ? profile.pass : QueryId::none;
  if (const Period* full = timeline.graph_period(profile.step); graph == QueryId::none && full != nullptr)
    graph = *std::find_if(full->queries.begin(), full->queries.end(), has_graph);
  profile.stages = ProfileMaker(trace, timeline, profile, graph).make();
  return profile;
}

}  // namespace whygrad::analysis
