#include "viz/graph/draw/captions.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::graph {
namespace {

using trace::ScopeKind;
using trace::ValueId;

constexpr int longest_code_title = 36;

// An operator alone would be lost among the punctuation, so `-` is `Sub`.
std::string op_title(const trace::Trace& trace, const trace::Node& op) {
  const std::string name = analysis::op_name(trace, op);
  const bool is_word =
      std::any_of(name.begin(), name.end(), [](unsigned char letter) { return std::isalpha(letter); });
  return is_word ? name : trace.text(op.op);
}

std::string type_of(const BoxGraph& graph, BoxId box) {
  const ValueId result = graph.boxes[box].result;
  return result == ValueId::none ? "" : analysis::type_text(graph.trace, result);
}

std::string frame_place(const trace::Trace& trace, trace::FrameId frame) {
  return place_text(trace, trace.location(frame));
}

// The op that last wrote a variable is no part of this step's graph.
bool is_plain_variable(const BoxGraph& graph, BoxId box) {
  return graph.boxes[box].leaf && graph.variable_of(box) != trace::VariableId::none;
}

std::string box_tooltip(const BoxGraph& graph, BoxId id, const Caption& caption) {
  const trace::Trace& trace = graph.trace;
  const trace::Node& op = graph.op_of(id);
  std::string kind = trace.text(op.op);
  std::string around = graph.modules.title(op.scope);
  if (is_plain_variable(graph, id)) {
    kind = variable_kind(trace, graph.variable_of(id));
    around.clear();
  } else if (around.empty()) {
    around = analysis::scope_path(trace, op.scope);
  }
  const std::string text = joined(caption.title, joined(kind, type_of(graph, id)), "\n");
  return joined(text, joined(around, frame_place(trace, graph.frame_of(id))), "\n");
}

std::string kind_of(const BoxGraph& graph, BoxId id) {
  const Box& box = graph.boxes[id];
  if (is_plain_variable(graph, id))
    return graph.trace.run.dialect == trace::Dialect::pytorch ? "" : "variable";
  return box.leaf && graph.op_of(id).role == trace::Role::constant ? ""
                                                                   : op_title(graph.trace, graph.op_of(id));
}

// `for t in range(200)`
std::string loop_title(const trace::Trace& trace, const trace::Scope& loop) {
  const trace::Location header = trace.location(loop.frame);
  std::string_view line = trace.source_line(header.file, header.span.line);
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (line.starts_with("for ") || line.starts_with("while "))
    return std::string(line.substr(0, line.substr(0, line.find(" #")).rfind(':')));
  return joined("loop", frame_place(trace, loop.frame));
}

std::string member_title(const Outline& outline, const Member& member) {
  return member.is_group() ? group_caption(outline, member).title : box_title(outline.graph, member.first);
}

// The first or last member that folding did not make.
const Member& outermost(const Outline& outline, const Member& group, bool last) {
  const Member* member = &group;
  while (member->is_group() && outline.group(*member).kind == outline.group(group).kind) {
    member = last ? &outline.group(*member).members.back() : &outline.group(*member).members.front();
  }
  return *member;
}

// The first or last layer in a group, not looking into other scopes. Null if it has none.
const Member* outermost_layer(const Outline& outline, const Member& member, bool last) {
  if (!member.is_group()) return nullptr;
  if (outline.scope_of(member) != nullptr)
    return outline.is_scope(member, ScopeKind::layer) ? &member : nullptr;
  const std::vector<Member>& members = outline.group(member).members;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Member& inner = members[last ? members.size() - 1 - index : index];
    if (const Member* layer = outermost_layer(outline, inner, last)) return layer;
  }
  return nullptr;
}

// `encoder.layer.1–5`, `block.norm … mlp`: what both begin with is said once.
std::string from_to(const std::string& from, const std::string& to) {
  if (from == to) return from;
  const auto shared = static_cast<std::size_t>(
      std::mismatch(from.begin(), from.end(), to.begin(), to.end()).first - from.begin());
  const std::size_t separator = shared == 0 ? std::string::npos : from.find_last_of("./", shared - 1);
  const bool are_paths = (from + to).find_first_of(" (") == std::string::npos;
  if (separator == std::string::npos || !are_paths) return clipped(from, 18) + " … " + clipped(to, 18);
  const auto is_number = [&](const std::string& path) {
    return path.find_first_not_of("0123456789", separator + 1) == std::string::npos;
  };
  return from + (is_number(from) && is_number(to) ? "–" : " … ") + to.substr(separator + 1);
}

// Empty if the group has no layer.
std::string layers_title(const Outline& outline, const Member& group) {
  const Member* first = outermost_layer(outline, group, false);
  if (first == nullptr) return "";
  const std::string from = member_title(outline, *first);
  const std::string to = member_title(outline, *outermost_layer(outline, group, true));
  // With one layer, the dots stand for the ops around it.
  return from == to ? from + " …" : from_to(from, to);
}

std::string range_title(const Outline& outline, const Member& group) {
  const Member& first = outermost(outline, group, false);
  const Member& last = outermost(outline, group, true);
  if (outline.is_scope(first, ScopeKind::iteration) && outline.is_scope(last, ScopeKind::iteration)) {
    return fmt::format("iterations {}–{}", outline.scope_of(first)->iteration,
                       outline.scope_of(last)->iteration);
  }
  const Group& range = outline.group(group);
  if (range.kind == GroupKind::fold && first.is_group() && outline.group(first).kind == GroupKind::pass) {
    const std::string layers = layers_title(outline, group);
    return layers.empty() ? fmt::format("repeats {}–{}", range.round, range.round + range.rounds - 1)
                          : layers;
  }
  // Ops between layers say less than the layers do.
  const auto has_own_name = [&](const Member& end) {
    return end.is_group() &&
           (outline.scope_of(end) != nullptr || outline.group(end).kind == GroupKind::family);
  };
  if (!has_own_name(first) || !has_own_name(last)) {
    if (std::string layers = layers_title(outline, group); !layers.empty()) return layers;
  }
  return from_to(member_title(outline, first), member_title(outline, last));
}

// What it hands on: `x, y`.
std::string data_title(const BoxGraph& graph, const Member& group) {
  std::string title;
  for (BoxId id = group.first; id <= group.last && columns(title) < longest_code_title; ++id) {
    const Box& box = graph.boxes[id];
    if (!box.leaf && box.last_user > group.last) title = joined(title, box_title(graph, id), ", ");
  }
  return title;
}

// `×200`. Empty for a loop that was split into stretches, which do not know their rounds.
std::string rounds_badge(const Outline& outline, const Group& loop) {
  const auto is_a = [&](const Member& member, GroupKind kind) {
    return member.is_group() && outline.group(member).kind == kind;
  };
  if (loop.members.size() > 1 && is_a(loop.members[0], GroupKind::stretch)) return "";
  std::size_t rounds = 0;
  for (const Member& member : loop.members)
    rounds += is_a(member, GroupKind::fold) ? outline.group(member).rounds : 1;
  return fmt::format("×{}", rounds);
}

Caption scope_caption(const Outline& outline, const Member& group) {
  const trace::Trace& trace = outline.graph.trace;
  const trace::Scope& scope = *outline.scope_of(group);
  switch (scope.kind) {
    case ScopeKind::function:
      return {trace.text(scope.name), ""};
    case ScopeKind::layer: {
      const std::string title = outline.graph.modules.title(outline.group(group).scope);
      return {title, trace.text(scope.type) == title ? "" : trace.text(scope.type)};
    }
    case ScopeKind::loop:
      return {loop_title(trace, scope), "", rounds_badge(outline, outline.group(group))};
    case ScopeKind::iteration:
      return {fmt::format("iteration {}", scope.iteration)};
    case ScopeKind::backward:
      return {"backward pass", frame_place(trace, scope.frame)};
  }
  return {};
}

// From outside, the last op of a library's layer or loss is better known by that layer.
std::string outside_name(const BoxGraph& graph, BoxId box) {
  const trace::Node& op = graph.op_of(box);
  const bool named = graph.trace.values[graph.boxes[box].result].name != trace::Symbol::empty;
  const bool in_layer =
      inside_library_layer(graph.trace, op) && graph.trace.scopes[op.scope].kind == ScopeKind::layer;
  return named || !in_layer ? box_title(graph, box) : graph.modules.title(op.scope);
}

}  // namespace

std::string box_title(const BoxGraph& graph, BoxId id) {
  const Box& box = graph.boxes[id];
  const trace::Node& op = graph.op_of(id);
  if (box.source != nullptr && !box.source->name.empty()) return box.source->name;
  if (box.result == ValueId::none) return op_title(graph.trace, op);
  const trace::Value& value = graph.trace.values[box.result];
  if (value.variable != trace::VariableId::none) return analysis::value_name(graph.trace, box.result);
  std::string names;
  for (ValueId output : op.outputs) {
    if (columns(names) < longest_code_title)
      names = joined(names, graph.trace.text(graph.trace.values[output].name), ", ");
  }
  if (!names.empty()) return names;
  const std::string_view code = graph.trace.source_text(graph.trace.location(op.frame));
  // In a JSON model the place of an op is a string or an object, not code.
  const bool readable = !code.empty() && code[0] != '"' && code[0] != '{' &&
                        columns(code) <= longest_code_title && !inside_library_layer(graph.trace, op);
  // A literal shares the place of the call that it is given to.
  const bool own_code = !box.leaf || box.uses == 0 || graph.op_of(box.first_user).frame != op.frame;
  if (readable && own_code) return std::string(code);
  return op.role == trace::Role::constant && op.call == trace::Symbol::empty ? "constant"
                                                                             : op_title(graph.trace, op);
}

Caption box_caption(const BoxGraph& graph, BoxId id) {
  Caption caption{box_title(graph, id)};
  const std::string kind = kind_of(graph, id);
  caption.detail = joined(caption.title.find(kind) == std::string::npos || kind == "variable" ? kind : "",
                          type_of(graph, id));
  caption.tooltip = box_tooltip(graph, id, caption);
  return caption;
}

Caption group_caption(const Outline& outline, const Member& member) {
  const BoxGraph& graph = outline.graph;
  const Group& group = outline.group(member);
  switch (group.kind) {
    case GroupKind::top:
      return {graph.examination.name};
    case GroupKind::scope:
      return scope_caption(outline, member);
    case GroupKind::tape:
      return {"tape",
              frame_place(graph.trace, graph.trace.tapes[graph.trace.queries[graph.query].tape].frame)};
    case GroupKind::untaped:
      return {"gradients off"};
    case GroupKind::family:
      return {group.name};
    case GroupKind::pass: {
      const std::string round = fmt::format("repeat {}", group.round);
      const std::string rounds = fmt::format("of 0–{}", group.rounds - 1);
      const std::string layers = layers_title(outline, member);
      return layers.empty() ? Caption{round, rounds} : Caption{layers};
    }
    case GroupKind::fold: {
      const trace::Scope* scope = outline.scope_of(outermost(outline, member, false));
      return {range_title(outline, member), scope ? graph.trace.text(scope->type) : "",
              fmt::format("×{}", group.rounds)};
    }
    case GroupKind::stretch:
      return {range_title(outline, member)};
    case GroupKind::data:
      return {data_title(graph, member)};
  }
  return {};
}

Caption card_caption(const Outline& outline, const Card& card) {
  const BoxGraph& graph = outline.graph;
  if (card.kind == CardKind::box) return box_caption(graph, card.member.first);
  Caption caption;
  if (card.kind == CardKind::echo) {
    caption = {.title = "↑ " + outside_name(graph, card.member.first),
               .tooltip = box_caption(graph, card.member.first).tooltip};
  } else if (card.kind == CardKind::more) {
    constexpr std::size_t most_listed = 8;
    caption.title = caption.tooltip = fmt::format("{} more", card.hidden_leaves.size());
    for (std::size_t index = 0; index < std::min(most_listed, card.hidden_leaves.size()); ++index)
      caption.tooltip += "\n" + box_title(graph, card.hidden_leaves[index]);
    if (card.hidden_leaves.size() > most_listed) caption.tooltip += "\n… a search finds the others";
  } else {
    caption = group_caption(outline, card.member);
    const std::string ops = counted(graph.ops_in(card.member.first, card.member.last), "op");
    const bool typed = outline.group(card.member).kind != GroupKind::pass && !caption.detail.empty();
    caption.tooltip = joined(joined(caption.title, caption.detail), ops, "\n");
    const bool data = outline.group(card.member).kind == GroupKind::data;
    const ValueId handed_on = outline.value_of(card.member);
    const std::string type = handed_on == ValueId::none ? "" : analysis::type_text(graph.trace, handed_on);
    caption.detail = data ? "data from " + ops : joined(typed ? caption.detail : ops, type);
  }
  return caption;
}

std::string graph_title(const BoxGraph& graph) {
  if (graph.query == trace::QueryId::none) return "data flow; no gradient was asked for";
  const trace::Query& query = graph.trace.queries[graph.query];
  const BoxId target = query.targets.empty() ? no_box : graph.box_of(query.targets[0]);
  std::string title = target == no_box ? "gradient" : "gradient of " + outside_name(graph, target);
  return graph.is_probe() ? "probe: " + title : joined(title, frame_place(graph.trace, query.frame), ", ");
}

}  // namespace whygrad::graph
