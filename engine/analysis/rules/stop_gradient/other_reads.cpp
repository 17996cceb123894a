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
  return is_forward ? edits::calls_of_instances(source, {&source, source.parent(function)})
                    : edits::calls_of(source, {&source, function});
}

}  // namespace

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
    const bool is_kept = use ? method_receiver(use, "append numpy cpu") != nullptr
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
