#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/cut.hpp"
#include "engine/analysis/proof/proof.hpp"
#include "engine/analysis/proof/source_gradients.hpp"

namespace whygrad::proof {
namespace {

// The finding of the later run that may keep this one's sources from their gradient, or the run from its end.
std::optional<FindingId> in_the_way_of(const RunPair& runs, FindingId id) {
  const std::string& rule = runs.finding(Side::old_run, id).rule;
  std::optional<FindingId> crash;
  for (const FindingId other : runs.alarms(Side::new_run)) {
    const Finding& finding = runs.finding(Side::new_run, other);
    const auto is_it = [&](const FurtherCut& cut) { return cut.rule == rule; };
    if (runs.share_a_source(id, other) || std::ranges::any_of(finding.consequences, is_it)) return other;
    if (!crash && finding.severity == Severity::error &&
        runs.processes(Side::new_run)[other.process].diagnosis.failure_explained)
      crash = other;
  }
  return crash;
}

// An edit of the code that is blamed changes the fingerprint, but not the place.
bool has_a_note_in_its_place(const RunPair& runs, FindingId id) {
  if (runs.counterpart(Side::old_run, id)) return true;
  const Finding& finding = runs.finding(Side::old_run, id);
  const Pairing* pairing = runs.pairing_of(Side::old_run, id.process);
  const OriginalPlace place = runs.original_place(Side::old_run, id.process, finding.location);
  return std::ranges::any_of(pairing->diagnosis(Side::new_run).findings, [&](const Finding& other) {
    return other.severity == Severity::note && other.rule == finding.rule &&
           runs.original_place(Side::new_run, pairing->process.after, other.location) == place;
  });
}

std::optional<Objection> object_unless_gone(const RunPair& runs, FindingId id) {
  const FindingChange& change = runs.change_of(Side::old_run, id);
  const std::optional<FindingId> same = runs.counterpart(Side::old_run, id);
  if (change.fate == Fate::kept || change.fate == Fate::added)
    return Objection{.reason = "the finding is still there", .cause = same ? same : in_the_way_of(runs, id)};
  if (change.fate == Fate::undecided) {
    const bool was_stopped = runs.processes(Side::new_run)[change.places.after.process].trace->run.stopped;
    return Objection{was_stopped ? Objection::Kind::too_short : Objection::Kind::leaves_open,
                     "the edited program did not get far enough to show the finding",
                     in_the_way_of(runs, id)};
  }
  return std::nullopt;
}

// A fault that the user was told of already is no evidence against the edit.
void blame_what_is_in_the_way(const RunPair& runs, FindingId id, Objection& objection) {
  const std::optional<FindingId> cause = in_the_way_of(runs, id);
  objection.cause = cause;
  if (!cause || runs.change_of(Side::new_run, *cause).fate != Fate::kept) return;
  const Finding& finding = runs.finding(Side::new_run, *cause);
  objection.kind = Objection::Kind::leaves_open;
  objection.reason += fmt::format(", because of the `{}` at {}", finding.rule,
                                  runs.line_of(cause->process, finding.location));
}

// The sources then get only a part of what they would without any cut, and the evidence must not hide that.
std::string words_on_remaining_cut(const RunPair& runs, const Pairing& pairing, FindingId id) {
  const Finding& mended = runs.finding(Side::old_run, id);
  const std::vector<Finding>& later = pairing.diagnosis(Side::new_run).findings;
  for (std::size_t index = 0; index < later.size(); ++index) {
    const Finding& note = later[index];
    const FindingId other{pairing.process.after, index};
    if (note.severity != Severity::note || note.exemption || note.node == NodeId::none ||
        !runs.share_a_source(id, other))
      continue;
    const OriginalPlace place = runs.original_place(Side::new_run, other.process, note.location);
    const auto was_named = [&](const std::string& rule, const Location& location) {
      const OriginalPlace named = runs.original_place(Side::old_run, id.process, location);
      return rule == note.rule && named.file == place.file && named.span.line == place.span.line;
    };
    const bool is_beside_it =
        was_named(mended.rule, mended.location) && mended.rule == rule_name(CutKind::stop_gradient);
    if (is_beside_it || std::ranges::any_of(mended.also, [&](const FurtherCut& cut) {
          return was_named(cut.rule, cut.location);
        }))
      return fmt::format("; another path stays cut at {}, which may be meant",
                         runs.line_of(other.process, note.location));
  }
  return "";
}

}  // namespace

Recovery recovery_from(const RunPair& runs, FindingId finding) {
  const Pairing* own = runs.pairing_of(Side::old_run, finding.process);
  if (own == nullptr)
    return {Objection{Objection::Kind::leaves_open, "the process that has the finding left no trace"}};
  if (std::optional<Objection> objection = object_unless_gone(runs, finding)) return {std::move(objection)};

  const Finding& found = runs.finding(Side::old_run, finding);
  const SourceGradients gradients = measure_sources(*own, found, true);
  Recovery recovery = gradients.recovery;
  if (!recovery.objection && !gradients.were_missing && has_a_note_in_its_place(runs, finding))
    return {Objection{.reason = "the finding only became a note"}};
  // Only the first of the ranks that share a finding reports it.
  for (const Pairing& pairing : runs.pairings()) {
    const std::optional<int> rank = pairing.trace(Side::old_run).run.rank;
    if (recovery.objection || &pairing == own || !rank || !contains(found.ranks, *rank)) continue;
    recovery.objection = measure_sources(pairing, found, false).recovery.objection;
    if (recovery.objection) recovery.objection->reason += fmt::format(" on rank {}", *rank);
  }
  if (recovery.objection) blame_what_is_in_the_way(runs, finding, *recovery.objection);
  // Gradients that were usable all along do not show what changed.
  if (gradients.were_usable) {
    const std::int64_t steps = own->diagnosis(Side::new_run).coverage.steps;
    recovery.evidence =
        fmt::format("no `{}` {}; {}", found.rule, steps > 1 ? fmt::format("in {} steps", steps) : "any more",
                    recovery.evidence);
  }
  if (!recovery.objection) recovery.evidence += words_on_remaining_cut(runs, *own, finding);
  return recovery;
}

}  // namespace whygrad::proof
