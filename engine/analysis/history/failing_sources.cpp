// Decides which of the sources that end the run without a gradient are worth a finding.
#include "engine/analysis/history/failing_sources.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/history/choices.hpp"
#include "engine/analysis/history/context.hpp"
#include "engine/analysis/history/verdicts.hpp"

namespace whygrad::analysis {

const Exemption too_few_steps{
    .name = "too-few-steps",
    .reason = "the program's steps differ in what they train, and a longer run may yet train this",
    .example = R"(tf.random.set_seed(0)
w = tf.Variable(0.5)
extra = tf.Variable(1.5)
for step in range(3):
    with tf.GradientTape() as tape:
        h = w * 2.0
        if tf.random.uniform([]) < 0.01:
            h = h * extra
        loss = tf.square(h)
    tape.gradient(loss, [w, extra])
)"};

const Exemption branch_not_taken{
    .name = "branch-not-taken",
    .reason =
        "a graph holds both branches of a condition on a tensor, and other inputs may take the other one",
    .example = R"(rising, falling = tf.Variable(1.0), tf.Variable(0.5)

@tf.function
def slopes(x):
    with tf.GradientTape() as tape:
        y = rising * x if x > 0 else falling * x
    return tape.gradient(y, [rising, falling])

slopes(tf.constant(2.0))
)"};

const Exemption carried_state{
    .name = "carried-state",
    .reason = "it is an initial state: each later step starts from the state of the one before",
    .example = R"(start = tf.Variable(0.5)
w = tf.Variable(0.9)
state = start
for chunk in range(3):
    with tf.GradientTape() as tape:
        state = tf.tanh(w * state + 0.1)
        loss = tf.square(state)
    tape.gradient(loss, [start, w])
    state = tf.stop_gradient(state)
)"};

namespace {

// Counts the earlier passes that routes run through.
class PassCounter {
 public:
  explicit PassCounter(const AnalysisContext& context) : context_(context) {}

  bool crosses_at_least(std::size_t count, QueryId query, ValueId source) {
    const Routes& routes = context_.routes(query);
    const auto pass_of = [&](const Hop& hop) { return context_.index.first_differentiated_in(hop.node); };
    const auto next_in_the_same_pass = [&](ValueId value) {
      const std::optional<Hop> hop = routes.first_hop(value);
      const std::optional<Hop> next = hop ? routes.first_hop(hop->to) : std::nullopt;
      return hop && next && pass_of(*hop) == pass_of(*next) ? hop->to : ValueId::none;
    };
    std::set<QueryId> passes;
    for (ValueId value = source; passes.size() < count;) {
      const std::optional<Hop> last = routes.first_hop(stretches_[query].from(value, next_in_the_same_pass));
      if (!last) return false;
      if (pass_of(*last) < query) passes.insert(pass_of(*last));
      value = last->to;
    }
    return true;
  }

 private:
  const AnalysisContext& context_;
  std::map<QueryId, ChainEnds> stretches_;
};

// A gradient that was not measured is not None, but it may well have been zero all along.
bool had_gradients_before(const History& history, std::span<const Observation> streak) {
  const bool ends_in_zeros = !streak.empty() && streak.front().status == Status::zero;
  const auto had_one = [&](const Observation& seen) {
    return seen.status == Status::unknown ? !ends_in_zeros
                                          : seen.status != Status::none && seen.status != Status::zero;
  };
  return std::any_of(history.observations.begin(), history.observations.end(), had_one);
}

std::int64_t steps_spanned(std::span<const Observation> observations) {
  if (observations.empty()) return 0;
  return std::max<std::int64_t>(observations.back().step - observations.front().step + 1,
                                std::ssize(observations));
}

// If a layer is skipped at random in m steps and called in k, the chance that all m come last is 1 in
// `(k + m) choose m`. This is the least m for which that is too unlikely.
double steps_beyond_chance(double called) {
  double skipped = 0;
  for (double orders = 1; orders * chance_of_a_gap.value < 1; orders *= (called + skipped) / skipped)
    ++skipped;
  return skipped;
}

class FailingSource {
 public:
  FailingSource(AnalysisContext& context, PassCounter& passes, Choices& choices, const History& history,
                bool others_come_and_go)
      : context_(context),
        trace_(context.trace),
        passes_(passes),
        choices_(choices),
        history_(history),
        streak_(failing_streak(history)),
        had_gradients_(had_gradients_before(history, streak_)),
        others_come_and_go_(others_come_and_go) {
    for (const Observation& observation : streak_) {
      if (!observation.cleared && !detailed_queries(trace_, history, observation).empty()) {
        detailed_.push_back(&observation);
      }
    }
  }

  void explain() {
    if (streak_.empty() || (had_gradients_ && history_.may_retire)) return;
    // A source that has come back from as long a gap is skipped now and then, like an expert.
    if (had_gradients_ && streak_.size() <= longest_recovered_gap(history_)) return;
    if (detailed_.empty()) return add_without_ops();

    const Observation& first = *detailed_.front();
    const QueryId query = likeliest_query(first);
    const ValueId source = as_used(context_.index, trace_.queries[query], first.value);
    const MissingGradient missing = explain_missing(context_, query, source);
    // An intact path does not make zeros true ones: the tape may not have watched the source.
    const bool hides_none = may_hide_none(trace_.queries[query]) && missing.cause != Cause::unseen;
    if (first.status == Status::zero && context_.routes(query).gradient_reaches(source) && !hides_none) {
      add_zero(query, source);
    } else if (!had_gradients_) {
      add(with_later_connection(missing), first.status);
    } else if (const std::optional<MissingGradient> lost = if_lost_for_good(missing)) {
      add(*lost, first.status);
    }
  }

 private:
  // None of the failing steps was recorded op by op.
  void add_without_ops() {
    if (streak_.back().cleared) return;
    if (streak_.back().status == Status::zero) return add_zero(QueryId::none, ValueId::none);
    if (!had_gradients_ || others_come_and_go_) return;
    const Observation& first = streak_.front();
    context_.unseen_losses.push_back(
        {first.value, history_.name, first.frame, static_cast<int>(steps_spanned(streak_)), first.step});
  }

  // Of several `backward()` calls before one step, the one that came closest to reaching the source.
  QueryId likeliest_query(const Observation& observation) const {
    std::vector<QueryId> queries = detailed_queries(trace_, history_, observation);
    constexpr std::size_t most_compared = 8;
    if (queries.size() > most_compared) queries.erase(queries.begin(), queries.end() - most_compared);
    const auto distance = [&](QueryId query) {
      const ValueId source = as_used(context_.index, trace_.queries[query], observation.value);
      const Routes& routes = context_.routes(query);
      return std::pair(!routes.reaches(source), !routes.gradient_reaches(source));
    };
    // Each optimizer's own loss is usually the last before its step.
    return *std::min_element(queries.rbegin(), queries.rend(),
                             [&](QueryId a, QueryId b) { return distance(a) < distance(b); });
  }

  MissingGradient explain_at(const Observation& observation) const {
    const QueryId query = likeliest_query(observation);
    return explain_missing(context_, query,
                           as_used(context_.index, trace_.queries[query], observation.value));
  }

  // A source may join in only after a warm-up, and be cut from then on.
  MissingGradient with_later_connection(const MissingGradient& first) const {
    if (first.cause != Cause::unconnected || detailed_.size() == 1) return first;
    const MissingGradient last = explain_at(*detailed_.back());
    const bool through_state = context_.routes(last.query).runs_through_state(last.source);
    return last.cause == Cause::cut && !through_state ? last : first;
  }

  // Its current version leads nowhere, but an earlier one may: through a cache, or through carried state.
  MissingGradient from_any_version(MissingGradient missing) const {
    if (missing.cause != Cause::unconnected || !is_variable(trace_, missing.source)) return missing;
    const Routes& routes = context_.routes(missing.query);
    const std::vector<ValueId>& versions = context_.index.versions(trace_.values[missing.source].variable);
    const auto used =
        std::find_if(versions.rbegin(), versions.rend(), [&](ValueId v) { return routes.reaches(v); });
    return used == versions.rend() ? missing : explain_missing(context_, missing.query, *used);
  }

  std::optional<MissingGradient> if_lost_for_good(MissingGradient first) const {
    const bool carried_on = is_carried_on();
    const auto rebinding = context_.replacements().first_after(context_.routes(first.query), first.source);
    // Within a forward pass, a name holds a variable or a result by design.
    const auto in_a_forward_pass = [&](ValueId tensor) {
      return made_under_the_tape(trace_, trace_.queries[first.query], tensor) ||
             (carried_on &&
              context_.index.first_differentiated_in(trace_.values[tensor].producer) < first.query);
    };
    if (rebinding && !in_a_forward_pass(rebinding->tensor)) {
      first.cause = Cause::replaced;
      first.replacement = *rebinding;
    }
    if (first.cause == Cause::replaced || first.cause == Cause::not_watched) return first;

    first = from_any_version(first);
    if (carried_on) {
      first.exemption = &carried_state;
    } else if (first.cause == Cause::unconnected && others_come_and_go_) {
      return std::nullopt;
    }
    return first;
  }

  // Its route runs through one earlier pass for each failing one. No route crosses a step that was only
  // watched.
  bool is_carried_on() const {
    std::size_t in_a_row = 1;
    while (in_a_row < detailed_.size() && detailed_[in_a_row] == detailed_[in_a_row - 1] + 1) ++in_a_row;
    const MissingGradient last = from_any_version(explain_at(*detailed_[in_a_row - 1]));
    return passes_.crosses_at_least(in_a_row, last.query, last.source);
  }

  // For how many steps the gradient must be missing before a longer run is no longer likely to bring it.
  double steps_needed(const MissingGradient& missing) const {
    const bool did_harm = trace_.run.crashed() && trace_.run.failure->fault == FailureFault::missing_gradient;
    if (did_harm || missing.cause == Cause::replaced || missing.cause == Cause::not_watched) return 0;
    const bool idle =
        missing.cause == Cause::unconnected && is_idle(context_.index, missing.query, missing.source);
    if (idle && choices_.may_pick(history_, streak_.front().step, trace_.queries[missing.query]))
      return steps_for_a_choice.value;
    if (!had_gradients_ || (missing.cut && missing.cut->cut && is_rarely_meant(*missing.cut->cut))) return 0;
    if (!idle) return least_steps_cut.value;
    const std::int64_t called = steps_spanned(history_.observations) - steps_spanned(streak_);
    return std::max(least_steps_cut.value,
                    steps_beyond_chance(static_cast<double>(std::max<std::int64_t>(called, 1))));
  }

  std::optional<std::int64_t> first_step() const {
    return had_gradients_ ? streak_.front().step : unless_first(streak_.front().step);
  }

  void add(MissingGradient missing, Status status) {
    if (status == Status::zero && trace_.queries[missing.query].crossed_branch &&
        missing.cause == Cause::unconnected)
      missing.exemption = &branch_not_taken;
    missing.effect = status == Status::zero ? Effect::hidden_none : Effect::none;
    missing.name = history_.name;
    missing.repeats = static_cast<int>(streak_.size());
    missing.first_step = first_step();
    const auto lacking = static_cast<std::int64_t>(steps_needed(missing)) - steps_spanned(streak_);
    if (missing.exemption == nullptr && lacking > 0) {
      missing.exemption = &too_few_steps;
      missing.steps_to_settle = lacking;
    }
    context_.missing_gradients.push_back(std::move(missing));
  }

  void add_zero(QueryId query, ValueId source) {
    if (had_gradients_ && static_cast<double>(streak_.size()) < least_steps_cut.value) return;
    context_.zero_gradients.push_back({.query = query,
                                       .source = source == ValueId::none ? streak_.front().value : source,
                                       .name = history_.name,
                                       .frame = streak_.front().frame,
                                       .repeats = static_cast<int>(streak_.size()),
                                       .first_step = had_gradients_ ? first_step() : std::nullopt,
                                       .step = streak_.front().step});
  }

  AnalysisContext& context_;
  const Trace& trace_;
  PassCounter& passes_;
  Choices& choices_;
  const History& history_;
  std::span<const Observation> streak_;
  std::vector<const Observation*> detailed_;
  bool had_gradients_;
  bool others_come_and_go_;
};

// What only a skipped layer would read has to wait for it, as an encoder does if all of its decoder is
// dropped.
void wait_for_skipped_layers(AnalysisContext& context, Choices& choices) {
  std::map<QueryId, std::int64_t> steps_to_settle;
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.cause == Cause::unconnected && missing.steps_to_settle > 0)
      steps_to_settle[missing.query] = std::max(steps_to_settle[missing.query], missing.steps_to_settle);
  }
  for (MissingGradient& missing : context.missing_gradients) {
    const auto waiting = steps_to_settle.find(missing.query);
    if (missing.cause != Cause::unconnected || missing.exemption != nullptr ||
        waiting == steps_to_settle.end() || is_idle(context.index, missing.query, missing.source) ||
        !choices.follow(missing.source, context.trace.queries[missing.query]))
      continue;
    missing.exemption = &too_few_steps;
    missing.steps_to_settle = waiting->second;
  }
}

bool comes_back_from_none(const History& history) {
  const std::vector<Observation>& all = history.observations;
  return std::adjacent_find(all.begin(), all.end(), [](const Observation& before, const Observation& after) {
           return before.status == Status::none &&
                  (after.status == Status::ok || after.status == Status::unknown);
         }) != all.end();
}

}  // namespace

void explain_failing_sources(AnalysisContext& context) {
  std::set<std::size_t> routed_groups;
  for (const History& history : context.histories) {
    if (comes_back_from_none(history)) routed_groups.insert(history.group);
  }
  PassCounter passes(context);
  Choices choices(context.index, context.histories);
  for (const History& history : context.histories) {
    FailingSource(context, passes, choices, history, routed_groups.contains(history.group)).explain();
  }
  wait_for_skipped_layers(context, choices);
}

}  // namespace whygrad::analysis
