#include "engine/analysis/flow/non_finite_origin.hpp"

namespace whygrad::analysis {
namespace {

// An input with a NaN if there is one, else an input with an infinity.
ValueId non_finite_input(const Trace& trace, const Node& node) {
  ValueId found = ValueId::none;
  for (const Edge& edge : node.inputs) {
    const Stats& stats = trace.values[edge.from].stats;
    if (edge.flow == Flow::shape_only || !stats.non_finite()) continue;
    if (stats.nans > 0) return edge.from;
    if (found == ValueId::none) found = edge.from;
  }
  return found;
}

bool has_nan_output(const Trace& trace, const Node& node) {
  for (const ValueId output : node.outputs) {
    if (trace.values[output].stats.nans > 0) return true;
  }
  return false;
}

// In a step that was rebuilt from autograd's graph, only the values that it saved are measured.
ValueId nan_behind_unmeasured_inputs(const Trace& trace, const Node& node) {
  if (!has_nan_output(trace, node)) return ValueId::none;
  const ValueId start = node.outputs[0];
  const auto is_unmeasured = [&](const Node&, const Edge&, ValueId output) {
    return output == start || (!trace.values[output].stats.measured() && !is_variable(trace, output));
  };
  for (const ValueId value : ancestors(trace, {start}, is_unmeasured)) {
    if (value != start && trace.values[value].stats.nans > 0) return value;
  }
  return ValueId::none;
}

bool has_non_finite_output(const Trace& trace, const Node& node) {
  return !node.outputs.empty() && trace.values[node.outputs[0]].stats.non_finite();
}

// Such an op computes nothing, so a non-finite result was handed to it.
bool only_places_numbers(const TraceIndex& index, const Node& node) {
  const OpKind kind = index.kind(node);
  return node.inputs.empty() || node.role == Role::variable || kind == OpKind::fill || kind == OpKind::select;
}

// The infinite divisor that turned an op's input to 0, as in a softmax whose `exp` overflowed.
ValueId infinite_divisor_behind(const TraceIndex& index, const Node& node) {
  const Trace& trace = index.trace;
  if (node.inputs.empty() || trace.values[node.inputs[0].from].stats.zeros == 0) return ValueId::none;
  const Node* maker = &trace.producer(node.inputs[0].from);
  const auto only_picks = [&](OpKind kind) {
    return kind == OpKind::move || kind == OpKind::slice || kind == OpKind::select;
  };
  while (!maker->inputs.empty() && only_picks(index.kind(*maker)))
    maker = &trace.producer(maker->inputs[0].from);
  if (index.kind(*maker) != OpKind::divide || maker->inputs.empty()) return ValueId::none;
  const ValueId divisor = maker->inputs.back().from;
  return trace.values[divisor].stats.infinities > 0 ? divisor : ValueId::none;
}

// Where the non-finite values that an op reads come from.
struct Lineage {
  NodeId birth = NodeId::none;
  bool inherited = false;            // from an earlier gradient or from outside the trace
  ValueId data = ValueId::none;      // what `birth` handed on
  NodeId first_harm = NodeId::none;  // the op that made the NaN, else the first to differentiate through one
};

// Follows forward values back to where they stopped being finite. The steps of a loop share the way there,
// so each op is visited once.
class Lineages {
 public:
  Lineages(const TraceIndex& index, const BackwardPass& pass) : index_(index), pass_(pass) {}

  Lineage of(NodeId start) {
    std::vector<std::pair<NodeId, ValueId>> way;
    NodeId current = start;
    while (known_.get(current).birth == NodeId::none) {
      const Node& node = index_.trace.nodes[current];
      const bool inherited = node.role == Role::gradient || (node.role == Role::write && node.inputs.empty());
      const ValueId input = inherited ? ValueId::none : guilty_input(node);
      if (input == ValueId::none) {
        known_[current] = {.birth = current, .inherited = inherited};
      } else {
        way.emplace_back(current, input);
        current = index_.trace.values[input].producer;
      }
    }
    Lineage lineage = known_.get(current);
    for (; !way.empty(); way.pop_back()) {
      const auto [reader, input] = way.back();
      known_[reader] = lineage = extended(lineage, reader, input);
    }
    return lineage;
  }

 private:
  ValueId guilty_input(const Node& node) const {
    ValueId input = non_finite_input(index_.trace, node);
    if (input == ValueId::none) input = infinite_divisor_behind(index_, node);
    return input != ValueId::none ? input : nan_behind_unmeasured_inputs(index_.trace, node);
  }

  Lineage extended(Lineage lineage, NodeId reader, ValueId input) const {
    const Trace& trace = index_.trace;
    const bool reads_nan = trace.values[input].stats.nans > 0;
    const bool makes_nan = !reads_nan && has_nan_output(trace, trace.nodes[reader]);
    const bool carries_nan = reads_nan && pass_.step(reader) != nullptr;
    if (makes_nan || (carries_nan && lineage.first_harm == NodeId::none)) lineage.first_harm = reader;
    if (lineage.data == ValueId::none) lineage.data = input;
    return lineage;
  }

  const TraceIndex& index_;
  const BackwardPass& pass_;
  SparseMap<NodeId, Lineage> known_;
};

// Completes an origin that names the first bad backward step.
Origin with_lineage(const TraceIndex& index, const Lineage& lineage, Origin origin) {
  const Node& birth = index.trace.nodes[lineage.birth];
  if (lineage.inherited) {
    origin.kind = Origin::Kind::inherited;
  } else if (lineage.data != ValueId::none && only_places_numbers(index, birth)) {
    origin.kind = Origin::Kind::planted;
    origin.node = lineage.first_harm != NodeId::none ? lineage.first_harm : origin.step->node;
    origin.data = lineage.data;
  } else {
    origin.kind = has_non_finite_output(index.trace, birth) ? Origin::Kind::forward : Origin::Kind::backward;
    origin.node = lineage.birth;
  }
  return origin;
}

}  // namespace

NonFiniteSpread::NonFiniteSpread(const TraceIndex& index, const BackwardPass& pass,
                                 const std::vector<ValueId>& sources) {
  Lineages lineages(index, pass);
  IdSet<ValueId> seen;
  std::vector<ValueId> pending;
  const auto pass_back = [&](ValueId from, ValueId to) {
    passed_back_to_[from].push_back(to);
    if (seen.insert(from)) pending.push_back(from);
  };
  const auto follow = [&](ValueId source, ValueId value) {
    const std::vector<Contribution> parts = pass.contributions(value);
    bool explained = false;
    for (const Contribution& part : parts) {
      if (!part.stats->non_finite()) continue;
      explained = true;
      if (!has_non_finite_incoming(*part.step)) {
        origins_.push_back(with_lineage(index, lineages.of(part.step->node),
                                        {.step = part.step, .input = value, .source = source}));
      }
      for (const Gradient& incoming : part.step->incoming) {
        if (incoming.stats.non_finite()) pass_back(incoming.value, value);
      }
    }
    if (explained) return;
    // A step that was not measured may have handed it on, but cannot be blamed for it.
    for (const Contribution& part : parts) {
      if (part.stats->measured()) continue;
      explained = true;
      for (const Gradient& incoming : part.step->incoming) {
        if (!incoming.stats.measured() || incoming.stats.non_finite()) pass_back(incoming.value, value);
      }
    }
    // Finite parts can overflow when they are summed.
    const BackwardStep* largest = pass.main_contribution(value).step;
    const Stats* sum = pass.gradient(value);
    if (!explained && largest != nullptr && (value == source || (sum != nullptr && sum->non_finite())))
      origins_.push_back({.node = largest->node, .step = largest, .input = value, .source = source});
  };
  for (const ValueId source : sources) {
    if (seen.insert(source)) pending.push_back(source);
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      follow(source, value);
    }
  }
}

IdSet<ValueId> NonFiniteSpread::spoilt_by(const std::vector<Origin>& origins) const {
  IdSet<ValueId> spoilt;
  std::vector<ValueId> pending;
  pending.reserve(origins.size());
  for (const Origin& origin : origins) pending.push_back(origin.input);
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    const std::vector<ValueId>& earlier = passed_back_to_.get(value);
    if (spoilt.insert(value)) pending.insert(pending.end(), earlier.begin(), earlier.end());
  }
  return spoilt;
}

}  // namespace whygrad::analysis
