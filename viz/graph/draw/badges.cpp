#include "viz/graph/draw/badges.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/phrases.hpp"

namespace whygrad::graph {
namespace {

using analysis::ReadingKind;
using analysis::Status;

// The room that badges keep, by the widest that they may read.
constexpr std::string_view widest_number = "∇ -0.000123";
constexpr std::string_view widest_range = "∇w 1.2e-5–4.6e-5";
constexpr std::string_view partial_suffix = " partial";

class BadgeWriter {
 public:
  BadgeWriter(const BoxGraph& graph, const StepNumbers& numbers, const RunExtent& run)
      : graph_(graph), numbers_(numbers), run_(run) {}

  Badge of_box(BoxId id) const {
    const Box& box = graph_.boxes[id];
    if (box.result == trace::ValueId::none) return {};
    const trace::Stats value = numbers_.value(box.result);
    Badge badge = box.source != nullptr ? of_source(id) : box.target ? of_target(box.result) : Badge();
    if (box.source == nullptr && run_.has_non_finite_value && !is_literal(graph_, id)) {
      const bool floating = graph_.trace.values[box.result].domain == trace::Domain::floating;
      badge.room = std::max(badge.room, floating ? columns("has NaN") : 0);
      if (value.non_finite()) {
        badge.text = value.nans > 0 ? "has NaN" : "has inf";
        badge.ink = Ink::non_finite;
      }
    }
    if (const std::string measured = stats_text(graph_.trace, value); !measured.empty()) {
      badge.tooltip = joined("value: " + measured, badge.tooltip, "\n");
    } else if (numbers_.step().borrows_graph() && !box.target) {
      badge.tooltip = joined("value: not measured in " + numbers_.steps_text(), badge.tooltip, "\n");
    }
    if (box.source == nullptr) badge.tooltip = joined(badge.tooltip, inner_gradient_line(id), "\n");
    return badge;
  }

  // The worst that some of them have, or else their norm.
  Badge of_weights(const std::vector<BoxId>& leaves) const {
    std::map<Status, std::size_t> tally;
    std::size_t sources = 0;
    double low = 0;
    double high = 0;
    bool partly_finite = false;  // in some steps of a span
    for (BoxId leaf : leaves) {
      if (graph_.boxes[leaf].source == nullptr) continue;
      const SourceNumber number = numbers_.source(leaf);
      ++sources;
      ++tally[number.norm.is(ReadingKind::unmeasured) ? Status::unknown : number.status];
      if (!number.norm.has_number()) continue;
      partly_finite |= number.status == Status::non_finite;
      low = std::hypot(low, number.norm.low);
      high = std::hypot(high, number.norm.high);
    }
    if (sources == 0) return {};

    Badge badge{
        .text = "∇w " + extremes_text(low, high), .ink = Ink::gradient, .conventions = {Convention::weights}};
    if (low != high) badge.conventions.push_back(Convention::range);
    badge.tooltip = counted(sources, "weight");
    if (high > 0) {
      const bool all_known = tally[Status::unknown] + tally[Status::non_finite] == 0;
      badge.tooltip += fmt::format(", whose {}gradients have norm {}", all_known ? "" : "known ",
                                   extremes_text(low, high));
    }
    for (const auto& [status, word] :
         {std::pair(Status::non_finite, "NaN/inf"), std::pair(Status::none, "None"),
          std::pair(Status::zero, "zero"), std::pair(Status::unknown, "unknown")}) {
      if (tally[status] == 0) continue;
      const bool all = tally[status] == sources;
      badge.text = all && status == Status::unknown ? "∇ not measured"
                   : all                            ? fmt::format("∇ {}", word)
                         : fmt::format("∇ {} {}/{}", word, tally[status], sources);
      if (status == Status::non_finite && partly_finite) badge.text = "∇ some NaN/inf";
      colour(badge, status);
      break;
    }
    badge.room = room(badge, std::max(number_room() + 1, columns(fmt::format("∇ NaN/inf {0}/{0}", sources))));
    return badge;
  }

  std::string inner_gradient_line(BoxId box, std::string_view of = "gradient") const {
    if (const auto gradient = numbers_.gradient(graph_.boxes[box].result)) {
      if (gradient->measured()) return fmt::format("{}: {}", of, gradient_line(*gradient));
      return fmt::format("{}: not measured in {}", of, numbers_.steps_text());
    }
    return numbers_.starved(box) ? "gets no gradient" : "";
  }

 private:
  int number_room() const { return columns(graph_.trace.run.recorded ? widest_range : widest_number); }
  int room(const Badge& badge, int widest) const {
    return run_.has_several_steps ? widest : columns(badge.text);
  }

  std::string gradient_line(const trace::Stats& gradient) const {
    if (gradient.size != 1 || gradient.non_finite()) return stats_text(graph_.trace, gradient);
    return is_known_scalar(gradient) ? trace::number_text(gradient.mean)
                                     : "norm " + trace::number_text(gradient.norm);
  }

  void colour(Badge& badge, Status status) const {
    const auto set = [&](Ink ink, Convention convention) {
      badge.ink = ink;
      badge.conventions = {convention};
    };
    switch (status) {
      case Status::none:  // to a probe it is an answer like any other
        return set(graph_.is_probe() ? Ink::text : Ink::error, Convention::none);
      case Status::zero:
        return set(Ink::warning, Convention::zero);
      case Status::non_finite:
        return set(Ink::non_finite, Convention::non_finite);
      case Status::unknown:
        return set(Ink::muted_text, Convention::unmeasured);
      default:
        badge.ink = status == Status::partial && !graph_.is_probe() ? Ink::warning : Ink::gradient;
    }
  }

  Badge of_source(BoxId box) const {
    const SourceNumber number = numbers_.source(box);
    const analysis::Reading& norm = number.norm;
    Badge badge;
    colour(badge, norm.is(ReadingKind::unmeasured) ? Status::unknown : number.status);
    if (number.status == Status::none) {
      badge.text = "∇ None";
      badge.tooltip = "gets no gradient";
    } else if (norm.is(ReadingKind::unmeasured)) {
      badge.text = "∇ not measured";
      badge.tooltip = "gradient: not measured in " + numbers_.steps_text();
    } else if (number.stats) {
      badge.text = gradient_text(*number.stats);
      badge.tooltip = "gradient: " + gradient_line(*number.stats);
      if (number.status == Status::ok && is_known_scalar(*number.stats))
        badge.conventions = {Convention::scalar};
    } else {
      badge.text = span_badge(box, number);
      badge.tooltip = fmt::format("gradient's norm in {}: {}", analysis::steps_text(norm.steps),
                                  analysis::reading_text(norm, analysis::Measure::gradient));
      if (number.status == Status::ok && norm.low != norm.high) badge.conventions = {Convention::range};
    }
    if (number.status == Status::partial) badge.text += partial_suffix;
    const bool ever_partial = run_.partial_sources.contains(graph_.boxes[box].source->name);
    badge.room = room(badge, number_room() + (ever_partial ? columns(partial_suffix) : 0));
    return badge;
  }

  // History keeps only norms, so a scalar's sign is not known.
  std::string span_badge(BoxId box, const SourceNumber& number) const {
    if (number.status == Status::zero) return "∇ 0";
    if (number.status == Status::non_finite) return number.norm.has_number() ? "∇ some NaN/inf" : "∇ NaN/inf";
    const trace::Shape& shape = graph_.trace.values[graph_.boxes[box].result].shape;
    const bool scalar =
        std::all_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent == 1; });
    return (scalar ? "|∇| " : "∇ ") + extremes_text(number.norm.low, number.norm.high);
  }

  Badge of_target(trace::ValueId target) const {
    Badge badge{.text = "target"};
    const trace::Stats value = numbers_.value(target);
    if (value.size == 1) badge.text = "= " + stats_text(graph_.trace, value);
    if (numbers_.step().borrows_graph()) {
      const analysis::Reading loss = numbers_.loss();
      if (loss.has(ReadingKind::non_finite)) {
        badge = {.text = loss.is(ReadingKind::non_finite) ? "= NaN/inf" : "some NaN/inf",
                 .ink = Ink::non_finite};
      } else if (loss.has_number()) {
        badge.text = "= " + extremes_text(loss.low, loss.high);
        if (loss.low != loss.high) badge.conventions = {Convention::range};
      }
      badge.tooltip = loss.is(ReadingKind::unmeasured)
                          ? "value: not measured in " + numbers_.steps_text()
                          : fmt::format("value in {}: {}", analysis::steps_text(loss.steps),
                                        analysis::reading_text(loss, analysis::Measure::loss));
    }
    badge.room = room(badge, number_room());
    return badge;
  }

  const BoxGraph& graph_;
  const StepNumbers& numbers_;
  const RunExtent& run_;
};

}  // namespace

Badge card_badge(const Outline& outline, const Card& card, const StepNumbers& numbers, const RunExtent& run) {
  const BadgeWriter writer(outline.graph, numbers, run);
  if (card.kind == CardKind::box) return writer.of_box(card.member.first);
  if (card.kind == CardKind::echo) return {.tooltip = writer.of_box(card.member.first).tooltip};
  std::vector<BoxId> weights = card.hidden_leaves;
  weights.insert(weights.end(), card.shown_weights.begin(), card.shown_weights.end());
  Badge badge = writer.of_weights(weights);
  if (card.kind == CardKind::group &&
      outline.value_of(card.member) == outline.graph.boxes[card.member.result].result &&
      !numbers.starved(card.member.result)) {
    badge.tooltip =
        joined(badge.tooltip, writer.inner_gradient_line(card.member.result, "gradient of its output"), "\n");
  }
  return badge;
}

bool is_literal(const BoxGraph& graph, BoxId id) {
  const Box& box = graph.boxes[id];
  if (!box.leaf || box.source != nullptr || box.target || box.result == trace::ValueId::none) return false;
  const trace::Value& value = graph.trace.values[box.result];
  return value.name == trace::Symbol::empty && value.variable == trace::VariableId::none &&
         value.shape.empty() && value.stats.size == 1 &&
         (value.domain == trace::Domain::floating || value.domain == trace::Domain::integer);
}

std::string literal_text(const BoxGraph& graph, BoxId box, const StepNumbers& numbers) {
  const trace::ValueId literal = graph.boxes[box].result;
  const trace::Stats value = numbers.value(literal);
  if (!value.measured()) return "number";  // it may be a weight that a schedule changes
  // A recorder may have rounded an integer of several digits.
  const bool whole = graph.trace.values[literal].domain == trace::Domain::integer &&
                     (!graph.trace.run.recorded || std::abs(value.mean) < 10);
  return whole ? fmt::format("{:.0f}", value.mean) : stats_text(graph.trace, value);
}

}  // namespace whygrad::graph
