#include <algorithm>
#include <set>

#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/views/timeline_making.hpp"
#include "engine/trace/gradient_use.hpp"

// Makes a Timeline: its kept passes, its onsets and its periods. The rest is in timeline_making.hpp.
namespace whygrad::analysis {
namespace {

class TimelineMaker {
 public:
  TimelineMaker(const Examination& examination, QueryId query)
      : trace_(*examination.trace), line_{trace_, examination.diagnosis, queries_of_line(trace_, query)} {
    const std::vector<QueryId> lines = query_lines(trace_);
    line_.stands_alone = std::all_of(lines.begin(), lines.end(), [&](QueryId other) {
      return other == line_.queries.front() || trace_.queries[other].kind == QueryKind::probe;
    });
  }

  Timeline make() {
    timeline_.query = line_.queries.front();
    add_model_parts(timeline_, line_);
    add_passes();
    find_flickering_sources();
    if (line_.first().kind != QueryKind::probe) {
      add_spans(timeline_, trace_);
      add_skipped_losses();
    }
    add_onsets();
    // Updates are read against the gradients of their periods, and then set further periods apart.
    divide_into_periods();
    add_updates(timeline_, line_);
    divide_into_periods();
    return std::move(timeline_);
  }

 private:
  void add_passes() {
    for (const Watch& watch : trace_.watches) {
      if (const ModelPart* source = timeline_.find(trace_.values[watch.value].variable))
        switches_[source->sources.front()].push_back(&watch);
    }
    for (std::size_t pass = 0; pass < line_.queries.size(); ++pass)
      timeline_.passes.push_back(sample_of_pass(line_.queries[pass], line_.numbers[pass]));
    add_totals();
    std::ranges::stable_sort(timeline_.passes, {}, &TimelineSample::steps);
  }

  // Watched steps know only `.grad`, so a curve holds to that in the steps recorded in full too.
  void add_totals() {
    for (const GradientTotals& totals : trace_.gradient_use->totals) {
      const auto pass = std::ranges::find(timeline_.passes, totals.query, &TimelineSample::query);
      if (pass == timeline_.passes.end()) continue;
      timeline_.has_totals = true;
      for (std::size_t at = 0; at < std::min(totals.variables.size(), totals.norms.size()); ++at) {
        if (const ModelPart* source = timeline_.find(totals.variables[at]))
          pass->sources[source->sources.front()] = Reading::of(totals.norms[at], pass->steps.first);
      }
    }
  }

  void find_flickering_sources() {
    const std::vector<TimelineSample>& passes = timeline_.passes;
    for (std::size_t number = 0; number < timeline_.source_parts.size(); ++number) {
      int returns = 0;
      int deaths = 0;
      for (std::size_t pass = 1; pass < passes.size(); ++pass) {
        const Reading& before = passes[pass - 1].sources[number];
        const Reading& after = passes[pass].sources[number];
        if (before.is(ReadingKind::none) && after.has_number()) ++returns;
        if (before.is(ReadingKind::finite) && after.is(ReadingKind::zero)) ++deaths;
      }
      ModelPart& source = timeline_.parts[timeline_.source_parts[number]];
      source.flickers = returns > 1;
      source.dies_often = deaths > 1;
    }
  }

  TimelineSample sample_of_pass(QueryId id, const SourceNumbers& numbers) const {
    const Query& query = trace_.queries[id];
    const Range steps{query.step, query.step};
    const ReadingKind unlisted = lists_all_it_reached(id) ? ReadingKind::none : ReadingKind::unmeasured;
    TimelineSample sample{.steps = steps,
                          .query = id,
                          .loss = loss_of(query),
                          .sources = std::vector(timeline_.source_parts.size(), Reading::of(unlisted, steps)),
                          .numbers = numbers};
    if (unlisted == ReadingKind::none && query.targets.empty()) excuse_hidden_gradients(query, sample);
    // After a query's own sources come those that the diagnosis missed in it.
    const std::size_t told =
        unlisted == ReadingKind::none ? numbers.size() : std::min(numbers.size(), query.sources.size());
    for (std::size_t position = 0; position < told; ++position) {
      const SourceVerdict& source = line_.verdicts(id)[position];
      sample.sources[numbers[position]] = source.status == Status::none
                                              ? Reading::of(ReadingKind::none, steps)
                                          : query.measured ? Reading::of_norm(source.gradient, query.step)
                                                           : Reading::of(ReadingKind::unmeasured, steps);
    }
    for (std::uint32_t number = 0; query.kind == QueryKind::backward && number < sample.sources.size();
         ++number) {
      if (sample.sources[number].is(ReadingKind::none) && is_frozen(number, query.moment))
        sample.sources[number] = Reading::of(ReadingKind::frozen, steps);
    }
    // A recorder may write down a change of `requires_grad` only after the watched pass that it first
    // affects.
    for_each_stepped(query, sample, [&](const HeldVariable& held, Reading& reading) {
      if (!held.trainable && reading.is(ReadingKind::none)) reading = Reading::of(ReadingKind::frozen, steps);
    });
    return sample;
  }

  // Of a watched pass on a device, a recorder may write down just the gradients that were not finite.
  bool lists_all_it_reached(QueryId id) const {
    const Query& query = trace_.queries[id];
    if (query.kind != QueryKind::backward) return false;
    const auto is_known_by_norm = [](const Source& source) {
      return source.gradient && source.gradient->only_known_non_finite();
    };
    return query.sources.empty() ||
           !std::all_of(query.sources.begin(), query.sources.end(), is_known_by_norm);
  }

  // The sources that an optimizer held in the same step, after the pass.
  template <typename Visit>
  void for_each_stepped(const Query& query, TimelineSample& sample, Visit visit) const {
    if (query.kind != QueryKind::backward) return;
    const std::vector<OptimizerStep>& steps = trace_.optimizer_steps;
    for (auto step = std::ranges::lower_bound(steps, query.moment, {}, &OptimizerStep::moment);
         step != steps.end() && step_of_run(trace_, *step) <= query.step; ++step) {
      if (step_of_run(trace_, *step) != query.step) continue;
      for (const HeldVariable& held : step->variables) {
        if (const ModelPart* source = timeline_.find(held.variable))
          visit(held, sample.sources[source->sources.front()]);
      }
    }
  }

  // A watched pass misses a gradient that a hook or a wrapper takes away. The optimizer still gets it.
  void excuse_hidden_gradients(const Query& query, TimelineSample& sample) const {
    if (!line_.stands_alone) return;
    for_each_stepped(query, sample, [&](const HeldVariable& held, Reading& reading) {
      if (held.gradient && !held.stale && !held.gradient->all_zero())
        reading = Reading::of(ReadingKind::unmeasured, sample.steps);
    });
  }

  bool is_frozen(std::uint32_t number, Moment moment) const {
    const VariableId variable = timeline_.source(number).variable;
    bool frozen = variable != VariableId::none && !trace_.variables[variable].trainable;
    if (const auto known = switches_.find(number); known != switches_.end()) {
      const std::vector<const Watch*>& all = known->second;
      const auto later = std::partition_point(all.begin(), all.end(),
                                              [&](const Watch* watch) { return watch->moment < moment; });
      if (later != all.begin()) frozen = !(*(later - 1))->on;
    }
    return frozen;
  }

  Reading loss_of(const Query& query) const {
    const Range steps{query.step, query.step};
    if (query.targets.size() != 1 || trace_.values[query.targets.front()].stats.size != 1)
      return Reading::of(ReadingKind::unmeasured, steps);
    const std::optional<double> loss = unscaled_loss(trace_, query);
    return loss ? Reading::of(*loss, query.step) : Reading::of(ReadingKind::non_finite, steps);
  }

  // Among several lines, a skipped loss belongs to the one whose target is made at the same place.
  void add_skipped_losses() {
    std::set<FrameId> target_frames;
    for (const QueryId query : line_.queries) {
      for (const ValueId target : trace_.queries[query].targets)
        target_frames.insert(trace_.producer(target).frame);
    }
    for (const SkippedLoss& skipped : trace_.skipped_losses) {
      if (line_.stands_alone ||
          (skipped.value != ValueId::none && target_frames.contains(trace_.producer(skipped.value).frame)))
        timeline_.skipped_losses.push_back(skipped.step);
    }
    std::sort(timeline_.skipped_losses.begin(), timeline_.skipped_losses.end());
  }

  void add_onsets() {
    const std::vector<Finding>& findings = line_.diagnosis.findings;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      const Finding& finding = findings[index];
      const SourceNumbers sources = sources_of(finding);
      const bool names_only_others = finding.query == QueryId::none && !line_.stands_alone &&
                                     !finding.sources.empty() && sources.empty();
      if (!is_of_line(trace_, finding, timeline_.query) || names_only_others) continue;
      timeline_.onsets.push_back({.finding = index,
                                  .step = finding.first_step.value_or(timeline_.passes.front().steps.first),
                                  .rule = finding.rule,
                                  .severity = finding.severity,
                                  .message = unmarked_text(finding.message.spans()),
                                  .sources = sources});
    }
    std::ranges::stable_sort(timeline_.onsets, {}, &Onset::step);
  }

  SourceNumbers sources_of(const Finding& finding) const {
    std::set<std::uint32_t> numbers;
    for (std::size_t position = 0; position < finding.sources.size(); ++position) {
      const ValueId value =
          position < finding.source_values.size() ? finding.source_values[position] : ValueId::none;
      const VariableId variable = variable_of(trace_, value);
      const ModelPart* source =
          variable == VariableId::none ? timeline_.find(finding.sources[position]) : timeline_.find(variable);
      if (source != nullptr && source->is_source()) numbers.insert(source->sources.front());
    }
    return {numbers.begin(), numbers.end()};
  }

  void divide_into_periods() {
    std::set<std::int64_t> edges{0};
    const auto set_apart = [&](Range steps) { edges.insert({steps.first, steps.last + 1}); };
    for (const TimelineSample& pass : timeline_.passes) set_apart(pass.steps);
    for (const TimelineSample& update : timeline_.updates) set_apart(update.steps);
    for (const auto& line : timeline_.spans) {
      for (const TimelineSample& span : line.second) set_apart(span.steps);
    }
    for (const std::int64_t step : timeline_.skipped_losses) set_apart({step, step});
    for (const Onset& onset : timeline_.onsets) set_apart({onset.step, onset.step});
    // In the engine, each line counts its own repeats.
    const std::int64_t counted = line_.diagnosis.coverage.steps;
    if (trace_.run.recorded && line_.first().kind != QueryKind::probe && counted > *edges.rbegin())
      edges.insert(counted);

    timeline_.periods.clear();
    auto pass = timeline_.passes.begin();
    for (auto edge = edges.begin(), next = std::next(edge); next != edges.end(); edge = next++) {
      Period period{.first = *edge, .last = *next - 1};
      for (; pass != timeline_.passes.end() && pass->steps.first == period.first; ++pass) {
        period.queries.push_back(pass->query);
        period.is_full |= !trace_.queries[pass->query].targets.empty();
      }
      timeline_.periods.push_back(std::move(period));
    }
  }

  const Trace& trace_;
  QueryLine line_;
  Timeline timeline_;
  std::map<std::uint32_t, std::vector<const Watch*>> switches_;  // of `requires_grad`, by source
};

}  // namespace

Timeline timeline_of(const Examination& examination, QueryId query) {
  if (!examination.trace || !examination.trace->queries.contains(query)) return {};
  return TimelineMaker(examination, query).make();
}

}  // namespace whygrad::analysis
