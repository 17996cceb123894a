#include "viz/graph/facts/step_sources.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/analysis/views/finding_steps.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/facts/tensors.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/phrases.hpp"

namespace whygrad::graph::describing {
namespace {

using analysis::Measure;
using analysis::Reading;
using analysis::ReadingKind;
using analysis::SourceVerdict;
using analysis::Status;
using analysis::steps_text;
using trace::QueryId;
using trace::VariableId;

VariableId variable_of(const trace::Trace& trace, const SourceVerdict& source) {
  return trace.values.contains(source.value) ? trace.values[source.value].variable : VariableId::none;
}

Tone tone_of(Status status) {
  if (status == Status::ok) return Tone::good;
  if (status == Status::unknown) return Tone::muted;
  return status == Status::none || status == Status::non_finite ? Tone::error : Tone::warning;
}

Status status_over(const Reading& norm) {
  if (norm.has(ReadingKind::non_finite)) return Status::non_finite;
  if (norm.has(ReadingKind::finite)) return Status::ok;
  if (norm.has(ReadingKind::zero)) return Status::zero;
  return norm.has(ReadingKind::unmeasured) ? Status::unknown : Status::none;
}

trace::Range period_of(const analysis::Timeline& timeline, const ShownStep& shown) {
  if (shown.query != QueryId::none || shown.step >= timeline.steps()) return {shown.step, shown.step};
  const analysis::Period& period = timeline.period_at(shown.step);
  return {period.first, period.last};
}

// An update is measured on the sampled elements that had a gradient.
bool was_measured(const trace::VariableUpdate* update) { return update != nullptr && update->elements > 0; }

}  // namespace

StepSources::StepSources(const analysis::Examination& examination, const analysis::Timeline& timeline,
                         const ShownStep& shown)
    : examination_(examination),
      trace_(*examination.trace),
      timeline_(timeline),
      shown_(shown),
      period_(period_of(timeline, shown)),
      gradient_steps_(period_) {
  if (shown.graph == QueryId::none) return;
  is_probe_ = trace_.queries[shown.graph].kind == trace::QueryKind::probe;
  has_updates_ = !is_probe_ && !trace_.updates->steps.empty();
  has_several_steps_ = !is_probe_ && timeline.steps() > 1;
  if (shown.query != QueryId::none) read_kept_query();
  if (shown.borrows_graph()) add_drawn_sources();
  read_timeline();
  if (has_updates_) read_updates();

  const analysis::Objections objections(examination, shown.graph, shown.step);
  for (StepSource& source : sources_) source.objection = objections.against(*source.identity);
}

StepSource& StepSources::add(const SourceVerdict& identity) {
  const VariableId variable = variable_of(trace_, identity);
  if (variable != VariableId::none) by_variable_.emplace(variable, sources_.size());
  by_value_.emplace(identity.value, sources_.size());
  by_name_.emplace(identity.name, sources_.size());
  sources_.push_back({.identity = &identity, .variable = variable});
  return sources_.back();
}

void StepSources::read_kept_query() {
  query_ = &trace_.queries[shown_.query];
  const std::vector<SourceVerdict>& verdicts =
      examination_.diagnosis.queries[trace::row(shown_.query)].sources;
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    StepSource& source = add(verdicts[index]);
    source.verdict = &verdicts[index];
    if (!shown_.borrows_graph()) source.drawn = verdicts[index].value;
    source.status = verdicts[index].status;
    if (index < query_->sources.size()) source.asked = &query_->sources[index];
  }
}

// A tensor is new in every pass, and so is a variable that the program makes anew. Those go by their names.
void StepSources::add_drawn_sources() {
  const std::vector<SourceVerdict>& all = examination_.diagnosis.queries[trace::row(shown_.graph)].sources;
  std::set<VariableId> drawn_variables;
  for (const SourceVerdict& drawn : all) drawn_variables.insert(variable_of(trace_, drawn));
  drawn_variables.erase(VariableId::none);
  for (const SourceVerdict& drawn : all) {
    const StepSource* known = find(drawn.value);
    if (const StepSource* namesake = find(drawn.name); known == nullptr && namesake != nullptr &&
                                                       namesake->drawn == trace::ValueId::none &&
                                                       !drawn_variables.contains(namesake->variable))
      known = namesake;
    const std::size_t position = known == nullptr ? sources_.size() : known - sources_.data();
    if (known == nullptr) add(drawn);
    sources_[position].drawn = drawn.value;
    by_value_.emplace(drawn.value, position);
  }
}

void StepSources::read_timeline() {
  for (StepSource& source : sources_) {
    source.part = timeline_.find(source.variable);
    if (source.part == nullptr) source.part = timeline_.find(source.name());
    if (source.part != nullptr && !source.part->is_source()) source.part = nullptr;
    if (source.verdict != nullptr) continue;
    source.norm.steps = period_;
    if (source.part == nullptr) continue;
    source.norm = query_ != nullptr ? timeline_.gradient_in(source.part->sources, shown_.query)
                                    : timeline_.gradient(source.part->sources, source.norm.steps);
    source.status = status_over(source.norm);
    if (source.status != Status::unknown) gradient_steps_ = source.norm.steps;
  }
}

void StepSources::read_updates() {
  const auto note = [&](const trace::VariableUpdate& update, const trace::UpdateGroup* group) {
    const auto known = by_variable_.find(update.variable);
    if (known == by_variable_.end()) return;
    sources_[known->second].update = &update;
    if (group != nullptr) sources_[known->second].update_group = group;
  };
  for (const trace::Update& step : trace_.updates->steps) {
    if (step.step != shown_.step) continue;
    for (const trace::UpdateGroup& group : step.groups) {
      for (const trace::VariableUpdate& update : group.variables) note(update, &group);
    }
    for (const trace::VariableUpdate& update : step.working_copies) note(update, nullptr);
  }
}

const StepSource* StepSources::find(trace::ValueId value) const {
  if (const auto known = by_value_.find(value); known != by_value_.end()) return &sources_[known->second];
  if (!trace_.values.contains(value)) return nullptr;
  const auto known = by_variable_.find(trace_.values[value].variable);
  return known == by_variable_.end() ? nullptr : &sources_[known->second];
}

const StepSource* StepSources::find(std::string_view name) const {
  const auto known = by_name_.find(name);
  return known == by_name_.end() ? nullptr : &sources_[known->second];
}

std::string StepSources::when(trace::Range steps) const {
  return has_several_steps_ ? analysis::steps_text(steps) : "";
}

Span StepSources::status_span(const StepSource& source) const {
  // A query that raised gave nothing, even to a source that it would have reached.
  if (source.status == Status::ok && query_ != nullptr && query_->error) return muted("no answer");
  if (source.norm.is(ReadingKind::frozen)) return muted("frozen");
  const bool is_objected = source.status == Status::ok && !source.objection.empty();
  // A probe is a question, and no answer to it is a fault of the model.
  const Tone tone = is_probe_ ? Tone::plain : is_objected ? Tone::warning : tone_of(source.status);
  return words(std::string(is_objected ? source.objection : to_string(source.status)), tone);
}

Span StepSources::gradient_span(const StepSource& source) const {
  if (query_ != nullptr && query_->error) return muted("no answer");
  if (source.status == Status::none)
    return muted(query_ != nullptr && query_->zero_filled ? "zeros for None" : "None");
  const Tone alarm = is_probe_ ? Tone::plain : Tone::error;
  if (source.verdict == nullptr && source.status != Status::unknown) {
    return number((source.norm.has_number() ? "norm " : "") + reading_text(source.norm, Measure::gradient),
                  source.status == Status::non_finite ? alarm : Tone::plain);
  }
  if (source.verdict == nullptr || !source.verdict->gradient || !source.verdict->gradient->measured())
    return muted(source.status == Status::ok ? "connected" : "not measured");
  const trace::Stats& gradient = *source.verdict->gradient;
  if (gradient.non_finite()) return number(gradient.nans > 0 ? "NaN" : "infinite", alarm);
  if (is_known_scalar(gradient)) return number(trace::number_text(gradient.mean));
  return number(gradient.all_zero() ? "all zero" : "norm " + trace::number_text(gradient.norm));
}

SourceFacts StepSources::row(const StepSource& source) const {
  const trace::ValueId value = source.identity->value;
  SourceFacts facts{.name = source.name(),
                    .subject = {.value = value, .path = source.name()},
                    .type = trace_.values.contains(value) ? analysis::type_text(trace_, value) : "",
                    .status = status_span(source),
                    .gradient = gradient_span(source)};
  if (source.status == Status::non_finite) {
    facts.gradient_size = INFINITY;
  } else if (facts.gradient.kind == Span::Kind::number) {
    facts.gradient_size =
        source.verdict == nullptr ? source.norm.high : source.verdict->gradient.value_or(trace::Stats()).norm;
  }
  if (!has_updates_) return facts;
  const Reading update =
      source.part == nullptr ? Reading() : timeline_.update(source.part->sources, {shown_.step, shown_.step});
  facts.update = muted(reading_text(update, Measure::update));
  if (update.has_number()) {
    facts.update = number(facts.update.text);
    facts.update_size = update.high;
  }
  return facts;
}

SourceList StepSources::empty_list() const {
  SourceList list{.when = when(gradient_steps_)};
  if (query_ != nullptr && query_->error) {
    list.note = {words("The query raises "), code(query_->error->type), words(".")};
  } else if (shown_.graph != QueryId::none && query_ == nullptr &&
             std::all_of(sources_.begin(), sources_.end(),
                         [](const StepSource& source) { return source.status == Status::unknown; })) {
    list.note = {muted(fmt::format("No gradient of this line was kept in {}.", steps_text(period_)))};
  } else if (gradient_steps_.first != gradient_steps_.last) {
    list.note = {muted(fmt::format("Only the extremes of {} were kept.", steps_text(gradient_steps_)))};
  }
  return list;
}

FactSection StepSources::gradient_section(const StepSource& source, const trace::Contents* inspected) const {
  FactSection section{
      .title = "Gradient",
      .when = when(source.verdict == nullptr ? source.norm.steps : trace::Range{shown_.step, shown_.step})};
  if (query_ != nullptr && query_->error) {
    section.note = empty_list().note;
  } else if (source.norm.is(ReadingKind::frozen)) {
    section.note = {code("None"), words(": it is frozen.")};
  } else if (source.status == Status::none) {
    section.note = {code("None"), words(query_ != nullptr && query_->zero_filled
                                            ? ": nothing arrives, and the program gets zeros."
                                            : ": nothing arrives.")};
  } else if (source.verdict == nullptr && source.status != Status::unknown) {
    add_fact(section.facts, "Norm", reading_phrase(source.norm, Measure::gradient));
    section.note = {muted(source.norm.steps.first == source.norm.steps.last
                              ? "Only its norm was kept."
                              : "Only the least and the greatest norm of these steps were kept.")};
  } else if (source.verdict == nullptr || !source.verdict->gradient) {
    section.note = {muted("Not measured.")};
  } else if (!source.verdict->gradient->measured()) {
    section.note = {muted("One arrives, but its size was not measured.")};
  } else {
    const trace::Stats& gradient = *source.verdict->gradient;
    const trace::Shape& own_shape = trace_.values[source.verdict->value].shape;
    // A Jacobian is many backward passes, and what was fetched is only one of them.
    const bool is_jacobian = source.asked != nullptr && source.asked->gradient_shape != own_shape &&
                             source.asked->gradient_shape.size() > own_shape.size();
    const trace::Shape& shape = is_jacobian ? source.asked->gradient_shape : own_shape;
    if (is_jacobian) add_fact(section.facts, "Shape", {number(trace::shape_text(shape))});
    add_figures(section, trace_, gradient, false);
    const std::string caption = "gradient of " + source.name();
    if (inspected != nullptr && !is_jacobian) {
      add_contents(section, caption, Ink::gradient, shape, gradient, *inspected);
    } else if (source.asked != nullptr) {
      add_contents(section, caption, Ink::gradient, shape, gradient, {source.asked->elements});
    }
  }
  return section;
}

std::optional<FactSection> StepSources::update_section(const StepSource& source) const {
  if (!has_updates_ || source.variable == VariableId::none) return std::nullopt;
  FactSection section{.title = "Update", .when = when(period_)};
  if (!was_measured(source.update)) {
    const Reading reading = source.part == nullptr
                                ? Reading()
                                : timeline_.update(source.part->sources, {shown_.step, shown_.step});
    section.note = reading.is(ReadingKind::unmeasured) ? Phrase{muted("Not measured.")}
                                                       : reading_phrase(reading, Measure::update);
    return section;
  }
  const trace::VariableUpdate& update = *source.update;
  add_fact(section.facts, "Change", {number(trace::number_text(update.change))});
  if (update.change > 0 && update.weight > 0) {
    add_fact(section.facts, "Relative",
             {number(trace::number_text(update.change / update.weight)), words(" of the weight")});
  }
  if (update.change > 0) {
    add_fact(section.facts, "Direction",
             {words(update.descent > 0   ? "downhill, "
                    : update.descent < 0 ? "uphill, "
                                         : "sideways, "),
              words("cosine "), number(trace::number_text(update.descent))});
  }
  if (source.update_group != nullptr && source.update_group->rate)
    add_fact(section.facts, "Rate", {number(trace::number_text(*source.update_group->rate))});
  section.note = {
      muted(fmt::format("The root mean square over {}.", counted(update.elements, "sampled element")))};
  return section;
}

}  // namespace whygrad::graph::describing
