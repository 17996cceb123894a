#include "viz/graph/draw/captions.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::graph {
namespace {

using analysis::Status;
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

std::string box_tooltip(const BoxGraph& graph, BoxId id, const Caption& caption) {
  const trace::Node& op = graph.op_of(id);
  std::string text = joined(caption.title, joined(graph.trace.text(op.op), type_of(graph, id)), "\n");
  text = joined(text, joined(analysis::scope_path(graph.trace, op.scope), frame_place(graph.trace, op.frame)),
                "\n");
  const ValueId result = graph.boxes[id].result;
  if (result == ValueId::none) return text;
  if (const std::string value = stats_text(graph.trace, graph.trace.values[result].stats); !value.empty())
    text += "\nvalue: " + value;
  if (const auto gradient = graph.gradients ? graph.gradients->gradient(result) : std::nullopt) {
    if (const std::string measured = stats_text(graph.trace, *gradient); !measured.empty())
      text += "\ngradient: " + measured;
  } else if (graph.starved(id)) {
    text += "\ngets no gradient";
  }
  return text;
}

void add_source_badge(const analysis::SourceVerdict& source, Caption& caption) {
  const bool measured = source.gradient && source.gradient->measured();
  caption.badge = source.status == Status::none      ? "∇ None"
                  : measured                         ? gradient_text(*source.gradient)
                  : source.status == Status::unknown ? "∇ not measured"
                                                     : "source";
  if (source.status == Status::partial) caption.badge += " partial";
  caption.badge_ink = source.status == Status::ok           ? Ink::gradient
                      : source.status == Status::none       ? Ink::error
                      : source.status == Status::non_finite ? Ink::non_finite
                                                            : Ink::warning;
}

// A number that the user's code did not name is best known by its value.
bool is_literal(const BoxGraph& graph, BoxId id) {
  const Box& box = graph.boxes[id];
  const trace::Value& value = graph.trace.values[box.result];
  return box.leaf && !box.source && !box.target && value.name == trace::Symbol::empty &&
         value.variable == trace::VariableId::none && value.shape.empty() && value.stats.size == 1 &&
         (value.domain == trace::Domain::floating || value.domain == trace::Domain::integer);
}

std::string kind_of(const BoxGraph& graph, BoxId id) {
  const Box& box = graph.boxes[id];
  if (box.leaf && box.result != ValueId::none &&
      graph.trace.values[box.result].variable != trace::VariableId::none) {
    return graph.trace.run.dialect == trace::Dialect::pytorch ? "" : "variable";
  }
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

std::string range_title(const Outline& outline, const Member& group) {
  const Member& first = outermost(outline, group, false);
  const Member& last = outermost(outline, group, true);
  if (outline.is_scope(first, ScopeKind::iteration) && outline.is_scope(last, ScopeKind::iteration)) {
    return fmt::format("iterations {}–{}", outline.scope_of(first)->iteration,
                       outline.scope_of(last)->iteration);
  }
  const Group& range = outline.group(group);
  if (range.kind == GroupKind::fold && first.is_group() && outline.group(first).kind == GroupKind::pass) {
    return fmt::format("repeats {}–{}", range.round + 1, range.round + range.rounds);
  }
  const std::string from = member_title(outline, first);
  const std::string to = member_title(outline, last);
  return from == to ? from : clipped(from, 18) + " … " + clipped(to, 18);
}

// A number alone, as in a `Sequential`, says too little.
std::string layer_title(const trace::Trace& trace, const trace::Scope& layer) {
  const std::string& name = trace.text(layer.name);
  const bool numbered = name.find_first_not_of("0123456789") == std::string::npos;
  if (!numbered || layer.parent == trace::ScopeId::none) return name;
  return joined(trace.text(trace.scopes[layer.parent].name), name, ".");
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
    case ScopeKind::layer:
      return {layer_title(trace, scope), scope.type == scope.name ? "" : trace.text(scope.type)};
    case ScopeKind::loop:
      return {loop_title(trace, scope), "", rounds_badge(outline, outline.group(group))};
    case ScopeKind::iteration:
      return {fmt::format("iteration {}", scope.iteration)};
    case ScopeKind::backward:
      return {"backward pass", frame_place(trace, scope.frame)};
  }
  return {};
}

void add_weights_badge(const BoxGraph& graph, const std::vector<BoxId>& leaves, Caption& caption) {
  std::map<Status, std::size_t> tally;
  std::size_t sources = 0;
  double norm = 0;
  for (BoxId leaf : leaves) {
    const analysis::SourceVerdict* source = graph.boxes[leaf].source;
    if (source == nullptr) continue;
    ++tally[source->status];
    ++sources;
    if (source->gradient) norm = std::hypot(norm, source->gradient->norm);
  }
  if (sources == 0) return;
  caption.tooltip += "\n" + counted(sources, "weight");
  if (norm > 0) caption.tooltip += ", whose gradients have norm " + trace::number_text(norm);
  for (const auto& [status, word, ink] :
       {std::tuple(Status::non_finite, "not finite", Ink::non_finite),
        std::tuple(Status::none, "None", Ink::error), std::tuple(Status::zero, "zero", Ink::warning),
        std::tuple(Status::unknown, "not measured", Ink::warning)}) {
    if (tally[status] == 0) continue;
    const std::string share = tally[status] == sources ? "" : fmt::format(" {}/{}", tally[status], sources);
    caption.badge = joined(caption.badge, fmt::format("∇ {}{}", word, share), "  ");
    caption.badge_ink = ink;
    return;
  }
  if (caption.badge.empty()) caption.badge = counted(sources, "weight");
  caption.badge_ink = Ink::source;
}

// From outside, the last op of a library's layer or loss is better known by that layer.
std::string outside_name(const BoxGraph& graph, BoxId box) {
  const trace::Node& op = graph.op_of(box);
  const bool named = graph.trace.values[graph.boxes[box].result].name != trace::Symbol::empty;
  const bool in_layer =
      inside_library_layer(graph.trace, op) && graph.trace.scopes[op.scope].kind == ScopeKind::layer;
  return named || !in_layer ? box_title(graph, box) : layer_title(graph.trace, graph.trace.scopes[op.scope]);
}

std::size_t ops_in(const BoxGraph& graph, const Member& group) {
  return std::count_if(graph.boxes.begin() + group.first, graph.boxes.begin() + group.last + 1,
                       [](const Box& box) { return !box.leaf; });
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
  const Box& box = graph.boxes[id];
  Caption caption{box_title(graph, id)};
  const std::string kind = kind_of(graph, id);
  caption.detail = joined(caption.title.find(kind) == std::string::npos || kind == "variable" ? kind : "",
                          type_of(graph, id));
  caption.tooltip = box_tooltip(graph, id, caption);
  if (box.result == ValueId::none) return caption;

  const trace::Value& value = graph.trace.values[box.result];
  if (is_literal(graph, id)) {
    // A recorder may have rounded an integer of several digits.
    const bool whole = value.domain == trace::Domain::integer &&
                       (!graph.trace.run.recorded || std::abs(value.stats.mean) < 10);
    return {.title = whole ? fmt::format("{:.0f}", value.stats.mean) : stats_text(graph.trace, value.stats),
            .tooltip = caption.tooltip};
  }
  if (box.source != nullptr) {
    add_source_badge(*box.source, caption);
  } else if (value.stats.non_finite()) {
    caption.badge = value.stats.nans > 0 ? "has NaN" : "has inf";
    caption.badge_ink = Ink::non_finite;
  } else if (box.target) {
    caption.badge = value.stats.size == 1 ? "= " + stats_text(graph.trace, value.stats) : "target";
  }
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
    case GroupKind::pass:
      return {fmt::format("repeat {}", group.round + 1), fmt::format("of {}", group.rounds)};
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
    caption.title = caption.tooltip = fmt::format("{} more", card.hidden_leaves.size());
  } else {
    caption = group_caption(outline, card.member);
    const std::string ops = counted(ops_in(graph, card.member), "op");
    const bool typed = outline.group(card.member).kind != GroupKind::pass && !caption.detail.empty();
    caption.tooltip = joined(joined(caption.title, caption.detail), ops, "\n");
    const bool data = outline.group(card.member).kind == GroupKind::data;
    caption.detail =
        data ? "data from " + ops : joined(typed ? caption.detail : ops, type_of(graph, card.member.result));
  }
  add_weights_badge(graph, card.hidden_leaves, caption);
  return caption;
}

std::string graph_title(const BoxGraph& graph) {
  if (graph.query == trace::QueryId::none) return "data flow; no gradient was asked for";
  const trace::Query& query = graph.trace.queries[graph.query];
  const BoxId target = query.targets.empty() ? no_box : graph.box_of(query.targets[0]);
  std::string title = target == no_box ? "gradient" : "gradient of " + outside_name(graph, target);
  title = joined(title, frame_place(graph.trace, query.frame), ", ");
  return query.step > 0 ? fmt::format("{}, step {}", title, query.step) : title;
}

}  // namespace whygrad::graph
