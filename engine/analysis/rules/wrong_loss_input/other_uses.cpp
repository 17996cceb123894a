#include "engine/analysis/rules/wrong_loss_input/other_uses.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/formulas/formula_rewrite.hpp"

namespace whygrad::analysis::cures {
namespace {

using namespace objective;

bool has_other_recorded_uses(const LossGraph& graph, const WrongInput& wrong) {
  const Trace& trace = graph.trace;
  const FrameId loss = trace.nodes[wrong.site.taker].frame;
  std::vector<ValueId> values{wrong.origin.made_by};
  for (std::size_t next = 0; next < values.size(); ++next) {
    for (const Use& use : graph.index.uses(values[next])) {
      const Node& user = trace.nodes[use.node];
      const OpInfo& op = graph.index.op(user);
      const bool is_in_loss = user.frame == loss && !user.outputs.empty() && graph.in_loss(user.outputs[0]);
      if (is_in_loss || graph.index.edge(use).flow == Flow::shape_only ||
          run_by_a_backward_pass(trace, user) || op.has(Property::positions))
        continue;
      if (!op.only_routes() || user.outputs.empty() || values.size() > longest_formula) return true;
      if (!contains(values, user.outputs[0])) values.push_back(user.outputs[0]);
    }
  }
  return false;
}

class ReadsInCode {
 public:
  ReadsInCode(Place taker, const WrittenLoss& loss) : taker_(taker), loss_(loss) {}

  // `may_return`: the caller is looked at too.
  bool needs_values(Place result, bool may_return, int depth = 0) const {
    constexpr int most_steps = 12;
    constexpr std::string_view ranks = "argmax argmin argsort shape size dtype device ndim dim indices";
    constexpr std::string_view passes_on =
        "data detach cpu numpy float squeeze unsqueeze view reshape flatten contiguous permute transpose T "
        "topk";
    if (depth == most_steps) return true;
    const Place outer = result.parent();
    if (!outer) return statement_needs_values(result, may_return, depth);
    const std::string_view name = edits::last_name(outer.expression);
    const auto* call = as<syntax::Call>(outer.expression);
    const auto* subscript = as<syntax::Subscript>(outer.expression);
    if (outer == taker_ || is_same_loss(outer) || is_one_of(name, ranks)) return false;
    if (name == "max" && call != nullptr) return !drops_values(outer);
    const bool is_passed_on = is_one_of(name, passes_on) || name == "max" ||
                              (subscript != nullptr && subscript->object == result.expression);
    return !is_passed_on || needs_values(outer, may_return, depth + 1);
  }

 private:
  bool statement_needs_values(Place result, bool may_return, int depth) const {
    const Stmt* statement = result.statement();
    if (as<syntax::Evaluate>(statement) != nullptr) return false;
    if (as<syntax::Return>(statement) != nullptr) return !may_return;
    const auto* assign = as<syntax::Assign>(statement);
    if (assign == nullptr || assign->targets.size() != 1 || as<syntax::Name>(assign->targets[0]) == nullptr)
      return true;
    return std::ranges::any_of(edits::reads_of(*result.source, statement),
                               [&](Place read) { return needs_values(read, may_return, depth + 1); });
  }

  // A validation loss has the same fault, and the same cure.
  bool is_same_loss(Place call) const {
    return loss_.call && as<syntax::Call>(call.expression) != nullptr &&
           edits::last_name(call.expression) == edits::last_name(loss_.call.expression);
  }

  // `_, classes = out.max(1)`, `out.max(1)[1]` or `out.max(1).indices`
  static bool drops_values(Place call) {
    const Place outer = call.parent();
    if (const auto* subscript = as<syntax::Subscript>(outer.expression))
      return number_in(call.at(subscript->index)) == 1;
    if (outer) return edits::last_name(outer.expression) == "indices";
    const std::vector<edits::Binding> names = edits::bindings_in(*call.source, call.statement());
    return names.size() == 2 && edits::reads_of(*call.source, names.front()).empty();
  }

  Place taker_;
  const WrittenLoss& loss_;
};

// `model`, of `model(x)`, `model.predict(x)` and `self.model.forward(x)`.
std::string_view model_called(const Expr* call) {
  if (as<syntax::Call>(call) == nullptr) return {};
  const bool is_method = is_one_of(edits::last_name(call), "forward call predict predict_on_batch");
  return edits::last_name(is_method ? edits::receiver(call) : call);
}

// `self(x)` in the model's own class, or `net(x)` where the model was passed for `net`.
bool calls_by_another_name(Place call, const std::vector<std::string_view>& models,
                           const std::vector<Place>& way) {
  const Expr* callee = as<syntax::Call>(call.expression)->callee;
  const Place model =
      call.at(model_called(call.expression) == edits::last_name(callee) ? callee : edits::receiver(callee));
  if (model.text() == "self") {
    const edits::Definition type = edits::class_of(*call.source, model.expression);
    return type && std::ranges::any_of(way, [&](Place step) {
             return step.source == type.source && step.source->encloses(type.statement, step.statement());
           });
  }
  return std::ranges::any_of(origins_of(model), [&](Place origin) {
    return !edits::dotted_name(origin.expression).empty() &&
           contains(models, edits::last_name(origin.expression));
  });
}

// The calls that return the activation's result towards the loss.
std::vector<Place> calls_on_the_way(const CureSite& site, const Node& activation, const Node& taker) {
  const Trace& trace = site.trace;
  std::vector<Location> shared;
  for (FrameId frame = taker.frame; frame != FrameId::none; frame = trace.frames()[frame].caller)
    shared.push_back(trace.location(frame));
  FrameId frame = activation.frame;
  if (activation.scope != ScopeId::none && trace.scopes[activation.scope].declared == frame)
    frame = trace.scopes[activation.scope].frame;
  std::vector<Place> found;
  for (; frame != FrameId::none && !contains(shared, trace.location(frame));
       frame = trace.frames()[frame].caller) {
    if (const Place call = place_of(site.code(frame))) found.push_back(call);
  }
  return found;
}

}  // namespace

bool has_other_uses(const LossGraph& graph, const CureSite& site, const WrongInput& wrong,
                    const WrittenLoss& loss) {
  if (has_other_recorded_uses(graph, wrong)) return true;
  const Trace& trace = graph.trace;
  const ReadsInCode reads(place_of(site.code(wrong.site.taker)), loss);
  const std::vector<Place> way =
      calls_on_the_way(site, trace.producer(wrong.origin.made_by), trace.nodes[wrong.site.taker]);
  std::vector<std::string_view> models;
  std::vector<const edits::Source*> sources;
  for (const Place call : way) {
    if (reads.needs_values(call, true)) return true;
    if (!is_of_a_framework(call)) models.push_back(model_called(call.expression));
    sources.push_back(call.source);
  }
  for (const Code& code : code_stack(site, trace.nodes[wrong.site.taker].frame))
    sources.push_back(code.source);
  for (const edits::Source* source : std::set(sources.begin(), sources.end())) {
    const auto needs_values = [&](const Expr* expression) {
      const Place call{source, expression};
      const bool calls_the_model =
          !model_called(expression).empty() && !is_of_a_framework(call) &&
          (contains(models, model_called(expression)) || is_call_of(expression, "predict predict_on_batch") ||
           calls_by_another_name(call, models, way));
      return calls_the_model && !contains(way, call) && reads.needs_values(call, false);
    };
    if (any_expression(top_level(*source), needs_values)) return true;
  }
  return false;
}

bool scores_another_network(const Trace& trace, const WrittenLoss& loss) {
  const auto network_of = [](Place prediction) {
    const auto* call = as<syntax::Call>(resolved(prediction).expression);
    const Place made = call != nullptr ? resolved(resolved(prediction).at(call->callee)) : Place();
    return as<syntax::Call>(made.expression) != nullptr ? made : Place();
  };
  const Place network = loss.prediction ? network_of(loss.prediction) : Place();
  if (!network || loss.prediction.parent() != loss.call || contains(loss.choices, loss.call)) return false;
  const std::vector<const Expr*> own = edits::operands(loss.call.expression);
  const auto position = std::ranges::find(own, loss.prediction.expression) - own.begin();
  return any_expression(top_level(*loss.call.source), [&](const Expr* other) {
    const std::vector<const Expr*> parts = edits::operands(other);
    if (as<syntax::Call>(other) == nullptr || parts.size() != own.size() ||
        resolved(loss.call.at(parts.front())) != loss.choices.front())
      return false;
    const Place scored = network_of(loss.call.at(parts[position]));
    const auto ran_here = [&](const Node& node) {
      const Location place = trace.location(node.frame);
      return place.known() && place.span.line == other->span.line;
    };
    return scored && scored != network && std::ranges::none_of(trace.nodes, ran_here);
  });
}

}  // namespace whygrad::analysis::cures
