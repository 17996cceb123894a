#include "engine/analysis/names.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::analysis {

using namespace trace;

namespace {

template <typename ValueIds>
std::string name_from_versions(const Trace& trace, VariableId variable, const ValueIds& candidates) {
  const Variable& described = trace.variables[variable];
  if (described.name != Symbol::empty) return trace.text(described.name);
  for (const ValueId id : candidates) {
    const Value& value = trace.values[id];
    if (value.variable == variable && value.name != Symbol::empty) return trace.text(value.name);
  }
  const Location made = trace.location(described.frame);
  return made.known() ? "variable of " + line_words(trace, made) : "variable";
}

}  // namespace

std::string variable_name(const Trace& trace, VariableId variable) {
  return name_from_versions(trace, variable, trace.values.ids());
}

std::string variable_name(const Trace& trace, VariableId variable, const std::vector<ValueId>& versions) {
  return name_from_versions(trace, variable, versions);
}

std::vector<std::string> variable_names(const Trace& trace) {
  std::vector<std::vector<ValueId>> versions(trace.variables.size());
  for (const ValueId id : trace.values.ids()) {
    if (trace.values[id].variable != VariableId::none) versions[row(trace.values[id].variable)].push_back(id);
  }
  std::vector<std::string> names;
  for (const VariableId id : trace.variables.ids())
    names.push_back(variable_name(trace, id, versions[row(id)]));
  return names;
}

std::string value_name(const Trace& trace, ValueId value) {
  const Value& described = trace.values[value];
  if (described.variable != VariableId::none) {
    const bool only_its_own_name = trace.variables[described.variable].name == Symbol::empty &&
                                   described.name != Symbol::empty &&
                                   trace.producer(value).role == Role::variable;
    return only_its_own_name ? trace.text(described.name) : variable_name(trace, described.variable);
  }
  if (described.name != Symbol::empty) return trace.text(described.name);

  constexpr std::size_t longest_code = 40;
  const Node& node = trace.producer(value);
  const std::string_view code = trace.source_text(trace.location(node.frame));
  const bool inside_a_layer = node.scope != ScopeId::none &&
                              trace.scopes[node.scope].kind == ScopeKind::layer &&
                              trace.scopes[node.scope].frame == node.frame;
  const bool json_string = code.starts_with('"');  // the op's name in a JSON model
  if (!code.empty() && code.size() <= longest_code && !inside_a_layer && !json_string)
    return std::string(code);
  return op_name(trace, node);
}

std::string target_name(const Trace& trace, const Query& query, ValueId target) {
  if (trace.values[target].variable == VariableId::none) return value_name(trace, target);
  const auto last = std::find_if(trace.bindings.rbegin(), trace.bindings.rend(), [&](const Binding& binding) {
    return binding.value == target && binding.moment <= query.moment;
  });
  return last == trace.bindings.rend() ? value_name(trace, target) : trace.text(last->name);
}

std::string op_name(const Trace& trace, const Node& node) {
  return trace.text(node.call == Symbol::empty ? node.op : node.call);
}

std::string type_text(const Trace& trace, ValueId value) {
  const Value& described = trace.values[value];
  if (described.home == Home::state) return "state";
  return fmt::format("{} {}", trace.text(described.dtype), shape_text(described.shape));
}

std::string scope_path(const Trace& trace, ScopeId scope) {
  std::string path;
  for (; scope != ScopeId::none; scope = trace.scopes[scope].parent) {
    const Scope& level = trace.scopes[scope];
    const bool named = level.kind == ScopeKind::function || level.kind == ScopeKind::layer;
    if (!named || level.name == Symbol::empty) continue;
    path.insert(0, trace.text(level.name) + (path.empty() ? "" : "."));
  }
  return path;
}

}  // namespace whygrad::analysis
