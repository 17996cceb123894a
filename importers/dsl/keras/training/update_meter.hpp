#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/tensor/array.hpp"
#include "engine/trace/updates.hpp"

namespace whygrad::dsl::keras {

// Measures what one optimizer's steps do, on the same few elements of each variable as the recorders take.
class UpdateMeter {
 public:
  // Empty if some of those elements are not finite. The caller fills in `dtype` and `constrained`.
  std::optional<trace::VariableUpdate> measure(trace::VariableId variable, const tensor::Array& before,
                                               const tensor::Array& gradient, const tensor::Array& after);

 private:
  // A variable's elements before the first measured step, and before the latest.
  struct Earlier {
    std::vector<double> first;
    std::vector<double> previous;
  };

  std::map<trace::VariableId, Earlier> earlier_;
};

}  // namespace whygrad::dsl::keras
