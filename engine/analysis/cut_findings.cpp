// Turns the missing gradients that a cut explains into findings, in the words of each cut's rule.
#include "engine/analysis/cut_findings.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "engine/analysis/cures/cuts/parallel_cuts.hpp"
#include "engine/analysis/cures/cuts/workarounds.hpp"
#include "engine/analysis/lost_gradient.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis {

const Exemption template_layer{
    .name = "template",
    .reason = "the layer was only copied, and the optimizer that holds it trains the copies",
    .example = R"(import copy
import torch

template = torch.nn.Linear(2, 2)
stack = torch.nn.Sequential(copy.deepcopy(template), copy.deepcopy(template))
optimizer = torch.optim.SGD([*template.parameters(), *stack.parameters()], lr=0.1)
stack(torch.ones(2)).square().sum().backward()
optimizer.step()
)",
    .dialect = Dialect::pytorch};

namespace {

constexpr Effect one_path_cut{Severity::note, "gets no gradient along one path",
                              "get no gradient along one path"};

CutSite site_of(const AnalysisContext& context, QueryId query, const Hop& hop) {
  return {context.trace, context.index, context.trace.queries[query], context.routes(query), hop};
}

CutKind kind_of(const Hop& cut) { return cut.cut.value_or(CutKind::integer_path); }

// Ops that ran one after another while a tape was not listening are one fault, whichever source joins where.
class UnrecordedStretches {
 public:
  explicit UnrecordedStretches(const AnalysisContext& context) {
    std::vector<std::pair<QueryId, Hop>> starts;
    for (const MissingGradient& missing : context.missing_gradients) {
      if (missing.cause == Cause::cut && missing.cut && missing.cut->cut == CutKind::outside_tape)
        starts.emplace_back(missing.query, *missing.cut);
    }
    std::sort(starts.begin(), starts.end(),
              [](const auto& a, const auto& b) { return a.second.node < b.second.node; });
    for (const auto& [query, start] : starts) flood(context.routes(query), query, start);
  }

  Hop first_op(QueryId query, const Hop& cut) const {
    const auto known = first_ops_.find({query, cut.node});
    return known == first_ops_.end() ? cut : known->second;
  }

 private:
  void flood(const Routes& routes, QueryId query, const Hop& start) {
    Hop first = start;
    std::vector<NodeId> members;
    IdSet<NodeId> seen;
    for (std::vector<Hop> pending{start}; !pending.empty();) {
      const Hop hop = pending.back();
      pending.pop_back();
      if (const auto known = first_ops_.find({query, hop.node}); known != first_ops_.end()) {
        if (known->second.node < first.node) first = known->second;
      } else if (seen.insert(hop.node)) {
        members.push_back(hop.node);
        for (const Hop& next : routes.hops_from(hop.to)) {
          if (next.cut == CutKind::outside_tape) pending.push_back(next);
        }
      }
    }
    for (const NodeId member : members) first_ops_[{query, member}] = first;
  }

  std::map<std::pair<QueryId, NodeId>, Hop> first_ops_;
};

// A source that is no float to begin with is its own cut.
Hop blamed_cut(const AnalysisContext& context, const MissingGradient& missing,
               const UnrecordedStretches& stretches) {
  if (context.trace.values[missing.source].domain == Domain::floating && missing.cut)
    return stretches.first_op(missing.query, *missing.cut);
  const ValueId first = context.index.first_version(missing.source);
  return {
      .node = context.trace.values[first].producer, .from = first, .to = first, .cut = CutKind::integer_path};
}

// By the first name that it gets on its way into the loss.
std::string describe_lost_term(const AnalysisContext& context, QueryId query, ValueId term) {
  const Trace& trace = context.trace;
  std::vector<ValueId> onward = values_along(term, context.routes(query).route(term));
  onward.pop_back();
  const auto named = std::find_if(onward.begin(), onward.end(),
                                  [&](ValueId value) { return trace.values[value].name != Symbol::empty; });
  return fmt::format("the term {} changes the value of {} but trains nothing",
                     quoted_value(trace, named == onward.end() ? term : *named),
                     quoted_target(trace, trace.queries[query]));
}

// A term that joins in a watched step is seen only in the next one that is recorded in full.
std::optional<std::string> doubt_about_first_step(const Trace& trace, const MissingGradient& missing) {
  if (!missing.first_step || was_recorded_in_full(trace, *missing.first_step - 1)) return std::nullopt;
  return fmt::format("it may have begun earlier: step {} was only watched", *missing.first_step - 1);
}

Wording describe_missing(const AnalysisContext& context, const MissingGradient& missing, const Hop& cut) {
  const CutSite site = site_of(context, missing.query, cut);
  Wording wording = describe_cut(site);
  if (missing.effect == Effect::intended && missing.exemption == nullptr) {
    wording.reason =
        "other paths work, and a run cannot show whether this cut is meant, as it is for a target, a weight "
        "or a mask";
    if (!wording.help.empty()) wording.help.insert(0, "if it is not meant, ");
  }
  if (missing.effect == Effect::intended) return wording;
  wording.cure = cures::without_workarounds(std::move(wording.cure), site);
  blame_frozen_conditions(context.trace, context.frozen.leading_to(frame_of(context.trace, cut)),
                          "has no cut", wording);
  if (missing.effect == Effect::partial && missing.via) {
    wording.evidence.push_back(describe_lost_term(context, missing.query, missing.via->to));
    if (const auto doubt = doubt_about_first_step(context.trace, missing)) wording.evidence.push_back(*doubt);
  }
  if (missing.effect == Effect::none || missing.effect == Effect::hidden_none)
    wording.cure = cures::with_parallel_cuts(std::move(wording.cure), site);
  wording.lost = why_nothing_is_lost(context.index, cut, route_of(context, missing));
  return wording;
}

// A layer that was only copied, as `nn.TransformerEncoder` copies the one it is given, while the optimizer
// that holds it trains the copies. Several ranks would wait for its gradient, so there it does harm.
bool is_mere_template(const TraceIndex& index, const MissingGradient& missing, const Hop& cut) {
  const Trace& trace = index.trace;
  if (!trace.nodes[cut.node].copy || missing.effect != Effect::none || trace.run.rank) return false;
  const OptimizerSetup* setup = index.setup_holding(trace.values[missing.source].variable);
  return setup != nullptr && setup == index.setup_holding(trace.values[cut.to].variable);
}

}  // namespace

std::string advice_to_settle(std::int64_t steps) {
  return fmt::format("run for longer: {} more step{} without a gradient would settle it", steps,
                     steps == 1 ? "" : "s");
}

Wording describe_cut(const CutSite& site) {
  for (const Rule* rule : all_rules()) {
    if (rule->info.name == rule_name(kind_of(site.hop))) return rule->describe_cut(site);
  }
  return {};
}

SourceFinding finding_about(const AnalysisContext& context, const MissingGradient& missing,
                            std::string_view rule, FrameId frame, std::function<Wording()> describe) {
  const auto elaborate = [&context, &missing, describe = std::move(describe)](SourceFinding& part) {
    const Route route = route_of(context, missing);
    const Query& query = context.trace.queries[missing.query];
    part.wording = describe();
    if (missing.effect == Effect::hidden_none && may_hide_none(query) && !query.zero_filled)
      part.wording.evidence.emplace_back(
          "a compiled function gives zeros here, where eager code gives `None`");
    if (part.exemption != nullptr) part.wording.help.clear();
    if (missing.steps_to_settle > 0) part.wording.help = advice_to_settle(missing.steps_to_settle);
    part.path = values_along(missing.source, route);
    part.inferred = std::any_of(route.begin(), route.end(), [](const Hop& hop) { return hop.inferred; });
  };
  return {.rule = rule,
          .effect = missing.effect == Effect::intended ? one_path_cut : missing.effect,
          .exemption = missing.exemption,
          .frame = frame,
          .source_name = missing.name,
          .source = missing.source,
          .query = missing.query,
          .repeats = missing.repeats,
          .first_step = missing.first_step,
          .elaborate = elaborate};
}

std::vector<FurtherCut> further_cuts(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  std::vector<Hop> cuts = cuts_along(context.index, route_of(context, missing));
  // Beside a route without a cut, one through a comparison or a mask needs no mending.
  if (!cuts.empty() && (missing.effect == Effect::none || missing.effect == Effect::hidden_none)) {
    const std::vector<Hop> parallel = context.routes(missing.query).first_cuts({missing.source});
    cuts.insert(cuts.end(), parallel.begin(), parallel.end());
  }
  std::vector<FurtherCut> further;
  std::set<std::pair<std::string_view, Location>> seen;
  for (const Hop& cut : cuts) {
    const Location place = trace.location(frame_of(trace, cut));
    const std::string_view rule = rule_name(kind_of(cut));
    if (!seen.emplace(rule, place).second) continue;
    further.push_back(
        {std::string(rule), describe_cut(site_of(context, missing.query, cut)).cause, place, cut.node});
  }
  return further;
}

void report_cuts(const AnalysisContext& context, Findings& findings) {
  const auto stretches = std::make_shared<const UnrecordedStretches>(context);
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.cause != Cause::cut) continue;
    const Hop cut = blamed_cut(context, missing, *stretches);
    const FrameId frame =
        cut.from == cut.to ? creation_frame(context.trace, cut.from) : frame_of(context.trace, cut);
    SourceFinding part =
        finding_about(context, missing, rule_name(kind_of(cut)), frame,
                      [&context, &missing, cut] { return describe_missing(context, missing, cut); });
    part.node = cut.node;
    if (is_mere_template(context.index, missing, cut)) part.exemption = &template_layer;
    if (missing.effect != Effect::intended && part.exemption == nullptr) {
      part.further_cuts = [&context, &missing, stretches, cut] {
        std::vector<FurtherCut> further = further_cuts(context, missing);
        // The rest of an unrecorded stretch is the same fault.
        std::erase_if(further, [&](const FurtherCut& other) {
          return stretches->first_op(missing.query, {.node = other.node}).node == cut.node;
        });
        return further;
      };
    }
    findings.add(std::move(part));
  }
}

}  // namespace whygrad::analysis
