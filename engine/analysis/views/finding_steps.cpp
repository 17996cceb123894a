#include "engine/analysis/views/finding_steps.hpp"

#include <algorithm>

#include "engine/analysis/views/query_line.hpp"

namespace whygrad::analysis {
namespace {

// Unlike a partial gradient or rounding noise, these can be seen in any step, without its graph.
bool is_plainly_failing(const SourceVerdict& source) {
  return source.status == Status::none || source.status == Status::non_finite ||
         (source.status == Status::zero && source.gradient && source.gradient->all_zero());
}

// The finding's sources whose gradient was None, zero or not finite where it first showed.
std::vector<const SourceVerdict*> plainly_failing_sources(const Examination& examination,
                                                          const Finding& finding) {
  std::vector<const SourceVerdict*> failing;
  if (finding.query == trace::QueryId::none) return failing;
  const std::set<std::string_view> named(finding.sources.begin(), finding.sources.end());
  for (const SourceVerdict& source : examination.diagnosis.queries[trace::row(finding.query)].sources) {
    if (is_plainly_failing(source) && named.contains(source.name)) failing.push_back(&source);
  }
  return failing;
}

template <typename InSpan>
bool history_shows(const trace::Trace& trace, trace::QueryId line, std::int64_t step, InSpan in_span) {
  return std::any_of(trace.history.begin(), trace.history.end(), [&](const trace::HistorySpan& span) {
    return span.first <= step && step <= span.last && is_at_line(trace, span.frame, line) && in_span(span);
  });
}

// Whether `in_pass` is true of each kept pass of a step or, if none was kept, `in_span` of its history.
template <typename InPass, typename InSpan>
bool is_known_of_step(const trace::Trace& trace, trace::QueryId line, std::int64_t step, InPass in_pass,
                      InSpan in_span) {
  bool kept = false;
  for (const trace::QueryId id : trace.queries.ids()) {
    if (trace.queries[id].step != step || !on_one_line(trace, id, line)) continue;
    if (!in_pass(id)) return false;
    kept = true;
  }
  return kept || history_shows(trace, line, step, in_span);
}

bool loss_is_finite_at(const trace::Trace& trace, trace::QueryId line, std::int64_t step) {
  const auto in_span = [](const trace::HistorySpan& span) { return span.loss && span.loss->non_finite == 0; };
  const auto in_pass = [&](trace::QueryId id) {
    const std::vector<trace::ValueId>& targets = trace.queries[id].targets;
    if (targets.empty()) return history_shows(trace, line, step, in_span);
    return std::all_of(targets.begin(), targets.end(), [&](trace::ValueId target) {
      return trace.values[target].stats.measured() && !trace.values[target].stats.non_finite();
    });
  };
  return std::none_of(trace.skipped_losses.begin(), trace.skipped_losses.end(),
                      [&](const trace::SkippedLoss& skipped) { return skipped.step == step; }) &&
         is_known_of_step(trace, line, step, in_pass, in_span);
}

// In the latest kept pass. A span's norms leave out the steps without a gradient, and a recorder would have
// kept the pass in which it came back.
bool was_none_before(const Examination& examination, const std::vector<const SourceVerdict*>& sources,
                     trace::QueryId line, std::int64_t step) {
  const trace::Trace& trace = *examination.trace;
  std::vector<trace::QueryId> earlier = queries_of_line(trace, line);
  std::erase_if(earlier, [&](trace::QueryId pass) { return trace.queries[pass].step > step; });
  if (earlier.empty()) return false;
  std::set<trace::VariableId> reached;
  for (const SourceVerdict& source : examination.diagnosis.queries[trace::row(earlier.back())].sources) {
    if (source.status != Status::none) reached.insert(variable_of(trace, source.value));
  }
  return std::ranges::any_of(sources, [&](const SourceVerdict* source) {
    return source->status == Status::none && !reached.contains(variable_of(trace, source->value));
  });
}

bool have_gradients_at(const Examination& examination, const std::vector<const SourceVerdict*>& sources,
                       trace::QueryId line, std::int64_t step) {
  const trace::Trace& trace = *examination.trace;
  const auto in_pass = [&](trace::QueryId id) {
    std::set<std::string_view> lacking;
    for (const SourceVerdict* source : sources) lacking.insert(source->name);
    for (const SourceVerdict& source : examination.diagnosis.queries[trace::row(id)].sources) {
      if (source.status == Status::ok) lacking.erase(source.name);
    }
    return lacking.empty();
  };
  const auto in_span = [&](const trace::HistorySpan& span) {
    std::set<trace::VariableId> lacking;
    for (const SourceVerdict* source : sources) lacking.insert(variable_of(trace, source->value));
    for (const trace::NormExtremes& entry : span.norms) {
      if (entry.norm.non_finite == 0 && entry.norm.low > 0) lacking.erase(entry.variable);
    }
    return lacking.empty() && !was_none_before(examination, sources, line, step);
  };
  return is_known_of_step(trace, line, step, in_pass, in_span);
}

}  // namespace

bool holds_at(const Examination& examination, const Finding& finding, trace::QueryId query,
              std::int64_t step) {
  const trace::Trace& trace = *examination.trace;
  if (!is_of_line(trace, finding, query)) return false;
  if (query == trace::QueryId::none) return true;
  if (finding.query != trace::QueryId::none && step == trace.queries[finding.query].step) return true;
  if (step < finding.first_step.value_or(0)) return false;
  if (step == finding.first_step) return true;
  const auto has_step = [&](const trace::Range& steps) { return steps.first <= step && step <= steps.last; };
  if (!finding.steps.empty() && std::ranges::none_of(finding.steps, has_step)) return false;
  if (finding.rule == "non-finite-loss") return !loss_is_finite_at(trace, query, step);
  const std::vector<const SourceVerdict*> failing = plainly_failing_sources(examination, finding);
  return failing.empty() || failing.size() < finding.sources.size() ||
         !have_gradients_at(examination, failing, query, step);
}

Objections::Objections(const Examination& examination, const trace::Query& query)
    : trace_(*examination.trace) {
  for (const Finding& finding : examination.diagnosis.findings) {
    const bool is_at_place =
        finding.query == trace::QueryId::none
            ? query.kind != trace::QueryKind::probe
            : trace_.location(trace_.queries[finding.query].frame) == trace_.location(query.frame);
    if (finding.severity != Severity::note && is_at_place) add(finding, {});
  }
  find_bystanders(examination);
}

Objections::Objections(const Examination& examination, trace::QueryId query, std::int64_t step)
    : trace_(*examination.trace) {
  for (const Finding& finding : examination.diagnosis.findings) {
    if (finding.severity == Severity::note || !holds_at(examination, finding, query, step)) continue;
    std::set<std::string_view> told_by_status;
    for (const SourceVerdict* source : plainly_failing_sources(examination, finding))
      told_by_status.insert(source->name);
    add(finding, told_by_status);
  }
  find_bystanders(examination);
}

void Objections::add(const Finding& finding, const std::set<std::string_view>& but) {
  if (finding.query == trace::QueryId::none) {
    for (const trace::ValueId value : finding.source_values) {
      if (variable_of(trace_, value) != trace::VariableId::none)
        rules_by_variable_.emplace(variable_of(trace_, value), finding.rule);
    }
    return;
  }
  first_queries_.insert(finding.query);
  for (const std::string& name : finding.sources) {
    if (!but.contains(name)) rules_by_name_[name] = finding.rule;
  }
  for (const trace::ValueId value : finding.source_values) concerned_.insert(variable_of(trace_, value));
}

void Objections::find_bystanders(const Examination& examination) {
  for (const trace::QueryId first : first_queries_) {
    for (const SourceVerdict& source : examination.diagnosis.queries[trace::row(first)].sources) {
      if (!concerned_.contains(variable_of(trace_, source.value)))
        bystanders_.insert(variable_of(trace_, source.value));
    }
  }
}

std::string_view Objections::against(const SourceVerdict& source) const {
  const trace::VariableId variable = variable_of(trace_, source.value);
  const auto by_name = rules_by_name_.find(source.name);
  if (by_name != rules_by_name_.end() && !bystanders_.contains(variable)) return by_name->second;
  const auto by_variable = rules_by_variable_.find(variable);
  return by_variable == rules_by_variable_.end() ? std::string_view() : by_variable->second;
}

}  // namespace whygrad::analysis
