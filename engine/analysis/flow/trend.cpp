#include "engine/analysis/flow/trend.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace whygrad::analysis {
namespace {

// The smallest and the largest gradient of any intermediate value; null if there is none.
std::pair<const Gradient*, const Gradient*> extremes(const Query& query) {
  const Gradient* smallest = nullptr;
  const Gradient* largest = nullptr;
  for (const BackwardStep& step : query.steps) {
    for (const Gradient& gradient : step.incoming) {
      if (!has_size(gradient.stats) || is_scaled_target(query, gradient.value)) continue;
      if (smallest == nullptr || gradient.stats.norm < smallest->stats.norm) smallest = &gradient;
      if (largest == nullptr || gradient.stats.norm > largest->stats.norm) largest = &gradient;
    }
  }
  return {smallest, largest};
}

// Where a trend could end: the value farthest from the target, and the one with the most extreme gradient.
std::vector<ValueId> trend_ends(const Query& query, const BackwardPass& pass, Direction direction) {
  const auto [smallest, largest] = extremes(query);
  if (smallest == nullptr) return {};
  SparseMap<ValueId, int> depths;
  ValueId deepest = smallest->value;
  for (const BackwardStep& step : query.steps) {
    for (const Gradient& gradient : step.incoming) {
      const ValueId next = pass.main_successor(gradient.value);
      if (next == ValueId::none || !has_size(gradient.stats)) continue;
      depths[gradient.value] = depths.get(next) + 1;
      if (depths.get(gradient.value) > depths.get(deepest)) deepest = gradient.value;
    }
  }
  return {deepest, direction == Direction::shrinks ? smallest->value : largest->value};
}

// One path's gradient sizes, as powers of ten that rise in the direction sought.
class Profile {
 public:
  Profile(const TraceIndex& index, const Query& query, const BackwardPass& pass, ValueId start,
          Direction direction)
      : index_(index), query_(query), pass_(pass), direction_(direction) {
    path_ = pass.main_path(start);
    std::erase_if(path_, [&](ValueId value) {
      const Stats* gradient = pass.gradient(value);
      return gradient == nullptr || !has_size(*gradient) || is_scaled_target(query, value);
    });
    levels_.reserve(path_.size());
    for (const ValueId value : path_) {
      levels_.push_back((direction == Direction::grows ? 1 : -1) * std::log10(pass.gradient(value)->norm));
    }
  }

  std::optional<Trend> trend() const {
    const auto [deep, near] = steepest_stretch();
    const std::vector<std::size_t> marks = stage_marks(deep, near);
    if (marks.empty()) return std::nullopt;

    // Whole stages only, which leaves out one-off factors such as the loss's scale.
    const std::size_t first = marks.front() - 1;
    const std::size_t last = marks.back();
    const double change = levels_[first] - levels_[last];
    double largest_jump = 0;
    for (std::size_t at = 0; at < marks.size(); ++at) {
      largest_jump = std::max(largest_jump, levels_[at == 0 ? first : marks[at - 1]] - levels_[marks[at]]);
    }
    const double least = std::log10(least_change.value);
    const bool steady = largest_jump <= change / 2 && change - largest_jump >= least - 1;
    const double reached = pass_.gradient(path_[deep])->norm / loss_factor(index_, query_);
    const bool extreme =
        direction_ == Direction::grows ? reached > exploded_norm.value : reached < vanished_norm.value;
    if (change < least || !steady || !extreme) return std::nullopt;

    const int stages = static_cast<int>(marks.size());
    const auto in_each_stage = [&](auto is_it) {
      int found = 0;
      for (std::size_t at = first + 1; at <= last; ++at)
        found += is_it(index_.op(path_[at]), node_at(at)) ? 1 : 0;
      return 2 * found >= stages;
    };
    const bool through_weights =
        in_each_stage([](const OpInfo& op, const Node&) { return op.has(Property::contracts); });
    const bool saturating = in_each_stage(
        [](const OpInfo& op, const Node&) { return op.has(Property::saturates) && op.bounded(); });
    const bool rectifying = in_each_stage([](const OpInfo& op, const Node&) {
      return op.has(Property::rectifies) || op.is(Operation::maximum);
    });
    // A network of one unit has a plain product with a variable where others have a matrix product.
    const bool through_factors = in_each_stage([&](const OpInfo& op, const Node& node) {
      return op.is(Operation::multiply) && std::ranges::any_of(node.inputs, [&](const Edge& edge) {
               return is_variable(index_.trace, edge.from);
             });
    });
    return Trend{
        .direction = direction_,
        .path = path_,
        .deep_end = first,
        .near_end = last,
        .deep_gradient = gradient_at(first),
        .near_gradient = gradient_at(last),
        .stages = stages,
        .factor_per_stage = std::pow(10, (direction_ == Direction::grows ? change : -change) / stages),
        .culprit = culprit(first, last),
        .through_weights = through_weights,
        .saturating = saturating,
        .normalised =
            in_each_stage([](const OpInfo& op, const Node&) { return op.has(Property::scale_invariant); }),
        .is_network = through_weights ? saturating || rectifying : saturating && through_factors,
        .settles = same_value(marks[marks.size() - 2], last) && !reads_data_only_at_first(marks),
        .is_bypassed = is_bypassed(first, last)};
  }

 private:
  const Node& node_at(std::size_t at) const { return index_.trace.producer(path_[at]); }

  Stats gradient_at(std::size_t at) const { return unscaled(query_, *pass_.gradient(path_[at])); }

  // What the op that made path_[at] does to the level on the way back.
  double rise_at(std::size_t at) const { return levels_[at - 1] - levels_[at]; }

  std::pair<std::size_t, std::size_t> steepest_stretch() const {
    std::pair<std::size_t, std::size_t> steepest{0, 0};
    std::size_t highest = 0;
    for (std::size_t at = 1; at < levels_.size(); ++at) {
      if (levels_[at] > levels_[highest]) highest = at;
      if (levels_[highest] - levels_[at] > levels_[steepest.first] - levels_[steepest.second])
        steepest = {highest, at};
    }
    return steepest;
  }

  // The occurrences of the repeated op that contributes most. Each ends one stage.
  std::vector<std::size_t> stage_marks(std::size_t deep, std::size_t near) const {
    struct Tally {
      Symbol op = Symbol::empty;
      double rise = 0;
      std::size_t count = 0;
    };
    std::map<Symbol, Tally> by_op;
    for (std::size_t at = deep + 1; at <= near; ++at) {
      Tally& tally = by_op[node_at(at).op];
      tally = {node_at(at).op, tally.rise + rise_at(at), tally.count + 1};
    }
    Tally best;
    for (const auto& entry : by_op) {
      if (static_cast<double>(entry.second.count) >= least_stages.value && entry.second.rise > best.rise)
        best = entry.second;
    }
    std::vector<std::size_t> marks;
    marks.reserve(best.count);
    for (std::size_t at = deep + 1; marks.size() < best.count; ++at) {
      if (node_at(at).op == best.op) marks.push_back(at);
    }
    return marks;
  }

  NodeId culprit(std::size_t first, std::size_t last) const {
    const auto line_of = [&](std::size_t at) {
      const Location place = index_.trace.location(node_at(at).frame);
      return std::pair(place.file, place.span.line);
    };
    std::map<std::pair<Symbol, int>, double> by_line;
    std::map<Symbol, double> by_op;
    std::map<FrameId, double> by_place;  // tells the layers of a model apart that is saved as one line
    for (std::size_t at = first + 1; at <= last; ++at) {
      by_place[node_at(at).frame] += rise_at(at);
      by_line[line_of(at)] += rise_at(at);
      by_op[node_at(at).op] += rise_at(at);
    }
    const auto share = [&](std::size_t at) {
      return std::tuple(by_line[line_of(at)], by_op[node_at(at).op], by_place[node_at(at).frame]);
    };
    std::size_t worst = first + 1;
    for (std::size_t at = worst; at <= last; ++at) {
      if (share(at) > share(worst)) worst = at;
    }
    return index_.trace.values[path_[worst]].producer;
  }

  bool same_value(std::size_t before, std::size_t after) const {
    const Stats& a = index_.trace.values[path_[before]].stats;
    const Stats& b = index_.trace.values[path_[after]].stats;
    constexpr double tolerance = 1e-3;
    const auto apart = [&](double x, double y) {
      return std::max(std::abs(x - y) - rounding_error(index_.trace, y), 0.0);
    };
    return a.measured() && b.measured() && apart(a.norm, b.norm) + apart(a.mean, b.mean) < tolerance * b.norm;
  }

  // A solver forgets only its starting guess. A network that settles forgets its input.
  bool reads_data_only_at_first(const std::vector<std::size_t>& marks) const {
    const Trace& trace = index_.trace;
    const NodeId later_stage = trace.values[path_[marks[2]]].producer;
    IdSet<ValueId> used_later;
    for (const BackwardStep& step : query_.steps) {
      if (step.node <= later_stage) continue;
      for (const Edge& input : trace.nodes[step.node].inputs) used_later.insert(input.from);
    }
    const auto only_used_at_first = [&](const Node&, const Edge& edge, ValueId output) {
      return !is_variable(trace, output) && !used_later.contains(edge.from);
    };
    const std::vector<ValueId> early = ancestors(trace, {path_[marks[0]]}, only_used_at_first);
    return std::any_of(early.begin(), early.end(), [&](ValueId value) {
      const Stats& stats = trace.values[value].stats;
      const std::span<const Use> uses = index_.uses(value);
      const auto weighs_it = [&](Use use) { return index_.op(use.node).has(Property::contracts); };
      const bool is_given = trace.producer(value).inputs.empty() || is_variable(trace, value);
      return is_given && stats.min < stats.max && std::any_of(uses.begin(), uses.end(), weighs_it);
    });
  }

  // Something that feeds the far half has made up three quarters of the loss, in powers of ten.
  bool is_bypassed(std::size_t first, std::size_t last) const {
    if (direction_ == Direction::grows) return false;
    const double change = levels_[first] - levels_[last];
    std::size_t halfway = first;
    while (levels_[halfway + 1] > levels_[first] - change / 2) ++halfway;
    const auto carries_gradient = [&](const Node&, const Edge& edge, ValueId) {
      return !is_variable(index_.trace, edge.from) && pass_.gradient(edge.from) != nullptr;
    };
    const double sound = std::pow(10, -levels_[last] - change / 4);
    return std::ranges::any_of(ancestors(index_.trace, {path_[halfway]}, carries_gradient),
                               [&](ValueId value) { return pass_.gradient(value)->norm > sound; });
  }

  const TraceIndex& index_;
  const Query& query_;
  const BackwardPass& pass_;
  Direction direction_;
  std::vector<ValueId> path_;
  std::vector<double> levels_;
};

}  // namespace

std::optional<Trend> find_trend(const TraceIndex& index, const Query& query, const BackwardPass& pass,
                                Direction direction) {
  std::optional<Trend> found;
  for (const ValueId end : trend_ends(query, pass, direction)) {
    if (found && !found->is_bypassed) break;
    if (std::optional<Trend> trend = Profile(index, query, pass, end, direction).trend())
      found = std::move(trend);
  }
  return found;
}

bool could_have_a_trend(const Query& query) {
  const auto [smallest, largest] = extremes(query);
  return smallest != nullptr && largest->stats.norm >= least_change.value * smallest->stats.norm;
}

}  // namespace whygrad::analysis
