#include "viz/graph/draw/wire_captions.hpp"

#include "engine/analysis/names.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/phrases.hpp"

namespace whygrad::graph {

WireGradient wire_gradient(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers) {
  const Link& link = *wire.bundle.link;
  const analysis::Crossing crossing = numbers.crossing(link);
  if (crossing.kind != analysis::Crossing::Kind::gradient) return {};
  if (wire.bundle.gradients == 1) return {crossing.gradient};
  if (!wire.bundle.has_several_values && wire.bundle.gradients == graph.boxes[link.from].gradient_uses) {
    if (const auto whole = numbers.gradient(link.value)) return {*whole};
  }
  return {crossing.gradient, true};
}

std::string wire_label(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers) {
  const WireGradient gradient = wire_gradient(graph, wire, numbers);
  if (!gradient.stats.measured()) return "";
  if (!gradient.bound || gradient.stats.non_finite() || gradient.stats.norm == 0)
    return gradient_text(gradient.stats);
  return "∇ ≤" + trace::number_text(gradient.stats.norm);
}

std::string wire_tooltip(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers) {
  const Link& link = *wire.bundle.link;
  const analysis::Crossing crossing = numbers.crossing(link);
  std::string text = joined(box_title(graph, link.from), analysis::type_text(graph.trace, link.value)) + "\n";
  if (wire.bundle.count > 1) text += counted(wire.bundle.count, "use") + "\n";
  switch (crossing.kind) {
    case analysis::Crossing::Kind::gradient: {
      const WireGradient gradient = wire_gradient(graph, wire, numbers);
      if (!gradient.stats.measured()) return text + "gradient: not measured in " + numbers.steps_text();
      return text + (gradient.bound ? "largest gradient: " : "gradient: ") +
             stats_text(graph.trace, gradient.stats);
    }
    case analysis::Crossing::Kind::cut:
      return text +
             joined("the gradient stops here", crossing.cut ? analysis::rule_name(*crossing.cut) : "", ": ");
    case analysis::Crossing::Kind::shape:
      return text + "only its shape is read";
    default:
      return text + "carries data only";
  }
}

}  // namespace whygrad::graph
