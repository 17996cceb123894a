#pragma once

#include <string>
#include <vector>

#include "viz/graph/fold/box_graph.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::graph {

using GroupId = std::uint32_t;
inline constexpr GroupId no_group = UINT32_MAX;

enum class GroupKind : std::uint8_t {
  top,
  scope,    // a function, a layer, a loop, an iteration or a backward pass
  tape,     // what the query's tape heard
  untaped,  // in PyTorch, what ran with gradients off
  family,   // neighbouring layers whose names begin alike
  pass,     // one round of a repeat that no loop scope tells of
  fold,     // several rounds of a repeat
  stretch,  // a piece of a long list
  data,     // ops that only prepare inputs
};

// A box or a group. Either covers consecutive boxes, so folding never makes a cycle.
struct Member {
  BoxId first = no_box;
  BoxId last = no_box;
  GroupId group = no_group;     // none for a box
  std::uint64_t signature = 0;  // equal for members that do the same thing
  bool heard = false;           // by the query's tape, at least in part
  bool unheard = false;
  bool plain_data = false;

  // The box whose value a group hands on: the last that is used outside it, but a mask made on the side does
  // not count.
  BoxId result = last;

  bool is_group() const { return group != no_group; }
};

struct Group {
  GroupKind kind = GroupKind::top;
  trace::ScopeId scope = trace::ScopeId::none;
  std::string name;         // a family's
  std::uint32_t round = 0;  // a pass's number, or a fold's first, from 0
  std::uint32_t rounds = 0;
  std::vector<Member> members;  // leaves are in no group
  // What it hands on. That is its result's value, unless the graph needs only something from within a layer,
  // as a second derivative does: then the layer's output has no box.
  trace::ValueId handed_on = trace::ValueId::none;
};

// A group, and the key that a View knows it by.
struct KeyedGroup {
  Member member;
  GroupKey key;
};

// The boxes of a graph as a tree in which no group has many members.
struct Outline {
  explicit Outline(const BoxGraph& boxes);

  const BoxGraph& graph;
  std::vector<Group> groups;
  Member top;

  const Group& group(const Member& member) const { return groups[member.group]; }
  // Null unless the member stands for a scope.
  const trace::Scope* scope_of(const Member& member) const;
  bool is_scope(const Member& member, trace::ScopeKind kind) const;

  // A layer's or a source's path; empty for the whole model, and for anything else.
  std::string path_of(const Member& member) const;
  trace::ValueId value_of(const Member& member) const;

  Member add(Group group);

  // The groups directly inside one.
  std::vector<KeyedGroup> subgroups(const KeyedGroup& parent) const;
  // The groups around a box, from the outermost.
  std::vector<KeyedGroup> path_to(BoxId box) const;
  // The top if there is no such group.
  KeyedGroup find(const GroupKey& key) const;
};

}  // namespace whygrad::graph
