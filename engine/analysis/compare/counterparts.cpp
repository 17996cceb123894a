#include "engine/analysis/compare/counterparts.hpp"

#include <fmt/core.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/names.hpp"

namespace whygrad::compare {

std::vector<std::string> Counterparts::keys_of(Side side, ValueId id) const {
  const Trace& trace = pairing_.trace(side);
  const Value& value = trace.values[id];
  if (value.variable != VariableId::none)
    return {pairing_.variables.label(side, pairing_.variable_names[side][row(value.variable)])};
  const Node& node = trace.producer(id);
  const std::string scope = scope_path(trace, node.scope);
  const std::string code = canonical_code(trace, trace.location(node.frame));
  std::vector<std::string> keys{fmt::format("op {} in {} at {}", trace.text(node.op), scope, code)};
  if (value.name != Symbol::empty)
    keys.push_back(fmt::format("value {} in {}", trace.text(value.name), scope));
  return keys;
}

// A name that is given again and again, such as `h`, marks no place.
const Counterparts::Landmarks& Counterparts::landmarks_of(Side side, QueryId query) {
  const auto [entry, is_new] = landmarks_[side].try_emplace(query);
  if (!is_new) return entry->second;
  const Trace& trace = pairing_.trace(side);
  for (const ValueId value : ancestors_up_to_variables(trace, trace.queries[query].targets)) {
    const NodeId node = trace.values[value].producer;
    for (const std::string& key : keys_of(side, value)) {
      const auto [known, is_first] = entry->second.try_emplace(key, node);
      if (!is_first) known->second = key.starts_with("value ") ? NodeId::none : std::min(known->second, node);
    }
  }
  return entry->second;
}

Place Counterparts::of(Side side, const Place& place) {
  const Side far = other(side);
  const Trace& trace = pairing_.trace(side);
  const Both<QueryLine>* line = pairing_.line_of(side, place.query);
  if (place.query == QueryId::none && !pairing_.lines.empty()) line = &pairing_.lines.front();
  Place found = pairing_.place_at(far, line == nullptr ? QueryLine() : (*line)[far], place.step.value_or(0));
  found.location = {};
  if (const auto partner = pairing_.sources[side].find(place.source); partner != pairing_.sources[side].end())
    found.source = partner->second;
  if (found.query == QueryId::none || place.node == NodeId::none || trace.nodes[place.node].outputs.empty())
    return found;

  constexpr std::size_t farthest = 200;
  const Landmarks& landmarks = landmarks_of(far, found.query);
  std::vector<ValueId> nearby{trace.nodes[place.node].outputs[0]};
  for (std::size_t next = 0; next < std::min(nearby.size(), farthest); ++next) {
    const ValueId value = nearby[next];
    if (next > 0 && trace.producer(value).role == Role::constant) continue;
    for (const std::string& key : keys_of(side, value)) {
      const auto known = landmarks.find(key);
      if (known == landmarks.end() || known->second == NodeId::none) continue;
      found.node = known->second;
      found.location = pairing_.trace(far).location(pairing_.trace(far).nodes[found.node].frame);
      return found;
    }
    if (is_variable(trace, value)) continue;
    for (const Edge& edge : trace.producer(value).inputs) nearby.push_back(edge.from);
  }
  return found;
}

}  // namespace whygrad::compare
