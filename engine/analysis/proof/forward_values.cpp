#include "engine/analysis/proof/forward_values.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "engine/analysis/compare/figures.hpp"
#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/ops/op_table.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/objective.hpp"

namespace whygrad::proof {
namespace {

constexpr double value_tolerance = 1e-3;
constexpr double least_rms = 1e-3;  // below it, the tolerance is a share of this
// A few random starts show only roughly how far a size varies, and a right edit must not fail by chance.
constexpr double least_spreads_away = 10;
constexpr double least_share_away = 0.1;

// The values behind one query's targets, by the calls in the original text that made them.
class ForwardPass {
 public:
  ForwardPass(const Trace& trace, const edits::Revision& revision, QueryId query, FixEffect effect)
      : trace_(trace), revision_(revision) {
    std::vector<ValueId> values = ancestors_up_to_variables(trace, trace.queries[query].targets);
    std::ranges::sort(values);
    const auto is_half = [&](ValueId id) { return trace.text(trace.values[id].dtype).ends_with("float16"); };
    if (std::ranges::any_of(values, is_half)) tolerance = half_tolerance;
    IdSet<ValueId> noisy;
    for (const ValueId id : values) {
      if (is_variable(trace, id)) continue;
      const Node& node = trace.producer(id);
      const OpInfo& op = op_info(trace.run.dialect, trace.text(node.op), node.inputs.size());
      // A sum whose terms cancel leaves their rounding errors, which an edit is free to change.
      const auto drowns_it = [&](const Edge& edge) {
        return noisy.contains(edge.from) ||
               (op.has(Property::linear) &&
                trace.values[id].stats.rms() < 10 * tolerance * trace.values[edge.from].stats.rms());
      };
      if (std::ranges::any_of(node.inputs, drowns_it)) noisy.insert(id);
      // The ops of a backward pass have the frames of their forward ops.
      if (node.frame == FrameId::none || run_by_a_backward_pass(trace, node)) continue;
      // An edit may regroup a sum or swap arguments, but restoring a path feeds each layer what it was fed.
      const Calls& calls = calls_at(node.frame);
      if (calls.are_edited && !(effect == FixEffect::restores_path && op.has(Property::contracts))) continue;
      const Value& value = trace.values[id];
      const bool is_comparable = value.domain == Domain::floating && value.stats.measured() &&
                                 !value.stats.non_finite() && !is_rounded(trace, id) && !noisy.contains(id);
      by_place_[{calls.number, trace.text(node.op)}].push_back(is_comparable ? id : ValueId::none);
    }
  }

  double tolerance = value_tolerance;

  double rms(ValueId value) const { return unrounded_stats(trace_, value).rms(); }

  // From each of its values to the other pass's. A place that ran more or less often pairs none.
  std::map<ValueId, ValueId> partners_in(const ForwardPass& other) const {
    std::map<ValueId, ValueId> partners;
    for (const auto& [place, values] : by_place_) {
      const auto same = other.by_place_.find(place);
      if (same == other.by_place_.end() || same->second.size() != values.size()) continue;
      for (std::size_t at = 0; at < values.size(); ++at) {
        if (values[at] != ValueId::none && same->second[at] != ValueId::none)
          partners.emplace(values[at], same->second[at]);
      }
    }
    return partners;
  }

 private:
  struct Calls {
    std::size_t number = 0;  // a hash, since a deep recursion's text would be long
    bool are_edited = false;
  };

  const Calls& calls_at(FrameId innermost) {
    std::vector<FrameId> unknown;
    for (FrameId frame = innermost; !calls_.contains(frame); frame = trace_.frames()[frame].caller)
      unknown.push_back(frame);
    for (auto frame = unknown.rbegin(); frame != unknown.rend(); ++frame) {
      const Calls& outer = calls_.at(trace_.frames()[*frame].caller);
      const Location location = trace_.location(*frame);
      const std::string& file = trace_.text(location.file);
      const Span span = revision_.to_original(file, location.span);
      const std::string place = fmt::format("{} {}:{}:{}-{}:{}", outer.number, file, span.line, span.column,
                                            span.end_line, span.end_column);
      calls_[*frame] = {std::hash<std::string>()(place),
                        outer.are_edited || revision_.touches(file, location.span)};
    }
    return calls_.at(innermost);
  }

  const Trace& trace_;
  const edits::Revision& revision_;
  std::map<FrameId, Calls> calls_{{FrameId::none, {}}};
  std::map<std::pair<std::size_t, std::string>, std::vector<ValueId>> by_place_;  // in the order of the run
};

std::string result_words(const Trace& trace, ValueId value, const std::string& line) {
  return fmt::format("the result of {} at {}", quoted_op(trace, trace.producer(value)), line);
}

bool lie_apart(const std::vector<double>& plain, const std::vector<double>& edited, double tolerance) {
  const auto [low, high] = std::ranges::minmax(plain);
  const auto [edited_low, edited_high] = std::ranges::minmax(edited);
  const double share = are_apart(low, high, tolerance / 100) ? least_share_away : tolerance;
  const double margin = std::max(least_spreads_away * (high - low), share * std::max(high, least_rms));
  return edited_low > high + margin || edited_high < low - margin;
}

}  // namespace

Stats unrounded_stats(const Trace& trace, ValueId value) {
  Stats stats = trace.values[value].stats;
  if (const auto found = trace.objective->unrounded.find(value); found != trace.objective->unrounded.end()) {
    stats.mean = found->second.mean;
    stats.norm = found->second.norm;
  }
  return stats;
}

bool is_rounded(const Trace& trace, ValueId value) {
  return trace.run.recorded && !trace.objective->unrounded.contains(value);
}

std::optional<std::string> changed_value(const RunPair& runs, const Pairing& pairing, Both<QueryId> queries,
                                         FixEffect effect) {
  const Trace& trace = pairing.trace(Side::new_run);
  const ForwardPass before(pairing.trace(Side::old_run), runs.revision(Side::old_run), queries.before,
                           effect);
  const ForwardPass after(trace, runs.revision(Side::new_run), queries.after, effect);
  const double tolerance = std::max(before.tolerance, after.tolerance);
  for (const auto& [value, earlier] : after.partners_in(before)) {
    if (are_apart(before.rms(earlier), after.rms(value), tolerance, least_rms))
      return result_words(trace, value,
                          runs.line_of(pairing.process.after, trace.location(trace.producer(value).frame)));
  }
  return std::nullopt;
}

std::optional<std::string> outlying_value(const std::vector<RevisedRun>& plain,
                                          const std::vector<RevisedRun>& edited, FixEffect effect) {
  const Trace& first = *plain.front().processes.front().trace;
  if (first.queries.empty()) return std::nullopt;
  const ForwardPass reference(first, plain.front().revision, QueryId{}, effect);
  std::map<ValueId, Both<std::vector<double>>> sizes;
  for (const Side side : sides) {
    for (const RevisedRun& run : side == Side::old_run ? plain : edited) {
      const Trace& trace = *run.processes.front().trace;
      if (trace.queries.empty()) return std::nullopt;
      const ForwardPass pass(trace, run.revision, QueryId{}, effect);
      for (const auto& [value, partner] : reference.partners_in(pass))
        sizes[value][side].push_back(pass.rms(partner));
    }
  }
  for (const auto& [value, seen] : sizes) {
    if (seen.before.size() == plain.size() && seen.after.size() == edited.size() &&
        lie_apart(seen.before, seen.after, reference.tolerance))
      return result_words(first, value, line_words(first, first.location(first.producer(value).frame)));
  }
  return std::nullopt;
}

}  // namespace whygrad::proof
