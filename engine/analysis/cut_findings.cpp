// Turns the shortfalls that a cut explains into findings, in the words of each cut's rule.
#include <algorithm>
#include <memory>
#include <set>

#include "engine/analysis/lost_gradient.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis {
namespace {

CutSite site_of(const Study& study, QueryId query, const Hop& hop) {
  return {study.trace, study.index, study.trace.queries[query], study.routes(query), hop};
}

CutKind kind_of(const Hop& cut) { return cut.cut.value_or(CutKind::integer_path); }

// Ops that ran one after another while a tape was not listening are one fault, whichever source joins where.
class UnheardStretches {
 public:
  explicit UnheardStretches(const Study& study) {
    std::vector<std::pair<QueryId, Hop>> starts;
    for (const Shortfall& shortfall : study.shortfalls) {
      if (shortfall.cause == Cause::cut && shortfall.cut && shortfall.cut->cut == CutKind::outside_tape)
        starts.emplace_back(shortfall.query, *shortfall.cut);
    }
    std::sort(starts.begin(), starts.end(),
              [](const auto& a, const auto& b) { return a.second.node < b.second.node; });
    for (const auto& [query, start] : starts) flood(study.routes(query), query, start);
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
Hop blamed_cut(const Study& study, const Shortfall& shortfall, const UnheardStretches& stretches) {
  if (study.trace.values[shortfall.source].domain == Domain::floating && shortfall.cut)
    return stretches.first_op(shortfall.query, *shortfall.cut);
  const ValueId first = study.index.first_version(shortfall.source);
  return {
      .node = study.trace.values[first].producer, .from = first, .to = first, .cut = CutKind::integer_path};
}

// By the first name that it gets on its way into the loss.
std::string describe_lost_term(const Study& study, QueryId query, ValueId term) {
  const Trace& trace = study.trace;
  std::vector<ValueId> onward = values_along(term, study.routes(query).route(term));
  onward.pop_back();
  const auto named = std::find_if(onward.begin(), onward.end(),
                                  [&](ValueId value) { return trace.values[value].name != Symbol::empty; });
  return fmt::format("the term {} changes the value of {} but trains nothing",
                     quoted_value(trace, named == onward.end() ? term : *named),
                     quoted_target(trace, trace.queries[query]));
}

Wording describe_shortfall(const Study& study, const Shortfall& shortfall, const Hop& cut) {
  Wording wording = describe_cut(site_of(study, shortfall.query, cut));
  if (shortfall.effect == Effect::intended) {
    wording.cause += ", which looks intended";
    wording.help.clear();
    return wording;
  }
  if (shortfall.effect == Effect::partial && shortfall.via)
    wording.evidence.push_back(describe_lost_term(study, shortfall.query, shortfall.via->to));
  wording.lost = why_nothing_is_lost(study.index, cut, route_of(study, shortfall));
  return wording;
}

// A layer that was only copied, as `nn.TransformerEncoder` copies the one it is given, while the optimizer
// that holds it trains the copies. Several ranks would wait for its gradient, so there it does harm.
bool is_mere_template(const TraceIndex& index, const Shortfall& shortfall, const Hop& cut) {
  const Trace& trace = index.trace;
  if (!trace.nodes[cut.node].copy || shortfall.effect != Effect::none || trace.run.rank) return false;
  const OptimizerSetup* setup = index.setup_holding(trace.values[shortfall.source].variable);
  return setup != nullptr && setup == index.setup_holding(trace.values[cut.to].variable);
}

}  // namespace

Wording describe_cut(const CutSite& site) {
  for (const Rule* rule : all_rules()) {
    if (rule->info.name == rule_name(kind_of(site.hop))) return rule->describe_cut(site);
  }
  return {};
}

Complaint complaint_about(const Study& study, const Shortfall& shortfall, std::string_view rule,
                          FrameId frame, std::function<Wording()> describe) {
  const auto elaborate = [&study, &shortfall, describe = std::move(describe)](Complaint& complaint) {
    const Route route = route_of(study, shortfall);
    complaint.wording = describe();
    complaint.path = values_along(shortfall.source, route);
    complaint.inferred = std::any_of(route.begin(), route.end(), [](const Hop& hop) { return hop.inferred; });
  };
  return {.rule = rule,
          .effect = shortfall.effect,
          .frame = frame,
          .source_name = shortfall.name,
          .source = shortfall.source,
          .query = shortfall.query,
          .repeats = shortfall.repeats,
          .first_step = shortfall.first_step,
          .elaborate = elaborate};
}

std::vector<FurtherCut> further_cuts(const Study& study, const Shortfall& shortfall) {
  const Trace& trace = study.trace;
  std::vector<Hop> cuts = cuts_along(study.index, route_of(study, shortfall));
  if (shortfall.effect == Effect::none || shortfall.effect == Effect::hidden_none) {
    const std::vector<Hop> parallel = study.routes(shortfall.query).first_cuts({shortfall.source});
    cuts.insert(cuts.end(), parallel.begin(), parallel.end());
  }
  std::vector<FurtherCut> further;
  std::set<std::pair<std::string_view, Location>> seen;
  for (const Hop& cut : cuts) {
    const Location place = trace.location(frame_of(trace, cut));
    const std::string_view rule = rule_name(kind_of(cut));
    if (!seen.emplace(rule, place).second) continue;
    further.push_back(
        {std::string(rule), describe_cut(site_of(study, shortfall.query, cut)).cause, place, cut.node});
  }
  return further;
}

void report_cuts(const Study& study, Findings& findings) {
  const auto stretches = std::make_shared<const UnheardStretches>(study);
  for (const Shortfall& shortfall : study.shortfalls) {
    if (shortfall.cause != Cause::cut) continue;
    const Hop cut = blamed_cut(study, shortfall, *stretches);
    const FrameId frame =
        cut.from == cut.to ? creation_frame(study.trace, cut.from) : frame_of(study.trace, cut);
    Complaint complaint =
        complaint_about(study, shortfall, rule_name(kind_of(cut)), frame,
                        [&study, &shortfall, cut] { return describe_shortfall(study, shortfall, cut); });
    complaint.node = cut.node;
    if (is_mere_template(study.index, shortfall, cut)) complaint.severity = Severity::note;
    if (shortfall.effect != Effect::intended) {
      complaint.further_cuts = [&study, &shortfall, stretches, cut] {
        std::vector<FurtherCut> further = further_cuts(study, shortfall);
        // The rest of an unheard stretch is the same fault.
        std::erase_if(further, [&](const FurtherCut& other) {
          return stretches->first_op(shortfall.query, {.node = other.node}).node == cut.node;
        });
        return further;
      };
    }
    findings.add(std::move(complaint));
  }
}

}  // namespace whygrad::analysis
