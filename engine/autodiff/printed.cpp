#include "engine/autodiff/printed.hpp"

#include "engine/autodiff/long_run/scalar_reads.hpp"
#include "engine/autodiff/run_state.hpp"
#include "engine/trace/objective.hpp"

namespace whygrad::autodiff {

void note_printed(const Tensor& x) {
  if (x.size() != 1 || x.home() != Home::framework) return;
  RunState& run = RunState::current();
  if (run.runs_unseen()) run.scalar_reads->read(x);
  if (x.id() == trace::ValueId::none) return;
  std::vector<trace::ValueId>& printed = run.trace.objective->printed;
  if (run.traced() && (printed.empty() || printed.back() != x.id())) printed.push_back(x.id());
}

}  // namespace whygrad::autodiff
