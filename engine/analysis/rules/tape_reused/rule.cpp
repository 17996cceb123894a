#include "engine/analysis/rules/raised_findings.hpp"
#include "engine/analysis/rules/tape_reused/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

// The query that used the tape up, or freed the graph.
QueryId first_use(const AnalysisContext& context, QueryId id, const QueryError& error) {
  const Trace& trace = context.trace;
  if (error.node != NodeId::none && context.index.first_differentiated_in(error.node) < id) {
    return context.index.first_differentiated_in(error.node);
  }
  for (std::size_t earlier = row(id); earlier-- > 0;) {
    const Query& query = trace.queries[static_cast<QueryId>(earlier)];
    if (query.tape == trace.queries[id].tape && !query.error) return static_cast<QueryId>(earlier);
  }
  return QueryId::none;
}

Wording describe_freed_graph(const Trace& trace, const QueryError& error, bool by_the_same_line) {
  Wording wording{
      .cause = "an earlier backward pass has freed part of this graph",
      .label = "goes through the freed part",
      .reason = "a backward pass frees the tensors that it needed, unless it is told to retain the graph",
      .help =
          by_the_same_line
              ? "a tensor carries the last step's history into this one: `detach()` it between steps, or "
                "compute it inside the loop"
              : "add the losses and call `backward()` once, or pass `retain_graph=True` to the first call"};
  if (error.node != NodeId::none) {
    wording.related.push_back({trace.location(trace.nodes[error.node].frame), "what this op saved is gone"});
  }
  return wording;
}

Wording describe_used_tape(const Trace& trace, const Query& query) {
  Wording wording{
      .cause = "the tape has already been used",
      .label = "second use",
      .reason = "a tape releases what it recorded as soon as it has computed one gradient",
      .help = "create it with `tf.GradientTape(persistent=True)`, or ask for all sources in one call"};
  if (query.tape != TapeId::none)
    wording.related.push_back({trace.location(trace.tapes[query.tape].frame), "not persistent"});
  return wording;
}

SourceFinding blame_second_use(const AnalysisContext& context, QueryId id, const QueryError& error) {
  const Trace& trace = context.trace;
  const Query& query = trace.queries[id];
  const QueryId first = first_use(context, id, error);
  const bool repeated = first != QueryId::none && trace.queries[first].frame == query.frame;
  const bool persists = query.tape != TapeId::none && trace.tapes[query.tape].persistent;
  Wording wording =
      persists ? describe_freed_graph(trace, error, repeated) : describe_used_tape(trace, query);
  if (first != QueryId::none && !repeated)
    wording.related.push_back({trace.location(trace.queries[first].frame), "first use"});
  wording.cure = bind_cure(persists ? cures::reuse_graph : cures::reuse_tape, std::cref(context), first, id);
  return {.rule = "tape-reused", .frame = query.frame, .wording = wording};
}

void check_tape_reused(const AnalysisContext& context, Findings& findings) {
  report_raising_queries(context, QueryFault::tape_used_up, blame_second_use, findings);
}

}  // namespace

extern const Rule tape_reused{
    .info = {.name = "tape-reused",
             .summary = "a second query on a used tape or a freed graph",
             .points_at = "that query",
             .why = "A tape serves one gradient call unless it is persistent. PyTorch frees a graph after "
                    "one backward pass, which shows when a hidden state or a cached tensor is carried into "
                    "the next step.",
             .bad = R"(a = tf.Variable(2.0)
b = tf.Variable(3.0)
with tf.GradientTape() as tape:
    y = a * b
tape.gradient(y, a)
tape.gradient(y, b)
)",
             .good = R"(a = tf.Variable(2.0)
b = tf.Variable(3.0)
with tf.GradientTape() as tape:
    y = a * b
tape.gradient(y, [a, b])
)"},
    .check = check_tape_reused};

}  // namespace whygrad::analysis::rules
