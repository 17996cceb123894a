// Cuts between a source and its target where another path works. Only a lost term is an alarm.
#include <algorithm>
#include <set>

#include "engine/analysis/history/context.hpp"
#include "engine/analysis/history/lost_terms.hpp"
#include "engine/analysis/history/verdicts.hpp"

namespace whygrad::analysis {
namespace {

// The other terms of a loss may well be at their minimum, so true zeros can lack a term too.
bool has_a_working_path(const Query& query, const SourceVerdict& source) {
  return got_a_gradient(source) || (source.status == Status::zero && !may_hide_none(query));
}

std::vector<ValueId> served_sources(const Query& query, const QueryVerdict& verdict) {
  std::vector<ValueId> served;
  for (const SourceVerdict& source : verdict.sources) {
    if (has_a_working_path(query, source)) served.push_back(source.value);
  }
  return served;
}

void add_lost_terms(AnalysisContext& context, QueryId id, const LostTerms& terms, int repeats) {
  const Query& query = context.trace.queries[id];
  for (const auto& made_at_one_place : terms.by_place) {
    const Routes to_term(context.index, query, made_at_one_place.second);
    for (SourceVerdict& source : context.verdicts[row(id)].sources) {
      if (!has_a_working_path(query, source)) continue;
      const std::optional<Hop> cut = cut_to_blame(context.index, to_term, source.value);
      if (!cut || is_snapshot(context.index, query, *cut)) continue;
      if (source.status == Status::ok) source.status = Status::partial;
      context.missing_gradients.push_back({.cause = Cause::cut,
                                           .effect = Effect::partial,
                                           .query = id,
                                           .source = source.value,
                                           .name = source.name,
                                           .cut = cut,
                                           .via = to_term.last_hop(source.value),
                                           .repeats = repeats,
                                           .first_step = unless_first(query.step)});
    }
  }
}

// A cut that joins a working path again within the library call that made it is that library's business.
bool is_internal(const AnalysisContext& context, QueryId query, const Hop& cut) {
  constexpr std::size_t most_followed = 64;
  const Trace& trace = context.trace;
  const Node& node = trace.nodes[cut.node];
  const bool frame_is_one_call = trace.location(node.frame).span.column > 0 || node.scope != ScopeId::none;
  if (cut.cut == CutKind::outside_tape || !frame_is_one_call) return false;
  const Route onward = context.routes(query).route(cut.to, most_followed);
  for (const Hop& hop : onward) {
    if (trace.nodes[hop.node].frame != node.frame) return false;
    if (context.pass(query).gradient(hop.to) != nullptr) return true;
  }
  return !onward.empty();
}

void add_other_cuts(AnalysisContext& context, QueryId id, const LostTerms& terms, int repeats) {
  const Routes& routes = context.routes(id);
  const Trace& trace = context.trace;
  const QueryVerdict& verdict = context.verdicts[row(id)];
  IdSet<FrameId> noted;
  for (const Hop& cut : routes.first_cuts(served_sources(trace.queries[id], verdict))) {
    const FrameId frame = frame_of(trace, cut);
    if (frame == FrameId::none || !noted.insert(frame) || is_internal(context, id, cut)) continue;
    const Routes to_cut(context.index, trace.queries[id], {cut.from});
    const Hop blamed = cut_to_blame(context.index, routes, cut);
    for (const SourceVerdict& source : verdict.sources) {
      if (!got_a_gradient(source) || !to_cut.gradient_reaches(source.value)) continue;
      context.missing_gradients.push_back({.cause = Cause::cut,
                                           .effect = Effect::intended,
                                           .query = id,
                                           .source = source.value,
                                           .name = source.name,
                                           .cut = blamed,
                                           .via = cut,
                                           .repeats = repeats,
                                           .exemption = terms.exemptions.get(cut.to)});
    }
  }
}

// Tells which places of the program feed which others in a query, however often a loop repeats them.
std::size_t structure_of(const Trace& trace, const Query& query) {
  std::set<std::pair<FrameId, FrameId>> links;
  for (const BackwardStep& step : query.steps) {
    const Node& node = trace.nodes[step.node];
    for (const Edge& edge : node.inputs) {
      const Node& maker = trace.producer(edge.from);
      if (!is_variable(trace, edge.from) && !maker.inputs.empty()) links.emplace(node.frame, maker.frame);
    }
  }
  std::size_t hash = 0;
  for (const auto& [user, maker] : links) hash = (hash * 1'000'003 + row(user)) * 1'000'003 + row(maker);
  return hash;
}

// Of a line's queries with the same structure, one stands for all.
std::vector<std::vector<QueryId>> alike_queries(const AnalysisContext& context) {
  std::vector<std::vector<QueryId>> kinds;
  std::map<FrameId, std::map<std::pair<std::size_t, std::size_t>, std::size_t>> kinds_by_line;
  for (const QueryId id : context.trace.queries.ids()) {
    const Query& query = context.trace.queries[id];
    const std::size_t served = served_sources(query, context.verdicts[row(id)]).size();
    if (query.targets.empty() || query.error || query.moment > context.poisoned_at || served == 0) continue;
    if (query.kind == QueryKind::probe) {
      kinds.push_back({id});
      continue;
    }
    auto& known = kinds_by_line[query.frame];
    const std::pair signature(structure_of(context.trace, query), query.sources.size() + served);
    if (!known.contains(signature) && static_cast<double>(known.size()) < most_structures.value) {
      known[signature] = kinds.size();
      kinds.emplace_back();
    }
    if (const auto kind = known.find(signature); kind != known.end()) kinds[kind->second].push_back(id);
  }
  return kinds;
}

}  // namespace

void find_cuts_beside_working_paths(AnalysisContext& context) {
  for (const std::vector<QueryId>& alike : alike_queries(context)) {
    const QueryId first = alike.front();
    const Query& query = context.trace.queries[first];
    const Routes& routes = context.routes(first);
    const LostTerms terms = apply_exemptions(context.index, routes,
                                             Terms(context.index, query, routes, context.pass(first),
                                                   served_sources(query, context.verdicts[row(first)])));
    add_lost_terms(context, first, terms, static_cast<int>(alike.size()));
    add_other_cuts(context, first, terms, static_cast<int>(alike.size()));

    const std::vector<SourceVerdict>& model = context.verdicts[row(first)].sources;
    for (const QueryId repeat : alike) {
      std::vector<SourceVerdict>& sources = context.verdicts[row(repeat)].sources;
      for (std::size_t at = 0; at < std::min(model.size(), sources.size()); ++at) {
        if (model[at].status == Status::partial && sources[at].status == Status::ok)
          sources[at].status = Status::partial;
      }
    }
  }
}

}  // namespace whygrad::analysis
