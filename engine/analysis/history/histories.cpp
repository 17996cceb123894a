#include "engine/analysis/history/histories.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/analysis/history/context.hpp"
#include "engine/analysis/history/verdicts.hpp"

namespace whygrad::analysis {
namespace {

bool failed(const Observation& observation) {
  return observation.status == Status::none || observation.status == Status::zero;
}

IdRange<QueryId> only(QueryId query) { return {static_cast<std::uint32_t>(query), 1}; }

class HistoryCollector {
 public:
  explicit HistoryCollector(const AnalysisContext& context)
      : context_(context), index_(context.index), trace_(context.trace) {}

  std::vector<History> collect() {
    for (const QueryId id : trace_.queries.ids()) {
      const Query& query = trace_.queries[id];
      if (query.error || query.moment > context_.poisoned_at) continue;
      if (query.kind == QueryKind::backward) {
        backward_calls_.push_back(id);
      } else {
        add_named_sources(id);
      }
    }
    if (!backward_calls_.empty()) {
      add_stepped_variables();
      add_unstepped_variables();
      add_read_tensors();
    }
    // A tensor without elements has no gradient to miss.
    std::erase_if(histories_, [&](const History& history) {
      return contains(trace_.values[history.observations.back().value].shape, 0);
    });
    return std::move(histories_);
  }

 private:
  // A group, then a variable or else a tensor's position and origin, since tensors are new in every pass.
  using Key = std::tuple<std::size_t, VariableId, std::size_t, FrameId>;

  struct Succession {
    VariableId first;
    VariableId latest;
    Moment last_asked{};
    int passes = 0;  // of the latest
  };

  History& history(const Key& key, const std::string& name, bool of_backward) {
    const auto [entry, added] = positions_.try_emplace(key, histories_.size());
    if (added) histories_.push_back({.name = name, .of_backward = of_backward, .group = std::get<0>(key)});
    return histories_[entry->second];
  }

  std::size_t group(Symbol file, std::int64_t number) {
    return groups_.try_emplace({file, number}, groups_.size()).first->second;
  }

  void add_named_sources(QueryId id) {
    const Query& query = trace_.queries[id];
    const Location place = trace_.location(query.frame);
    const bool stands_alone = query.kind == QueryKind::probe;
    const std::size_t line = group(place.file, stands_alone ? -2 - std::int64_t(row(id)) : place.span.line);
    for (std::size_t position = 0; position < query.sources.size(); ++position) {
      const SourceVerdict& source = context_.verdicts[row(id)].sources[position];
      const VariableId variable = trace_.values[source.value].variable;
      const Key key =
          variable != VariableId::none
              ? Key{line, first_of_its_kind(line, position, variable, query.moment), 0, FrameId::none}
              : Key{line, variable, position, first_origin(line, position, source.value)};
      history(key, source.name, false)
          .observations.push_back({only(id), source.value, source.status, query.step, query.frame});
    }
  }

  // A variable that is made anew for every pass, at the same place, goes on with the history of the first.
  VariableId first_of_its_kind(std::size_t line, std::size_t position, VariableId variable, Moment asked) {
    const std::tuple place(line, position, trace_.variables[variable].frame);
    Succession& known = successions_.try_emplace(place, Succession{variable, variable}).first->second;
    if (variable != known.latest) {
      const Moment made = trace_.values[index_.versions(variable).front()].producer;
      known = {made >= known.last_asked && known.passes == 1 ? known.first : variable, variable};
    }
    ++known.passes;
    known.last_asked = asked;
    return known.first;
  }

  // A tensor that is computed from the one asked about last, as in `x = x + step`, goes on with its history.
  FrameId first_origin(std::size_t line, std::size_t position, ValueId tensor) {
    const FrameId origin = trace_.producer(tensor).frame;
    const auto [last, is_first] = last_tensors_.try_emplace({line, position}, tensor);
    const ValueId before = std::exchange(last->second, tensor);
    const auto [known, is_new] = first_origins_.try_emplace({line, position, origin}, origin);
    const auto since_then = [&](const Node&, const Edge& edge, ValueId) { return edge.from >= before; };
    if (is_new && !is_first && contains(ancestors(trace_, {tensor}, since_then), before))
      known->second = first_origins_.at({line, position, trace_.producer(before).frame});
    return known->second;
  }

  // The best that each variable got from some `backward()` calls.
  std::map<VariableId, Status> delivered(std::span<const QueryId> calls) const {
    std::map<VariableId, Status> best;
    for (const QueryId call : calls) {
      for (const SourceVerdict& source : context_.verdicts[row(call)].sources) {
        if (source.status == Status::none) continue;
        Status& status = best.try_emplace(trace_.values[source.value].variable, source.status).first->second;
        if (status == Status::zero || (status == Status::unknown && source.status != Status::zero))
          status = source.status;
      }
    }
    return best;
  }

  std::span<const QueryId> calls_between(Moment after, Moment until) const {
    const auto made_by = [&](Moment moment) {
      return std::partition_point(backward_calls_.begin(), backward_calls_.end(),
                                  [&](QueryId call) { return trace_.queries[call].moment <= moment; });
    };
    const auto first = after == Moment::none ? backward_calls_.begin() : made_by(after);
    return {first, std::max(first, made_by(until))};
  }

  static IdRange<QueryId> range_of(std::span<const QueryId> calls) {
    if (calls.empty()) return {};
    const auto first = static_cast<std::uint32_t>(calls.front());
    return {first, static_cast<std::uint32_t>(calls.back()) - first + 1};
  }

  void add_stepped_variables() {
    std::map<std::uint32_t, Moment> previous_steps;
    for (const OptimizerStep& step : trace_.optimizer_steps) {
      if (step.moment > context_.poisoned_at) break;
      Moment& previous = previous_steps.try_emplace(step.optimizer, Moment::none).first->second;
      add_step(step, calls_between(std::exchange(previous, step.moment), step.moment));
    }
  }

  void add_step(const OptimizerStep& step, std::span<const QueryId> calls) {
    const bool trains_something = std::any_of(step.variables.begin(), step.variables.end(),
                                              [](const HeldVariable& held) { return held.trainable; });
    const bool has_gradients =
        std::any_of(step.variables.begin(), step.variables.end(),
                    [](const HeldVariable& held) { return status_of(held.gradient) == Status::ok; });
    const std::map<VariableId, Status> arrived = delivered(calls);
    const std::int64_t when = step_of_run(trace_, step);
    const std::size_t optimizer = group(Symbol::empty, std::int64_t{step.optimizer} + 1);
    for (const HeldVariable& held : step.variables) {
      stepped_.insert(held.variable);
      const ValueId value = index_.version_at(held.variable, step.moment);
      if ((!held.trainable && trains_something) || value == ValueId::none) continue;

      Observation seen{range_of(calls), value, status_of(held.gradient), when, step.frame};
      if (const auto sent = arrived.find(held.variable); sent != arrived.end()) {
        const bool passes_cancel = seen.status == Status::zero && calls.size() > 1 && has_gradients;
        // Zeros at the step are no news if what arrived was not measured.
        const bool zero_all_along =
            sent->second == Status::zero || (sent->second == Status::unknown && seen.status == Status::zero);
        seen.cleared = failed(seen) && !zero_all_along && !passes_cancel;
        if (seen.status == Status::ok && sent->second == Status::zero) seen.status = Status::zero;
        if (seen.status == Status::unknown) seen.status = sent->second;
      }
      history({optimizer, held.variable, 0, FrameId::none}, index_.name(value), true)
          .observations.push_back(seen);
    }
  }

  // Up to when the program wants each variable's gradient.
  std::map<VariableId, Moment> wanted_without_steps() const {
    std::map<VariableId, Moment> wanted;
    const auto anything_arrives = !delivered(backward_calls_).empty();
    for (const GradientRead& read : trace_.gradient_reads) {
      const VariableId variable = trace_.values[read.value].variable;
      if (variable == VariableId::none || read.expects_none) continue;
      const bool frozen = !index_.watched(tape(), read.value, read.moment);
      if (!frozen || !trace_.variables[variable].parameter || !anything_arrives)
        wanted[variable] = read.moment;
    }
    const bool has_optimizer = !trace_.optimizer_setups.empty();
    if (!trace_.optimizer_steps.empty() || (!has_optimizer && !trace_.gradient_reads.empty())) return wanted;

    std::vector<VariableId> candidates = held_variables(trace_);
    if (!has_optimizer) {
      for (const VariableId variable : trace_.variables.ids()) candidates.push_back(variable);
    }
    for (const VariableId variable : candidates) {
      const std::vector<ValueId>& versions = index_.versions(variable);
      if (!versions.empty() && index_.watched(tape(), versions.back(), trace_.now()))
        wanted[variable] = trace_.now();
    }
    return wanted;
  }

  void add_unstepped_variables() {
    const std::map<VariableId, Moment> wanted = wanted_without_steps();
    const std::size_t leaves = group(Symbol::empty, -1);
    for (const QueryId& call : backward_calls_) {
      const Query& query = trace_.queries[call];
      const std::map<VariableId, Status> arrived = delivered({&call, 1});
      for (const auto& [variable, until] : wanted) {
        const ValueId value = index_.version_at(variable, query.moment);
        const bool exists = value != ValueId::none && trace_.values[value].producer < query.moment;
        if (stepped_.contains(variable) || !exists || query.moment > until) continue;
        const auto sent = arrived.find(variable);
        History& past = history({leaves, variable, 0, FrameId::none}, index_.name(value), true);
        past.may_retire = until == trace_.now();
        past.observations.push_back({only(call), value, sent == arrived.end() ? Status::none : sent->second,
                                     query.step, query.frame});
      }
    }
  }

  void add_read_tensors() {
    const std::size_t leaves = group(Symbol::empty, -1);
    for (const GradientRead& read : trace_.gradient_reads) {
      if (is_variable(trace_, read.value) || read.moment > context_.poisoned_at || read.expects_none)
        continue;
      const Value& tensor = trace_.values[read.value];
      std::span<const QueryId> calls = calls_between(tensor.producer, read.moment);
      if (calls.empty() && crashes_on_a_replaced_leaf(read)) calls = calls_between(Moment::none, read.moment);
      if (calls.empty()) continue;
      const Key key{leaves, VariableId::none, row(tensor.name), trace_.nodes[tensor.producer].frame};
      history(key, index_.name(read.value), true)
          .observations.push_back({range_of(calls), read.value, status_of(read.gradient),
                                   trace_.queries[calls.back()].step, read.frame});
    }
  }

  // `w = w - rate * w.grad`, and then `w.grad.zero_()` before any further `backward()`.
  bool crashes_on_a_replaced_leaf(const GradientRead& read) const {
    const std::optional<Failure>& failure = trace_.run.failure;
    return !read.gradient && failure &&
           same_line(trace_.location(failure->frame), trace_.location(read.frame)) &&
           context_.replacements().first_among(ancestors_up_to_variables(trace_, {read.value})).has_value();
  }

  TapeId tape() const { return trace_.queries[backward_calls_.front()].tape; }

  const AnalysisContext& context_;
  const TraceIndex& index_;
  const Trace& trace_;
  std::vector<QueryId> backward_calls_;
  IdSet<VariableId> stepped_;
  std::map<std::pair<Symbol, std::int64_t>, std::size_t> groups_;
  std::map<Key, std::size_t> positions_;
  std::map<std::tuple<std::size_t, std::size_t, FrameId>, Succession> successions_;
  std::map<std::pair<std::size_t, std::size_t>, ValueId> last_tensors_;
  std::map<std::tuple<std::size_t, std::size_t, FrameId>, FrameId> first_origins_;
  std::vector<History> histories_;
};

}  // namespace

void collect_histories(AnalysisContext& context) { context.histories = HistoryCollector(context).collect(); }

std::span<const Observation> failing_streak(const History& history) {
  const std::vector<Observation>& all = history.observations;
  return {std::find_if_not(all.rbegin(), all.rend(), failed).base(), all.end()};
}

std::size_t longest_recovered_gap(const History& history) {
  std::size_t longest = 0;
  std::size_t gap = 0;
  for (const Observation& observation : history.observations) {
    if (failed(observation)) {
      ++gap;
    } else {
      longest = std::max(longest, std::exchange(gap, 0));
    }
  }
  return longest;
}

std::vector<QueryId> detailed_queries(const Trace& trace, const History& history,
                                      const Observation& observation) {
  std::vector<QueryId> detailed;
  for (const QueryId id : observation.queries) {
    const Query& query = trace.queries[id];
    if (!query.targets.empty() && (query.kind == QueryKind::backward) == history.of_backward)
      detailed.push_back(id);
  }
  return detailed;
}

std::vector<VariableId> held_variables(const Trace& trace) {
  std::vector<VariableId> held;
  for (const OptimizerSetup& setup : trace.optimizer_setups) {
    held.insert(held.end(), setup.variables.begin(), setup.variables.end());
  }
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& variable : step.variables) held.push_back(variable.variable);
  }
  std::sort(held.begin(), held.end());
  held.erase(std::unique(held.begin(), held.end()), held.end());
  return held;
}

}  // namespace whygrad::analysis
