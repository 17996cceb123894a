#include "engine/analysis/compare/structure.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::compare {
namespace {

std::size_t mixed(std::size_t seed, std::size_t part) {
  return (seed ^ (part + 0x9e3779b97f4a7c15 + (seed << 6) + (seed >> 2))) * 0xff51afd7ed558ccd;
}

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

bool is_leaf(const Trace& trace, ValueId value) {
  return is_variable(trace, value) || trace.producer(value).role == Role::constant;
}

// Those between the leaves and the targets, in the order run.
std::vector<NodeId> ops_behind(const Trace& trace, const std::vector<ValueId>& targets) {
  std::set<NodeId> ops;
  IdSet<ValueId> seen;
  for (std::vector<ValueId> pending = targets; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (is_leaf(trace, value) || !seen.insert(value)) continue;
    ops.insert(trace.values[value].producer);
    for (const Edge& edge : trace.producer(value).inputs) pending.push_back(edge.from);
  }
  return {ops.begin(), ops.end()};
}

// How often a graph runs an op of this name from code that reads like this one's.
std::ptrdiff_t count_alike(const Trace& trace, const std::vector<NodeId>& ops, const Trace& its_trace,
                           const Node& node) {
  const std::string code = canonical_code(its_trace, its_trace.location(node.frame));
  return std::ranges::count_if(ops, [&](NodeId id) {
    return trace.text(trace.nodes[id].op) == its_trace.text(node.op) &&
           canonical_code(trace, trace.location(trace.nodes[id].frame)) == code;
  });
}

std::string operand_phrase(const Trace& trace, ValueId value) {
  if (is_leaf(trace, value) || trace.values[value].name != Symbol::empty)
    return fmt::format("{}, {},", quoted_value(trace, value), type_text(trace, value));
  return "the result of " + op_phrase(trace, trace.values[value].producer);
}

}  // namespace

std::string op_phrase(const Trace& trace, NodeId id) {
  const std::string scope = scope_path(trace, trace.nodes[id].scope);
  return fmt::format("`{}`{}", op_name(trace, trace.nodes[id]), scope.empty() ? "" : " of `" + scope + "`");
}

Structures::Structures(const Pairing& pairing)
    : pairing_(pairing), signatures_{sign(Side::old_run), sign(Side::new_run)} {}

Structures::Signatures Structures::sign(Side side) const {
  const Trace& trace = pairing_.trace(side);
  std::vector<std::size_t> labels;
  for (const std::string& name : pairing_.variable_names[side])
    labels.push_back(hash_of(pairing_.variables.label(side, name)));
  Signatures signatures{.of_values = std::vector<std::size_t>(trace.values.size())};
  for (const Node& node : trace.nodes) {
    std::size_t own = 0;
    if (node.role != Role::constant) {
      own = hash_of(trace.text(node.op));
      for (const Edge& edge : node.inputs)
        own = mixed(mixed(own, row(edge.flow)), signatures.of_values[row(edge.from)]);
    }
    for (const ValueId id : node.outputs) own = mixed(own, hash_of(trace.text(trace.values[id].dtype)));
    signatures.of_nodes.push_back(own);
    for (const ValueId id : node.outputs) {
      const Value& value = trace.values[id];
      std::size_t& signature = signatures.of_values[row(id)];
      signature = mixed(own, row(id) - node.outputs.first);
      if (value.variable == VariableId::none) continue;
      signature = labels[row(value.variable)];
      for (const std::int64_t extent : value.shape)
        signature = mixed(signature, static_cast<std::size_t>(extent));
    }
  }
  return signatures;
}

bool Structures::same_value(ValueId before, ValueId after) const {
  return signatures_.before.of_values[row(before)] == signatures_.after.of_values[row(after)];
}

bool Structures::same_op(NodeId before, NodeId after) const {
  return signatures_.before.of_nodes[row(before)] == signatures_.after.of_nodes[row(after)];
}

// All constants look alike, so they count only for ops of one name.
bool Structures::share_an_input(Side side, NodeId node, NodeId partner) const {
  const Trace& trace = pairing_.trace(side);
  const Trace& far = pairing_.trace(other(side));
  const bool same_name = trace.text(trace.nodes[node].op) == far.text(far.nodes[partner].op);
  return std::ranges::any_of(trace.nodes[node].inputs, [&](const Edge& edge) {
    if (trace.producer(edge.from).role == Role::constant && !same_name) return false;
    return std::ranges::any_of(far.nodes[partner].inputs, [&](const Edge& far_edge) {
      return signatures_[side].of_values[row(edge.from)] ==
             signatures_[other(side)].of_values[row(far_edge.from)];
    });
  });
}

std::string Structures::what_differs(Both<NodeId> ids) const {
  const Both<const Trace*> traces{&pairing_.trace(Side::old_run), &pairing_.trace(Side::new_run)};
  const Node& before = traces.before->nodes[ids.before];
  const Node& after = traces.after->nodes[ids.after];
  const std::string op = op_phrase(*traces.after, ids.after);
  if (traces.before->text(before.op) != traces.after->text(after.op))
    return fmt::format("OLD runs {} where NEW runs {}", op_phrase(*traces.before, ids.before), op);
  if (before.inputs.size() != after.inputs.size())
    return fmt::format("the inputs of {} number {} in OLD and {} in NEW", op, before.inputs.size(),
                       after.inputs.size());
  for (std::size_t at = 0; at < after.inputs.size(); ++at) {
    const Both<ValueId> read{before.inputs[at].from, after.inputs[at].from};
    if (same_value(read.before, read.after)) continue;
    const Both<std::string> operands{operand_phrase(*traces.before, read.before),
                                     operand_phrase(*traces.after, read.after)};
    if (operands.before == operands.after)
      return fmt::format("input {} of {} comes from elsewhere", at + 1, op);
    return fmt::format("{} reads {} in OLD and {} in NEW", op, operands.before, operands.after);
  }
  if (!before.outputs.empty() && !after.outputs.empty()) {
    const Both<std::string> types{type_text(*traces.before, before.outputs[0]),
                                  type_text(*traces.after, after.outputs[0])};
    if (types.before != types.after)
      return fmt::format("{} gives {} in OLD and {} in NEW", op, types.before, types.after);
  }
  return fmt::format("{} has other results, or passes the gradient in another way", op);
}

Structures::Difference Structures::first_difference(const Both<std::vector<ValueId>>& targets) const {
  Both<std::vector<NodeId>> ops;
  Both<std::vector<NodeId>> own;  // those that the other run lacks
  for (const Side side : sides) ops[side] = ops_behind(pairing_.trace(side), targets[side]);
  for (const Side side : sides) {
    std::unordered_set<std::size_t> far;
    for (const NodeId id : ops[other(side)]) far.insert(signatures_[other(side)].of_nodes[row(id)]);
    for (const NodeId id : ops[side]) {
      if (!far.contains(signatures_[side].of_nodes[row(id)])) own[side].push_back(id);
    }
  }
  Both<NodeId> nodes;
  for (const Side side : sides) nodes[side] = pairing_.trace(side).values[targets[side].back()].producer;
  if (own.before.empty() && own.after.empty()) {
    return {nodes, fmt::format("OLD differentiates {} and NEW {}",
                               quoted_value(pairing_.trace(Side::old_run), targets.before.back()),
                               quoted_value(pairing_.trace(Side::new_run), targets.after.back()))};
  }

  // An op that follows a difference has another signature too. One that was put in also has a count of its
  // own.
  const auto was_put_in = [&](Side side, NodeId id) {
    const Trace& trace = pairing_.trace(side);
    return count_alike(trace, ops[side], trace, trace.nodes[id]) >
           count_alike(pairing_.trace(other(side)), ops[other(side)], trace, trace.nodes[id]);
  };
  const bool begins_in_old =
      own.after.empty() || (!own.before.empty() && !was_put_in(Side::new_run, own.after.front()) &&
                            was_put_in(Side::old_run, own.before.front()));
  const Side side = begins_in_old ? Side::old_run : Side::new_run;
  const Side far = other(side);
  nodes[side] = own[side].front();
  const std::string op = op_phrase(pairing_.trace(side), nodes[side]);
  const std::string alone = fmt::format("only in {} does the target depend on this {}", side_name(side), op);
  const auto partner =
      std::ranges::find_if(own[far], [&](NodeId id) { return share_an_input(side, nodes[side], id); });
  if (partner == own[far].end()) {
    if (own[far].empty()) return {nodes, alone};
    nodes[far] = own[far].front();
    return {nodes,
            was_put_in(side, nodes[side]) && !was_put_in(far, nodes[far]) ? alone : what_differs(nodes)};
  }
  nodes[far] = *partner;
  if (!was_put_in(side, nodes[side]) || was_put_in(far, nodes[far])) return {nodes, what_differs(nodes)};
  return {nodes, fmt::format("only {} runs {}, where {} goes on to {}", side_name(side), op, side_name(far),
                             op_phrase(pairing_.trace(far), nodes[far]))};
}

}  // namespace whygrad::compare
