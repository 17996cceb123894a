#include <algorithm>
#include <set>

#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/rules/stop_gradient/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

std::vector<Place> calls_that_return(Place result) {
  const edits::Source& source = *result.source;
  const Stmt* function = source.function_of(result.statement());
  const auto* returned = as<syntax::Return>(result.statement());
  if (returned == nullptr || returned->value != result.expression || function == nullptr) return {};
  const bool is_forward =
      edits::defined_by<syntax::Function>(function)->name == "forward" && source.parent(function) != nullptr;
  if (is_forward) return edits::calls_of_instances(source, {&source, source.parent(function)});
  std::vector<Place> calls = edits::calls_of(source, {&source, function});
  if (edits::defined_by<syntax::Class>(source.parent(function)) == nullptr) return calls;
  // `model.encode(x)`, where the text does not show the class of `model`.
  const std::string& name = edits::defined_by<syntax::Function>(function)->name;
  const auto may_call_it = [&](const Expr* part) {
    return method_receiver(result.at(part), name) != nullptr && !edits::definition_of(source, part) &&
           !contains(calls, result.at(part));
  };
  for (const Expr* call : find_expressions(top_level(source), may_call_it)) calls.push_back(result.at(call));
  return calls;
}

// `z.numpy()`, `z[0].T.cpu()`, or `z` given to another library, such as NumPy or Matplotlib.
bool leaves_framework(Place read) {
  for (Place use = consumer(read); use; read = use, use = consumer(use)) {
    if (method_receiver(use, "numpy cpu") != nullptr) return true;
    if (stopped_operand(use) != nullptr ||
        is_one_of(edits::last_name(use.expression), "item tolist shape size"))
      return false;
    if (as<syntax::Call>(use.expression) != nullptr && edits::receiver(use.expression) != read.expression) {
      const std::string name = use.qualified_name();
      return is_one_of(name.substr(0, name.find('.')), "numpy scipy sklearn matplotlib pandas seaborn");
    }
  }
  return false;
}

// Through signs, and methods such as `squeeze`.
Place whole_value(Place read) {
  for (;;) {
    const Place use = consumer(read);
    if (as<syntax::Unary>(use.expression) == nullptr &&
        (!use || method_receiver(use, "squeeze unsqueeze view reshape flatten") != read.expression))
      return read;
    read = use;
  }
}

// What it is multiplied by, or none.
Place other_factor(Place read) {
  const Place value = whole_value(read);
  const auto* product = as_operator(value.parent(), syntax::BinaryOp::multiply);
  if (product == nullptr) return {};
  return value.at(product->left == value.expression ? product->right : product->left);
}

bool is_penalised(Place read) {
  const Place use = consumer(whole_value(read));
  return as_operator(use, syntax::BinaryOp::power) != nullptr ||
         is_one_of(edits::last_name(use.expression), "square pow abs l2_loss") ||
         same_text(other_factor(read), read);
}

}  // namespace

std::vector<Place> reads_as_a_weight(Place result) {
  std::vector<Place> reads = reads_of_result(result);
  if (std::ranges::none_of(reads, is_penalised)) return {};
  std::erase_if(reads, [](Place read) {
    const Expr* factor = other_factor(read).expression;
    return factor == nullptr || is_penalised(read) || as<syntax::FloatLiteral>(factor) != nullptr ||
           as<syntax::IntLiteral>(factor) != nullptr;
  });
  return reads;
}

bool writes_into(Place read) {
  const Place use = consumer(read);
  const std::string_view method = edits::last_name(use.expression);
  const auto* update = as<syntax::AugmentedAssign>(read.statement());
  return (update != nullptr && (update->target == read.expression || update->target == use.expression)) ||
         (as<syntax::Subscript>(use.expression) != nullptr &&
          edits::is_target(*use.source, use.expression)) ||
         (method.ends_with('_') && method != "requires_grad_" &&
          edits::receiver(use.expression) == read.expression);
}

std::vector<Place> reads_for_other_purposes(const CureSite& site, const CutSite& cut, Place result) {
  if (!is_ambient(cut.trace, cut.query.tape)) return {};
  const Trace& trace = cut.trace;
  const Location line = trace.location(cut.node().frame);
  std::set<const Stmt*> needed;
  std::set<const Stmt*> other;
  for (std::vector<ValueId> pending{cut.hop.to}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Use& use : cut.index.uses(value)) {
      const Node& node = trace.nodes[use.node];
      if (node.outputs.empty() || cut.index.edge(use).flow == Flow::shape_only) continue;
      const ValueId output = node.outputs[0];
      if (same_line(trace.location(node.frame), line)) pending.push_back(output);
      const bool is_needed = cut.routes.reaches(output) && !cut.routes.runs_through_state(output);
      const bool is_recorded = cut.index.edge(use).flow == Flow::differentiable &&
                               trace.values[output].domain == Domain::floating &&
                               trace.recorded_by(cut.query.tape, node);
      for (FrameId frame = node.frame; frame != FrameId::none && (is_needed || is_recorded);
           frame = trace.frames()[frame].caller)
        (is_needed ? needed : other).insert(site.code(frame).statement);
    }
  }
  std::vector<Place> reads = reads_of_result(result);
  for (const Place call : calls_that_return(result)) {
    const std::vector<Place> later =
        assigned_name(call) != nullptr ? reads_of_result(call) : std::vector{call};
    reads.insert(reads.end(), later.begin(), later.end());
  }
  std::erase_if(reads, [&](Place read) {
    const Place use = consumer(read);
    const auto* assign = as<syntax::Assign>(read.statement());
    const bool is_kept = use ? method_receiver(use, "append") != nullptr || leaves_framework(read)
                             : assign != nullptr && as<syntax::Name>(assign->targets.front()) == nullptr;
    const bool is_request =
        is_one_of(edits::last_name(use.expression), "requires_grad requires_grad_ shape size");
    const bool is_handed_on = !use && !is_kept && as<syntax::Return>(read.statement()) != nullptr;
    return needed.contains(read.statement()) || is_request || is_handed_on || writes_into(read) ||
           !(is_kept || other.contains(read.statement()));
  });
  return reads;
}

}  // namespace whygrad::analysis::cures
