#pragma once

#include <QSize>
#include <QStringList>
#include <optional>
#include <vector>

#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::gui {

// The command line of `whygrad gui`.
struct Arguments {
  QString input;
  QString screenshot;
  QString theme;
  QSize size;
  std::vector<trace::Shape> input_shapes;
  trace::Limits limits;
  QString later_input;      // to compare with `input`
  QStringList command;      // to record
  QStringList run_options;  // passed on to `whygrad run`
};

// Runs before there is a QApplication, which would abort without a display. Empty if all is said already.
// Throws InputError.
std::optional<Arguments> parse_arguments(int count, char** words);

}  // namespace whygrad::gui
