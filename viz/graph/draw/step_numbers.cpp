#include "viz/graph/draw/step_numbers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/views/finding_steps.hpp"
#include "viz/graph/phrases.hpp"

namespace whygrad::graph {
namespace {

using analysis::Reading;
using analysis::Status;

SourceNumber number_of(const analysis::SourceVerdict& source, std::int64_t step) {
  const std::optional<trace::Stats> stats = source.status == Status::none ? std::nullopt : source.gradient;
  return {source.status, stats, Reading::of_norm(stats, step)};
}

std::string span_text(trace::Range steps) {
  return steps.first == steps.last ? fmt::format("step {}", steps.first)
                                   : fmt::format("steps {}–{}", steps.first, steps.last);
}

}  // namespace

StepNumbers::StepNumbers(const BoxGraph& graph, const ShownStep& shown, const analysis::Timeline& timeline)
    : graph_(graph), shown_(shown), timeline_(timeline) {
  if (!shown.borrows_graph()) return;
  sources_.emplace(graph.examination, timeline, shown);
  routes_hold_ = same_sources_are_reached();
}

bool StepNumbers::same_sources_are_reached() const {
  for (BoxId box = 0; box < graph_.boxes.size(); ++box) {
    const analysis::SourceVerdict* then = graph_.boxes[box].source;
    if (then == nullptr) continue;
    const Status now = source(box).status;
    if (now != Status::unknown && (now == Status::none) != (then->status == Status::none)) return false;
  }
  return true;
}

SourceNumber StepNumbers::source(BoxId box) const {
  const analysis::SourceVerdict& drawn = *graph_.boxes[box].source;
  if (!sources_) return number_of(drawn, shown_.step);
  const StepSource& now = *sources_->find(drawn.value);
  return now.verdict != nullptr ? number_of(*now.verdict, shown_.step)
                                : SourceNumber{now.status, std::nullopt, now.norm};
}

trace::Stats StepNumbers::value(trace::ValueId value) const {
  return shown_.borrows_graph() || value == trace::ValueId::none ? trace::Stats()
                                                                 : graph_.trace.values[value].stats;
}

std::optional<trace::Stats> StepNumbers::gradient(trace::ValueId value) const {
  if (!graph_.gradients || value == trace::ValueId::none) return std::nullopt;
  const std::optional<trace::Stats> arrived = graph_.gradients->gradient(value);
  if (!shown_.borrows_graph()) return arrived;
  return arrived || !routes_hold_ ? std::optional(trace::Stats()) : std::nullopt;
}

Reading StepNumbers::loss() const { return timeline_.loss({shown_.step, shown_.step}); }

analysis::Crossing StepNumbers::crossing(const Link& link) const {
  using Kind = analysis::Crossing::Kind;
  if (!shown_.borrows_graph()) return link.crossing;
  const bool may_carry =
      link.crossing.kind == Kind::cut || (link.crossing.kind == Kind::data && graph_.starved(link.from));
  if (may_carry && !routes_hold_) return {.kind = Kind::gradient};
  return {.kind = link.crossing.kind, .cut = link.crossing.cut};
}

bool StepNumbers::starved(BoxId box) const { return routes_hold_ && graph_.starved(box); }

bool StepNumbers::holds(std::size_t finding) const {
  const auto [known, is_new] = holding_.try_emplace(finding);
  if (is_new) {
    known->second = analysis::holds_at(graph_.examination, graph_.examination.diagnosis.findings[finding],
                                       shown_.graph, shown_.step);
  }
  return known->second;
}

std::optional<Mark> StepNumbers::shown(const Mark& mark) const {
  if (mark.stand_in && !shown_.borrows_graph()) return std::nullopt;
  if (mark.finding && holds(*mark.finding)) return mark;
  return !mark.primary && routes_hold_ ? std::optional(Mark{.rule = mark.rule}) : std::nullopt;
}

trace::Range StepNumbers::period() const {
  return sources_ ? sources_->period() : trace::Range{shown_.step, shown_.step};
}

std::string StepNumbers::steps_text() const { return span_text(period()); }

std::string StepNumbers::remark() const {
  if (shown_.graph == trace::QueryId::none) return "";
  const trace::Query& drawn = graph_.trace.queries[shown_.graph];
  if (graph_.is_probe())
    return drawn.measured ? "" : "a recording tells where a gradient would flow, but not its size";
  const trace::Range steps = period();
  const std::string watched = steps_text() + (steps.first == steps.last ? " was" : " were") + " only watched";
  if (drawn.targets.empty()) return watched + ", and no step of this line has a graph";
  if (!shown_.borrows_graph())
    return was_rebuilt(graph_.trace, shown_.graph) ? watched + ": its ops were rebuilt afterwards" : "";

  const auto is_measured = [](const StepSource& source) { return source.status != Status::unknown; };
  const bool known = shown_.query != trace::QueryId::none || shown_.span != nullptr;
  std::string remark =
      fmt::format("{}: the graph is that of step {}",
                  known ? watched : "nothing of this line was kept in " + steps_text(), drawn.step);
  if (timeline_.has_totals && std::ranges::any_of(sources_->all(), is_measured))
    remark += "; sources show all of .grad, not one pass's share";
  return joined(remark, ranges_remark(), "; ");
}

// Empty where they cover just the steps that the remark begins with.
std::string StepNumbers::ranges_remark() const {
  const trace::Range of_gradients = sources_->gradient_steps();
  const Reading target = loss();
  const std::string of_loss =
      target.has_number() && target.steps != of_gradients ? span_text(target.steps) : "";
  if (of_gradients == period()) return of_loss.empty() ? "" : "the loss's range covers " + of_loss;
  return "ranges cover " + span_text(of_gradients) + (of_loss.empty() ? "" : ", the loss's " + of_loss);
}

}  // namespace whygrad::graph
