#include "engine/analysis/rules/trend_findings.hpp"

#include <algorithm>
#include <memory>

namespace whygrad::analysis::rules {
namespace {

std::vector<const SourceVerdict*> sources_behind(const AnalysisContext& context, QueryId id,
                                                 const BackwardPass& pass, const Trend& trend) {
  const ValueId halfway = trend.path[(trend.deep_end + trend.near_end) / 2];
  const IdSet<ValueId> on_trend = set_of(trend.path);
  const auto toward_trend = [&](ValueId value) {
    return on_trend.contains(value) ? ValueId::none : pass.main_successor(value);
  };
  ChainEnds junctions;
  std::vector<const SourceVerdict*> behind;
  for (const SourceVerdict& source : context.verdicts[row(id)].sources) {
    // A weight that later steps use too may join the path early and still get a sound gradient.
    if (!source.gradient) continue;
    if (trend.direction == Direction::shrinks &&
        source.gradient->norm > starved_share.value * trend.near_gradient.norm)
      continue;
    const ValueId junction = junctions.from(source.value, toward_trend);
    const bool underflowed = source.status == Status::zero && source.value < halfway &&
                             pass.main_successor(source.value) != ValueId::none;
    if (underflowed || (on_trend.contains(junction) && junction <= halfway)) behind.push_back(&source);
  }
  return behind;
}

// The sources that every stage uses, such as a recurrent kernel.
std::vector<const SourceVerdict*> sources_used_by(const AnalysisContext& context, QueryId id,
                                                  const Trend& trend) {
  const Routes to_deep_stages(context.index, context.trace.queries[id],
                              {trend.path[(trend.deep_end + trend.near_end) / 2]});
  std::vector<const SourceVerdict*> used;
  for (const SourceVerdict& source : context.verdicts[row(id)].sources) {
    if (to_deep_stages.gradient_reaches(source.value)) used.push_back(&source);
  }
  return used;
}

std::optional<Sighting> look_for_trend(const AnalysisContext& context, QueryId id, Direction direction) {
  const Query& query = context.trace.queries[id];
  const std::vector<SourceVerdict>& sources = context.verdicts[row(id)].sources;
  const auto is_non_finite = [](const SourceVerdict& source) { return source.status == Status::non_finite; };
  if (!could_have_a_trend(query) || std::any_of(sources.begin(), sources.end(), is_non_finite))
    return std::nullopt;
  // Thousands of small passes are not worth keeping, and a large one is not worth having twice.
  constexpr std::size_t least_shared_steps = 10'000;
  std::optional<BackwardPass> own;
  const BackwardPass& pass =
      query.steps.size() >= least_shared_steps ? context.pass(id) : own.emplace(context.index, query);
  std::optional<Trend> trend = find_trend(context.index, query, pass, direction);
  if (!trend) return std::nullopt;

  return Sighting{id, *trend, sources_behind(context, id, pass, *trend)};
}

}  // namespace

std::vector<Sighting> find_sightings(const AnalysisContext& context, Direction direction) {
  std::vector<Sighting> sightings;
  std::map<FrameId, std::size_t> by_line;
  for (const QueryId id : context.trace.queries.ids()) {
    const Query& query = context.trace.queries[id];
    if (query.steps.empty() || query.error || query.moment > context.poisoned_at) continue;
    std::optional<Sighting> seen = look_for_trend(context, id, direction);
    if (!seen) {
      if (!by_line.contains(query.frame)) continue;
      Sighting& kept = sightings[by_line[query.frame]];
      kept.steps.back().last = kept.last_step;
      kept.in_last_pass = false;
      continue;
    }
    const auto [line, is_first] = by_line.try_emplace(query.frame, sightings.size());
    Sighting& kept = is_first ? sightings.emplace_back(*seen) : sightings[line->second];
    const int repeats = is_first ? 1 : kept.repeats + 1;
    Ranges steps = std::move(kept.steps);
    if (is_first || !kept.in_last_pass) steps.push_back({query.step, INT64_MAX});
    if (kept.behind.empty() && !seen->behind.empty()) kept = std::move(*seen);
    kept.repeats = repeats;
    kept.steps = std::move(steps);
    kept.last_step = query.step;
    kept.in_last_pass = true;
  }
  return sightings;
}

Wording describe_trend(const Trace& trace, const Trend& trend) {
  const bool grows = trend.direction == Direction::grows;
  const double total = trend.deep_gradient.norm / trend.near_gradient.norm;
  Wording wording{
      .cause = fmt::format("the gradient {} by a factor of {} over {} layers or steps",
                           grows ? "grows" : "shrinks", number_text(grows ? total : 1 / total), trend.stages),
      .label =
          fmt::format("each pass multiplies the gradient by about {}", number_text(trend.factor_per_stage))};
  wording.evidence.push_back(fmt::format("its norm is {} near the target and {} at the far end",
                                         number_text(trend.near_gradient.norm),
                                         number_text(trend.deep_gradient.norm)));
  const Node& culprit = trace.nodes[trend.culprit];
  wording.evidence.push_back(fmt::format("`{}` contributes most", trace.text(culprit.op)));
  for (ScopeId scope = culprit.scope; scope != ScopeId::none; scope = trace.scopes[scope].parent) {
    const Scope& around = trace.scopes[scope];
    if (around.kind != ScopeKind::loop && around.kind != ScopeKind::layer) continue;
    const bool is_loop = around.kind == ScopeKind::loop;
    const Location place = trace.location(is_loop ? around.frame : around.declared);
    if (place.known() && place != trace.location(culprit.frame)) {
      wording.related.push_back({place, is_loop ? "repeated here" : "the layer is made here"});
    }
    break;
  }
  return wording;
}

void report_sighting(const AnalysisContext& context, const Sighting& sighting, SourceFinding part,
                     Findings& findings) {
  part.frame = context.trace.nodes[sighting.trend.culprit].frame;
  part.query = sighting.query;
  part.node = sighting.trend.culprit;
  part.repeats = sighting.repeats;
  part.steps = sighting.steps;
  part.first_step = unless_first(context.trace.queries[sighting.query].step);
  const auto path = std::make_shared<const std::vector<ValueId>>(sighting.trend.path);
  part.elaborate = [path](SourceFinding& lead) { lead.path = *path; };
  const std::vector<const SourceVerdict*> affected =
      sighting.behind.empty() ? sources_used_by(context, sighting.query, sighting.trend) : sighting.behind;
  for (const SourceVerdict* source : affected) findings.add_for(*source, part);
}

}  // namespace whygrad::analysis::rules
