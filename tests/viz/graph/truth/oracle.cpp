#include "tests/viz/graph/truth/oracle.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "engine/trace/gradient_use.hpp"

namespace whygrad::graph::truth {
namespace {

using trace::QueryId;
using trace::ValueId;

trace::Stats without_scale(trace::Stats stats, double scale) {
  for (double* figure : {&stats.min, &stats.max, &stats.mean, &stats.norm}) *figure /= scale;
  return stats;
}

}  // namespace

Oracle::Oracle(const analysis::Examination& examined, QueryId named, std::int64_t shown)
    : examination(examined), trace(*examined.trace), line(named), step(shown) {
  std::size_t earlier_passes = 0;
  std::vector<QueryId> passes;
  for (const QueryId id : trace.queries.ids()) {
    if (!is_on_line(id)) continue;
    if (id < line && trace.queries[id].step == trace.queries[line].step) ++earlier_passes;
    if (trace.queries[id].step == step) passes.push_back(id);
  }
  if (!passes.empty()) kept = passes[std::min(earlier_passes, passes.size() - 1)];
}

bool Oracle::is_on_line(QueryId query) const {
  const trace::Query& ours = trace.queries[line];
  if (ours.kind == trace::QueryKind::probe) return query == line;
  return trace.queries.contains(query) && trace.queries[query].kind == ours.kind &&
         trace.location(trace.queries[query].frame) == trace.location(ours.frame);
}

std::string Oracle::type_of(ValueId id) const {
  const trace::Value& value = trace.values[id];
  if (value.home == trace::Home::state) return "state";
  std::string extents;
  for (const std::int64_t extent : value.shape)
    extents += (extents.empty() ? "" : ", ") + (extent < 0 ? "None" : std::to_string(extent));
  return trace.text(value.dtype) + " (" + extents + (value.shape.size() == 1 ? ",)" : ")");
}

const analysis::SourceVerdict* Oracle::verdict(QueryId query, ValueId value) const {
  if (query == QueryId::none || value == ValueId::none) return nullptr;
  const trace::VariableId variable = trace.values[value].variable;
  for (const analysis::SourceVerdict& source : examination.diagnosis.queries[trace::row(query)].sources) {
    if (source.value == value) return &source;
    if (variable != trace::VariableId::none && source.value != ValueId::none &&
        trace.values[source.value].variable == variable)
      return &source;
  }
  return nullptr;
}

const analysis::SourceVerdict* Oracle::own_verdict(const analysis::SourceVerdict& source) const {
  if (kept == QueryId::none) return nullptr;
  if (const analysis::SourceVerdict* same = verdict(kept, source.value)) return same;
  for (const analysis::SourceVerdict& other : examination.diagnosis.queries[trace::row(kept)].sources) {
    if (trace.values[source.value].variable == trace::VariableId::none && other.name == source.name)
      return &other;
  }
  return nullptr;
}

// A recorder keeps the pass in which a gradient dies or comes back, or in which the first one turns NaN.
void Oracle::narrow_by_kept_passes(Known& known, const analysis::SourceVerdict& source) const {
  QueryId before = QueryId::none;
  std::optional<std::int64_t> first_nan;
  for (const QueryId id : trace.queries.ids()) {
    if (!is_on_line(id)) continue;
    if (trace.queries[id].step < step) before = id;
    const analysis::SourceVerdict* then = verdict(id, source.value);
    if (!first_nan && then != nullptr && then->status == analysis::Status::non_finite)
      first_nan = trace.queries[id].step;
  }
  if (before == QueryId::none) return;
  const analysis::SourceVerdict* latest = verdict(before, source.value);
  if (latest == nullptr || latest->status == analysis::Status::none) {
    known.kind = Known::Kind::none;
    known.norms = {};
  } else if (latest->gradient && latest->gradient->all_zero()) {
    known.norms = {.low = 0, .high = 0};
  } else if (first_nan > step) {
    known.norms.non_finite = 0;
  }
}

std::optional<double> Oracle::total_of(ValueId value) const {
  for (const trace::GradientTotals& totals : trace.gradient_use->totals) {
    for (std::size_t at = 0; totals.query == kept && at < totals.variables.size(); ++at) {
      if (totals.variables[at] == trace.values[value].variable) return totals.norms[at];
    }
  }
  return std::nullopt;
}

Known Oracle::gradient_of(const analysis::SourceVerdict& source) const {
  Known known{.steps = {step, step}};
  const trace::VariableId variable = trace.values[source.value].variable;
  if (kept != QueryId::none) {
    const analysis::SourceVerdict* own = own_verdict(source);
    known.may_be_none = own == nullptr || trace.queries[kept].error;
    if (known.may_be_none) return known;
    if (own->status == analysis::Status::none) {
      known.kind = Known::Kind::none;
    } else if (own->gradient && own->gradient->measured()) {
      known.kind = Known::Kind::exact;
      known.stats = *own->gradient;
    }
    return known;
  }
  for (const trace::HistorySpan& span : trace.history) {
    if (span.frame != trace.queries[line].frame || step < span.first || step > span.last) continue;
    known.steps = {span.first, span.last};
    known.may_be_none = variable != trace::VariableId::none;
    for (const trace::NormExtremes& entry : span.norms) {
      if (entry.variable != variable) continue;
      known.kind = Known::Kind::span;
      known.norms = entry.norm;
    }
  }
  if (known.kind == Known::Kind::span && known.steps.first < known.steps.last)
    narrow_by_kept_passes(known, source);
  return known;
}

std::optional<trace::Stats> Oracle::whole_gradient(QueryId query, ValueId value) const {
  const trace::Query& asked = trace.queries[query];
  for (const trace::BackwardStep& backward : asked.steps) {
    for (const trace::Gradient& incoming : backward.incoming) {
      // The gradient at a scaled target is the seed, which the scale has not touched yet.
      const bool is_seed = std::count(asked.targets.begin(), asked.targets.end(), value) > 0;
      if (incoming.value == value) return without_scale(incoming.stats, is_seed ? 1 : asked.loss_scale);
    }
  }
  for (const trace::Source& source : asked.sources) {
    if (source.value == value && source.gradient) return without_scale(*source.gradient, asked.loss_scale);
  }
  return std::nullopt;
}

std::vector<trace::Stats> Oracle::gradient_parts(QueryId query, ValueId value) const {
  std::vector<trace::Stats> parts;
  for (const trace::BackwardStep& backward : trace.queries[query].steps) {
    for (const trace::Gradient& outgoing : backward.outgoing) {
      if (outgoing.value == value)
        parts.push_back(without_scale(outgoing.stats, trace.queries[query].loss_scale));
    }
  }
  return parts;
}

const trace::VariableUpdate* Oracle::update_of(ValueId value) const {
  const trace::VariableUpdate* found = nullptr;
  for (const trace::Update& update : trace.updates->steps) {
    for (const trace::UpdateGroup& group : update.groups) {
      for (const trace::VariableUpdate& moved : group.variables) {
        if (update.step == step && moved.variable == trace.values[value].variable) found = &moved;
      }
    }
  }
  return found;
}

bool Oracle::may_hold(const analysis::Finding& finding) const {
  if (finding.query == QueryId::none) return step >= finding.first_step.value_or(0);
  return is_on_line(finding.query) &&
         (step >= finding.first_step.value_or(0) || step == trace.queries[finding.query].step);
}

std::vector<double> numbers_in(const std::string& text) {
  std::vector<double> numbers;
  const auto is_digit = [](char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; };
  for (const char* at = text.c_str(); *at != '\0';) {
    if (is_digit(*at) || (*at == '-' && is_digit(at[1]))) {
      char* end = nullptr;
      numbers.push_back(std::strtod(at, &end));
      at = end;
    } else {
      ++at;
    }
  }
  return numbers;
}

bool agrees(double stated, double truth) { return std::abs(stated - truth) <= 0.0051 * std::abs(truth); }

bool encloses(const std::vector<double>& stated, double low, double high) {
  if (stated.empty()) return false;
  const auto rounds_up = [](double rounded, double truth) {
    return agrees(rounded, truth) || (rounded >= truth && rounded - truth <= 0.11 * std::abs(truth));
  };
  return rounds_up(-stated.front(), -low) && rounds_up(stated.back(), high);
}

bool is_true_of(const std::string& words, const Known& gradient) {
  using Kind = Known::Kind;
  const auto says = [&](const char* part) { return words.find(part) != std::string::npos; };
  const bool says_none = says("None") || says("frozen");
  const bool says_non_finite = says("NaN") || says("inf") || says("not finite");
  std::vector<double> numbers = numbers_in(words);
  if (says("zero") && !says_none && numbers.empty()) numbers = {0};

  if (gradient.kind == Kind::unknown)
    return numbers.empty() && !says_non_finite && (gradient.may_be_none || !says_none);
  if (gradient.kind == Kind::none) return says_none && numbers.empty();
  if (gradient.kind == Kind::span) {
    // In compiled code a span's norms are those of its kept steps alone, and say nothing of the others.
    if (says("not measured") || says("Not measured")) return numbers.empty();
    if (says_non_finite != (gradient.norms.non_finite > 0)) return false;
    if (numbers.empty() || !gradient.norms.low || !gradient.norms.high)
      return says_non_finite && numbers.empty();
    return encloses(numbers, *gradient.norms.low, *gradient.norms.high);
  }
  const trace::Stats& stats = gradient.stats;
  if (says_none || says_non_finite != stats.non_finite()) return false;
  if (stats.non_finite()) return !says("NaN") || says("inf") || stats.nans > 0;
  return numbers.size() == 1 &&
         agrees(numbers[0], stats.size == 1 && !says("norm") ? stats.mean : stats.norm);
}

void Audit::expect(bool is_true, const std::string& subject, const std::string& claim) {
  ++claims;
  if (!is_true) faults.push_back(subject + ": " + claim);
}

}  // namespace whygrad::graph::truth
