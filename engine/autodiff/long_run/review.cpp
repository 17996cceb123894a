#include "engine/autodiff/long_run/review.hpp"

#include <algorithm>
#include <utility>

#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

// These are the recorders' figures.
constexpr std::int64_t kept_per_doubling = 16;
constexpr std::int64_t least_kept_interval = 8;
constexpr std::int64_t most_kept_changes = 500;
// A source that keeps dying and coming back, like an expert in a mixture, is no news after so many deaths,
constexpr std::int64_t most_news_deaths = 2;
// unless it stays dead for this many steps.
constexpr std::int64_t lasting_death = 64;

}  // namespace

std::int64_t Review::next_step_of(trace::FrameId line) {
  const std::int64_t step = lines_[line].steps++;
  if (step == 0) run_.schedule->restart_samples();
  steps_ = std::max(steps_, step + 1);
  return step;
}

bool Review::keeps(const QueryResult& result) {
  Line& line = lines_[result.line];
  if (!result.is_whole) note_watched(line, result.line, result.step);
  line.was_whole |= result.is_whole;
  if (!line.was_whole) run_.schedule->revisit();

  std::optional<trace::Stats> loss;
  for (const Tensor& target : result.targets) {
    loss = stats_of(target.array());
    if (loss->non_finite()) require_explanation(line.loss_is_explained, result.is_whole);
  }
  is_poisoned_ |= line.loss_is_explained;

  if (line.sources.size() < result.sources.size()) line.sources.resize(result.sources.size());
  healths_.clear();
  norms_.clear();
  bool has_news = false;
  for (std::size_t i = 0; i < result.sources.size(); ++i) {
    Health health = Health::none;
    if (result.gradients[i]) {
      const trace::Stats stats = stats_of(result.gradients[i].array());
      health = stats.non_finite() ? Health::non_finite : stats.all_zero() ? Health::zero : Health::alive;
      const std::shared_ptr<VariableState> variable =
          result.sources[i].is_variable() ? run_.variable(result.sources[i].key()) : nullptr;
      if (variable && variable->id != trace::VariableId::none)
        norms_.push_back({variable->id, LineHistory::norm_of(stats)});
    }
    has_news |= is_news(line.sources[i], health, result.is_whole);
    healths_.push_back(health);
  }
  if (line.history) line.history->add(result.step, result.targets.size() == 1 ? &*loss : nullptr, norms_);

  const bool is_due = run_.traced() || result.step >= line.next_kept;
  kept_latest_ = is_due || (has_news && ++kept_changes_ <= most_kept_changes);
  if (!kept_latest_) return false;
  if (is_due) line.next_kept = result.step + std::max(result.step / kept_per_doubling, least_kept_interval);
  for (std::size_t i = 0; i < healths_.size(); ++i) line.sources[i].kept = healths_[i];
  return true;
}

bool Review::keeps_error(trace::FrameId line, std::int64_t step, bool is_whole) {
  if (!is_whole) note_watched(lines_[line], line, step);
  require_explanation(lines_[line].error_is_explained, is_whole);
  return kept_latest_ = is_whole;
}

// The first None or NaN may have its cause in this very step, which later ones would not show.
void Review::require_explanation(bool& is_explained, bool is_whole) {
  is_explained |= is_whole && run_.schedule->shows_causes();
  if (!is_explained) run_.schedule->revisit();
}

bool Review::is_news(SourceState& source, Health health, bool is_whole) {
  if (health == Health::none) require_explanation(source.none_is_explained, is_whole);
  if (health == Health::non_finite) require_explanation(source.non_finite_is_explained, is_whole);
  is_poisoned_ |= source.non_finite_is_explained;
  if (health != Health::none && health != Health::zero) {
    source.dead_for = 0;
    source.death_is_shown = false;
    return health != source.kept;
  }
  if (++source.dead_for == 1) ++source.deaths;
  source.death_is_shown |= is_whole;
  if (source.dead_for < (source.deaths <= most_news_deaths ? 1 : lasting_death)) return false;
  if (!source.death_is_shown) run_.schedule->want_window();
  return health != source.kept;
}

void Review::note_watched(Line& line, trace::FrameId frame, std::int64_t step) {
  if (!line.history) line.history.emplace(run_.trace, frame);
  if (!line.watched.empty() && line.watched.back().last + 1 == step) {
    line.watched.back().last = step;
  } else {
    line.watched.push_back({step, step});
  }
}

void Review::place_stand_ins(const trace::Query& query) {
  std::vector<SourceState>& sources = lines_[query.frame].sources;
  for (std::size_t i = 0; i < std::min(sources.size(), query.sources.size()); ++i) {
    const trace::ValueId value = query.sources[i].value;
    const trace::ValueId before = std::exchange(sources[i].latest, value);
    if (before == trace::ValueId::none || !run_.stand_ins->is_stand_in(value)) continue;
    trace::Trace& trace = run_.trace;
    trace.nodes[trace.values[value].producer].frame = trace.producer(before).frame;
    trace.values[value].name = trace.values[before].name;
  }
}

void Review::saw_non_finite_scalar(trace::FrameId frame) {
  if (!is_poisoned_) require_explanation(explained_scalars_[frame], true);
}

void Review::finish() {
  trace::Ranges watched;
  for (const auto& entry : lines_)
    watched.insert(watched.end(), entry.second.watched.begin(), entry.second.watched.end());
  if (!watched.empty())
    run_.trace.run.steps = trace::RecordedSteps{steps_, trace::complement(trace::joined(watched), steps_)};
}

}  // namespace whygrad::autodiff
