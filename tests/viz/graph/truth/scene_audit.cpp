#include <algorithm>
#include <cmath>
#include <set>

#include "tests/viz/graph/drawing.hpp"
#include "tests/viz/graph/truth/audits.hpp"

namespace whygrad::graph::truth {
namespace {

using trace::QueryId;
using trace::ValueId;

std::string text_with(const Item& item, std::string_view sign) {
  for (const Text& text : testing::texts_of(item)) {
    if (const std::size_t at = text.text.find(sign); at != std::string::npos) return text.text.substr(at);
  }
  return "";
}

bool holds_node(const Item& item, trace::NodeId node) {
  return std::binary_search(item.nodes.begin(), item.nodes.end(), node);
}

void audit_step(Audit& audit, const Oracle& oracle, const Scene& scene) {
  audit.expect(scene.step == oracle.step, "the scene", "shows another step");
  audit.expect(oracle.is_on_line(scene.query), "the scene", "draws another line");
  if (oracle.has_own_graph())
    return audit.expect(scene.query == oracle.kept, "the scene", "draws another pass");
  const std::vector<double> steps = numbers_in(scene.remark);
  const auto names = [&](std::int64_t step) { return std::count(steps.begin(), steps.end(), step) > 0; };
  const bool names_period =
      names(oracle.step) || (steps.size() > 1 && steps[0] <= oracle.step && oracle.step <= steps[1]);
  const trace::Query& drawn = oracle.trace.queries[scene.query];
  audit.expect(names_period && (names(drawn.step) || drawn.targets.empty()), "the remark", scene.remark);
  for (const QueryId other : oracle.trace.queries.ids()) {
    if (oracle.is_on_line(other) && !oracle.trace.queries[other].targets.empty())
      return audit.expect(!oracle.trace.queries[scene.query].targets.empty(), "the scene",
                          "has only loose weights");
  }
}

void audit_type(Audit& audit, const Oracle& oracle, const Item& item) {
  for (const Text& text : testing::texts_of(item)) {
    const bool is_clipped = text.text.find("…") != std::string::npos;
    const std::string last =
        text.text.substr(text.text.rfind("· ") == std::string::npos ? 0 : text.text.rfind("· ") + 3);
    const bool is_type = last.find(" (") != std::string::npos &&
                         (last.starts_with("float") || last.starts_with("int") || last.starts_with("bool"));
    if (is_type && !is_clipped && text.text != item.label)
      audit.expect(last == oracle.type_of(item.value), item.label, "its type " + last);
  }
}

// What a group shows is what the forward pass goes on with, and not a mask that it made on the side.
void audit_group_value(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item) {
  const trace::Trace& trace = oracle.trace;
  if (item.scope == trace::ScopeId::none || trace.scopes[item.scope].kind != trace::ScopeKind::layer) return;
  std::set<ValueId> handed_on(trace.queries[scene.query].targets.begin(),
                              trace.queries[scene.query].targets.end());
  for (const trace::Node& user : trace.nodes) {
    if (user.outputs.empty() || holds_node(item, trace.values[user.outputs[0]].producer)) continue;
    bool is_backward = false;
    for (trace::ScopeId at = user.scope; at != trace::ScopeId::none; at = trace.scopes[at].parent)
      is_backward |= trace.scopes[at].kind == trace::ScopeKind::backward;
    for (const trace::Edge& edge : user.inputs) {
      if (!is_backward) handed_on.insert(edge.from);
    }
  }
  const bool hands_on_any = std::any_of(handed_on.begin(), handed_on.end(), [&](ValueId value) {
    return trace.values[value].variable == trace::VariableId::none &&
           holds_node(item, trace.values[value].producer);
  });
  audit.expect(!hands_on_any || handed_on.contains(item.value), item.label,
               "shows a value that it does not hand on");
}

void audit_weights(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item,
                   const std::string& badge) {
  double low = 0;
  double high = 0;
  std::size_t sources = 0;
  std::size_t without = 0;
  for (const analysis::SourceVerdict& source :
       oracle.examination.diagnosis.queries[trace::row(scene.query)].sources) {
    const trace::Value& value = oracle.trace.values[source.value];
    if (!holds_node(item, value.producer)) continue;
    // Then the nodes do not tell which sources the group has taken in.
    if (oracle.trace.nodes[value.producer].outputs.size() > 1 || value.variable == trace::VariableId::none)
      return;
    const Known known = oracle.gradient_of(source);
    ++sources;
    without +=
        known.kind == Known::Kind::none || (known.kind == Known::Kind::unknown && known.may_be_none) ? 1 : 0;
    low = std::hypot(low, known.kind == Known::Kind::span ? known.norms.low.value_or(0) : known.stats.norm);
    high =
        std::hypot(high, known.kind == Known::Kind::span ? known.norms.high.value_or(0) : known.stats.norm);
  }
  const std::vector<double> numbers = numbers_in(badge);
  if (badge.starts_with("∇w")) {
    audit.expect(without == 0 && encloses(numbers, low, high), item.label, badge);
  } else if (badge.find("None") != std::string::npos) {
    const std::vector<double> share = {static_cast<double>(without), static_cast<double>(sources)};
    audit.expect(numbers.empty() ? without == sources : numbers == share, item.label, badge);
  }
}

void audit_card(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item) {
  if (item.value == ValueId::none) return;
  const trace::Value& value = oracle.trace.values[item.value];
  const bool is_own_step = scene.query == oracle.kept;
  const std::string badge = text_with(item, "∇");
  audit_type(audit, oracle, item);
  if (item.kind == ItemKind::closed_group) audit_group_value(audit, oracle, scene, item);
  if (item.kind == ItemKind::closed_group || item.label.ends_with(" more")) {
    if (!badge.empty()) audit_weights(audit, oracle, scene, item, badge);
    return;
  }
  if (item.label.starts_with("↑")) return;

  const analysis::SourceVerdict* source = oracle.verdict(scene.query, item.value);
  if (source != nullptr && source->value == item.value) {
    audit.expect(item.label == source->name || source->name.empty(), item.label, "is called " + source->name);
    if (oracle.trace.queries[scene.query].measured)
      audit.expect(is_true_of(badge, oracle.gradient_of(*source)), item.label, badge);
    return;
  }
  audit.expect(badge.empty(), item.label, "is no source, but says " + badge);
  if (value.name != trace::Symbol::empty && value.variable == trace::VariableId::none)
    audit.expect(
        item.label.find(oracle.trace.text(value.name)) != std::string::npos || item.label.size() > 30,
        item.label, "its name");
  if (testing::says(item, "has NaN"))
    audit.expect(is_own_step && value.stats.nans > 0, item.label, "has NaN");
  const std::vector<double> loss = numbers_in(text_with(item, "= "));
  if (!loss.empty() &&
      text_with(item, "= ") != item.label.substr(std::min(item.label.find("= "), item.label.size())) &&
      is_own_step)
    audit.expect(value.stats.size == 1 && agrees(loss[0], value.stats.mean), item.label,
                 text_with(item, "= "));
}

void audit_edge(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& edge) {
  const trace::Trace& trace = oracle.trace;
  const trace::Query& query = trace.queries[scene.query];
  const std::string name = scene.items[edge.from].label + " → " + scene.items[edge.to].label;
  const auto is_used_by = [&](trace::NodeId node) {
    return std::any_of(trace.nodes[node].inputs.begin(), trace.nodes[node].inputs.end(),
                       [&](const trace::Edge& input) { return input.from == edge.value; });
  };
  const std::vector<trace::NodeId>& consumers = scene.items[edge.to].nodes;
  audit.expect(std::any_of(consumers.begin(), consumers.end(), is_used_by), name,
               "carries a value that is not used there");

  std::vector<trace::Stats> parts;
  bool has_bare_step = false;  // a recorder need not say what an op sent to each input
  for (const trace::BackwardStep& backward : query.steps) {
    if (!holds_node(scene.items[edge.to], backward.node) || !is_used_by(backward.node)) continue;
    has_bare_step |= backward.outgoing.empty();
    for (const trace::Gradient& outgoing : backward.outgoing) {
      if (outgoing.value == edge.value) parts.push_back(outgoing.stats);
    }
  }
  const bool is_solid = testing::line_of(edge).style.dash == 0;
  if (query.measured && !has_bare_step && scene.query == oracle.kept)
    audit.expect(is_solid == !parts.empty(), name,
                 is_solid ? "is solid, but no gradient came back" : "hides a gradient");

  const std::string figure = text_with(edge, "∇");
  if (figure.empty()) return;
  if (scene.query != oracle.kept) {
    const analysis::SourceVerdict* source = oracle.verdict(scene.query, edge.value);
    return audit.expect(source != nullptr && is_true_of(figure, oracle.gradient_of(*source)), name,
                        figure + " is of another step");
  }
  // Of several uses, it is the whole or the largest.
  std::vector<trace::Stats> candidates = oracle.gradient_parts(scene.query, edge.value);
  if (parts.size() == 1 && query.loss_scale == 1) candidates = parts;
  const std::optional<trace::Stats> whole = oracle.whole_gradient(scene.query, edge.value);
  if (parts.size() != 1 && whole) candidates.push_back(*whole);
  if (parts.size() > 1 && !whole) return;
  const std::string words = figure.find("≤") == std::string::npos ? figure : "norm " + figure;
  audit.expect(std::any_of(candidates.begin(), candidates.end(),
                           [&](const trace::Stats& stats) {
                             return is_true_of(words, {Known::Kind::exact, stats});
                           }),
               name, figure);
}

void audit_mark(Audit& audit, const Oracle& oracle, const Item& mark) {
  if (!mark.finding) return;
  const analysis::Finding& finding = oracle.examination.diagnosis.findings.at(*mark.finding);
  bool is_its_rule = mark.label == finding.rule;
  for (const analysis::FurtherCut& cut : finding.also) is_its_rule |= mark.label == cut.rule;
  audit.expect(is_its_rule, mark.label, "leads to " + finding.rule);
  audit.expect(oracle.may_hold(finding), mark.label, "is marked where it does not hold");
  if (oracle.trace.queries[oracle.line].kind != trace::QueryKind::probe) return;
  for (const Shape& shape : mark.shapes) {
    if (const auto* rectangle = std::get_if<Rectangle>(&shape))
      audit.expect(rectangle->style.fill != Ink::error, mark.label, "a probe's answer is drawn as an error");
  }
}

}  // namespace

void audit_scene(Audit& audit, const Oracle& oracle, const Scene& scene) {
  audit_step(audit, oracle, scene);
  std::set<std::string> keys;
  for (const Item& item : scene.items) {
    if (!item.key.empty()) audit.expect(keys.insert(item.key).second, item.label, "shares its key");
    if (item.kind == ItemKind::box || item.kind == ItemKind::closed_group)
      audit_card(audit, oracle, scene, item);
    if (item.kind == ItemKind::edge) audit_edge(audit, oracle, scene, item);
    if (item.kind == ItemKind::finding) audit_mark(audit, oracle, item);
  }
}

}  // namespace whygrad::graph::truth
