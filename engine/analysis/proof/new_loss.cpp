#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/proof/proof.hpp"
#include "engine/trace/notebook_cell.hpp"

namespace whygrad::proof {
namespace {

const Query* first_non_finite_loss(const Trace& trace, const QueryLine& line) {
  const auto is_non_finite = [&](ValueId target) { return trace.values[target].stats.non_finite(); };
  for (const QueryId id : line) {
    const Query& query = trace.queries[id];
    if (query.loss_scale == 1 && std::ranges::any_of(query.targets, is_non_finite)) return &query;
  }
  return nullptr;
}

std::optional<Objection> object_to_non_finite(const RunPair& runs, const Pairing& pairing,
                                              const Both<QueryLine>& line) {
  const Trace& before = pairing.trace(Side::old_run);
  const Query* query = first_non_finite_loss(pairing.trace(Side::new_run), line.after);
  if (query == nullptr || first_non_finite_loss(before, line.before) != nullptr) return std::nullopt;
  const bool was_finite = !line.before.empty() && before.queries[line.before.back()].step >= query->step;
  Objection objection{was_finite ? Objection::Kind::refutes : Objection::Kind::leaves_open,
                      fmt::format("the edited program's loss is NaN or inf in step {}", query->step)};
  for (const FindingId id : runs.alarms(Side::new_run)) {
    if (!objection.cause && runs.finding(Side::new_run, id).rule.starts_with("non-finite"))
      objection.cause = id;
  }
  return objection;
}

// Where the inputs and labels among these values were made.
std::vector<Location> data_among(const Trace& trace, const std::vector<ValueId>& values) {
  std::vector<Location> places;
  for (const ValueId id : values) {
    const Stats& stats = trace.values[id].stats;
    if (trace.producer(id).role == Role::constant && stats.min != stats.max)
      places.push_back(trace.location(trace.producer(id).frame));
  }
  return places;
}

// A recorder may place a tensor at its first use, which an edit can change. So there must also be fewer.
std::optional<Objection> object_to_dropped_data(const RunPair& runs, const Pairing& pairing,
                                                Both<QueryId> queries) {
  const Trace& before = pairing.trace(Side::old_run);
  const Trace& after = pairing.trace(Side::new_run);
  const auto every_edge = [](const Node&, const Edge&, ValueId) { return true; };
  const std::vector<Location> used =
      data_among(before, ancestors(before, before.queries[queries.before].targets, every_edge));
  const std::vector<Location> kept =
      data_among(after, ancestors(after, after.queries[queries.after].targets, every_edge));
  if (kept.size() >= used.size() || after.queries[queries.after].targets.empty()) return std::nullopt;
  std::vector<OriginalPlace> places;
  places.reserve(kept.size());
  for (const Location& place : kept)
    places.push_back(runs.original_place(Side::new_run, pairing.process.after, place));
  const edits::Revision& revision = runs.revision(Side::new_run);
  for (const Location& location : used) {
    const OriginalPlace place = runs.original_place(Side::old_run, pairing.process.before, location);
    if (location.known() && !contains(places, place) &&
        !revision.touches(place.file, revision.to_edited(place.file, place.span)))
      return Objection{.reason = "the loss no longer depends on the data of " + line_words(before, location)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Objection> object_to_new_loss(const RunPair& runs) {
  for (const Pairing& pairing : runs.pairings()) {
    for (const Both<QueryLine>& line : pairing.lines) {
      if (std::optional<Objection> objection = object_to_non_finite(runs, pairing, line)) return objection;
      if (line.before.empty()) continue;
      const Both<QueryId> first{line.before.front(), same_pass(pairing, line, line.before.front())};
      if (first.after == QueryId::none) continue;
      if (std::optional<Objection> objection = object_to_dropped_data(runs, pairing, first)) return objection;
    }
  }
  return std::nullopt;
}

}  // namespace whygrad::proof
