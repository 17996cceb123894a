#pragma once

#include <string>
#include <vector>

#include "viz/graph/draw/run_extent.hpp"
#include "viz/graph/draw/step_numbers.hpp"
#include "viz/graph/fold/diagram.hpp"

// What a card says of the step in sight.
namespace whygrad::graph {

struct Badge {
  std::string text;  // `∇ 0.25`, `∇ None 2/4`, `= 1.01`, `has NaN`
  Ink ink = Ink::muted_text;
  int room = 0;  // in columns: enough for what any step has to say here
  std::vector<Convention> conventions;
  std::string tooltip;  // further lines
};

Badge card_badge(const Outline& outline, const Card& card, const StepNumbers& numbers, const RunExtent& run);

// A number that the user's code did not name is best known by its value.
bool is_literal(const BoxGraph& graph, BoxId box);
std::string literal_text(const BoxGraph& graph, BoxId box, const StepNumbers& numbers);

}  // namespace whygrad::graph
