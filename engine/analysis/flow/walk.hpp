#pragma once

#include <vector>

#include "engine/analysis/flow/sparse_map.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// The analysis speaks of little else than the Trace's types.
using namespace trace;

// `starts` and the values they were computed from, nearest first, over the edges that
// `follow(node, edge, output)` accepts.
template <typename Follow>
std::vector<ValueId> ancestors(const Trace& trace, const std::vector<ValueId>& starts, Follow follow) {
  IdSet<ValueId> seen;
  std::vector<ValueId> found;
  for (const ValueId start : starts) {
    if (seen.insert(start)) found.push_back(start);
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    const ValueId output = found[next];
    const Node& node = trace.producer(output);
    for (const Edge& edge : node.inputs) {
      if (edge.flow == Flow::shape_only || !follow(node, edge, output)) continue;
      if (seen.insert(edge.from)) found.push_back(edge.from);
    }
  }
  return found;
}

inline bool is_variable(const Trace& trace, ValueId value) {
  return trace.values[value].variable != VariableId::none;
}

// The same, ending at variables: what a value was computed from since they last changed.
inline std::vector<ValueId> ancestors_up_to_variables(const Trace& trace,
                                                      const std::vector<ValueId>& starts) {
  return ancestors(trace, starts,
                   [&](const Node&, const Edge&, ValueId output) { return !is_variable(trace, output); });
}

inline bool same_line(const Location& a, const Location& b) {
  return a.file == b.file && a.span.line == b.span.line;
}

inline bool run_by_a_backward_pass(const Trace& trace, const Node& node) {
  return node.role == Role::gradient ||
         (node.scope != ScopeId::none && trace.scopes[node.scope].kind == ScopeKind::backward);
}

// The value belongs to the query's forward pass. A tape that is always open, as PyTorch's is, cannot tell.
inline bool made_under_the_tape(const Trace& trace, const Query& query, ValueId value) {
  return query.tape != TapeId::none && trace.tapes[query.tape].frame != FrameId::none &&
         trace.heard_by(query.tape, trace.producer(value));
}

template <typename Range, typename Item>
bool contains(const Range& range, const Item& item) {
  for (const auto& member : range) {
    if (member == item) return true;
  }
  return false;
}

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (!contains(items, item)) items.push_back(item);
}

}  // namespace whygrad::analysis
