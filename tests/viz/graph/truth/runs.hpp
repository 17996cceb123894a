#pragma once

#include <random>
#include <string>

#include "engine/analysis/diagnosis.hpp"

// The runs that the property tests look at.
namespace whygrad::graph::truth {

// Unlike the standard distributions, this gives the same numbers with every library.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : generator_(seed) {}

  std::size_t below(std::size_t count) { return generator_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 generator_;
};

// A small training program in the DSL, with layers, functions, loops, scalars and perhaps faults, some of
// which begin or end in mid-run.
std::string generated_model(Dice& dice);

// What a recorder would have kept of an engine run: the ops of a few steps, the sources' gradients of some
// more, and spans of history.
analysis::Examination thinned(const analysis::Examination& whole);

}  // namespace whygrad::graph::truth
