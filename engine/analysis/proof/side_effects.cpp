#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/proof/proof.hpp"
#include "engine/analysis/proof/source_gradients.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::proof {
namespace {

class SideEffectSearch {
 public:
  explicit SideEffectSearch(const RunPair& runs) : runs_(runs) {}

  SideEffects find() {
    for (const FindingId id : runs_.alarms(Side::new_run)) judge_finding(id);
    for (const Pairing& pairing : runs_.pairings()) {
      judge_crash(pairing);
      judge_silenced(pairing);
      judge_gaps(pairing);
      judge_queries(pairing);
    }
    judge_lone_processes();
    if (!uncovered_.empty()) {
      remarks_.insert(remarks_.begin(),
                      fmt::format("the program now gets further, and meets {}", enumeration(uncovered_)));
    }
    found_.remainder = fmt::format("{}", fmt::join(remarks_, "; "));
    return std::move(found_);
  }

 private:
  void refute(std::string reason) { found_.objections.push_back({.reason = std::move(reason)}); }
  void leave_open(std::string reason) {
    found_.objections.push_back({Objection::Kind::leaves_open, std::move(reason)});
  }

  // The earlier run crashed before it could have shown this finding, or in the very query that shows it.
  bool was_out_of_reach(FindingId id) const {
    const Pairing* pairing = runs_.pairing_of(Side::new_run, id.process);
    if (pairing == nullptr || !pairing->trace(Side::old_run).run.crashed()) return false;
    const FindingChange& change = runs_.change_of(Side::new_run, id);
    if (change.places.before.finding || change.fate != Fate::added) return false;
    const QueryId query = change.places.before.query;
    return !change.remark.empty() ||
           (query != QueryId::none && pairing->trace(Side::old_run).queries[query].error);
  }

  void judge_finding(FindingId id) {
    const FindingChange& change = runs_.change_of(Side::new_run, id);
    if (change.places.before.finding && !change.fails) return;
    const Finding& finding = runs_.finding(Side::new_run, id);
    std::string words =
        fmt::format("the `{}` at {}", finding.rule, runs_.line_of(id.process, finding.location));
    if (was_out_of_reach(id) && !runs_.is_edited(id.process, finding.location)) {
      found_.uncovered.push_back(id);
      uncovered_.push_back(std::move(words));
    } else if (change.fate == Fate::kept) {
      found_.objections.push_back({Objection::Kind::leaves_open, words + " has to be mended too", id});
    } else {
      found_.objections.push_back({Objection::Kind::refutes, "the edit brings " + words, id});
    }
  }

  bool is_the_old_crash(const Pairing& pairing, const Failure& failure) const {
    const Trace& before = pairing.trace(Side::old_run);
    if (!before.run.failure || before.run.failure->type != failure.type) return false;
    const auto line = [&](Side side, FrameId frame) {
      const OriginalPlace place =
          runs_.original_place(side, pairing.process[side], pairing.trace(side).location(frame));
      return std::pair(place.file, place.span.line);
    };
    return line(Side::old_run, before.run.failure->frame) == line(Side::new_run, failure.frame) &&
           has_unexplained_crash(*pairing.examined.before) == has_unexplained_crash(*pairing.examined.after);
  }

  static bool got_as_far(const Pairing& pairing) {
    const auto progress = [&](Side side) {
      const Trace& trace = pairing.trace(side);
      return std::pair(pairing.diagnosis(side).coverage.steps, trace.queries.size());
    };
    return progress(Side::new_run) >= progress(Side::old_run);
  }

  bool passes_an_edit(const Pairing& pairing, FrameId frame) const {
    const Trace& trace = pairing.trace(Side::new_run);
    for (; frame != FrameId::none; frame = trace.frames()[frame].caller) {
      if (runs_.is_edited(pairing.process.after, trace.location(frame))) return true;
    }
    return false;
  }

  void judge_crash(const Pairing& pairing) {
    const Trace& trace = pairing.trace(Side::new_run);
    if (!trace.run.failure || !trace.run.crashed()) return;
    const Failure& failure = *trace.run.failure;
    const std::string line = runs_.line_of(pairing.process.after, trace.location(failure.frame));
    const std::string words = trace.run.hit_a_limit() ? "a limit of the engine at " + line
                                                      : fmt::format("`{}` at {}", failure.type, line);
    if (got_as_far(pairing) && is_the_old_crash(pairing, failure)) {
      const std::string remark = "the program still ends with " + words;
      if (!contains(remarks_, remark)) remarks_.push_back(remark);
      return;
    }
    const bool is_beyond = pairing.trace(Side::old_run).run.crashed() && got_as_far(pairing) &&
                           !passes_an_edit(pairing, failure.frame);
    if (is_beyond && trace.run.hit_a_limit()) {
      uncovered_.push_back(words);
    } else if (is_beyond && pairing.diagnosis(Side::new_run).failure_explained) {
      return;  // its finding is judged
    } else if (is_beyond || trace.run.hit_a_limit()) {
      leave_open("the edited program ends with " + words);
    } else {
      refute("the edited program fails with " + words);
    }
  }

  // A comment that the user wrote on another line holds for what the edit uncovers there.
  void judge_silenced(const Pairing& pairing) {
    const Diagnosis& after = pairing.diagnosis(Side::new_run);
    const auto line = [&](Side side, const Finding& finding) {
      const OriginalPlace place = runs_.original_place(side, pairing.process[side], finding.location);
      return std::tuple(finding.rule, place.file, place.span.line);
    };
    for (const Finding& finding : after.ignored) {
      if (finding.severity == Severity::note || contains(after.ignored_rules, finding.rule) ||
          !runs_.is_edited(pairing.process.after, finding.location))
        continue;
      const auto is_it = [&](const Finding& old) {
        return line(Side::old_run, old) == line(Side::new_run, finding);
      };
      if (std::ranges::none_of(pairing.diagnosis(Side::old_run).ignored, is_it))
        refute(fmt::format("a comment only silences the `{}`", finding.rule));
    }
  }

  void judge_gaps(const Pairing& pairing) {
    const std::vector<CoverageGap>& before = pairing.diagnosis(Side::old_run).coverage.gaps;
    const std::vector<CoverageGap>& after = pairing.diagnosis(Side::new_run).coverage.gaps;
    for (const CoverageGap& gap : after) {
      if (gap.kind == CoverageGap::Kind::limit || contains(before, gap)) continue;  // a limit is a crash too
      if (std::ranges::count(after, gap.kind, &CoverageGap::kind) >
          std::ranges::count(before, gap.kind, &CoverageGap::kind))
        return leave_open("the edited program was not fully checked: " + gap.message);
    }
  }

  // A run that ends early has lost a query only if it made one that used to come later.
  void judge_queries(const Pairing& pairing) {
    const Trace& before = pairing.trace(Side::old_run);
    const Trace& after = pairing.trace(Side::new_run);
    for (const Both<QueryLine>& line : pairing.lines) {
      if (!line.after.empty() || before.queries[line.before.front()].kind == QueryKind::probe) continue;
      const auto comes_later = [&](const Both<QueryLine>& other) {
        return !other.before.empty() && !other.after.empty() && other.before.front() > line.before.front();
      };
      if (!ended_early(after) || std::ranges::any_of(pairing.lines, comes_later))
        return refute("the edited program lacks one of the gradient queries");
    }
    if (after.run.crashed() && !got_as_far(pairing)) return;
    if (const std::vector<std::string> starved = starved_by_the_edit(pairing); !starved.empty())
      refute(
          fmt::format("{} no longer {} a gradient", listing(starved), starved.size() > 1 ? "get" : "gets"));
  }

  void judge_lone_processes() {
    for (const Side side : sides) {
      for (std::size_t at = 0; at < runs_.processes(side).size(); ++at) {
        if (runs_.pairing_of(side, at) != nullptr) continue;
        const Examination& process = runs_.processes(side)[at];
        if (side == Side::new_run && process.trace->run.crashed())
          return refute("a process of the edited program fails");
        if (side == Side::old_run && process.trace->run.rank)
          return leave_open("one of the ranks left no trace");
      }
    }
  }

  const RunPair& runs_;
  SideEffects found_;
  std::vector<std::string> uncovered_;
  std::vector<std::string> remarks_;
};

}  // namespace

SideEffects side_effects(const RunPair& runs) { return SideEffectSearch(runs).find(); }

}  // namespace whygrad::proof
