#pragma once

#include "engine/analysis/catalog.hpp"

// What keeps a source that ends the run without a gradient from being an alarm.
namespace whygrad::analysis {

extern const Exemption too_few_steps;
extern const Exemption branch_not_taken;
extern const Exemption carried_state;

inline constexpr Threshold steps_for_a_choice{
    "steps-for-a-choice", 100,
    "a layer may go uncalled for fewer steps where the program chooses among layers"};
inline constexpr Threshold chance_of_a_gap{"chance-of-a-gap", 0.01,
                                           "a layer that is no longer called may be skipped at random while "
                                           "that would end a run so at least this often"};
inline constexpr Threshold least_steps_cut{"least-steps-cut", 2,
                                           "a source that has had gradients may miss fewer steps at the end"};

}  // namespace whygrad::analysis
