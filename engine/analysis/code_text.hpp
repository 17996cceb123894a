#pragma once

#include <string>
#include <string_view>

#include "engine/trace/trace.hpp"

// The user's code and names, without what a formatter or a framework's counter may change.
namespace whygrad::analysis {

// The code at a location, or its line if the columns are unknown, without blanks, comments, line breaks,
// trailing commas and grouping brackets. A number stands by its value and a string by its length, which is
// all that a recorder keeps of it. Of a chain of calls only the last is left. Empty if the line was not kept.
std::string canonical_code(const trace::Trace& trace, const trace::Location& location);

// Of canonical code: `self.head` for `self.head(x)`.
std::string_view callee_of(std::string_view code);

// `dense/kernel` for `dense_3/kernel`. Keras numbers its layers in the order in which a program makes them.
std::string without_counters(std::string_view name);

}  // namespace whygrad::analysis
