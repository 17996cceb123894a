#pragma once

#include <vector>

#include "engine/trace/stats.hpp"

class QWidget;

namespace whygrad::gui {

// A tensor's elements, with a column for each index of its last axis. `elements` may stop short of the end.
QWidget* make_tensor_table(const trace::Shape& shape, std::vector<double> elements);

}  // namespace whygrad::gui
