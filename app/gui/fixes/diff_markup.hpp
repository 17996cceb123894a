#pragma once

#include <QString>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::gui {

enum class DiffDetail : std::uint8_t {
  brief,  // the first changed lines alone, for a narrow pane
  full,   // all of them, with their numbers and the lines around them that the trace has
};

// Rich text that shows the hunks of a fix, and marks what changes within a line.
QString diff_markup(const trace::Trace& trace, const std::vector<edits::Hunk>& hunks, DiffDetail detail);

}  // namespace whygrad::gui
