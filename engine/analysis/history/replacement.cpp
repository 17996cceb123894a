#include "engine/analysis/history/replacement.hpp"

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

}  // namespace

Replacements::Replacements(const TraceIndex& index) : index_(index), trace_(index.trace) {
  for (const Binding& binding : trace_.bindings)
    bindings_[index.first_version(binding.value)].push_back(&binding);
  for (const VariableId variable : trace_.variables.ids()) {
    if (index.versions(variable).empty()) continue;
    for (const Symbol name : names_of(index.versions(variable).front())) names_of_variables_.insert(name);
  }
}

std::vector<Symbol> Replacements::names_of(ValueId value) const {
  const ValueId first = index_.first_version(value);
  std::vector<Symbol> names{trace_.values[first].name};
  if (is_variable(trace_, value)) names.push_back(trace_.variables[trace_.values[value].variable].name);
  for (const Binding* binding : bindings_.get(first)) names.push_back(binding->name);
  std::erase(names, Symbol::empty);
  return names;
}

// Every name that a tensor in `lineage` took from a variable in it, earliest first.
std::vector<std::pair<Symbol, Replacement>> Replacements::rebindings(
    const std::vector<ValueId>& lineage) const {
  std::map<Symbol, ValueId> variables;
  IdSet<VariableId> seen;
  for (const ValueId value : lineage) {
    if (!is_variable(trace_, value) || !seen.insert(trace_.values[value].variable)) continue;
    for (const Symbol name : names_of(value)) variables.emplace(name, value);
  }

  std::vector<std::pair<Symbol, Replacement>> found;
  for (const ValueId tensor : lineage) {
    if (is_variable(trace_, tensor)) continue;
    const auto consider = [&](Symbol name, FrameId frame) {
      const auto variable = variables.find(name);
      if (variable != variables.end() && variable->second < tensor)
        found.emplace_back(name, Replacement{variable->second, tensor, frame});
    };
    for (const Binding* binding : bindings_.get(tensor)) {
      if (assigns_its_own_result(trace_, *binding)) consider(binding->name, binding->frame);
    }
    // A recorder does not see every assignment, but it names what it can.
    consider(trace_.values[tensor].name, trace_.producer(tensor).frame);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.second.tensor < b.second.tensor; });
  return found;
}

std::optional<std::size_t> Replacements::position_in(QueryId query, ValueId tensor) const {
  const auto [positions, is_new] = positions_.try_emplace(query);
  if (is_new) {
    const std::vector<Source>& sources = trace_.queries[query].sources;
    for (std::size_t at = sources.size(); at-- > 0;) positions->second[sources[at].value] = at;
  }
  return positions->second.get(tensor);
}

// What the same line asked about in the same position the time before.
ValueId Replacements::previous_source(QueryId id, std::size_t position) const {
  const Query& query = trace_.queries[id];
  for (std::size_t earlier = row(id); earlier-- > 0;) {
    const Query& before = trace_.queries[static_cast<QueryId>(earlier)];
    if (before.frame == query.frame && before.sources.size() == query.sources.size())
      return before.sources[position].value;
  }
  return ValueId::none;
}

std::optional<Replacement> Replacements::first_among(const std::vector<ValueId>& lineage) const {
  const auto found = rebindings(lineage);
  return found.empty() ? std::nullopt : std::optional(found.front().second);
}

std::optional<Replacement> Replacements::first_after(const Routes& routes, ValueId variable) const {
  constexpr std::size_t longest_update = 32;  // ops from a variable to the tensor that takes its name
  return first_among(values_along(variable, routes.route(variable, longest_update)));
}

std::optional<Replacement> Replacements::behind(QueryId query, ValueId tensor) const {
  const Node& maker = trace_.producer(tensor);
  if (trace_.text(maker.call) == "tf.function" && maker.inputs.size() == 1 &&
      is_variable(trace_, maker.inputs[0].from))
    return Replacement{maker.inputs[0].from, tensor, maker.frame, /*as_argument=*/true};

  const std::optional<std::size_t> position = position_in(query, tensor);
  std::vector<Symbol> names = names_of(tensor);
  if (position) names.push_back(trace_.queries[query].sources[*position].name);
  std::erase_if(names, [&](Symbol name) { return !names_of_variables_.contains(name); });
  const ValueId before = position ? previous_source(query, *position) : ValueId::none;
  const bool follows_a_variable = before != ValueId::none && is_variable(trace_, before) &&
                                  trace_.values[before].shape == trace_.values[tensor].shape;
  if (names.empty() && !follows_a_variable) return std::nullopt;

  // Through its gradient, an update depends on the whole model.
  const std::vector<ValueId> lineage =
      ancestors(trace_, {tensor}, [&](const Node& node, const Edge&, ValueId output) {
        return !is_variable(trace_, output) && (output == tensor || !run_by_a_backward_pass(trace_, node));
      });
  for (const auto& [name, replacement] : rebindings(lineage)) {
    if (contains(names, name)) return replacement;
  }
  if (follows_a_variable && contains(lineage, before))
    return Replacement{before, tensor, trace_.producer(tensor).frame};
  return std::nullopt;
}

}  // namespace whygrad::analysis
