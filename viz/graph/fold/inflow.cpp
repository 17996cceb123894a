#include "viz/graph/fold/inflow.hpp"

#include <algorithm>
#include <tuple>

namespace whygrad::graph {
namespace {

constexpr std::size_t max_leaves_of_box = 5;
constexpr std::size_t max_leaves_of_group = 3;

auto interest(const Link& link) {
  const analysis::Crossing& crossing = link.crossing;
  return std::tuple(-static_cast<int>(crossing.kind), crossing.gradient.non_finite(), crossing.gradient.norm);
}

enum class Claim : std::uint8_t { none, input, source, marked };

// How much a leaf deserves a box beside its consumer.
Claim claim_of(const BoxGraph& graph, const Link& link, const Member& consumer, BoxId sought) {
  const Box& leaf = graph.boxes[link.from];
  if (link.from == sought && !consumer.is_group()) return Claim::marked;
  if (leaf.target || graph.marks.contains(link.from)) return Claim::marked;
  const trace::Value& value = graph.trace.values[link.value];
  const trace::ScopeId scope = graph.op_of(link.to).scope;
  const bool in_layer =
      scope != trace::ScopeId::none && graph.trace.scopes[scope].kind == trace::ScopeKind::layer;
  if (consumer.is_group() && value.variable != trace::VariableId::none && in_layer) return Claim::none;
  if (leaf.source != nullptr) return Claim::source;
  // A buffer, such as position ids, was made along with the layer.
  const bool is_buffer = in_layer && graph.trace.scopes[scope].declared == graph.op_of(link.from).frame;
  const bool is_input = value.name != trace::Symbol::empty ||
                        (link.from < consumer.first && value.shape.size() > 1 && !is_buffer);
  return !consumer.is_group() || is_input ? Claim::input : Claim::none;
}

}  // namespace

void Bundle::add(const Bundle& other) {
  has_several_values |= other.has_several_values || (link != nullptr && link->value != other.link->value);
  if (link == nullptr || interest(*other.link) > interest(*link)) link = other.link;
  count += other.count;
  gradients += other.gradients;
}

void Bundle::add(const Link& one) { add({&one, 1, one.crossing.kind == analysis::Crossing::Kind::gradient}); }

Inflow inflow(const Outline& outline, const Member& member, BoxId sought) {
  const BoxGraph& graph = outline.graph;
  // By first use, which unlike the order of their making is the same in every step.
  std::map<std::uint32_t, Bundle> producers;
  for (const Link& link : graph.links_into(member.first, member.last)) {
    if (link.from < member.first || graph.boxes[link.from].leaf)
      producers[graph.boxes[link.from].first_use].add(link);
  }

  Inflow result;
  std::map<Claim, std::vector<Bundle>, std::greater<>> leaves;
  for (const auto& [first_use, bundle] : producers) {
    (graph.boxes[bundle.link->from].leaf ? leaves[claim_of(graph, *bundle.link, member, sought)]
                                         : result.from_ops)
        .push_back(bundle);
  }
  // Of a group's many weights, a few picked at random would mislead: a kind is shown whole or not at all.
  const std::size_t limit = member.is_group() ? max_leaves_of_group : max_leaves_of_box;
  for (const auto& [claim, bundles] : leaves) {
    const bool fits = result.shown_leaves.size() + bundles.size() <= limit;
    const bool wanted = claim != Claim::none && (fits || claim == Claim::marked || !member.is_group());
    for (const Bundle& bundle : bundles) {
      if (wanted && result.shown_leaves.size() < limit) {
        result.shown_leaves.push_back(bundle);
      } else {
        result.hidden_leaves.push_back(bundle.link->from);
      }
    }
  }
  return result;
}

}  // namespace whygrad::graph
