#include <algorithm>

#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

std::vector<Hop> hops_onward(const CureSite& site, const CutSite& cut) {
  std::vector<Hop> hops{cut.hop};
  std::vector<ValueId> pending{cut.hop.to};
  // Of a source that has a gradient, other unrecorded paths may well be meant.
  for (std::size_t at = 0; at < site.finding.sources.size(); ++at) {
    const ValueId source = site.finding.source_values[at];
    if (!cut.routes.gradient_reaches(source)) pending.push_back(source);
  }
  IdSet<ValueId> seen;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!seen.insert(value)) continue;
    for (const Hop& hop : cut.routes.hops_from(value)) {
      if (!hop.passes && hop.cut != CutKind::outside_tape) continue;
      hops.push_back(hop);
      pending.push_back(hop.to);
    }
  }
  std::ranges::stable_sort(hops, {}, &Hop::node);
  return hops;
}

// The unrecorded ones on the ways that avoid every fixed value.
std::vector<Hop> avoiding(const CutSite& cut, const std::vector<Hop>& hops,
                          const std::function<bool(const Hop&)>& is_fixed) {
  IdSet<ValueId> continues;
  for (const Hop& hop : hops) continues.insert(hop.from);
  // A way that ends at another kind of cut counts, since the next fix mends that.
  const auto ends_at_another_cut = [&](ValueId value) {
    return !continues.contains(value) && !cut.routes.gradient_reaches(value);
  };
  IdSet<ValueId> is_made;
  IdSet<ValueId> varies;  // some way leads to it that is not fixed
  for (const Hop& hop : hops) {
    is_made.insert(hop.to);
    if ((varies.contains(hop.from) || !is_made.contains(hop.from)) && (hop.passes || !is_fixed(hop)))
      varies.insert(hop.to);
  }
  std::vector<Hop> found;
  for (const bool is_lenient : {false, true}) {
    IdSet<ValueId> leads_on = set_of(cut.query.targets);
    for (auto hop = hops.rbegin(); hop != hops.rend(); ++hop) {
      if (!leads_on.contains(hop->to) && !(is_lenient && ends_at_another_cut(hop->to))) continue;
      if (!varies.contains(hop->to) || (!hop->passes && is_fixed(*hop))) continue;
      leads_on.insert(hop->from);
      if (!hop->passes) found.push_back(*hop);
    }
    if (!found.empty()) break;
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace

std::vector<Hop> hops_to_record(const CureSite& site, const CutSite& cut) {
  const Trace& trace = cut.trace;
  const std::vector<Hop> hops = hops_onward(site, cut);
  // What is computed from a recorded result, such as `target_logit = logits[0, k]`, is no fixed side.
  IdSet<ValueId> recorded;
  for (const Hop& hop : hops) {
    if (!is_ambient(trace, cut.query.tape) && (hop.passes || recorded.contains(hop.from)))
      recorded.insert(hop.to);
  }
  for (const auto is_fixed : {names_a_fixed_part, is_surely_fixed}) {
    std::vector<Hop> found = avoiding(cut, hops, [&](const Hop& hop) {
      if (contains(cut.query.targets, hop.to) || recorded.contains(hop.to)) return false;
      // The weights are a teacher's, or they are applied to the like of `next_states`.
      const auto is_fixed_input = [&](const Edge& edge) {
        const std::string name = cut.index.name(edge.from);
        return is_fixed(name) && (is_variable(trace, edge.from) || !is_surely_fixed(name));
      };
      return is_fixed(trace.text(trace.values[hop.to].name)) ||
             (is_variable(trace, hop.from) &&
              std::ranges::any_of(trace.nodes[hop.node].inputs, is_fixed_input));
    });
    if (!found.empty()) return found;
  }
  return {};
}

std::vector<NodeId> nodes_of(const std::vector<Hop>& hops) {
  std::vector<NodeId> nodes;
  for (const Hop& hop : hops) {
    if (nodes.empty() || nodes.back() != hop.node) nodes.push_back(hop.node);
  }
  return nodes;
}

std::vector<FrameId> frames_of(const Trace& trace, const std::vector<Hop>& hops) {
  std::vector<FrameId> frames;
  frames.reserve(hops.size());
  for (const Hop& hop : hops) frames.push_back(frame_of(trace, hop));
  return frames;
}

}  // namespace whygrad::analysis::cures
