#pragma once

#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::report {

struct WantedInspection {
  trace::QueryId query = trace::QueryId::none;
  std::vector<trace::ValueId> values;
};

// The tensors whose histograms the HTML report would show, if Evidence::inspections held them: those of the
// first view and of the groups in it.
WantedInspection wanted_inspection(const analysis::Examination& examination);

}  // namespace whygrad::report
