#include "engine/analysis/dialects/variable_code.hpp"

namespace whygrad::analysis {

const VariableCode& variable_code(const trace::Trace& trace) {
  static constexpr VariableCode by_dialect[] = {
      {.add = "$0.assign_add($1)",
       .subtract = "$0.assign_sub($1)",
       .multiply = "",
       .assign = "$0.assign($1)",
       .unrecorded = "",
       .clear_gradient = "",
       .snapshot = "$tensorflow.identity($0)"},
      {.add = "$0 += $1",
       .subtract = "$0 -= $1",
       .multiply = "$0 *= $1",
       .assign = "$0.copy_($1)",
       .unrecorded = "with $torch.no_grad():",
       .clear_gradient = "$0.grad = None",
       .snapshot = "$0.detach().clone()"},
  };
  return by_dialect[trace::row(trace.run.dialect)];
}

}  // namespace whygrad::analysis
