#include "viz/graph/fold/outline.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "viz/graph/fold/folding.hpp"

namespace whygrad::graph {
namespace {

using trace::ScopeId;
using trace::ScopeKind;

// Scopes nested deeper, as in a recursion, are flattened and then fold as repeats.
constexpr std::size_t max_scope_depth = 16;

std::uint64_t mixed(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ (value + 0x9e3779b97f4a7c15)) * 0xff51afd7ed558ccd;
  return product ^ (product >> 32);
}

class OutlineBuilder {
 public:
  explicit OutlineBuilder(Outline& outline)
      : outline_(outline), graph_(outline.graph), trace_(graph_.trace), folder_(outline) {
    if (graph_.query != trace::QueryId::none) tape_ = trace_.queries[graph_.query].tape;
  }

  Member build() {
    open_.emplace_back();
    ScopeId current = ScopeId::none;
    for (BoxId box = 0; box < graph_.boxes.size(); ++box) {
      if (graph_.boxes[box].leaf) continue;
      const trace::Node& op = graph_.op_of(box);
      if (op.scope != current) enter(current = op.scope);
      open_.back().members.push_back(member_for(box, op));
    }
    enter(ScopeId::none);
    Group top = std::move(open_.back());
    top.members = folder_.fold(with_regions(top.members), false);
    return outline_.add(std::move(top));
  }

 private:
  Member member_for(BoxId box, const trace::Node& op) const {
    Member member{box, box, no_group, mixed(0, trace::row(op.op))};
    if (!inside_library_layer(trace_, op)) {
      const trace::Span span = trace_.location(op.frame).span;
      member.signature = mixed(mixed(member.signature, span.line), span.column);
    }
    member.plain_data = graph_.boxes[box].plain_data;
    if (tape_ != trace::TapeId::none) (trace_.recorded_by(tape_, op) ? member.heard : member.unheard) = true;
    return member;
  }

  // Closes and opens groups until those of `scope` are the open ones.
  void enter(ScopeId scope) {
    path_.clear();
    for (; scope != ScopeId::none; scope = trace_.scopes[scope].parent) path_.push_back(scope);
    std::reverse(path_.begin(), path_.end());
    path_.resize(std::min(path_.size(), max_scope_depth));
    std::size_t shared = 0;
    while (shared < path_.size() && shared + 1 < open_.size() && open_[shared + 1].scope == path_[shared])
      ++shared;
    while (open_.size() > shared + 1) close();
    for (; shared < path_.size(); ++shared)
      open_.push_back({.kind = GroupKind::scope, .scope = path_[shared]});
  }

  void close() {
    Group group = std::move(open_.back());
    open_.pop_back();
    const ScopeKind kind = trace_.scopes[group.scope].kind;
    std::vector<Member>& siblings = open_.back().members;
    if (group.members.size() == 1 && (kind == ScopeKind::loop || kind == ScopeKind::iteration)) {
      // Of a training loop a query sees one iteration, which needs no frame.
      const bool lone_iteration = outline_.is_scope(group.members[0], ScopeKind::iteration);
      const std::vector<Member> inside =
          lone_iteration ? std::move(outline_.groups[group.members[0].group].members) : group.members;
      siblings.insert(siblings.end(), inside.begin(), inside.end());
      return;
    }
    const auto any = [&](bool Member::*flag) {
      return std::any_of(group.members.begin(), group.members.end(),
                         [&](const Member& member) { return member.*flag; });
    };
    if (any(&Member::heard) && any(&Member::unheard)) group.members = with_regions(group.members);
    group.members = folder_.fold(std::move(group.members), kind == ScopeKind::loop);
    siblings.push_back(outline_.add(std::move(group)));
  }

  // TensorFlow records only inside a tape, and PyTorch everywhere else: the exception gets the frame.
  std::vector<Member> with_regions(const std::vector<Member>& members) {
    const bool pytorch = trace_.run.dialect == trace::Dialect::pytorch;
    const auto inside = [&](const Member& member) {
      const GroupKind kind = member.is_group() ? outline_.group(member).kind : GroupKind::top;
      if (kind == GroupKind::tape || kind == GroupKind::untaped) return false;
      return member.heard != member.unheard && member.heard != pytorch;
    };
    std::vector<Member> result;
    for (auto first = members.begin(); first != members.end();) {
      const auto end = std::find_if_not(first, members.end(), inside);
      if (end == first) {
        result.push_back(*first++);
        continue;
      }
      result.push_back(outline_.add({.kind = pytorch ? GroupKind::untaped : GroupKind::tape,
                                     .members = folder_.fold({first, end}, false)}));
      first = end;
    }
    return result;
  }

  Outline& outline_;
  const BoxGraph& graph_;
  const trace::Trace& trace_;
  Folder folder_;
  trace::TapeId tape_ = trace::TapeId::none;
  std::vector<Group> open_;
  std::vector<ScopeId> path_;
};

std::string key_part(const Outline& outline, const Member& member) {
  const Group& group = outline.group(member);
  switch (group.kind) {
    case GroupKind::scope: {
      const trace::Scope& scope = *outline.scope_of(member);
      if (scope.kind == ScopeKind::iteration) return std::to_string(scope.iteration);
      return outline.graph.modules.name(scope);
    }
    case GroupKind::family:
      return group.name + "*";
    case GroupKind::pass:
      return fmt::format("({})", group.round);
    case GroupKind::fold:
      return fmt::format("({}+{})", group.round, group.rounds);
    case GroupKind::data:
      return "(data)";
    case GroupKind::stretch:
      return "(stretch)";
    default:
      return "(tape)";
  }
}

bool is_real_tensor(const trace::Value& value) {
  return value.domain == trace::Domain::floating && value.home != trace::Home::state;
}

// Of the boxes that are used after a group, the last that is most like an activation. None if none is used.
BoxId last_handed_on(const BoxGraph& graph, const Member& group) {
  BoxId best = no_box;
  int best_rank = -1;
  for (BoxId id = group.last + 1; id-- > group.first && best_rank < 2;) {
    const Box& box = graph.boxes[id];
    const bool used_after = box.last_forward_user != no_box && box.last_forward_user > group.last;
    if (box.leaf || box.result == trace::ValueId::none || !(used_after || box.target)) continue;
    const int rank =
        box.target ? 2 : (is_real_tensor(graph.trace.values[box.result]) ? 1 : 0) + (box.plain_data ? 0 : 1);
    if (rank > best_rank) {
      best = id;
      best_rank = rank;
    }
  }
  return best;
}

bool lies_within(const trace::Trace& trace, ScopeId inner, ScopeId outer) {
  while (inner != ScopeId::none && inner != outer) inner = trace.scopes[inner].parent;
  return inner == outer;
}

// The last activation that a call computed, from one of its nodes on.
trace::ValueId last_output(const trace::Trace& trace, ScopeId scope, trace::NodeId from) {
  trace::ValueId last = trace::ValueId::none;
  for (std::size_t row = trace::row(from); row < trace.nodes.size(); ++row) {
    const trace::Node& node = trace.nodes[static_cast<trace::NodeId>(row)];
    if (node.inputs.empty() || node.role == trace::Role::write || node.role == trace::Role::variable)
      continue;
    if (!lies_within(trace, node.scope, scope)) break;
    if (!node.outputs.empty() && is_real_tensor(trace.values[node.outputs[0]])) last = node.outputs[0];
  }
  return last;
}

// `dense` of `dense_12`, `layer` of `layer.3`. Layers that differ in more than a number are no repeats.
std::uint64_t stem_signature(std::string_view name) {
  std::uint64_t signature = 0;
  for (const char letter : name) {
    if ((letter < '0' || letter > '9') && letter != '_') signature = mixed(signature, letter);
  }
  return signature;
}

}  // namespace

Outline::Outline(const BoxGraph& boxes) : graph(boxes) { top = OutlineBuilder(*this).build(); }

const trace::Scope* Outline::scope_of(const Member& member) const {
  if (!member.is_group() || group(member).kind != GroupKind::scope) return nullptr;
  return &graph.trace.scopes[group(member).scope];
}

bool Outline::is_scope(const Member& member, ScopeKind kind) const {
  const trace::Scope* scope = scope_of(member);
  return scope != nullptr && scope->kind == kind;
}

std::string Outline::path_of(const Member& member) const {
  if (member.is_group()) {
    const ScopeId scope = group(member).scope;
    return is_scope(member, ScopeKind::layer) && !graph.modules.is_left_out(scope) ? graph.modules.path(scope)
                                                                                   : "";
  }
  if (graph.boxes[member.first].source != nullptr) return graph.source_paths.at(member.first);
  const bool variable =
      graph.boxes[member.first].leaf && graph.variable_of(member.first) != trace::VariableId::none;
  return variable ? analysis::value_name(graph.trace, graph.boxes[member.first].result) : "";
}

trace::ValueId Outline::value_of(const Member& member) const {
  return member.is_group() ? group(member).handed_on : graph.boxes[member.first].result;
}

Member Outline::add(Group added) {
  Member whole{.group = static_cast<GroupId>(groups.size()), .plain_data = true};
  whole.signature =
      mixed(static_cast<std::uint64_t>(added.kind), added.kind == GroupKind::fold ? added.rounds : 0);
  if (added.scope != ScopeId::none) {
    const trace::Scope& scope = graph.trace.scopes[added.scope];
    whole.signature = mixed(whole.signature, trace::row(scope.type));
    if (scope.kind == ScopeKind::layer)
      whole.signature = mixed(whole.signature, stem_signature(graph.modules.name(scope)));
  }
  for (const Member& member : added.members) {
    whole.first = std::min(whole.first, member.first);
    whole.last = member.last;
    if (whole.plain_data || !member.plain_data) whole.result = member.result;
    whole.signature = mixed(whole.signature, member.signature);
    whole.heard |= member.heard;
    whole.unheard |= member.unheard;
    whole.plain_data &= member.plain_data;
  }
  if (!added.members.empty()) {
    const BoxId used = last_handed_on(graph, whole);
    if (used != no_box) whole.result = used;
    if (used == no_box && added.scope != ScopeId::none)
      added.handed_on = last_output(graph.trace, added.scope, graph.node_of(whole.result));
    if (added.handed_on == trace::ValueId::none) added.handed_on = graph.boxes[whole.result].result;
  }
  groups.push_back(std::move(added));
  return whole;
}

std::vector<KeyedGroup> Outline::subgroups(const KeyedGroup& parent) const {
  std::vector<KeyedGroup> found;
  std::map<std::string, int> seen;
  for (const Member& member : group(parent.member).members) {
    if (!member.is_group()) continue;
    std::string part = key_part(*this, member);
    std::replace_if(
        part.begin(), part.end(), [](char letter) { return letter == '/' || letter == '#'; }, '.');
    if (const int earlier = seen[part]++; earlier > 0) part += fmt::format("#{}", earlier);
    found.push_back({member, parent.key + "/" + part});
  }
  return found;
}

std::vector<KeyedGroup> Outline::path_to(BoxId box) const {
  std::vector<KeyedGroup> path;
  for (bool deeper = box != no_box; deeper;) {
    deeper = false;
    for (KeyedGroup& inner : subgroups(path.empty() ? KeyedGroup{top} : path.back())) {
      if (inner.member.first > box || box > inner.member.last) continue;
      path.push_back(std::move(inner));
      deeper = true;
      break;
    }
  }
  return path;
}

KeyedGroup Outline::find(const GroupKey& key) const {
  KeyedGroup current{top};
  while (current.key != key) {
    const std::vector<KeyedGroup> inner = subgroups(current);
    const auto next = std::find_if(inner.begin(), inner.end(), [&](const KeyedGroup& candidate) {
      return candidate.key == key || key.starts_with(candidate.key + "/");
    });
    if (next == inner.end()) return {top};
    current = *next;
  }
  return current;
}

}  // namespace whygrad::graph
