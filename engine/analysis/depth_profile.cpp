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

// Each innermost layer's last value.
std::vector<Stage> layer_stages(const Trace& trace, const std::vector<const Gradient*>& gradients) {
  IdSet<ScopeId> containers;
  for (const Scope& scope : trace.scopes) {
    if (scope.kind == ScopeKind::layer) {
      if (const ScopeId outer = stage_scope(trace, scope.parent); outer != ScopeId::none)
        containers.insert(outer);
    }
  }
  std::vector<Stage> stages;
  ScopeId current = ScopeId::none;
  for (const Gradient* gradient : gradients) {
    const ScopeId scope = stage_scope(trace, trace.producer(gradient->value).scope);
    if (scope == ScopeId::none || containers.contains(scope)) continue;
    if (std::exchange(current, scope) != scope) stages.push_back({.name = scope_path(trace, scope)});
    stages.back().value = gradient->value;
    stages.back().gradient = gradient->stats;
  }
  return stages;
}

std::vector<Stage> value_stages(const Trace& trace, const std::vector<const Gradient*>& gradients,
                                bool named_only) {
  std::vector<Stage> stages;
  for (const Gradient* gradient : gradients) {
    if (named_only && trace.values[gradient->value].name == Symbol::empty) continue;
    stages.push_back({value_name(trace, gradient->value), gradient->value, gradient->stats});
  }
  return stages;
}

void number_repeats(std::vector<Stage>& stages) {
  std::map<std::string, int> totals;
  std::map<std::string, int> seen;
  for (const Stage& stage : stages) ++totals[stage.name];
  for (Stage& stage : stages) {
    if (totals[stage.name] > 1) stage.name = fmt::format("{} #{}", stage.name, ++seen[stage.name]);
  }
}

}  // namespace

std::vector<Stage> depth_profile(const Trace& trace, QueryId query) {
  const std::vector<const Gradient*> gradients = gradients_in_forward_order(trace.queries[query]);
  std::vector<Stage> stages = layer_stages(trace, gradients);
  if (stages.size() < 2) stages = value_stages(trace, gradients, true);
  if (stages.size() < 2) stages = value_stages(trace, gradients, false);
  for (Stage& stage : stages) stage.gradient = unscaled(trace.queries[query], stage.gradient);
  number_repeats(stages);
  return stages;
}

}  // namespace whygrad::analysis
