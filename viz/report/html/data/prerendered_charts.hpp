#pragma once

#include <vector>

#include "viz/report/html/data/prerendered_line.hpp"

namespace whygrad::report {

// The charts over the whole run of one line. They are stored without a step or a selection, which the script
// draws on top.
class PrerenderedCharts {
 public:
  PrerenderedCharts(const trace::Trace& trace, const PrerenderedLine& line, Pool& pool, const Budget& budget)
      : trace_(trace), line_(line), pool_(pool), budget_(budget) {}

  // That of the whole model, then those of its modules from the outside in.
  void draw_timelines();
  void draw_histories();

  Ref pack() const;

 private:
  const trace::Trace& trace_;
  const PrerenderedLine& line_;
  Pool& pool_;
  const Budget& budget_;
  std::vector<Ref> timelines_;
  std::vector<Ref> histories_;
};

}  // namespace whygrad::report
