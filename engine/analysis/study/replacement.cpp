#include "engine/analysis/study/replacement.hpp"

#include <algorithm>
#include <map>

namespace whygrad::analysis {
namespace {

// Tells an assignment from a parameter or a loop variable, which hold one thing after another by design.
bool assigns_its_own_result(const Trace& trace, const Binding& binding) {
  if (trace.values[binding.value].name == binding.name) return true;
  const Location assignment = trace.location(binding.frame);
  for (FrameId frame = trace.producer(binding.value).frame; frame != FrameId::none;
       frame = trace.frames()[frame].caller) {
    if (same_line(trace.location(frame), assignment)) return true;
  }
  return false;
}

std::map<Symbol, ValueId> names_of_variables(const TraceIndex& index, const std::vector<ValueId>& lineage) {
  const Trace& trace = index.trace;
  std::map<VariableId, ValueId> versions;
  std::map<Symbol, ValueId> names;
  for (const ValueId value : lineage) {
    const VariableId variable = trace.values[value].variable;
    if (variable == VariableId::none || !versions.emplace(variable, value).second) continue;
    names.emplace(trace.variables[variable].name, value);
    names.emplace(trace.values[index.versions(variable).front()].name, value);
  }
  for (const Binding& binding : trace.bindings) {
    const auto version = versions.find(trace.values[binding.value].variable);
    if (version != versions.end()) names.emplace(binding.name, version->second);
  }
  names.erase(Symbol::empty);
  return names;
}

// Every name that a tensor in `lineage` took from a variable in it, earliest first.
std::vector<std::pair<Symbol, Replacement>> rebindings(const TraceIndex& index,
                                                       const std::vector<ValueId>& lineage) {
  const Trace& trace = index.trace;
  const std::map<Symbol, ValueId> variables = names_of_variables(index, lineage);
  std::vector<std::pair<Symbol, Replacement>> found;
  const auto consider = [&](Symbol name, ValueId tensor, FrameId frame) {
    const auto variable = variables.find(name);
    if (variable == variables.end() || is_variable(trace, tensor) || tensor < variable->second) return;
    found.emplace_back(name, Replacement{variable->second, tensor, frame});
  };

  IdSet<ValueId> members;
  for (const ValueId value : lineage) members.insert(value);
  for (const Binding& binding : trace.bindings) {
    if (members.contains(binding.value) && assigns_its_own_result(trace, binding)) {
      consider(binding.name, binding.value, binding.frame);
    }
  }
  // A recorder does not see every assignment, but it names what it can.
  for (const ValueId value : lineage) consider(trace.values[value].name, value, trace.producer(value).frame);
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.second.tensor < b.second.tensor; });
  return found;
}

bool has_name(const Trace& trace, const Query& query, ValueId tensor, Symbol name) {
  const auto binds = [&](const auto& entry) { return entry.value == tensor && entry.name == name; };
  return trace.values[tensor].name == name ||
         std::any_of(query.sources.begin(), query.sources.end(), binds) ||
         std::any_of(trace.bindings.begin(), trace.bindings.end(), binds);
}

// What the same line asked about in the same position the time before.
ValueId previous_source(const Trace& trace, QueryId id, ValueId tensor) {
  const Query& query = trace.queries[id];
  const auto source = std::find_if(query.sources.begin(), query.sources.end(),
                                   [&](const Source& candidate) { return candidate.value == tensor; });
  if (source == query.sources.end()) return ValueId::none;
  for (std::size_t earlier = row(id); earlier-- > 0;) {
    const Query& before = trace.queries[static_cast<QueryId>(earlier)];
    if (before.frame == query.frame && before.sources.size() == query.sources.size()) {
      return before.sources[source - query.sources.begin()].value;
    }
  }
  return ValueId::none;
}

}  // namespace

std::optional<Replacement> find_rebinding(const TraceIndex& index, const std::vector<ValueId>& lineage) {
  const auto found = rebindings(index, lineage);
  return found.empty() ? std::nullopt : std::optional(found.front().second);
}

std::optional<Replacement> find_replaced_variable(const TraceIndex& index, QueryId query, ValueId tensor) {
  const Trace& trace = index.trace;
  const std::vector<ValueId> lineage = ancestors_up_to_variables(trace, {tensor});
  for (const auto& [name, replacement] : rebindings(index, lineage)) {
    if (has_name(trace, trace.queries[query], tensor, name)) return replacement;
  }
  const ValueId before = previous_source(trace, query, tensor);
  if (before != ValueId::none && is_variable(trace, before) && contains(lineage, before) &&
      trace.values[before].shape == trace.values[tensor].shape) {
    return Replacement{before, tensor, trace.producer(tensor).frame};
  }
  return std::nullopt;
}

}  // namespace whygrad::analysis
