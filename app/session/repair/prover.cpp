#include "app/session/repair/prover.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/proof/forward_values.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::session {
namespace {

using analysis::Finding;
using analysis::Fix;
using analysis::FixEffect;
using proof::FindingId;
using proof::LossCheck;
using proof::Objection;
using proof::RunPair;
using proof::Side;

// How many further edits one attempt may try.
constexpr int most_engine_follow_ups = 24;
constexpr int most_job_follow_ups = 6;
constexpr const char* to_repeat_the_loss = "no edit, to see whether the first loss repeats";

std::string purpose_of(const std::vector<Pick>& picks) {
  std::vector<std::string> titles;
  for (const Pick& pick : picks) {
    if (!analysis::contains(titles, pick.fix->title)) titles.push_back(pick.fix->title);
  }
  return analysis::enumeration(titles);
}

bool is_usable(const Version& version) { return version.run != nullptr && version.run->problem.empty(); }

bool changes_values(const Draft& draft) {
  return std::ranges::any_of(draft.remedies.all(), [](const Remedy& remedy) {
    return remedy.effect() == FixEffect::changes_values;
  });
}

// A fix that leaves its finding as it was is no link of any chain. Taking out one cut may bare another at the
// same place, but a guard that does not help must not get a second one around it.
bool achieved_nothing(const RunPair& runs, const Pick& pick) {
  if (!pick.finding) return false;
  const std::optional<FindingId> same = runs.counterpart(Side::old_run, *pick.finding);
  if (!same) return false;
  const Finding& before = runs.finding(Side::old_run, *pick.finding);
  const Finding& after = runs.finding(Side::new_run, *same);
  return after.severity != analysis::Severity::note && after.sources.size() >= before.sources.size() &&
         (after.fingerprint == before.fingerprint || pick.fix->effect == FixEffect::changes_values) &&
         runs.original_place(Side::old_run, pick.finding->process, before.location) ==
             runs.original_place(Side::new_run, same->process, after.location);
}

std::int64_t onset_of(const Version& version, FindingId id) {
  const Finding& finding = version.finding(id);
  const trace::Trace& trace = *version.run->processes[id.process].trace;
  return finding.first_step.value_or(
      finding.query == trace::QueryId::none ? 0 : trace.queries[finding.query].step);
}

bool may_be_related(const Finding& first, const Finding& second) {
  const std::set<std::string_view> sources(first.sources.begin(), first.sources.end());
  return sources.empty() || second.sources.empty() ||
         std::ranges::any_of(second.sources, [&](const std::string& name) { return sources.contains(name); });
}

bool crashed_with_fewer_queries(const Version& version, const Version& reference) {
  const trace::Trace& trace = *version.run->processes.front().trace;
  return trace.run.crashed() && trace.queries.size() < reference.run->processes.front().trace->queries.size();
}

}  // namespace

Attempt Prover::make(const Draft& draft, const std::vector<Pick>& picks) {
  targets_.clear();
  for (const Pick& pick : picks) targets_.insert(targets_.end(), pick.serves.begin(), pick.serves.end());
  follow_ups_left_ = trials_.are_pure() ? most_engine_follow_ups : most_job_follow_ups;
  return extend(draft, picks);
}

Attempt Prover::add(const Draft& draft, const Remedy& remedy) {
  std::optional<std::vector<edits::Edit>> edits =
      edits::combined(draft.version.revision.edits(), remedy.edits);
  if (!edits) return {.objection = {Objection::Kind::leaves_open, "it edits the same code as another fix"}};
  targets_.clear();
  follow_ups_left_ = 0;
  Draft next = draft;
  for (const auto& entry : remedy.findings) {
    targets_.push_back(entry.first);
    next.steps.add(trials_.steps_for(entry.first));
  }
  edits::Revision revision(trials_.original().run->sources, std::move(*edits));
  next.remedies.add(remedy, revision);
  std::optional<Objection> objection = run(next, std::move(revision), remedy.links.front().title);
  if (!objection) objection = check_loss(draft, next, remedy.effect(), targets_);
  return objection ? Attempt{.objection = std::move(*objection)} : settle(std::move(next));
}

Attempt Prover::extend(const Draft& draft, const std::vector<Pick>& picks) {
  const edits::Revision& earlier = draft.version.revision;
  Draft next = draft;
  edits::Revision revision = earlier;
  std::vector<edits::Edit> edits;
  std::vector<FindingId> served;
  FixEffect effect = FixEffect::restores_path;
  for (const Pick& pick : picks) {
    edits = edits::combined(edits, pick.fix->edits).value_or(edits);
    revision = earlier.then(edits);
    // Another pick may have made one of its edits already, such as an import.
    Remedy link{earlier.then(pick.fix->edits).edits(), {*pick.fix}};
    std::erase_if(link.edits,
                  [&](const edits::Edit& edit) { return analysis::contains(earlier.edits(), edit); });
    for (const FindingId finding : pick.serves) {
      link.findings[finding];
      next.steps.add(trials_.steps_for(finding));
      served.push_back(finding);
    }
    next.remedies.add(std::move(link), revision);
    effect = std::max(effect, pick.fix->effect);
  }
  std::optional<Objection> objection =
      run(next, std::move(revision),
          (earlier.edits().empty() ? "" : "the edits so far, and ") + purpose_of(picks));
  if (objection) return {.objection = std::move(*objection)};
  const RunPair step(draft.version.compared(), next.version.compared());
  if (std::ranges::any_of(picks, [&](const Pick& pick) { return achieved_nothing(step, pick); }))
    return {.objection = {.reason = "the finding is still there"}};
  objection = check_loss(draft, next, effect, served);
  return objection ? Attempt{.objection = std::move(*objection)} : settle(std::move(next));
}

std::optional<Objection> Prover::run(Draft& draft, edits::Revision revision, const std::string& purpose) {
  draft.version = trials_.run(std::move(revision), draft.steps, purpose);
  if (draft.version.run == nullptr) return Objection{.reason = "the edited text is no program"};
  if (!is_usable(draft.version)) return Objection{Objection::Kind::leaves_open, draft.version.run->problem};
  return std::nullopt;
}

// Each edit is held to the run before it, so that one which restores a path is checked even in a chain that
// goes on to change values.
std::optional<Objection> Prover::check_loss(const Draft& parent, Draft& draft, FixEffect effect,
                                            const std::vector<FindingId>& served) {
  std::int64_t onset = 0;
  for (const FindingId finding : served) onset = std::max(onset, onset_of(trials_.original(), finding));
  LossCheck check =
      check_first_loss(RunPair(parent.loss_reference.compared(), draft.version.compared()), effect, onset);
  const bool must_stay = effect != FixEffect::changes_values;
  if (must_stay && check.kind == LossCheck::Kind::changed) {
    if (!trials_.are_pure()) check = explain_changed_loss(draft, check, effect, onset);
    if (check.kind == LossCheck::Kind::changed) return Objection{.reason = check.words};
    if (check.words.empty())
      return Objection{Objection::Kind::leaves_open,
                       "the first loss differs, and no plain trial could tell why"};
    if (check.kind == LossCheck::Kind::unknown) {
      if (std::optional<Objection> objection = check_against_spread(draft, effect)) return objection;
    }
  }
  if (must_stay && crashed_with_fewer_queries(draft.version, parent.loss_reference)) return std::nullopt;
  draft.loss_reference = draft.version;
  for (const FindingId finding : served) draft.remedies.of(finding)->note(check);
  return std::nullopt;
}

// A job may start from random weights, or from what its first run saved. Gives no words if it cannot tell.
LossCheck Prover::explain_changed_loss(const Draft& draft, const LossCheck& changed, FixEffect effect,
                                       std::int64_t onset) {
  const auto agree = [&](const Version& first, const Version& second) {
    const RunPair runs(first.compared(), second.compared());
    return repeats_itself(runs, changed.step) &&
           check_first_loss(runs, effect, onset).kind != LossCheck::Kind::changed;
  };
  const Version plain = trials_.run_plain(draft.steps, 0, to_repeat_the_loss);
  if (!is_usable(plain)) return {};
  if (agree(trials_.original(), plain)) return changed;
  runs_differ_ = true;
  LossCheck beside_plain =
      check_first_loss(RunPair(plain.compared(), draft.version.compared()), effect, onset);
  if (beside_plain.kind == LossCheck::Kind::unknown) return {};
  if (beside_plain.kind == LossCheck::Kind::unchanged)
    return {LossCheck::Kind::unchanged, "first loss as in a plain run made beside it"};
  const Version again = trials_.run_plain(draft.steps, 1, to_repeat_the_loss);
  if (!is_usable(again)) return {};
  if (agree(plain, again)) return beside_plain;
  return {LossCheck::Kind::unknown,
          "the first loss could not be compared, since it differs between two plain runs"};
}

// A job without a seed still has values that never vary, or only a little. One that seems moved by the edit
// may be chance, so it has to show in one more run of each text.
std::optional<Objection> Prover::check_against_spread(const Draft& draft, FixEffect effect) {
  if (changes_values(draft)) return std::nullopt;
  const Version first = trials_.run_plain(draft.steps, 0, to_repeat_the_loss);
  const Version second = trials_.run_plain(draft.steps, 1, to_repeat_the_loss);
  std::vector plain{trials_.original().compared(), first.compared(), second.compared()};
  std::vector edited{draft.version.compared()};
  std::optional<std::string> value = outlying_value(plain, edited, effect);
  if (!value) return std::nullopt;
  const Version third = trials_.run_plain(draft.steps, 2, "no edit, to see how far plain runs differ");
  const Version again = trials_.run(draft.version.revision, draft.steps, "the edits once more", 1);
  if (is_usable(third) && is_usable(again)) {
    plain.push_back(third.compared());
    edited.push_back(again.compared());
    value = outlying_value(plain, edited, effect);
    if (!value) return std::nullopt;
  }
  return Objection{Objection::Kind::leaves_open,
                   *value + " differs far more with the edit than between plain runs"};
}

Attempt Prover::settle(Draft draft) {
  const RunPair runs(trials_.original().compared(), draft.version.compared());
  const proof::SideEffects effects = side_effects(runs);
  std::vector<Blocker> blockers = judge(runs, effects, draft);
  if (blockers.empty()) {
    if (std::optional<Objection> objection = check_that_faults_recur(runs, draft))
      return {.objection = std::move(*objection)};
    credit(runs, effects, draft);
    for (const FindingId finding : effects.uncovered) {
      const std::string& fingerprint = draft.version.finding(finding).fingerprint;
      if (draft.left_alone.contains(fingerprint)) continue;
      if (std::optional<Draft> further = mend(draft, finding, concerned(runs, finding), nullptr))
        return {std::move(further)};
      draft.left_alone.insert(fingerprint);
    }
    return {std::move(draft)};
  }

  // A refutation comes first.
  Objection verdict =
      std::ranges::min(blockers, {}, [](const Blocker& it) { return it.objection.kind; }).objection;
  for (const Blocker& blocker : blockers) {
    const std::optional<FindingId> cause = blocker.objection.cause;
    if (!cause || draft.version.finding(*cause).fixes.empty()) continue;
    return {mend(draft, *cause, blocker.blocks, &verdict), verdict};
  }
  const std::optional<NeededSteps> more = trials_.more_than(draft.steps);
  if (verdict.kind != Objection::Kind::too_short || !more || follow_ups_left_ == 0)
    return {.objection = verdict};
  follow_ups_left_ = 0;
  draft.steps = *more;
  const std::optional<Objection> objection = run(draft, draft.version.revision, "the same, for more steps");
  return objection ? Attempt{.objection = *objection} : settle(std::move(draft));
}

// Tries each fix of a finding that stands in the way. `objection` is left open unless they are all refuted.
std::optional<Draft> Prover::mend(const Draft& draft, FindingId finding, const std::vector<FindingId>& serves,
                                  Objection* objection) {
  const std::string after_mending = "; with that mended too, ";
  for (const Fix& fix : draft.version.finding(finding).fixes) {
    Attempt attempt{
        .objection = {Objection::Kind::leaves_open, "it uncovers more faults than one search follows"}};
    if (follow_ups_left_ > 0) {
      --follow_ups_left_;
      attempt = extend(draft, {{finding, &fix, serves}});
    }
    if (attempt.proved) return std::move(attempt.proved);
    if (objection == nullptr) continue;
    if (attempt.objection.kind != Objection::Kind::refutes) {
      *objection = attempt.objection;
    } else if (objection->reason.find(after_mending) == std::string::npos) {
      objection->reason += after_mending + attempt.objection.reason;
    }
  }
  return std::nullopt;
}

// Every remedy of the draft is judged anew, since a later edit can undo an earlier one.
std::vector<Prover::Blocker> Prover::judge(const RunPair& runs, const proof::SideEffects& effects,
                                           Draft& draft) {
  std::vector<Blocker> blockers;
  for (Remedy& remedy : draft.remedies.all()) {
    for (auto& [finding, healing] : remedy.findings) {
      proof::Recovery recovery = recovery_from(runs, finding);
      if (!recovery.objection && !remedy.holds_alone) healing = {recovery.evidence, recovery.lost};
      if (!recovery.objection) continue;
      blockers.push_back({std::move(*recovery.objection), {finding}});
      if (!analysis::contains(targets_, finding))
        blockers.back().blocks.insert(blockers.back().blocks.end(), targets_.begin(), targets_.end());
    }
  }
  if (changes_values(draft)) {
    if (const std::optional<Objection> objection = object_to_new_loss(runs))
      blockers.push_back({*objection, concerned(runs, objection->cause)});
  }
  draft.premature.clear();
  for (const Objection& objection : effects.objections) {
    if (objection.cause && shows_in_a_plain_trial(runs, draft, *objection.cause)) {
      draft.premature.push_back(*objection.cause);
    } else {
      blockers.push_back({objection, concerned(runs, objection.cause)});
    }
  }
  return blockers;
}

// A short run can have a finding that the whole one clears, such as a layer that is cut off while it warms
// up. That is no doing of the edit's, and above all must not be mended.
bool Prover::shows_in_a_plain_trial(const RunPair& runs, const Draft& draft, FindingId finding) {
  const proof::Pairing* pairing = runs.pairing_of(Side::new_run, finding.process);
  if (pairing == nullptr || !pairing->trace(Side::new_run).run.stopped ||
      pairing->diagnosis(Side::old_run).coverage.steps <= pairing->diagnosis(Side::new_run).coverage.steps ||
      runs.change_of(Side::new_run, finding).fate == compare::Fate::kept ||
      std::ranges::any_of(targets_, [&](FindingId target) { return runs.share_a_source(target, finding); }))
    return false;
  const Version plain = trials_.run_plain(draft.steps, 0, "no edit, to see what so short a run shows");
  if (!is_usable(plain)) return false;
  const RunPair beside(plain.compared(), draft.version.compared());
  return beside.counterpart(Side::new_run, finding) && !beside.change_of(Side::new_run, finding).fails;
}

// A job that starts from other weights each time may lack a finding whatever the edit does.
std::optional<Objection> Prover::check_that_faults_recur(const RunPair& runs, const Draft& draft) {
  if (trials_.are_pure() || (!runs_differ_ && start_alike(runs))) return std::nullopt;
  const Version plain = trials_.run_plain(draft.steps, 0, "no edit, to see whether the finding comes again");
  if (!is_usable(plain))
    return Objection{Objection::Kind::leaves_open, "no plain trial could be held against it"};
  const RunPair again(trials_.original().compared(), plain.compared());
  runs_differ_ |= !start_alike(again);
  const auto recurs = [&](FindingId target) {
    return again.change_of(Side::old_run, target).fate == compare::Fate::kept;
  };
  if (std::ranges::all_of(targets_, recurs)) return std::nullopt;
  return Objection{Objection::Kind::leaves_open, "the finding does not come again without the edit either"};
}

// Of the findings that the attempt is for, those that a finding of the edited program may have to do with.
std::vector<FindingId> Prover::concerned(const RunPair& runs, std::optional<FindingId> cause) const {
  std::vector<FindingId> sharing = targets_;
  std::erase_if(sharing, [&](FindingId target) { return !cause || !runs.share_a_source(target, *cause); });
  return sharing.empty() ? targets_ : sharing;
}

// The draft is proved. The findings that went along with its own get the attempt's fix too.
void Prover::credit(const RunPair& runs, const proof::SideEffects& effects, Draft& draft) const {
  for (const FindingId finding : runs.alarms(Side::old_run)) {
    if (draft.remedies.of(finding) != nullptr) continue;
    std::vector<FindingId> related = targets_;
    std::erase_if(related, [&](FindingId target) {
      return !may_be_related(runs.finding(Side::old_run, target), runs.finding(Side::old_run, finding));
    });
    // In a job, an unrelated finding may be missing by chance.
    if (related.empty() && !trials_.are_pure()) continue;
    const proof::Recovery recovery = recovery_from(runs, finding);
    if (recovery.objection) continue;
    Remedy& remedy = draft.remedies.unite(related.empty() ? targets_ : related);
    remedy.findings[finding] = {recovery.evidence, recovery.lost};
    remedy.holds_alone = false;
  }
  for (Remedy& remedy : draft.remedies.all()) {
    if (remedy.holds_alone) continue;
    remedy.remainder = effects.remainder;
    remedy.holds_alone = draft.remedies.all().size() == 1;
    // Each link knows only what it did to the loss itself.
    if (remedy.holds_alone && remedy.links.size() > 1 && remedy.effect() == FixEffect::changes_values)
      remedy.loss = check_first_loss(runs, FixEffect::changes_values, 0);
  }
}

}  // namespace whygrad::session
