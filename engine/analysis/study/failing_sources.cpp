// Decides which of the sources that end the run without a gradient are worth a finding.
#include <algorithm>
#include <set>

#include "engine/analysis/study/study.hpp"
#include "engine/analysis/study/verdicts.hpp"

namespace whygrad::analysis {
namespace {

class FailingSource {
 public:
  FailingSource(Study& study, const History& history, bool others_come_and_go)
      : study_(study),
        trace_(study.trace),
        history_(history),
        streak_(failing_streak(history)),
        had_gradients_(streak_.size() < history.observations.size()),
        others_come_and_go_(others_come_and_go) {
    for (const Observation& observation : streak_) {
      if (!observation.cleared && !detailed_queries(trace_, history, observation).empty()) {
        detailed_.push_back(&observation);
      }
    }
  }

  void explain() {
    if (streak_.empty() || (had_gradients_ && history_.may_retire)) return;
    // A source that has come back from as long a gap is skipped now and then, like an expert.
    if (had_gradients_ && streak_.size() <= longest_recovered_gap(history_)) return;
    if (detailed_.empty()) {
      if (streak_.back().status == Status::zero && !streak_.back().cleared)
        add_zero(QueryId::none, ValueId::none);
      return;
    }

    const Observation& first = *detailed_.front();
    const QueryId query = likeliest_query(first);
    const ValueId source = as_used(study_.index, trace_.queries[query], first.value);
    std::optional<Shortfall> shortfall = explain_missing(study_.index, query, study_.routes(query), source);
    // An intact path does not make zeros true ones: the tape may not have watched the source.
    const bool hides_none = trace_.queries[query].zero_filled && shortfall->cause != Cause::unseen;
    if (first.status == Status::zero && study_.routes(query).gradient_reaches(source) && !hides_none) {
      add_zero(query, source);
      return;
    }
    shortfall = had_gradients_ ? if_lost_for_good(*shortfall) : with_later_connection(*shortfall);
    if (shortfall) add(*shortfall, first.status);
  }

 private:
  // Of several `backward()` calls before one step, the one that came closest to reaching the source.
  QueryId likeliest_query(const Observation& observation) const {
    std::vector<QueryId> queries = detailed_queries(trace_, history_, observation);
    constexpr std::size_t most_compared = 8;
    if (queries.size() > most_compared) queries.erase(queries.begin(), queries.end() - most_compared);
    const auto cost = [&](QueryId query) {
      return study_.routes(query).cost(as_used(study_.index, trace_.queries[query], observation.value));
    };
    // Each optimizer's own loss is usually the last before its step.
    return *std::min_element(queries.rbegin(), queries.rend(), [&](QueryId a, QueryId b) {
      const auto rank = [&](QueryId query) {
        return cost(query) == 0 ? 0 : cost(query) == INT32_MAX ? 2 : 1;
      };
      return rank(a) < rank(b);
    });
  }

  Shortfall explain_last() const {
    const QueryId query = likeliest_query(*detailed_.back());
    const ValueId source = as_used(study_.index, trace_.queries[query], detailed_.back()->value);
    return explain_missing(study_.index, query, study_.routes(query), source);
  }

  // A source may join in only after a warm-up, and be cut from then on.
  Shortfall with_later_connection(const Shortfall& first) const {
    if (first.cause != Cause::unconnected || detailed_.size() == 1) return first;
    const Shortfall last = explain_last();
    const bool through_state = std::any_of(last.route.begin(), last.route.end(),
                                           [](const Hop& hop) { return hop.cut == CutKind::stateful_break; });
    return last.cause == Cause::cut && !through_state ? last : first;
  }

  // How many earlier passes a route runs through. One for each failing pass makes it carried state.
  std::size_t passes_crossed(const Route& route, QueryId query) const {
    std::set<QueryId> passes;
    for (const Hop& hop : route) {
      if (const QueryId pass = study_.index.first_differentiated_in(hop.node); pass < query)
        passes.insert(pass);
    }
    return passes.size();
  }

  // Its current version leads nowhere, but an earlier one may: through a cache, or through carried state.
  Shortfall from_any_version(Shortfall shortfall) const {
    if (shortfall.cause != Cause::unconnected || !is_variable(trace_, shortfall.source)) return shortfall;
    const Routes& routes = study_.routes(shortfall.query);
    const std::vector<ValueId>& versions = study_.index.versions(trace_.values[shortfall.source].variable);
    const auto used =
        std::find_if(versions.rbegin(), versions.rend(), [&](ValueId v) { return routes.reaches(v); });
    return used == versions.rend() ? shortfall
                                   : explain_missing(study_.index, shortfall.query, routes, *used);
  }

  std::optional<Shortfall> if_lost_for_good(Shortfall first) const {
    const auto rebinding = find_rebinding(study_.index, values_along(first.source, first.route));
    // Within the forward pass, a name holds a variable or a result by design.
    if (rebinding && !made_under_the_tape(trace_, trace_.queries[first.query], rebinding->tensor)) {
      first.cause = Cause::replaced;
      first.replacement = *rebinding;
    }
    if (first.cause == Cause::replaced || first.cause == Cause::not_watched) return first;

    const Shortfall last = from_any_version(explain_last());
    if (passes_crossed(last.route, last.query) >= detailed_.size()) return std::nullopt;
    first = from_any_version(first);
    if (first.cause == Cause::unconnected && others_come_and_go_) return std::nullopt;
    // One pass without a gradient is a skipped pass, unless what cuts it is rarely meant.
    const std::vector<Hop> cuts = cuts_along(study_.index, first.route);
    const bool accidental = !cuts.empty() && (cuts.front().cut == CutKind::left_framework ||
                                              cuts.front().cut == CutKind::stateful_break ||
                                              cuts.front().cut == CutKind::outside_tape);
    return streak_.size() > 1 || accidental ? std::optional(first) : std::nullopt;
  }

  std::optional<std::int64_t> first_step() const {
    return had_gradients_ || streak_.front().step > 0 ? std::optional(streak_.front().step) : std::nullopt;
  }

  void add(Shortfall shortfall, Status status) {
    shortfall.effect = status == Status::zero ? Effect::hidden_none : Effect::none;
    shortfall.name = history_.name;
    shortfall.repeats = static_cast<int>(streak_.size());
    shortfall.first_step = first_step();
    study_.shortfalls.push_back(std::move(shortfall));
  }

  void add_zero(QueryId query, ValueId source) {
    if (had_gradients_ && streak_.size() < 2) return;
    study_.zero_gradients.push_back({.query = query,
                                     .source = source == ValueId::none ? streak_.front().value : source,
                                     .name = history_.name,
                                     .frame = streak_.front().frame,
                                     .repeats = static_cast<int>(streak_.size()),
                                     .first_step = had_gradients_ ? first_step() : std::nullopt});
  }

  Study& study_;
  const Trace& trace_;
  const History& history_;
  std::span<const Observation> streak_;
  std::vector<const Observation*> detailed_;
  bool had_gradients_;
  bool others_come_and_go_;
};

bool comes_back_from_none(const History& history) {
  const std::vector<Observation>& all = history.observations;
  return std::adjacent_find(all.begin(), all.end(), [](const Observation& before, const Observation& after) {
           return before.status == Status::none && after.status == Status::ok;
         }) != all.end();
}

}  // namespace

void explain_failing_sources(Study& study) {
  std::set<std::size_t> routed_groups;
  for (const History& history : study.histories) {
    if (comes_back_from_none(history)) routed_groups.insert(history.group);
  }
  for (const History& history : study.histories) {
    FailingSource(study, history, routed_groups.contains(history.group)).explain();
  }
}

}  // namespace whygrad::analysis
