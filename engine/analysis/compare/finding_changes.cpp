#include "engine/analysis/compare/finding_changes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/compare/counterparts.hpp"
#include "engine/analysis/fingerprint.hpp"
#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::compare {
namespace {

// One finding of one run, with what it is known by when its fingerprint has changed.
struct Found {
  const Finding* finding = nullptr;
  const Trace* trace = nullptr;
  Place place;
  std::string code;
  std::string action;             // the op that it blames, or else the last function that its code calls
  std::string result;             // the name of that op's result
  std::set<std::string> sources;  // the labels of those that both runs have
};

std::string last_callee(const std::string& code) {
  const std::string_view callee = callee_of(code);
  return std::string(callee.substr(callee.find_last_of(".=") + 1));
}

// How many steps a rule must see from a fault's first one before its silence means anything.
std::int64_t steps_to_judge(const Finding& finding) {
  constexpr std::int64_t a_few = 3;
  const Horizon horizon = find_rule(finding.rule)->horizon;
  const bool is_trend = finding.first_step && horizon != Horizon::any_step;
  if (is_trend || horizon == Horizon::settling) return static_cast<std::int64_t>(settling_steps.value);
  return horizon == Horizon::few_steps ? a_few : 1;
}

bool uses_name(const Trace& trace, const std::string& name) {
  return std::any_of(trace.values.begin(), trace.values.end(),
                     [&](const Value& value) { return trace.text(value.name) == name; });
}

class FindingMatcher {
 public:
  FindingMatcher(const Comparison& comparison, const std::vector<Pairing>& pairings, Severity fail_on,
                 Placing placing)
      : comparison_(comparison), pairings_(pairings), fail_on_(fail_on), placing_(placing) {
    for (const Pairing& pairing : pairings) counterparts_.emplace_back(pairing);
  }

  std::vector<FindingChange> changes() {
    Both<std::vector<Found>> unpaired{all_of(Side::old_run), all_of(Side::new_run)};
    std::vector<Both<Found>> pairs;
    pair_by(unpaired, pairs, [](Side, const Found& it) {
      return fmt::format("{} {}", it.finding->fingerprint, fmt::join(it.sources, "\n"));
    });
    pair_by(unpaired, pairs, [](Side, const Found& it) { return it.finding->fingerprint; });
    pair_edited(unpaired, pairs);

    std::vector<FindingChange> changes;
    for (const Found& found : unpaired.after) changes.push_back(only_in_new(found));
    for (const Found& found : unpaired.before) changes.push_back(only_in_old(found));
    for (const Both<Found>& pair : pairs) changes.push_back(in_both(pair));
    std::ranges::stable_sort(
        changes, {}, [](const FindingChange& change) { return std::pair(change.fate, !change.fails); });
    return changes;
  }

 private:
  // A process that has no partner is held against the other run's first.
  std::size_t pairing_of(Side side, std::size_t process) const {
    const auto own =
        std::ranges::find(pairings_, process, [&](const Pairing& pairing) { return pairing.process[side]; });
    return own == pairings_.end() ? 0 : static_cast<std::size_t>(own - pairings_.begin());
  }

  std::vector<Found> all_of(Side side) const {
    std::vector<Found> all;
    const std::vector<Examination>& processes = comparison_.runs[side].processes;
    for (std::size_t process = 0; process < processes.size(); ++process) {
      const Trace& trace = *processes[process].trace;
      const std::vector<Finding>& findings = processes[process].diagnosis.findings;
      const NamePairs& names = pairings_[pairing_of(side, process)].sources;
      for (std::size_t index = 0; index < findings.size(); ++index) {
        const Finding& finding = findings[index];
        Found found{&finding, &trace, {.process = process, .query = finding.query, .node = finding.node}};
        found.place.location = finding.location;
        found.place.finding = index;
        found.place.step =
            finding.query == QueryId::none ? finding.first_step : trace.queries[finding.query].step;
        if (!finding.sources.empty()) found.place.source = finding.sources.front();
        found.code = canonical_code(trace, finding.location);
        found.action = last_callee(found.code);
        if (finding.node != NodeId::none && trace.nodes[finding.node].role != Role::variable) {
          found.action = trace.text(trace.nodes[finding.node].op);
          found.result = result_name(trace, finding.node);
        }
        for (const std::string& source : finding.sources) {
          if (names[side].contains(source)) found.sources.insert(names.label(side, source));
        }
        all.push_back(std::move(found));
      }
    }
    return all;
  }

  // A renamed variable, another argument or an inserted layer changes a fingerprint and not the fault.
  static bool is_same_fault(const Found& before, const Found& after) {
    if (before.finding->rule != after.finding->rule || before.action != after.action) return false;
    // A line that stands for many ops keeps its fault when only some of them are mended.
    const bool stands_for_many = before.finding->node == NodeId::none || !before.finding->module.empty();
    const bool shrank =
        stands_for_many && !after.sources.empty() && std::ranges::includes(before.sources, after.sources);
    if (before.sources != after.sources && !shrank) return false;
    if (after.sources.empty() && !(before.finding->sources.empty() && after.finding->sources.empty()))
      return false;
    if (before.result == after.result || before.result.empty() || after.result.empty()) return true;
    return !uses_name(*after.trace, before.result) && !uses_name(*before.trace, after.result);
  }

  static void pair_edited(Both<std::vector<Found>>& unpaired, std::vector<Both<Found>>& pairs) {
    std::vector<Found> left;
    for (Found& after : unpaired.after) {
      const auto before =
          std::ranges::find_if(unpaired.before, [&](const Found& it) { return is_same_fault(it, after); });
      if (before == unpaired.before.end()) {
        left.push_back(std::move(after));
        continue;
      }
      pairs.push_back({std::move(*before), std::move(after)});
      unpaired.before.erase(before);
    }
    unpaired.after = std::move(left);
  }

  FindingChange in_both(const Both<Found>& pair) const {
    const Finding& before = *pair.before.finding;
    const Finding& after = *pair.after.finding;
    // What is left of a mended fault may be a note, and so may one that a shorter run has not settled.
    if (after.severity == Severity::note && before.severity > Severity::note && fail_on_ > Severity::note) {
      const std::string why = why_unseen(Side::new_run, pair.before);
      return {why.empty() ? Fate::gone : Fate::undecided,
              {pair.before.place, pair.after.place},
              why.empty() ? "NEW has only a note there" : why};
    }
    std::vector<std::string> remarks;
    if (before.severity != after.severity) {
      remarks.push_back(fmt::format("in OLD it is {} {}", before.severity == Severity::error ? "an" : "a",
                                    to_string(before.severity)));
    }
    if (before.sources.size() != after.sources.size()) {
      remarks.push_back(fmt::format("its sources number {} in OLD and {} in NEW", before.sources.size(),
                                    after.sources.size()));
    }
    if (before.fingerprint != after.fingerprint)
      remarks.emplace_back("its fingerprint changed with the code around it");
    const bool fails = after.severity >= fail_on_ && before.severity < fail_on_;
    return {fails ? Fate::added : Fate::kept,
            {pair.before.place, pair.after.place},
            fmt::format("{}", fmt::join(remarks, "; ")),
            fails};
  }

  FindingChange alone(Side side, const Found& found, Fate fate) {
    FindingChange change{.fate = fate};
    const std::size_t pairing = pairing_of(side, found.place.process);
    change.places[side] = found.place;
    Place sought = found.place;
    if (placing_ == Placing::at_query) sought.node = NodeId::none;
    change.places[other(side)] = pairings_[pairing].process[side] == found.place.process
                                     ? counterparts_[pairing].of(side, sought)
                                     : Place{.process = pairings_[pairing].process[other(side)]};
    return change;
  }

  // A run may have a fault and tell of it only under another finding, as a consequence or a further cut.
  const Finding* mention_in(Side side, const Found& found) const {
    for (const Examination& process : comparison_.runs[side].processes) {
      const auto is_it = [&](const FurtherCut& cut) {
        const Trace& trace = *process.trace;
        return cut.rule == found.finding->rule && canonical_code(trace, cut.location) == found.code &&
               (found.result.empty() || cut.node == NodeId::none ||
                result_name(trace, cut.node) == found.result);
      };
      for (const Finding& host : process.diagnosis.findings) {
        const bool counts_as_much =
            side == Side::new_run || host.severity >= std::min(fail_on_, found.finding->severity);
        if (counts_as_much &&
            (std::ranges::any_of(host.also, is_it) || std::ranges::any_of(host.consequences, is_it)))
          return &host;
      }
    }
    return nullptr;
  }

  bool is_silenced_in_new(const Finding& finding) const {
    return std::ranges::any_of(comparison_.runs.after.processes, [&](const Examination& process) {
      return std::ranges::find(process.diagnosis.ignored, finding.fingerprint, &Finding::fingerprint) !=
             process.diagnosis.ignored.end();
    });
  }

  FindingChange only_in_new(const Found& found) {
    FindingChange change = alone(Side::new_run, found, Fate::added);
    if (const Finding* host = mention_in(Side::old_run, found)) {
      change.fate = Fate::kept;
      change.remark = fmt::format("OLD tells of it under its `{}`", host->rule);
      return change;
    }
    change.fails = found.finding->severity >= fail_on_;
    if (const std::string why = why_unseen(Side::old_run, found); !why.empty())
      change.remark = "OLD could not have shown it: " + why;
    return change;
  }

  FindingChange only_in_old(const Found& found) {
    FindingChange change = alone(Side::old_run, found, Fate::kept);
    if (const Finding* host = mention_in(Side::new_run, found)) {
      change.remark = fmt::format("NEW tells of it under its `{}`", host->rule);
    } else if (is_silenced_in_new(*found.finding)) {
      change.remark = "a comment silences it in NEW";
    } else {
      change.remark = why_unseen(Side::new_run, found);
      change.fate = change.remark.empty() ? Fate::gone : Fate::undecided;
    }
    return change;
  }

  // Why the run on `side` could not have shown the other's finding. Empty if it could.
  std::string why_unseen(Side side, const Found& found) const {
    const Finding& finding = *found.finding;
    const Pairing& pairing = pairings_[pairing_of(other(side), found.place.process)];
    const Coverage& coverage = pairing.diagnosis(side).coverage;
    const std::string_view name = side_name(side);
    if (checked_nothing(pairing.diagnosis(side))) return fmt::format("{} got to no gradient", name);
    const auto is_covered = [&](int rank) { return contains(coverage.ranks, rank); };
    if (!finding.ranks.empty() && !coverage.missing_ranks.empty() &&
        std::ranges::none_of(finding.ranks, is_covered))
      return fmt::format("{} lacks the trace of rank {}", name, finding.ranks.front());

    const std::int64_t needed =
        std::min(steps_to_show(*found.trace, finding), pairing.diagnosis(other(side)).coverage.steps);
    if (coverage.steps < needed) {
      return fmt::format("{} ends with step {}, and it takes until step {} to tell", name, coverage.steps - 1,
                         needed - 1);
    }
    const bool is_paired = pairing.process[other(side)] == found.place.process;
    const Both<QueryLine>* line = is_paired ? pairing.line_of(other(side), finding.query) : nullptr;
    if (line != nullptr && (*line)[side].empty() && ended_early(pairing.trace(side)))
      return fmt::format("{} ends before it gets to that query", name);
    if (line == nullptr && needed == coverage.steps && pairing.trace(side).run.crashed())
      return fmt::format("{} {} in step {}", name,
                         pairing.trace(side).run.hit_a_limit() ? "meets a limit of whygrad's" : "crashes",
                         coverage.steps - 1);
    return why_sources_are_unseen(side, found, pairing, line);
  }

  // A gradient's values cannot be judged where there is no gradient, or none was measured.
  static std::string why_sources_are_unseen(Side side, const Found& found, const Pairing& pairing,
                                            const Both<QueryLine>* line) {
    std::vector<std::string> unmeasured;
    for (const std::string& source : pairing.diagnosis(side).coverage.unmeasured) {
      if (found.sources.contains(pairing.sources.label(side, source))) unmeasured.push_back(source);
    }
    if (!unmeasured.empty())
      return fmt::format("{} did not measure {}", side_name(side), listing(unmeasured));
    if (line == nullptr || (*line)[side].empty() || found.sources.empty()) return "";
    const auto gets_gradient = [&](Side asked, QueryId query) {
      return std::ranges::any_of(pairing.diagnosis(asked).queries[row(query)].sources,
                                 [&](const auto& source) {
                                   return source.status != Status::none &&
                                          found.sources.contains(pairing.sources.label(asked, source.name));
                                 });
    };
    const auto starves = [&](const Finding& cause) {
      return cause.severity > Severity::note &&
             std::ranges::any_of(cause.sources, [&](const std::string& source) {
               return found.sources.contains(pairing.sources.label(side, source));
             });
    };
    const bool is_hidden =
        gets_gradient(other(side), found.finding->query) &&
        std::ranges::any_of(pairing.diagnosis(side).findings, starves) &&
        std::ranges::none_of((*line)[side], [&](QueryId query) { return gets_gradient(side, query); });
    return is_hidden ? fmt::format("in {} its sources get no gradient at all", side_name(side)) : "";
  }

  const Comparison& comparison_;
  const std::vector<Pairing>& pairings_;
  std::vector<Counterparts> counterparts_;  // parallel to `pairings_`
  Severity fail_on_;
  Placing placing_;
};

}  // namespace

std::int64_t steps_to_show(const Trace& trace, const Finding& finding) {
  const std::int64_t seen_in = finding.query == QueryId::none ? 0 : trace.queries[finding.query].step;
  return std::max(finding.first_step.value_or(0) + steps_to_judge(finding), seen_in + 1);
}

std::vector<FindingChange> finding_changes(const Comparison& comparison, const std::vector<Pairing>& pairings,
                                           Severity fail_on, Placing placing) {
  return FindingMatcher(comparison, pairings, fail_on, placing).changes();
}

}  // namespace whygrad::compare
