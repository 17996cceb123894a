#include <algorithm>

#include "engine/analysis/rules/modified_in_place/cures.hpp"
#include "engine/analysis/rules/raised_findings.hpp"

namespace whygrad::analysis::rules {
namespace {

bool shares_storage(const TraceIndex& index, const Node& node) {
  return node.role == Role::op && !node.inputs.empty() && index.op(node).has(Property::aliases);
}

// What an op may have saved for its backward step, and every view of that.
std::vector<ValueId> saved_tensors_and_views(const TraceIndex& index, const Node& saver) {
  const Trace& trace = index.trace;
  std::vector<ValueId> saved;
  for (const ValueId output : saver.outputs) saved.push_back(output);
  for (const Edge& edge : saver.inputs) saved.push_back(edge.from);
  std::vector<ValueId> aliases = ancestors(trace, saved, [&](const Node& node, const Edge& edge, ValueId) {
    return shares_storage(index, node) && edge.from == node.inputs[0].from;
  });
  IdSet<ValueId> seen = set_of(aliases);
  for (std::size_t next = 0; next < aliases.size(); ++next) {
    for (const Use& use : index.uses(aliases[next])) {
      const Node& node = trace.nodes[use.node];
      if (use.input != 0 || !shares_storage(index, node)) continue;
      for (const ValueId view : node.outputs) {
        if (seen.insert(view)) aliases.push_back(view);
      }
    }
  }
  return aliases;
}

using cures::Overwrite;

Overwrite find_overwrite(const TraceIndex& index, const Query& query, const QueryError& error) {
  const Trace& trace = index.trace;
  std::vector<Overwrite> found;
  for (const ValueId tensor : saved_tensors_and_views(index, trace.nodes[error.node])) {
    for (const Use& use : index.uses(tensor)) {
      if (use.input == 0 && trace.nodes[use.node].role == Role::in_place)
        found.push_back({use.node, tensor, error.node});
    }
    const ValueId next = is_variable(trace, tensor) ? index.next_version(tensor) : ValueId::none;
    if (next != ValueId::none) found.push_back({trace.values[next].producer, tensor, error.node});
  }
  std::erase_if(
      found, [&](const Overwrite& write) { return write.node <= error.node || write.node >= query.moment; });
  const auto rank = [&](const Overwrite& write) {
    return std::pair(error.shape != trace.values[write.tensor].shape, write.node);
  };
  const auto best = std::min_element(found.begin(), found.end(),
                                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return best == found.end() ? Overwrite{} : *best;
}

Wording describe_overwrite(const Trace& trace, const Node& saver, const Overwrite& overwrite) {
  Wording wording{.cause = fmt::format("something overwrites a tensor that {} needs for its gradient",
                                       quoted_op(trace, saver)),
                  .label = "what this op saved is overwritten later",
                  .reason =
                      "the backward step of an op reads its input or output as they were, and an in-place op "
                      "has changed that",
                  .help = "look for in-place ops on its input or output, or give them a `.clone()`"};
  if (overwrite.node == NodeId::none) return wording;
  const Node& writer = trace.nodes[overwrite.node];
  wording.cause = fmt::format("{} overwrites {}, which {} needs for its gradient", quoted_op(trace, writer),
                              quoted_value(trace, overwrite.tensor), quoted_op(trace, saver));
  wording.label = "overwritten here";
  wording.related.push_back({trace.location(saver.frame), "saved here for the backward pass"});
  wording.help = writer.role == Role::write ? "call every `backward()` that needs these weights before "
                                              "updating them, or run the forward pass again afterwards"
                                            : "make a new tensor instead: `x = x + y` for `x += y`, "
                                              "`inplace=False`, or `.clone()` before writing";
  return wording;
}

SourceFinding blame_overwrite(const AnalysisContext& context, QueryId id, const QueryError& error) {
  const Trace& trace = context.trace;
  SourceFinding part{.rule = "modified-in-place",
                     .wording = {.cause = "an in-place op overwrote a tensor that the backward pass needs",
                                 .label = "raises here"}};
  if (error.node == NodeId::none) return part;
  const Overwrite overwrite = find_overwrite(context.index, trace.queries[id], error);
  part.node = overwrite.node == NodeId::none ? error.node : overwrite.node;
  part.frame = trace.nodes[part.node].frame;
  part.wording = describe_overwrite(trace, trace.nodes[error.node], overwrite);
  if (overwrite.node == NodeId::none) return part;
  part.wording.cure = trace.nodes[overwrite.node].role == Role::write
                          ? bind_cure(cures::reorder_step, std::cref(context), id, overwrite)
                          : bind_cure(cures::write_elsewhere, std::cref(context), overwrite);
  return part;
}

void check_modified_in_place(const AnalysisContext& context, Findings& findings) {
  report_raising_queries(context, QueryFault::modified_in_place, blame_overwrite, findings);
}

}  // namespace

extern const Rule modified_in_place{
    .info = {.name = "modified-in-place",
             .summary = "an in-place op overwrote what the backward pass needs",
             .points_at = "that op",
             .why = "PyTorch notices only during `backward()`, and even anomaly detection names the op that "
                    "saved the tensor rather than the one that overwrote it.",
             .dialect = Dialect::pytorch,
             .bad = R"(w = torch.ones(3, requires_grad=True)
gate = torch.sigmoid(w)
gate += 1.0
gate.sum().backward()
)",
             .good = R"(w = torch.ones(3, requires_grad=True)
gate = torch.sigmoid(w)
gate = gate + 1.0
gate.sum().backward()
)"},
    .check = check_modified_in_place};

}  // namespace whygrad::analysis::rules
