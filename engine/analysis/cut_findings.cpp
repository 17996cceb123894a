// Turns the shortfalls that a cut explains into findings, in the words of each cut's rule.
#include <algorithm>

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
      const std::vector<Hop> cuts = cuts_along(study.index, shortfall.route);
      if (shortfall.cause == Cause::cut && !cuts.empty() && cuts.front().cut == CutKind::outside_tape) {
        starts.emplace_back(shortfall.query, cuts.front());
      }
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
  const Trace& trace = study.trace;
  const std::vector<Hop> cuts = cuts_along(study.index, shortfall.route);
  if (trace.values[shortfall.source].domain == Domain::floating && !cuts.empty()) {
    return stretches.first_op(shortfall.query, cuts.front());
  }
  const VariableId variable = trace.values[shortfall.source].variable;
  const ValueId first =
      variable == VariableId::none ? shortfall.source : study.index.versions(variable).front();
  return {.node = trace.values[first].producer, .from = first, .to = first, .cut = CutKind::integer_path};
}

void add_partial_wording(const Study& study, const Shortfall& shortfall, Complaint& complaint) {
  const Trace& trace = study.trace;
  const std::string target = quoted_target(trace, trace.queries[shortfall.query]);
  const auto from_term = std::find(complaint.path.begin(), complaint.path.end(), shortfall.term);
  const auto named = std::find_if(from_term, complaint.path.end() - 1,
                                  [&](ValueId value) { return trace.values[value].name != Symbol::empty; });
  const ValueId term = named < complaint.path.end() - 1 ? *named : shortfall.term;
  complaint.wording.evidence.push_back(fmt::format("the term {} changes the value of {} but trains nothing",
                                                   quoted_value(trace, term), target));
}

// A layer that was only copied, as `nn.TransformerEncoder` copies the one it is given, while the optimizer
// that holds it trains the copies. Several ranks would wait for its gradient, so there it does harm.
bool is_mere_template(const Trace& trace, const Shortfall& shortfall, const Hop& cut) {
  const VariableId original = trace.values[shortfall.source].variable;
  const VariableId copy = trace.values[cut.to].variable;
  if (trace.text(trace.nodes[cut.node].op) != "deepcopy" || shortfall.effect != Effect::none ||
      trace.run.rank)
    return false;
  return std::any_of(trace.optimizer_setups.begin(), trace.optimizer_setups.end(),
                     [&](const OptimizerSetup& setup) {
                       return contains(setup.variables, original) && contains(setup.variables, copy);
                     });
}

// From the first source that feeds `node`, through it, to the target; with no node, from the first source.
std::vector<ValueId> path_of_raising_query(const Study& study, QueryId id, NodeId node) {
  const Query& query = study.trace.queries[id];
  if (query.targets.empty()) return {};
  const bool has_result = node != NodeId::none && !study.trace.nodes[node].outputs.empty();
  const Routes to_node(study.index, query,
                       has_result ? std::vector{study.trace.nodes[node].outputs[0]} : query.targets);
  for (const SourceVerdict& source : study.verdicts[row(id)].sources) {
    if (!to_node.reaches(source.value)) continue;
    std::vector<ValueId> path = values_along(source.value, to_node.route(source.value));
    for (const Hop& hop : study.routes(id).route(path.back())) path.push_back(hop.to);
    return path;
  }
  return {};
}

}  // namespace

Wording describe_cut(const CutSite& site) {
  for (const Rule* rule : all_rules()) {
    if (rule->info.name == rule_name(kind_of(site.hop))) return rule->describe_cut(site);
  }
  return {};
}

std::vector<FurtherCut> further_cuts(const Study& study, const Shortfall& shortfall) {
  const Trace& trace = study.trace;
  std::vector<Hop> cuts = cuts_along(study.index, shortfall.route);
  if (shortfall.effect == Effect::none || shortfall.effect == Effect::hidden_none) {
    const std::vector<Hop> parallel = study.routes(shortfall.query).first_cuts({shortfall.source});
    cuts.insert(cuts.end(), parallel.begin(), parallel.end());
  }
  std::vector<FurtherCut> further;
  for (const Hop& cut : cuts) {
    const Location place = trace.location(frame_of(trace, cut));
    const std::string_view rule = rule_name(kind_of(cut));
    const auto is_it = [&](const FurtherCut& known) { return known.rule == rule && known.location == place; };
    if (std::any_of(further.begin(), further.end(), is_it)) continue;
    further.push_back(
        {std::string(rule), describe_cut(site_of(study, shortfall.query, cut)).cause, place, cut.node});
  }
  return further;
}

void report_cuts(const Study& study, Findings& findings) {
  const UnheardStretches stretches(study);
  std::map<std::pair<QueryId, NodeId>, Wording> wordings;
  for (const Shortfall& shortfall : study.shortfalls) {
    if (shortfall.cause != Cause::cut) continue;
    const Hop cut = blamed_cut(study, shortfall, stretches);
    const auto [wording, is_new] = wordings.try_emplace({shortfall.query, cut.node});
    if (is_new) wording->second = describe_cut(site_of(study, shortfall.query, cut));

    const FrameId frame =
        cut.from == cut.to ? creation_frame(study.trace, cut.from) : frame_of(study.trace, cut);
    Complaint complaint = complaint_about(shortfall, rule_name(kind_of(cut)), frame, wording->second);
    complaint.node = cut.node;
    if (shortfall.effect == Effect::intended) {
      complaint.wording.cause += ", which looks intended";
      complaint.wording.help.clear();
    } else if (is_new) {
      complaint.also = further_cuts(study, shortfall);
      // The rest of an unheard stretch is the same fault.
      std::erase_if(complaint.also, [&](const FurtherCut& further) {
        return stretches.first_op(shortfall.query, {.node = further.node}).node == cut.node;
      });
    }
    if (shortfall.effect != Effect::intended)
      complaint.lost = why_nothing_is_lost(study.index, cut, shortfall.route);
    if (is_mere_template(study.trace, shortfall, cut)) complaint.severity = Severity::note;
    if (shortfall.effect == Effect::partial) add_partial_wording(study, shortfall, complaint);
    findings.add(std::move(complaint));
  }
}

void complain_for_each_source(const Study& study, const Complaint& complaint, Findings& findings) {
  const Query& query = study.trace.queries[complaint.query];
  Complaint shared = complaint;
  shared.effect = Effect::raises;
  if (query.error) {
    const std::string& message = query.error->message;
    constexpr std::size_t longest_message = 160;
    const std::size_t end = std::min(message.find('\n'), byte_offset(message, longest_message));
    shared.wording.evidence.push_back(fmt::format("the query raised {}: {}{}", query.error->type,
                                                  message.substr(0, end),
                                                  end < message.size() ? " ..." : ""));
  }
  if (query.step > 0) shared.first_step = query.step;
  shared.repeats = static_cast<int>(
      std::count_if(study.trace.queries.begin(), study.trace.queries.end(),
                    [&](const Query& other) { return other.error && other.frame == query.frame; }));
  const std::vector<SourceVerdict>& sources = study.verdicts[row(complaint.query)].sources;
  shared.path = path_of_raising_query(study, complaint.query, complaint.node);
  if (sources.empty()) findings.add(shared);
  for (const SourceVerdict& source : sources) {
    Complaint own = shared;
    own.source_name = source.name;
    own.source = source.value;

    findings.add(std::move(own));
  }
}

}  // namespace whygrad::analysis
