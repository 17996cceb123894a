#include "viz/graph/fold/first_view.hpp"

#include <algorithm>
#include <utility>

#include "viz/graph/fold/inflow.hpp"

namespace whygrad::graph {
namespace {

struct Extent {
  int boxes = 0;
  int rows = 0;  // at worst: ops mostly follow one another, while leaves stand beside them

  void operator+=(const Extent& other) {
    boxes += other.boxes;
    rows += other.rows;
  }
  bool within(const Extent& limit) const { return boxes <= limit.boxes && rows <= limit.rows; }
};

constexpr Extent limit_for_findings{60, 60};
constexpr Extent limit_for_structure{60, 32};
constexpr Extent limit_for_details{40, 20};  // the ops of layers, and of groups that no gradient reaches

class Opener {
 public:
  Opener(const Outline& outline, const Member& root) : outline_(outline), root_(root) {
    extent_ = extent_when_open(root);
    show(root);
  }

  std::set<GroupId> choose() {
    const BoxGraph& graph = outline_.graph;
    for (const auto& [finding, box] : graph.finding_boxes) {
      if (graph.examination.diagnosis.findings[finding].severity == analysis::Severity::note) break;
      // A marked weight shows beside its layer even while that is closed.
      open_towards(graph.seat_of(box), limit_for_findings, !graph.boxes[box].leaf);
      if (!extent_.within(limit_for_structure)) break;
    }
    const auto target =
        std::find_if(graph.boxes.rbegin(), graph.boxes.rend(), [](const Box& box) { return box.target; });
    if (target != graph.boxes.rend())
      open_towards(graph.boxes.rend() - target - 1, limit_for_structure, false);
    open_structure();
    return open_;
  }

 private:
  Extent extent_when_closed(const Member& member) const {
    return {1 + static_cast<int>(inflow(outline_, member).shown_leaves.size()), 1};
  }

  Extent extent_when_open(const Member& group) const {
    Extent extent{0, 1};
    for (const Member& member : outline_.group(group).members) {
      const bool region = member.is_group() && opens_with_parent(outline_.group(member));
      extent += region ? extent_when_open(member) : extent_when_closed(member);
    }
    return extent;
  }

  void show(const Member& group) {
    open_.insert(group.group);
    for (const Member& member : outline_.group(group).members) {
      if (!member.is_group()) continue;
      if (opens_with_parent(outline_.group(member))) {
        show(member);
      } else {
        closed_.push_back(member);
      }
    }
  }

  // Opens all of them or none.
  bool try_opening(const std::vector<Member>& groups, const Extent& limit) {
    Extent extent = extent_;
    for (const Member& group : groups) {
      const Extent closed = extent_when_closed(group);
      extent += extent_when_open(group);
      extent += {-closed.boxes, -closed.rows};
    }
    if (!extent.within(limit)) return false;
    extent_ = extent;
    for (const Member& group : groups) show(group);
    return true;
  }

  void open_towards(BoxId box, const Extent& limit, bool into_layers) {
    if (box < root_.first || box > root_.last) return;
    for (const KeyedGroup& around : outline_.path_to(box)) {
      // Groups are numbered from the inside out, so a higher number lies around the root.
      if (around.member.group > root_.group || open_.contains(around.member.group)) continue;
      if (!into_layers && is_plain_layer(around.member)) return;
      if (!try_opening({around.member}, limit)) return;
    }
  }

  // A library's layer with nothing but ops in it. Its name says more than they do.
  bool is_plain_layer(const Member& group) const {
    if (outline_.is_scope(group, trace::ScopeKind::layer) && group.first == group.last) return true;
    if (!outline_.is_scope(group, trace::ScopeKind::layer) &&
        !outline_.is_scope(group, trace::ScopeKind::backward)) {
      return false;
    }
    const BoxGraph& graph = outline_.graph;
    const std::vector<Member>& members = outline_.group(group).members;
    return std::all_of(members.begin(), members.end(), [&](const Member& member) {
      return !outline_.is_scope(member, trace::ScopeKind::layer) &&
             inside_library_layer(graph.trace, graph.op_of(member.first)) &&
             (outline_.scope_of(member) != nullptr ||
              graph.op_of(member.first).scope == outline_.group(group).scope);
    });
  }

  // A block of a long model, which is one step of its story.
  bool is_innermost_family(const Member& group) const {
    const std::vector<Member>& members = outline_.group(group).members;
    return outline_.group(group).kind == GroupKind::family &&
           std::all_of(members.begin(), members.end(),
                       [&](const Member& member) { return outline_.scope_of(member) != nullptr; });
  }

  // Level by level. Groups of a kind open together, so that like things look alike.
  void open_structure() {
    std::vector<Member> plain_layers;
    std::vector<Member> without_gradient;
    std::vector<Member> blocks;
    bool all_open = true;
    while (!closed_.empty()) {
      std::map<std::pair<GroupKind, GroupId>, std::vector<Member>> kinds;
      for (const Member& member : std::exchange(closed_, {})) {
        const GroupKind kind = outline_.group(member).kind;
        if (open_.contains(member.group) || kind == GroupKind::fold) continue;
        if (member.plain_data && !root_.plain_data) continue;
        if (is_plain_layer(member)) {
          if (member.first != member.last) plain_layers.push_back(member);
        } else if (kind == GroupKind::untaped || outline_.graph.starved(member.result)) {
          without_gradient.push_back(member);
        } else if (is_innermost_family(member)) {
          blocks.push_back(member);
        } else {
          const bool alone = kind == GroupKind::stretch || outline_.is_scope(member, trace::ScopeKind::loop);
          kinds[{kind, alone ? member.group : no_group}].push_back(member);
        }
      }
      for (const auto& [kind, groups] : kinds) {
        if (try_opening(groups, limit_for_structure)) continue;
        all_open = false;
        if (kind.first == GroupKind::scope) open_largest(groups);
      }
    }
    for (const Member& group : without_gradient) try_opening({group}, limit_for_details);
    // The inside of one small layer would only distract while larger parts are closed.
    if (!blocks.empty()) try_opening(blocks, limit_for_structure);
    if (all_open && blocks.empty()) try_opening(plain_layers, limit_for_details);
  }

  // The model matters more than the loss function beside it.
  void open_largest(const std::vector<Member>& groups) {
    const auto smaller = [](const Member& a, const Member& b) { return a.last - a.first < b.last - b.first; };
    try_opening({*std::max_element(groups.begin(), groups.end(), smaller)}, limit_for_structure);
  }

  const Outline& outline_;
  Member root_;
  Extent extent_;
  std::set<GroupId> open_;
  std::vector<Member> closed_;  // in sight, and not yet considered
};

}  // namespace

bool opens_with_parent(const Group& group) { return group.kind == GroupKind::tape; }

std::set<GroupId> open_at_first(const Outline& outline, const Member& root) {
  return Opener(outline, root).choose();
}

}  // namespace whygrad::graph
