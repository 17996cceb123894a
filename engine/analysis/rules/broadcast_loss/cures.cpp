#include "engine/analysis/rules/broadcast_loss/cures.hpp"

#include <algorithm>

#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/objective/formula.hpp"
#include "engine/analysis/ops/losses.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::analysis::cures {
namespace {

using namespace objective;

constexpr const char* own_target =
    "each example meets its own target, and no longer those of the whole batch";

// The axis of 1 that `longer` has beyond `shorter`. The last is -1, which holds for any number of leading
// axes.
std::optional<std::int64_t> extra_axis(const Shape& longer, const Shape& shorter) {
  for (std::int64_t axis = std::ssize(longer); axis-- > 0;) {
    Shape rest = longer;
    rest.erase(rest.begin() + axis);
    if (longer[axis] == 1 && rest == shorter) return axis + 1 == std::ssize(longer) ? -1 : axis;
  }
  return std::nullopt;
}

// Empty if no code does it without knowing the size of a batch.
std::string reshaping(const FormulaCode& code, const Shape& from, const Shape& to) {
  if (const auto axis = extra_axis(from, to)) return filled(code.squeeze, *axis);
  if (const auto axis = extra_axis(to, from)) return filled(code.unsqueeze, *axis);
  if (squeezed(to).size() != 1) return {};
  std::string extents;
  for (const std::int64_t extent : to)
    extents += fmt::format("{}{}", extents.empty() ? "" : ", ", extent == 1 ? 1 : -1);
  return filled(code.reshape, extents);
}

// A tensor of one element for each example, where it enters the table of pairs.
struct Side {
  ValueId value = ValueId::none;
  Place code;  // none if the user's code does not show it
};

// `y`, if the side is `y[:, None]` or the like, and `y` has this shape.
Place before_reshape(const LossGraph& graph, const CureSite& site, const Side& side, const Shape& shape) {
  const NodeId id = graph.trace.values[side.value].producer;
  const Node& node = graph.trace.nodes[id];
  if (!side.code || graph.shape(side.value) == shape || node.inputs.empty() ||
      place_of(site.code(id)) != side.code ||
      !graph.index.op(node).is(Operation::reshape, Operation::slice) ||
      graph.shape(node.inputs[0].from) != shape)
    return {};
  const auto* subscript = as<syntax::Subscript>(side.code.expression);
  return subscript != nullptr ? side.code.at(subscript->object)
                              : applied_to(side.code, "squeeze unsqueeze expand_dims view reshape flatten");
}

class ShapeMatcher {
 public:
  ShapeMatcher(const LossGraph& graph, const CureSite& site, const Crossing& crossing)
      : graph_(graph), trace_(graph.trace), site_(site), crossing_(crossing) {}

  // Either side may take the other's shape. The one that fewer tensors have to take comes first.
  std::vector<Fix> fixes() {
    find_sides();
    std::vector<Shape> shapes{graph_.shape(crossing_.first), graph_.shape(crossing_.second)};
    const auto cost = [&](const Shape& shape) {
      const auto changed =
          std::ranges::count_if(sides_, [&](const Side& side) { return shape_of(side) != shape; });
      const auto undone = std::ranges::count_if(sides_, [&](const Side& side) {
        return static_cast<bool>(before_reshape(graph_, site_, side, shape));
      });
      return std::pair(changed - undone, shape.size());
    };
    if (cost(shapes[1]) < cost(shapes[0])) std::swap(shapes[0], shapes[1]);
    std::vector<Fix> fixes;
    for (const Shape& shape : shapes) {
      // The other callers of a helper may pass the right shapes.
      for (const bool at_call : {true, false}) {
        std::optional<Fix> fix = all_to(shape, at_call);
        if (fix && (fixes.empty() || fixes.back().edits != fix->edits)) fixes.push_back(*std::move(fix));
      }
    }
    return fixes;
  }

 private:
  const Shape& shape_of(const Side& side) const { return graph_.shape(side.value); }

  // A formula may cross in several places, as `y * log(p) + (1 - y) * log(1 - p)` does.
  void find_sides() {
    std::vector<NodeId> table{crossing_.node};
    const auto join = [&](NodeId id) {
      const Node& node = trace_.nodes[id];
      if (!node.outputs.empty() && !contains(table, id) && !run_by_a_backward_pass(trace_, node) &&
          graph_.query(node.outputs[0]) != QueryId::none && pairs_elements(graph_, node))
        table.push_back(id);
    };
    for (std::size_t next = 0; next < std::min<std::size_t>(table.size(), longest_formula); ++next) {
      const Node& node = trace_.nodes[table[next]];
      for (const Edge& edge : graph_.inputs(node)) {
        if (edge.flow == Flow::shape_only) continue;
        const ValueId input = before_broadcast(graph_, edge.from);
        if (graph_.shape(input) == crossing_.pairs) {
          join(trace_.values[input].producer);
        } else if (squeezed(graph_.shape(input)) == squeezed(graph_.shape(crossing_.first))) {
          sides_.push_back(innermost({input, code_of(table[next], edge, input)}));
        }
      }
      if (graph_.shape(node.outputs[0]) != crossing_.pairs) continue;
      for (const Use& use : graph_.index.uses(node.outputs[0])) join(use.node);
    }
  }

  Place code_of(NodeId id, const Edge& edge, ValueId value) const {
    const Node& node = trace_.nodes[id];
    if (graph_.loss(node) != nullptr) {
      const WrittenLoss loss = loss_at(site_, id);
      if (&edge == &node.inputs[prediction_operand]) return loss.prediction;
      if (&edge == &node.inputs[labels_operand]) return loss.labels;
    }
    const Code code = site_.code(id);
    const auto* update = as<syntax::AugmentedAssign>(code.statement);
    if (code.expression == nullptr && update != nullptr && &edge != &node.inputs[0])
      return {code.source, update->value};
    return operand_holding(site_, graph_.index, id, place_of(code), value);
  }

  // In `1 - done`, it is `done` that gets the axis.
  Side innermost(Side side) const {
    for (;;) {
      const NodeId id = trace_.values[side.value].producer;
      const Node& node = trace_.nodes[id];
      if (!side.code || !graph_.index.op(node).has(Property::elementwise) ||
          place_of(site_.code(id)) != side.code ||
          (as<syntax::Call>(side.code.expression) != nullptr && op_called(side.code).empty()))
        return side;
      std::vector<ValueId> tensors;
      for (const Edge& edge : graph_.inputs(node)) {
        if (graph_.size(edge.from) != 1) tensors.push_back(edge.from);
      }
      if (tensors.size() != 1 || trace_.values[tensors[0]].home != Home::framework) return side;
      const Place inner = operand_holding(site_, graph_.index, id, side.code, tensors[0]);
      if (!inner || graph_.shape(tensors[0]) != shape_of(side) || calls_method(side.code)) return side;
      side = {tensors[0], inner};
    }
  }

  // Where several sides read one name and nothing else does, it is set to the right shape at once.
  Place shared_definition(const std::vector<const Side*>& changed, Place code) const {
    const auto binding = edits::sure_binding(*code.source, code.expression);
    if (!binding || binding->source != code.source || binding->value == nullptr) return {};
    const std::vector<Place> reads = edits::reads_of(*code.source, *binding);
    const auto is_a_side = [&](Place read) {
      return std::ranges::any_of(changed,
                                 [&](const Side* side) { return side->code.expression == read.expression; });
    };
    return reads.size() > 1 && std::ranges::all_of(reads, is_a_side) ? code.at(binding->value) : Place();
  }

  // What was passed for this parameter, if its function has a caller that passes something of another kind.
  Place passed_to_shared_helper(Place code) const {
    const auto binding = edits::sure_binding(*code.source, code.expression);
    if (!binding || binding->parameter == nullptr) return {};
    const edits::Definition helper{binding->source, binding->statement};
    const std::vector<Place> calls = edits::calls_of(*code.source, helper);
    for (const Code& running : code_stack(site_, trace_.nodes[crossing_.node].frame)) {
      if (std::ranges::count(calls, running.expression, &Place::expression) == 0) continue;
      const Place passed{running.source, edits::argument_for(running.expression, helper, binding->parameter)};
      return passed && twins_of(passed).size() + 1 < calls.size() ? passed : Place();
    }
    return {};
  }

  std::optional<Fix> all_to(const Shape& shape, bool at_call) const {
    std::vector<const Side*> changed;
    for (const Side& side : sides_) {
      if (shape_of(side) != shape) changed.push_back(&side);
    }
    const auto is_hidden = [&](const Side* side) { return !side->code || is_converted_here(*side); };
    if (changed.empty() || std::ranges::any_of(changed, is_hidden)) return std::nullopt;
    ChangeSet changes;
    std::vector<Place> done;
    for (const Side* side : changed) {
      const Place passed = at_call ? passed_to_shared_helper(side->code) : Place();
      const Place shared = passed ? passed : shared_definition(changed, side->code);
      const Place code = shared ? shared : side->code;
      if (contains(done, code)) continue;
      done.push_back(code);
      const std::string pattern =
          reshaping(formula_code(trace_, *code.source, code.statement()), shape_of(*side), shape);
      const Place kept = keeps_its_axis({side->value, code}, shape);
      if (const Place plain = before_reshape(graph_, site_, {side->value, code}, shape)) {
        changes.replace_by(code, plain.expression);
      } else if (kept) {
        changes.rewrite(*code.source).remove_item(code.expression, kept.expression);
      } else if (pattern.empty()) {
        return std::nullopt;
      } else {
        changes.wrap(code, pattern);
        for (const Place twin : twins_of(code)) changes.wrap(twin, pattern);
      }
    }
    constexpr std::size_t longest_quote = 30;
    const std::string_view first = changed.front()->code.text();
    const bool is_short =
        first.size() <= longest_quote && first.find_first_of("\n\"'") == std::string_view::npos;
    return changing_values(fmt::format("give {} the shape {}",
                                       is_short ? fmt::format("`{}`", first) : "one side", shape_text(shape)),
                           own_target, changes);
  }

  // The `keepdim=True` that alone makes the side longer than this shape.
  Place keeps_its_axis(const Side& side, const Shape& shape) const {
    const NodeId id = trace_.values[side.value].producer;
    const bool is_reduced_here =
        graph_.index.op(id).has(Property::reduces) && place_of(site_.code(id)) == side.code;
    const Place kept = is_reduced_here ? op_argument(side.code, 2, "keepdim keepdims") : Place();
    return is_true(kept) && number_in(op_axis(side.code)) && extra_axis(shape_of(side), shape) == -1 &&
                   shape.size() == 1
               ? kept
               : Place();
  }

  // An array takes the dtype of the tensor beside it, which it no longer would after an op of its own.
  bool is_converted_here(const Side& side) const {
    const Node& maker = trace_.producer(side.value);
    return maker.frame == trace_.nodes[crossing_.node].frame && !is_variable(trace_, side.value) &&
           (maker.inputs.empty() || trace_.values[maker.inputs[0].from].home == Home::host);
  }

  const LossGraph& graph_;
  const Trace& trace_;
  const CureSite& site_;
  const Crossing& crossing_;
  std::vector<Side> sides_;
};

// `q[:, actions]`, a `gather` along the second axis, or `log_prob` of a column.
std::vector<Fix> row_index_fixes(const LossGraph& graph, const CureSite& site, const Crossing& crossing) {
  const Place op = place_of(site.code(crossing.node));
  if (!op) return {};
  const FormulaCode& code = formula_code_at(site, op);
  const bool is_flat = graph.shape(crossing.second).size() == 1;
  const std::string_view pick = is_flat ? code.pick_by_index : code.pick_by_column;
  Rewrite rewrite(*op.source);
  const auto* subscript = as<syntax::Subscript>(op.expression);
  const auto* indices = subscript != nullptr ? as<syntax::Display>(subscript->index) : nullptr;
  if (indices != nullptr && indices->items.size() == 2 &&
      is_one_of(op.at(indices->items[0]).text(), ": ...")) {
    rewrite.replace(op.expression, pick, {subscript->object, indices->items[1]});
  } else if (calls(op, "gather take") && !calls_method(op)) {
    rewrite.replace(op.expression, pick, {op_input(op).expression, op_argument(op, 1, "indices").expression});
  } else if (calls(op, "index_select")) {
    rewrite.replace(op.expression, pick, {op_input(op).expression, op_argument(op, 2, "index").expression});
  } else if (edits::last_name(op.expression) == "log_prob") {
    const Place column = op.at(edits::argument(op.expression, 0, "value"));
    const Place flat = before_reshape(
        graph, site,
        {as_it_was_passed(graph.index, graph.trace.nodes[crossing.node], crossing.second), column},
        {crossing.extent});
    rewrite.replace(column.expression, flat ? "$0" : filled(code.squeeze, -1),
                    {(flat ? flat : column).expression});
  }
  return {
      changing_values("pick one element from each row", "each row is read at its own index only", rewrite)};
}

}  // namespace

std::vector<Fix> match_shapes(const CureSite& site, const AnalysisContext& context,
                              const Crossing& crossing) {
  // Targets that arrive as a square were crossed in code that left no trace.
  if (crossing.kind == Crossing::Kind::square_target) return {};
  const LossGraph graph(context);
  return crossing.kind == Crossing::Kind::index ? row_index_fixes(graph, site, crossing)
                                                : ShapeMatcher(graph, site, crossing).fixes();
}

}  // namespace whygrad::analysis::cures
