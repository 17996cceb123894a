#include "engine/analysis/compare/op_partings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/compare/figures.hpp"
#include "engine/analysis/compare/structure.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/updates.hpp"

namespace whygrad::compare {
namespace {

// The first figure in which they differ, in words. Empty if there is none.
std::string stats_difference(const Stats& before, const Stats& after, bool recorded) {
  if (!before.measured() || !after.measured()) return "";
  if (before.non_finite() != after.non_finite())
    return fmt::format("it holds NaN or infinity only in {}", before.non_finite() ? "OLD" : "NEW");
  if (before.non_finite()) return "";
  const double of_element = recorded ? rounded_tolerance : float_tolerance;
  if (before.size == 1 && after.size == 1)
    return are_apart(before.mean, after.mean, of_element) ? "it is " + both_numbers(before.mean, after.mean)
                                                          : "";
  if (are_apart(before.norm, after.norm, float_tolerance))
    return "its norm is " + both_numbers(before.norm, after.norm);
  if (before.estimated || after.estimated) return "";
  if (are_apart(before.mean, after.mean, of_element, before.rms()))
    return "its mean is " + both_numbers(before.mean, after.mean);
  if (are_apart(before.max, after.max, of_element, before.rms()))
    return "its largest element is " + both_numbers(before.max, after.max);
  if (are_apart(before.min, after.min, of_element, before.rms()))
    return "its least element is " + both_numbers(before.min, after.min);
  return "";
}

// Where a full recording begins, what came before is unknown. So a step has the same past in both runs only
// if the recordings around it begin together.
std::optional<std::int64_t> start_of_recording(const Coverage& coverage, std::int64_t step) {
  if (coverage.steps == 0) return 0;
  for (const Range& range : coverage.full) {
    if (range.first <= step && step <= range.last) return range.first;
  }
  return std::nullopt;
}

// The passes that both runs recorded op by op, in the order of NEW.
std::vector<Both<QueryId>> common_passes(const Pairing& pairing) {
  std::vector<Both<QueryId>> passes;
  for (Both<QueryLine> line : pairing.lines) {
    pair_by(line, passes, [&](Side side, QueryId id) {
      const Query& query = pairing.trace(side).queries[id];
      const std::optional<std::int64_t> start =
          start_of_recording(pairing.diagnosis(side).coverage, query.step);
      return query.targets.empty() || !start ? "" : fmt::format("{} from {}", query.step, *start);
    });
  }
  std::ranges::sort(passes, {}, &Both<QueryId>::after);
  return passes;
}

std::optional<double> latest_rate(const Trace& trace, FrameId frame, std::int64_t before_step) {
  std::optional<double> rate;
  for (const Update& update : trace.updates->steps) {
    if (update.frame == frame && update.step < before_step && !update.groups.empty())
      rate = update.groups.front().rate;
  }
  return rate;
}

// Goes through passes of the same structure, and pairs what is in them.
class PassWalk {
 public:
  PassWalk(const Pairing& pairing, const Structures& structures)
      : pairing_(pairing),
        structures_(structures),
        before_(pairing.trace(Side::old_run)),
        after_(pairing.trace(Side::new_run)) {}

  std::optional<OpParting> first_difference(Both<QueryId> pass) {
    for (const ValuePair& pair : fresh_values(pass)) {
      if (std::optional<OpParting> parting = in_value(pass, pair)) return parting;
    }
    return in_backward_pass(pass);
  }

  OpParting parting_at(OpParting::Kind kind, Both<QueryId> pass, Both<NodeId> nodes, std::string text) const {
    OpParting parting{kind, after_.queries[pass.after].step, std::move(text)};
    for (const Side side : sides) {
      const Trace& trace = pairing_.trace(side);
      parting.places[side] = {.process = pairing_.process[side],
                              .query = pass[side],
                              .step = parting.step,
                              .node = nodes[side],
                              .location = trace.location(trace.nodes[nodes[side]].frame)};
    }
    return parting;
  }

 private:
  struct ValuePair {
    Both<ValueId> values;
    Both<ValueId> weight{ValueId::none, ValueId::none};  // that which it is, or whose update it goes into
  };

  // Those that no earlier pass had, in the order run. The way leads through the updates of the weights.
  std::vector<ValuePair> fresh_values(Both<QueryId> pass) {
    std::vector<ValuePair> pairs;
    const auto add = [&](ValueId before, ValueId after, Both<ValueId> weight) {
      if (!seen_.insert(after)) return;
      const bool is_first_weight = weight.after == ValueId::none && is_variable(after_, after);
      pairs.push_back({{before, after}, is_first_weight ? Both<ValueId>{before, after} : weight});
    };
    const std::vector<ValueId>& targets = after_.queries[pass.after].targets;
    for (std::size_t at = 0; at < targets.size(); ++at)
      add(before_.queries[pass.before].targets[at], targets[at], ValuePair().weight);
    for (std::size_t next = 0; next < pairs.size(); ++next) {
      const ValuePair pair = pairs[next];
      const Both<NodeId> ids = producers(pair.values);
      if (!structures_.same_op(ids.before, ids.after)) continue;
      partners_.before[ids.before] = ids.after;
      partners_.after[ids.after] = ids.before;
      const Edges& before = before_.nodes[ids.before].inputs;
      const Edges& after = after_.nodes[ids.after].inputs;
      for (std::size_t at = 0; at < std::min(before.size(), after.size()); ++at)
        add(before[at].from, after[at].from, pair.weight);
    }
    std::ranges::sort(pairs, {}, [](const ValuePair& pair) { return pair.values.after; });
    return pairs;
  }

  Both<NodeId> producers(Both<ValueId> values) const {
    return {before_.values[values.before].producer, after_.values[values.after].producer};
  }

  std::optional<OpParting> in_value(Both<QueryId> pass, const ValuePair& pair) const {
    const Value& before = before_.values[pair.values.before];
    const Value& after = after_.values[pair.values.after];
    std::string difference = stats_difference(before.stats, after.stats, after_.run.recorded);
    if (before.shape != after.shape) {
      difference = fmt::format("it is {} in OLD and {} in NEW", type_text(before_, pair.values.before),
                               type_text(after_, pair.values.after));
    }
    if (difference.empty()) return std::nullopt;
    const Both<NodeId> nodes = producers(pair.values);
    OpParting parting = parting_at(OpParting::Kind::values, pass, nodes, "");
    parting.text = fmt::format("{}: {}{}", value_phrase(pair.values), difference, rates(nodes, parting.step));
    for (const Side side : sides) {
      if (pair.weight[side] == ValueId::none) continue;
      parting.places[side].source = value_name(pairing_.trace(side), pair.weight[side]);
      parting.places[side].is_in_update = true;
      if (!has_unseen_write(nodes)) continue;
      const Trace& trace = pairing_.trace(side);
      parting.places[side].location =
          trace.location(trace.variables[trace.values[pair.weight[side]].variable].frame);
    }
    return parting;
  }

  // A recorder sees what watched steps did to a weight only when it is next read, and no call is to blame.
  bool has_unseen_write(Both<NodeId> nodes) const {
    const auto is_unseen = [](const Node& node) {
      return node.role == Role::write && node.call == Symbol::empty;
    };
    return after_.run.recorded &&
           (is_unseen(before_.nodes[nodes.before]) || is_unseen(after_.nodes[nodes.after]));
  }

  std::string value_phrase(Both<ValueId> values) const {
    const Both<NodeId> nodes = producers(values);
    const Node& node = after_.nodes[nodes.after];
    const Value& value = after_.values[values.after];
    const std::string name = quoted_value(after_, values.after);
    if (node.role == Role::constant) return fmt::format("the data differs at {}", name);
    if (node.role == Role::variable) return fmt::format("{} starts from other values", name);
    const std::string op = op_phrase(after_, nodes.after);
    if (value.variable == VariableId::none) return fmt::format("the result of {} differs", op);
    if (has_unseen_write(nodes)) return fmt::format("{} differs after the steps before", name);
    const std::string old_op = op_phrase(before_, nodes.before);
    if (old_op == op) return fmt::format("{} differs after {}", name, op);
    return fmt::format("{} differs after {} in OLD and {} in NEW", name, old_op, op);
  }

  std::string rates(Both<NodeId> nodes, std::int64_t step) const {
    const std::optional<double> before = latest_rate(before_, before_.nodes[nodes.before].frame, step);
    const std::optional<double> after = latest_rate(after_, after_.nodes[nodes.after].frame, step);
    if (!before || !after || !are_apart(*before, *after, float_tolerance)) return "";
    return "; the learning rate is " + both_numbers(*before, *after);
  }

  // The forward passes agree, so this is a gradient rule's doing, or a tape's.
  std::optional<OpParting> in_backward_pass(Both<QueryId> pass) const {
    const Both<const Query*> queries{&before_.queries[pass.before], &after_.queries[pass.after]};
    if (queries.before->error || queries.after->error ||
        queries.before->loss_scale != queries.after->loss_scale)
      return std::nullopt;
    for (const Side side : {Side::new_run, Side::old_run}) {
      std::map<NodeId, const BackwardStep*> far_steps;
      for (const BackwardStep& step : queries[other(side)]->steps) far_steps[step.node] = &step;
      for (const BackwardStep& step : queries[side]->steps) {
        const std::optional<NodeId> partner = partners_[side].get(step.node);
        if (!partner) continue;
        const std::string op = op_phrase(pairing_.trace(side), step.node);
        const auto far = far_steps.find(*partner);
        std::string text;
        if (far == far_steps.end()) {
          text = fmt::format("the values agree, and a gradient passes {} only in {}", op, side_name(side));
        } else if (side == Side::new_run) {
          text = sent_differently(*far->second, step);
          if (!text.empty())
            text = fmt::format("the values agree, and {} sends back another gradient: {}", op, text);
        }
        if (text.empty()) continue;
        Both<NodeId> nodes;
        nodes[side] = step.node;
        nodes[other(side)] = *partner;
        return parting_at(OpParting::Kind::gradient, pass, nodes, text);
      }
    }
    return std::nullopt;
  }

  // What came in may differ through another op, which has its own turn.
  std::string sent_differently(const BackwardStep& before, const BackwardStep& after) const {
    const auto difference = [&](std::span<const Gradient> first, std::span<const Gradient> second) {
      std::string text;
      for (std::size_t at = 0; first.size() == second.size() && at < first.size() && text.empty(); ++at)
        text = stats_difference(first[at].stats, second[at].stats, after_.run.recorded);
      return text;
    };
    return difference(before.incoming, after.incoming).empty() ? difference(before.outgoing, after.outgoing)
                                                               : "";
  }

  const Pairing& pairing_;
  const Structures& structures_;
  const Trace& before_;
  const Trace& after_;
  IdSet<ValueId> seen_;  // of NEW
  Both<SparseMap<NodeId, std::optional<NodeId>>> partners_;
};

}  // namespace

bool have_comparable_ops(const Pairing& pairing) {
  const Run& before = pairing.trace(Side::old_run).run;
  const Run& after = pairing.trace(Side::new_run).run;
  return before.dialect == after.dialect && before.recorded == after.recorded;
}

OpPartings op_partings(const Pairing& pairing) {
  if (!have_comparable_ops(pairing)) return {};
  const Structures structures(pairing);
  PassWalk walk(pairing, structures);
  const std::vector<Both<QueryId>> passes = common_passes(pairing);
  std::vector<std::int64_t> steps;
  steps.reserve(passes.size());
  for (const Both<QueryId>& pass : passes)
    steps.push_back(pairing.trace(Side::new_run).queries[pass.after].step);
  OpPartings partings{.steps = ranges_of(steps)};
  for (const Both<QueryId>& pass : passes) {
    Both<std::vector<ValueId>> targets;
    for (const Side side : sides) targets[side] = pairing.trace(side).queries[pass[side]].targets;
    const auto same = [&](ValueId before, ValueId after) { return structures.same_value(before, after); };
    if (!std::ranges::equal(targets.before, targets.after, same)) {
      const Structures::Difference difference = structures.first_difference(targets);
      OpParting parting =
          walk.parting_at(OpParting::Kind::structure, pass, difference.nodes, difference.text);
      std::erase_if(partings.first, [&](const OpParting& earlier) { return earlier.step >= parting.step; });
      partings.first.push_back(std::move(parting));
      break;
    }
    if (!partings.first.empty()) continue;
    if (std::optional<OpParting> parting = walk.first_difference(pass)) partings.first.push_back(*parting);
  }
  return partings;
}

}  // namespace whygrad::compare
