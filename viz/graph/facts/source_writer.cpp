#include "viz/graph/facts/source_writer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/trace/gradient_use.hpp"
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
using analysis::Status;
using analysis::steps_text;
using trace::QueryId;
using trace::VariableId;

Tone tone_of(Status status) {
  if (status == Status::ok) return Tone::good;
  if (status == Status::unknown) return Tone::muted;
  return status == Status::none || status == Status::non_finite ? Tone::error : Tone::warning;
}

}  // namespace

SourceWriter::SourceWriter(const analysis::Examination& examination, const analysis::Timeline& timeline,
                           const ShownStep& shown, const StepSources& sources)
    : trace_(*examination.trace),
      timeline_(timeline),
      sources_(sources),
      shown_(shown),
      query_(shown.query == QueryId::none ? nullptr : &trace_.queries[shown.query]),
      is_probe_(query_ != nullptr && query_->kind == trace::QueryKind::probe),
      objections_(examination, shown.graph, shown.step) {
  read_updates();
}

void SourceWriter::read_updates() {
  for (const trace::Update& step : trace_.updates->steps) {
    if (step.step != shown_.step) continue;
    for (const trace::UpdateGroup& group : step.groups) {
      for (const trace::VariableUpdate& update : group.variables)
        updates_[update.variable] = {&update, group.rate};
    }
    for (const trace::VariableUpdate& update : step.working_copies)
      updates_[update.variable].update = &update;
  }
}

std::string SourceWriter::when(trace::Range steps) const {
  return has_several_steps() ? steps_text(steps) : "";
}

Reading SourceWriter::relative_update(const StepSource& source) const {
  return timeline_.update(source.part->sources, {shown_.step, shown_.step});
}

// Empty where `.grad` is just what the pass sent.
std::optional<double> SourceWriter::total_after_pass(const StepSource& source) const {
  for (const trace::GradientTotals& totals : trace_.gradient_use->totals) {
    if (totals.query != shown_.query) continue;
    const auto at = std::ranges::find(totals.variables, source.variable) - totals.variables.begin();
    if (at < std::ssize(totals.norms)) return totals.norms[at];
  }
  return std::nullopt;
}

Span SourceWriter::status_span(const StepSource& source) const {
  // A query that raised gave nothing, even to a source that it would have reached.
  if (source.status == Status::ok && raised()) return muted("no answer");
  if (source.norm.is(ReadingKind::frozen)) return muted("frozen");
  const std::string_view objection = objections_.against(*source.identity);
  const bool is_objected = source.status == Status::ok && !objection.empty();
  // A probe is a question, and no answer to it is a fault of the model.
  const Tone tone = is_probe_ ? Tone::plain : is_objected ? Tone::warning : tone_of(source.status);
  return words(std::string(is_objected ? objection : to_string(source.status)), tone);
}

Span SourceWriter::gradient_span(const StepSource& source) const {
  if (raised()) return muted("no answer");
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

SourceFacts SourceWriter::row(const StepSource& source) const {
  const trace::ValueId value = source.identity->value;
  SourceFacts facts{.name = source.name(),
                    .subject = {.value = value, .path = source.part->path},
                    .type = trace_.values.contains(value) ? analysis::type_text(trace_, value) : "",
                    .status = status_span(source),
                    .gradient = gradient_span(source)};
  if (source.status == Status::non_finite) {
    facts.gradient_size = INFINITY;
  } else if (facts.gradient.kind == Span::Kind::number) {
    facts.gradient_size =
        source.verdict == nullptr ? source.norm.high : source.verdict->gradient.value_or(trace::Stats()).norm;
  }
  if (!has_updates()) return facts;
  const Reading update = relative_update(source);
  facts.update = muted(reading_text(update, Measure::update));
  if (update.has_number()) {
    facts.update = number(facts.update.text);
    facts.update_size = update.high;
  }
  return facts;
}

SourceList SourceWriter::empty_list() const {
  const trace::Range steps = sources_.gradient_steps();
  SourceList list{.when = when(steps)};
  if (raised()) {
    list.note = {words("The query raises "), code(query_->error->type), words(".")};
  } else if (shown_.graph != QueryId::none && query_ == nullptr &&
             std::all_of(sources_.all().begin(), sources_.all().end(),
                         [](const StepSource& source) { return source.status == Status::unknown; })) {
    list.note = {
        muted(fmt::format("No gradient of this line was kept in {}.", steps_text(sources_.period())))};
  } else if (steps.first != steps.last) {
    list.note = {muted(fmt::format("Only the extremes of {} were kept.", steps_text(steps)))};
  }
  return list;
}

FactSection SourceWriter::gradient_section(const StepSource& source, const trace::Contents* inspected) const {
  FactSection section{
      .title = "Gradient",
      .when = when(source.verdict == nullptr ? source.norm.steps : trace::Range{shown_.step, shown_.step})};
  if (raised()) {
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
    if (const std::optional<double> total = total_after_pass(source))
      add_fact(section.facts, "In .grad",
               {words("norm "), number(trace::number_text(*total)), words(" after this pass")});
    const std::string caption = "gradient of " + source.name();
    if (inspected != nullptr && !is_jacobian) {
      add_contents(section, caption, Ink::gradient, shape, gradient, *inspected);
    } else if (source.asked != nullptr) {
      add_contents(section, caption, Ink::gradient, shape, gradient, {source.asked->elements});
    }
  }
  return section;
}

std::optional<FactSection> SourceWriter::update_section(const StepSource& source) const {
  if (!has_updates() || source.variable == VariableId::none) return std::nullopt;
  FactSection section{.title = "Update", .when = when(sources_.period())};
  const auto measured = updates_.find(source.variable);
  // An update is measured on the sampled elements that had a gradient.
  if (measured == updates_.end() || measured->second.update->elements == 0) {
    const Reading reading = relative_update(source);
    section.note = reading.is(ReadingKind::unmeasured) ? Phrase{muted("Not measured.")}
                                                       : reading_phrase(reading, Measure::update);
    return section;
  }
  const trace::VariableUpdate& update = *measured->second.update;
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
  if (const std::optional<double>& rate = measured->second.rate)
    add_fact(section.facts, "Rate", {number(trace::number_text(*rate))});
  section.note = {
      muted(fmt::format("The root mean square over {}.", counted(update.elements, "sampled element")))};
  return section;
}

}  // namespace whygrad::graph::describing
