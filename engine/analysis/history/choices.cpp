#include "engine/analysis/history/choices.hpp"

#include <algorithm>
#include <tuple>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/names.hpp"

namespace whygrad::analysis {
namespace {

// `layers.3` for `layers.3.weight`, and empty for `layers`.
std::string_view parent_path(std::string_view path) {
  const std::size_t last = path.find_last_of("./[");
  return path.substr(0, last == std::string_view::npos ? 0 : last);
}

bool has_trained(const std::pair<const std::int64_t, bool>& step) { return step.second; }

ScopeId enclosing_layer(const Trace& trace, ScopeId scope) {
  while (scope != ScopeId::none && trace.scopes[scope].kind != ScopeKind::layer)
    scope = trace.scopes[scope].parent;
  return scope;
}

Moment start_of_pass(const Trace& trace, QueryId query) {
  return row(query) == 0 ? Moment{} : trace.queries[static_cast<QueryId>(row(query) - 1)].moment;
}

// What Python's control flow is given: a number that left the framework, a truth value that no op reads, or a
// list of positions that no op reads since it is empty.
bool is_decision(const TraceIndex& index, const Node& node, ValueId output) {
  const Value& value = index.trace.values[output];
  const bool leaves = !node.inputs.empty() && node.inputs[0].flow == Flow::leaves_framework;
  const bool is_truth = value.domain == Domain::boolean && value.stats.size == 1;
  const bool is_empty = value.domain == Domain::integer && value.stats.size == 0;
  return leaves || ((is_truth || is_empty) && index.uses(output).empty());
}

// An index that `argmax`, `topk` or their like found.
bool is_position(const TraceIndex& index, ValueId value) {
  while (index.op(value).only_routes() && !index.trace.producer(value).inputs.empty())
    value = index.trace.producer(value).inputs[0].from;
  return index.op(value).has(Property::positions);
}

// Comes from one random number, and not from a random tensor, which is as likely to be the data.
bool is_drawn(const TraceIndex& index, ValueId decision) {
  const Trace& trace = index.trace;
  constexpr std::size_t most_looked_at = 32;
  std::size_t looked_at = 0;
  const std::vector<ValueId> numbers =
      ancestors(trace, {decision}, [&](const Node&, const Edge& edge, ValueId) {
        return trace.values[edge.from].stats.size == 1 && !is_variable(trace, edge.from) &&
               ++looked_at < most_looked_at;
      });
  return std::any_of(numbers.begin(), numbers.end(),
                     [&](ValueId number) { return index.op(number).has(Property::random); });
}

}  // namespace

Choices::Choices(const TraceIndex& index, const std::vector<History>& histories)
    : index_(index), histories_(histories) {}

const Choices::Activity& Choices::activity_of(std::size_t group) {
  const auto [entry, is_new] = activities_.try_emplace(group);
  Activity& activity = entry->second;
  if (!is_new) return activity;
  for (const History& history : histories_) {
    if (history.group != group) continue;
    for (std::string_view path = history.name;; path = parent_path(path)) {
      std::map<std::int64_t, bool>& trained = activity.trained[std::string(path)];
      for (const Observation& seen : history.observations) trained[seen.step] |= seen.status != Status::none;
      if (path.empty()) break;
    }
  }
  for (const auto& [path, trained] : activity.trained) {
    const bool sits_out = !std::all_of(trained.begin(), trained.end(), has_trained);
    if (sits_out && std::any_of(trained.begin(), trained.end(), has_trained) && !path.empty())
      activity.with_occasional_child.emplace(parent_path(path));
  }
  return activity;
}

// A decision is open if it is drawn at random, picks a position, or has come out in more than one way. An
// assertion is none of these.
void Choices::find_open_decisions() {
  const Trace& trace = index_.trace;
  SparseMap<ScopeId, bool> decides;
  std::map<std::tuple<FrameId, Symbol, Symbol>, Stats> first_outcomes;
  for (const NodeId id : trace.nodes.ids()) {
    const Node& node = trace.nodes[id];
    for (const ValueId output : node.outputs) {
      if (!is_decision(index_, node, output)) continue;
      const ScopeId layer = enclosing_layer(trace, node.scope);
      const Value& value = trace.values[output];
      if (layer == ScopeId::none) {
        if (is_drawn(index_, output)) draws_outside_layers_.push_back(id);
        continue;
      }
      const std::tuple place(node.frame, node.op, trace.scopes[layer].name);
      const bool varies = first_outcomes.try_emplace(place, value.stats).first->second != value.stats;
      const bool is_discrete = value.domain != Domain::floating;
      const bool picks = value.stats.size == 0 || is_position(index_, output);
      if (!(is_discrete && (varies || picks)) && !is_drawn(index_, output)) continue;
      decides[layer] = true;
      open_decisions_.insert(id);
    }
  }
  for (const ScopeId scope : trace.scopes.ids()) {
    if (trace.scopes[scope].kind != ScopeKind::layer) continue;
    // A parameter's name may leave out that of the outermost layer.
    const std::string path = scope_path(trace, scope);
    const std::size_t dot = path.find('.');
    called_layers_[path] |= decides.get(scope);
    called_layers_[dot == std::string::npos ? "" : path.substr(dot + 1)] |= decides.get(scope);
  }
}

bool Choices::may_pick(const History& history, std::int64_t since, const Query& query) {
  // The holder is the innermost layer around the source that has trained since.
  const Activity& activity = activity_of(history.group);
  const auto trained_since = [&](std::string_view path, std::int64_t step) {
    const std::map<std::int64_t, bool>& trained = activity.trained.find(path)->second;
    return std::any_of(trained.lower_bound(step), trained.end(), has_trained);
  };
  std::string_view holder = parent_path(history.name);
  while (!holder.empty() && !trained_since(holder, since)) holder = parent_path(holder);
  // A source that has had gradients would count as its own occasional sibling.
  const bool never_trained = !trained_since(history.name, 0);
  if (never_trained && activity.with_occasional_child.contains(holder)) return true;

  if (!std::exchange(searched_, true)) find_open_decisions();
  // A list of layers is not called itself, so the choice falls to the layer that holds the list.
  while (!holder.empty() && !called_layers_.contains(holder)) holder = parent_path(holder);
  if (const auto caller = called_layers_.find(holder); caller != called_layers_.end() && caller->second)
    return true;
  // Outside any layer, only a draw in the midst of the forward pass counts. Earlier ones shuffle and augment.
  if (!holder.empty() || query.steps.empty()) return false;
  const auto draw =
      std::lower_bound(draws_outside_layers_.begin(), draws_outside_layers_.end(), query.steps.back().node);
  return draw != draws_outside_layers_.end() && *draw < query.moment;
}

bool Choices::follow(ValueId source, const Query& query) {
  if (!std::exchange(searched_, true)) find_open_decisions();
  NodeId last_use{};
  for (const Use& use : index_.uses(source)) {
    if (use.node < query.moment) last_use = use.node;
  }
  const auto next = open_decisions_.upper_bound(last_use);
  return next != open_decisions_.end() && *next < query.moment;
}

bool is_idle(const TraceIndex& index, QueryId id, ValueId source) {
  const Trace& trace = index.trace;
  const Query& query = trace.queries[id];
  const auto computes = [&](const Use& use) {
    const Node& node = trace.nodes[use.node];
    return use.node >= start_of_pass(trace, id) && use.node < query.moment && node.role != Role::gradient &&
           index.edge(use).flow == Flow::differentiable && trace.recorded_by(query.tape, node);
  };
  const std::span<const Use> uses = index.uses(source);
  return is_variable(trace, source) && std::none_of(uses.begin(), uses.end(), computes);
}

std::optional<NodeId> last_condition(const TraceIndex& index, QueryId id) {
  const Trace& trace = index.trace;
  const Query& query = trace.queries[id];
  for (std::size_t at = row(query.moment); at > row(start_of_pass(trace, id)); --at) {
    const Node& node = trace.nodes[static_cast<NodeId>(at - 1)];
    const bool tests_the_target = std::any_of(node.inputs.begin(), node.inputs.end(), [&](const Edge& edge) {
      return contains(query.targets, edge.from);
    });
    if (node.outputs.size() != 1 || tests_the_target || !is_decision(index, node, node.outputs[0])) continue;
    const bool is_in_pass = trace.recorded_by(query.tape, node);
    const Location place = trace.location(node.frame);
    // Before the pass, only a comparison that is kept under a name can be meant for it. A number that leaves
    // the framework is more often logged than branched on.
    if (index.op(node).is(Operation::compare)
            ? is_in_pass || trace.values[node.outputs[0]].name != Symbol::empty
            : is_in_pass && contains(code_tokens(trace, {place.file, {.line = place.span.line}}), "if"))
      return static_cast<NodeId>(at - 1);
  }
  return std::nullopt;
}

}  // namespace whygrad::analysis
