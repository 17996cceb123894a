#include "engine/analysis/proof/run_pair.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/compare/finding_changes.hpp"
#include "engine/trace/notebook_cell.hpp"

namespace whygrad::proof {

RunPair::RunPair(const RevisedRun& before, const RevisedRun& after)
    : comparison_{{{"", before.processes}, {"", after.processes}}},
      revisions_{&before.revision, &after.revision},
      pairings_(pair_processes(comparison_)) {
  for (Pairing& pairing : pairings_) pair_lines_by_place(pairing);
  comparison_.findings = finding_changes(comparison_, pairings_, Severity::warning, Placing::at_query);
}

// A comparison has to guess which query line is which. Here the edits tell, unless they moved the line.
void RunPair::pair_lines_by_place(Pairing& pairing) const {
  Both<std::vector<QueryLine>> unpaired;
  for (const Both<QueryLine>& line : pairing.lines) {
    for (const Side side : sides) {
      if (!line[side].empty()) unpaired[side].push_back(line[side]);
    }
  }
  std::vector<Both<QueryLine>> lines;
  pair_by(unpaired, lines, [&](Side side, const QueryLine& line) {
    const Trace& trace = pairing.trace(side);
    const auto [file, span] =
        original_place(side, pairing.process[side], trace.location(trace.queries[line.front()].frame));
    return span.line == 0 ? "" : fmt::format("{}:{}:{}", file, span.line, span.column);
  });
  pair_by(unpaired, lines, [&](Side side, const QueryLine& line) {
    return std::to_string(pairing.line_of(side, line.front()) - pairing.lines.data());
  });
  for (QueryLine& line : unpaired.after) lines.push_back({{}, std::move(line)});
  for (QueryLine& line : unpaired.before) lines.push_back({std::move(line), {}});
  pairing.lines = std::move(lines);
}

const Pairing* RunPair::pairing_of(Side side, std::size_t process) const {
  const auto found =
      std::ranges::find(pairings_, process, [&](const Pairing& pairing) { return pairing.process[side]; });
  return found == pairings_.end() ? nullptr : &*found;
}

std::vector<FindingId> RunPair::alarms(Side side) const {
  std::vector<FindingId> ids;
  for (std::size_t process = 0; process < processes(side).size(); ++process) {
    for (std::size_t index = 0; index < processes(side)[process].diagnosis.findings.size(); ++index) {
      if (finding(side, {process, index}).severity != Severity::note) ids.push_back({process, index});
    }
  }
  return ids;
}

const FindingChange& RunPair::change_of(Side side, FindingId id) const {
  return *std::ranges::find_if(comparison_.findings, [&](const FindingChange& change) {
    return change.places[side].process == id.process && change.places[side].finding == id.index;
  });
}

std::optional<FindingId> RunPair::counterpart(Side side, FindingId id) const {
  const Place& place = change_of(side, id).places[other(side)];
  if (!place.finding) return std::nullopt;
  return FindingId{place.process, *place.finding};
}

bool RunPair::share_a_source(FindingId before, FindingId after) const {
  const Pairing* own = pairing_of(Side::old_run, before.process);
  const NamePairs& names = (own != nullptr ? *own : pairings_.front()).sources;
  std::set<std::string> labels;
  for (const std::string& source : finding(Side::old_run, before).sources)
    labels.insert(names.label(Side::old_run, source));
  return std::ranges::any_of(finding(Side::new_run, after).sources, [&](const std::string& source) {
    return labels.contains(names.label(Side::new_run, source));
  });
}

OriginalPlace RunPair::original_place(Side side, std::size_t process, const Location& location) const {
  const std::string& file = processes(side)[process].trace->text(location.file);
  return {file, revisions_[side]->to_original(file, location.span)};
}

bool RunPair::is_edited(std::size_t process_after, const Location& location) const {
  const Trace& trace = *processes(Side::new_run)[process_after].trace;
  return revisions_.after->touches(trace.text(location.file), location.span);
}

std::string RunPair::line_of(std::size_t process_after, const Location& location) const {
  if (!location.known()) return "an unknown line";
  return line_words(*processes(Side::new_run)[process_after].trace,
                    {location.file, original_place(Side::new_run, process_after, location).span});
}

QueryId same_pass(const Pairing& pairing, const Both<QueryLine>& line, QueryId before) {
  const std::int64_t step = pairing.trace(Side::old_run).queries[before].step;
  const auto first_of_step = [&](Side side) {
    return std::ranges::lower_bound(line[side], step, {},
                                    [&](QueryId id) { return pairing.trace(side).queries[id].step; });
  };
  const auto pass = std::ranges::lower_bound(line.before, before) - first_of_step(Side::old_run);
  const auto first = first_of_step(Side::new_run);
  if (pass < 0 || pass >= line.after.end() - first) return QueryId::none;
  return pairing.trace(Side::new_run).queries[first[pass]].step == step ? first[pass] : QueryId::none;
}

}  // namespace whygrad::proof
