#include "app/session/repair/repair.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "app/session/repair/prover.hpp"
#include "engine/edits/source.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::session {
namespace {

using analysis::Finding;
using analysis::Fix;
using proof::FindingId;
using proof::Objection;

// What became of one proposed fix.
struct Candidate {
  bool was_tried = false;
  std::optional<Remedy> alone;  // what it grew into, if that was proved without any other fix
  std::optional<Objection> objection;

  bool is_refuted() const { return !alone && objection && objection->kind == Objection::Kind::refutes; }
};

// Gathers one draft in which every remedy is proved, so that the text that is written has itself been run.
class Search {
 public:
  Search(const ExaminedRun& original, Runner& runner, const RepairOptions& options)
      : trials_(original, runner, options),
        prover_(trials_),
        accepted_(prover_.unedited()),
        each_alone_(options.each_alone || runner.is_pure()) {
    for (std::size_t process = 0; process < original.processes.size(); ++process) {
      const std::vector<Finding>& findings = original.processes[process].diagnosis.findings;
      for (std::size_t index = 0; index < findings.size(); ++index) {
        if (!findings[index].fixes.empty())
          candidates_[{process, index}].resize(findings[index].fixes.size());
      }
    }
  }

  Repair run() {
    trials_.are_pure() ? search_the_engine() : search_the_job();
    Repair result{.before = trials_.original().run->processes, .trials = trials_.count()};
    result.cancelled = trials_.is_cancelled();
    result.after = result.before;
    if (!result.cancelled) write_down(result);
    return result;
  }

 private:
  const Finding& original(FindingId id) const { return trials_.original().finding(id); }
  bool is_mended(FindingId id) const { return accepted_.remedies.of(id) != nullptr; }

  // Runs are cheap, so each fix is proved alone, as a user may apply it. The other fixes of a finding come
  // last, since a bound may end the search.
  void search_the_engine() {
    for (auto& [id, candidates] : candidates_) {
      for (std::size_t at = 0; at < candidates.size() && !is_mended(id); ++at) {
        std::optional<Draft> alone = try_alone(id, at);
        if (!alone) continue;
        const Remedy& remedy = alone->remedies.all().front();
        Attempt joined = mends_all_so_far(remedy) ? Attempt{alone} : prover_.add(accepted_, remedy);
        if (joined.proved) accept(std::move(*joined.proved));
      }
      if (!is_mended(id) && !accepted_.remedies.all().empty() &&
          !std::ranges::all_of(candidates, &Candidate::is_refuted))
        try_on_top(id);
    }
    for (auto& [id, candidates] : candidates_) {
      for (std::size_t at = 0; at < candidates.size(); ++at) {
        if (!candidates[at].was_tried) try_alone(id, at);
      }
    }
  }

  // Trials are dear, so the likeliest fixes of all findings go into one. Those that change values get
  // another, or they would hide what the rest do to the first loss.
  void search_the_job() {
    for (const bool changes_values : {false, true}) {
      std::vector<FindingId> group;
      for (const auto& entry : candidates_) {
        const bool does = original(entry.first).fixes.front().effect == analysis::FixEffect::changes_values;
        if (does == changes_values && !is_mended(entry.first)) group.push_back(entry.first);
      }
      try_together(group);
      for (const FindingId id : group) {
        if (!is_mended(id)) try_on_top(id);
      }
    }
  }

  // The fixes that were accepted are then needless.
  bool mends_all_so_far(const Remedy& remedy) const {
    return std::ranges::all_of(accepted_.remedies.all(), [&](const Remedy& earlier) {
      return std::ranges::all_of(earlier.findings,
                                 [&](const auto& it) { return remedy.findings.contains(it.first); });
    });
  }

  std::optional<Draft> try_alone(FindingId id, std::size_t at) {
    Attempt attempt = prover_.make(prover_.unedited(), {{id, &original(id).fixes[at], {id}}});
    Candidate& candidate = candidates_[id][at];
    candidate.was_tried = true;
    if (attempt.proved) {
      candidate.alone = attempt.proved->remedies.all().front();
    } else {
      candidate.objection = std::move(attempt.objection);
    }
    return std::move(attempt.proved);
  }

  // The finding as the accepted draft has it, whose fixes count in that text.
  std::optional<FindingId> in_accepted(FindingId id) const {
    if (accepted_.remedies.all().empty()) return id;
    return proof::RunPair(trials_.original().compared(), accepted_.version.compared())
        .counterpart(proof::Side::old_run, id);
  }

  // A job's accepted trial may have ended before a late finding began. Its fixes then count in the original
  // text, and are carried over unless they lie in changed code.
  std::vector<Fix> carried_fixes(FindingId id) const {
    const edits::Revision& revision = accepted_.version.revision;
    std::vector<Fix> fixes = original(id).fixes;
    std::erase_if(fixes, [&](const Fix& fix) { return !edits::combined(revision.edits(), fix.edits); });
    for (Fix& fix : fixes) {
      std::erase_if(fix.edits,
                    [&](const edits::Edit& edit) { return analysis::contains(revision.edits(), edit); });
      for (edits::Edit& edit : fix.edits) edit.span = revision.to_edited(edit.file, edit.span);
    }
    return fixes;
  }

  void try_on_top(FindingId id) {
    const std::optional<FindingId> now = in_accepted(id);
    const std::vector<Fix> fixes = now ? accepted_.version.finding(*now).fixes : carried_fixes(id);
    std::vector<bool> matched(original(id).fixes.size());
    for (const Fix& fix : fixes) {
      Attempt attempt = prover_.make(accepted_, {{now, &fix, {id}}});
      std::size_t at = 0;
      while (at < matched.size() && (matched[at] || original(id).fixes[at].title != fix.title)) ++at;
      if (at < matched.size()) {
        matched[at] = candidates_[id][at].was_tried = true;
        if (!candidates_[id][at].is_refuted())
          candidates_[id][at].objection = attempt.proved ? std::nullopt : std::optional(attempt.objection);
      }
      if (attempt.proved) return accept(std::move(*attempt.proved));
    }
  }

  void try_together(const std::vector<FindingId>& group) {
    std::vector<Pick> picks;
    std::vector<edits::Edit> edits;
    for (const FindingId id : group) {
      const std::optional<FindingId> now = in_accepted(id);
      if (!now || accepted_.version.finding(*now).fixes.empty()) continue;
      const Fix& fix = accepted_.version.finding(*now).fixes.front();
      std::optional<std::vector<edits::Edit>> all = edits::combined(edits, fix.edits);
      if (!all || fix.effect != original(id).fixes.front().effect) continue;
      edits = std::move(*all);
      picks.push_back({now, &fix, {id}});
    }
    if (picks.size() < 2) return;
    Attempt attempt = prover_.make(accepted_, picks);
    if (!attempt.proved) return;
    for (const Pick& pick : picks) candidates_[pick.serves.front()].front().was_tried = true;
    accept(std::move(*attempt.proved));
  }

  // Where each fix has to hold alone, those that do not become one.
  void accept(Draft draft) {
    accepted_ = std::move(draft);
    if (!each_alone_) return;
    std::vector<FindingId> all;
    bool all_hold = true;
    for (Remedy& remedy : accepted_.remedies.all()) {
      all.push_back(remedy.findings.begin()->first);
      if (remedy.holds_alone || !all_hold) continue;
      const Attempt alone = prover_.add(prover_.unedited(), remedy);
      all_hold =
          alone.proved && alone.proved->remedies.all().front().findings.size() == remedy.findings.size();
      if (all_hold && alone.proved) remedy = alone.proved->remedies.all().front();
    }
    if (!all_hold) accepted_.remedies.unite(all).holds_alone = true;
  }

  std::vector<Fix> fixes_of(FindingId id) const {
    const edits::SourceReader& sources = trials_.original().run->sources;
    const Remedy* accepted = accepted_.remedies.of(id);
    std::vector<Fix> fixes;
    if (accepted != nullptr)
      fixes.push_back(accepted->proved_fix(id, sources, accepted_.remedies.all().size() > 1));
    if (accepted != nullptr && prover_.runs_differ() &&
        accepted->loss.kind == proof::LossCheck::Kind::changed)
      fixes.front().evidence += "; two plain runs differ too";
    const auto tried = candidates_.find(id);
    if (tried == candidates_.end()) return fixes;
    std::vector<Fix> open;
    for (std::size_t at = 0; at < tried->second.size(); ++at) {
      const Candidate& candidate = tried->second[at];
      Fix fix = original(id).fixes[at];
      const auto is_known = [&](const Fix& known) { return known.edits == fix.edits; };
      const auto has_it = [&](const Fix& link) { return link.edits == fix.edits; };
      if (candidate.alone && accepted != nullptr) {
        fix = candidate.alone->proved_fix(id, sources, false);
        if (std::ranges::none_of(fixes, is_known)) fixes.push_back(std::move(fix));
        continue;
      }
      if (accepted != nullptr && std::ranges::any_of(accepted->links, has_it)) continue;
      if (candidate.alone) {
        const bool is_open = candidate.objection && candidate.objection->kind != Objection::Kind::refutes;
        fix.evidence =
            is_open ? candidate.objection->reason : "it holds alone, but not beside the other fixes";
      } else if (candidate.objection && candidate.objection->kind != Objection::Kind::refutes) {
        fix.evidence = candidate.objection->reason;
      } else if (!candidate.was_tried) {
        fix.evidence = accepted != nullptr ? "it was not tried, since another fix is proved"
                                           : "it was not tried, since another fix changes the same code";
      } else {
        continue;
      }
      open.push_back(std::move(fix));
    }
    fixes.insert(fixes.end(), open.begin(), open.end());
    return fixes;
  }

  void note_refutation(FindingId id, Repair& result) const {
    const auto tried = candidates_.find(id);
    if (tried == candidates_.end()) return;
    for (std::size_t at = 0; at < tried->second.size(); ++at) {
      const std::optional<Objection>& objection = tried->second[at].objection;
      if (!objection) continue;
      Fix fix = original(id).fixes[at];
      fix.evidence = objection->reason;
      result.refuted.emplace(original(id).fingerprint, std::move(fix));
    }
  }

  std::string lost_in_a_trial(const Healing& healing) const {
    std::vector<std::string> lines = trace::split_lines(healing.lost);
    for (std::string& line : lines) line += prover_.runs_differ() ? " in a run with another start" : "";
    return fmt::format("{}", fmt::join(lines, "\n"));
  }

  void write_down(Repair& result) const {
    for (std::size_t process = 0; process < result.before.size(); ++process) {
      std::vector<Finding>& findings = result.before[process].diagnosis.findings;
      for (std::size_t index = 0; index < findings.size(); ++index) {
        Finding& finding = findings[index];
        finding.fixes = fixes_of({process, index});
        if (finding.fixes.empty()) note_refutation({process, index}, result);
        const Remedy* remedy = accepted_.remedies.of({process, index});
        if (remedy == nullptr) continue;
        const Fix& fix = finding.fixes.front();
        if (std::ranges::count(result.fixes, fix.edits, &Fix::edits) == 0) result.fixes.push_back(fix);
        // The engine measures this itself, in the very run that is reported.
        if (finding.lost.empty() && !trials_.are_pure() && fix.effect == analysis::FixEffect::restores_path)
          finding.lost = lost_in_a_trial(remedy->findings.at({process, index}));
      }
    }
    if (result.fixes.empty()) return;
    const edits::Revision& revision = accepted_.version.revision;
    result.edits = revision.edits();
    for (auto& [path, text] : revision.texts())
      result.texts.push_back({path, trials_.original().run->sources(path)->text().whole(), std::move(text)});
    result.after = accepted_.version.run->processes;
    for (auto id = accepted_.premature.rbegin(); id != accepted_.premature.rend(); ++id) {
      std::vector<Finding>& findings = result.after[id->process].diagnosis.findings;
      findings.erase(findings.begin() + static_cast<std::ptrdiff_t>(id->index));
    }
  }

  Trials trials_;
  Prover prover_;
  Draft accepted_;
  bool each_alone_;
  std::map<FindingId, std::vector<Candidate>> candidates_;  // parallel to each finding's fixes
};

}  // namespace

Repair repair(const ExaminedRun& original, Runner& runner, const RepairOptions& options) {
  return Search(original, runner, options).run();
}

}  // namespace whygrad::session
