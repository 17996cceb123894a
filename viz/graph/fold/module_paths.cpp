#include "viz/graph/fold/module_paths.hpp"

#include <algorithm>
#include <span>

#include "engine/analysis/views/timeline.hpp"

namespace whygrad::graph {
namespace {

bool is_outermost_layer(const trace::Scope& scope) {
  return scope.kind == trace::ScopeKind::layer && scope.parent == trace::ScopeId::none &&
         scope.declared != trace::FrameId::none;
}

// Where each of the layers' names ends in a weight's name; empty unless it begins with all of them. The
// first may have more in front: the program's `both.D` has the weight `D.0.weight`.
std::vector<std::size_t> ends_in(std::string_view weight, std::span<const std::string_view> layers) {
  std::vector<std::size_t> ends;
  for (std::string_view layer : layers) {
    const std::size_t start = ends.empty() ? 0 : ends.back() + 1;
    const auto fits = [&] {
      return weight.size() > start + layer.size() && analysis::is_within(weight.substr(start), layer);
    };
    while (ends.empty() && !fits() && layer.find('.') != std::string_view::npos)
      layer.remove_prefix(layer.find('.') + 1);
    if (layer.empty() || !fits()) return {};
    ends.push_back(start + layer.size());
  }
  return ends;
}

}  // namespace

ModulePaths::ModulePaths(const trace::Trace& trace) : trace_(trace) {
  for (const trace::Scope& scope : trace.scopes) {
    if (!is_outermost_layer(scope) || scope.name == scope.type) continue;
    trace::Symbol& known = names_.try_emplace({scope.type, scope.declared}, scope.name).first->second;
    if (known != scope.name) known = trace::Symbol::empty;
  }
}

const std::string& ModulePaths::name(const trace::Scope& scope) const {
  if (!is_outermost_layer(scope) || scope.name != scope.type) return trace_.text(scope.name);
  const auto later = names_.find({scope.type, scope.declared});
  return trace_.text(later == names_.end() || later->second == trace::Symbol::empty ? scope.name
                                                                                    : later->second);
}

std::vector<std::string_view> ModulePaths::layers_around(trace::ScopeId scope) const {
  constexpr std::size_t most_layers = 64;  // a recursion may nest thousands
  std::vector<std::string_view> names;
  for (; scope != trace::ScopeId::none && names.size() < most_layers; scope = trace_.scopes[scope].parent) {
    if (trace_.scopes[scope].kind == trace::ScopeKind::layer) names.emplace_back(name(trace_.scopes[scope]));
  }
  std::reverse(names.begin(), names.end());
  return names;
}

void ModulePaths::note_weight(std::string_view weight, trace::ScopeId scope) {
  const std::vector<std::string_view> layers = layers_around(scope);
  for (std::size_t left_out = 0; left_out < layers.size(); ++left_out) {
    const std::vector<std::size_t> ends = ends_in(weight, std::span(layers).subspan(left_out));
    if (ends.empty()) continue;
    separator_ = weight[ends.back()];
    std::string nesting;
    for (std::size_t depth = 0; depth < layers.size(); ++depth) {
      nesting.append(layers[depth]).push_back('.');
      if (depth < left_out) {
        unnamed_.insert(nesting);
      } else {
        paths_.try_emplace(nesting, weight.substr(0, ends[depth - left_out]));
      }
    }
    return;
  }
}

std::string ModulePaths::path(trace::ScopeId scope) const {
  std::string nesting;
  std::string path;
  bool starts_anew = true;
  for (std::string_view layer : layers_around(scope)) {
    nesting.append(layer).push_back('.');
    const auto known = paths_.find(nesting);
    if (known != paths_.end()) {
      path = known->second;
    } else if (starts_anew) {
      path = layer;
    } else {
      path.append(1, separator_).append(layer);
    }
    starts_anew = known == paths_.end() && unnamed_.contains(nesting);
  }
  return path;
}

bool ModulePaths::is_left_out(trace::ScopeId layer) const {
  std::string nesting;
  for (std::string_view around : layers_around(layer)) nesting.append(around).push_back('.');
  return unnamed_.contains(nesting) && !paths_.contains(nesting);
}

std::string ModulePaths::title(trace::ScopeId scope) const {
  std::string own = path(scope);
  const std::vector<std::string_view> layers = layers_around(scope);
  if (layers.size() < 2 || own.find_first_not_of("0123456789.") != std::string::npos) return own;
  const auto named = std::find_if(layers.rbegin(), layers.rend(), [](std::string_view layer) {
    return layer.find_first_not_of("0123456789.") != std::string_view::npos;
  });
  return named == layers.rend() ? own : std::string(*named) + separator_ + own;
}

}  // namespace whygrad::graph
