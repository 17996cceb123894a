#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/trace.hpp"

// The user's code and names, without what a formatter or a framework's counter may change.
namespace whygrad::analysis {

// The code at a location, or its line if the columns are unknown, without blanks, comments, line breaks,
// trailing commas and grouping brackets. A number stands by its value and a string by its length, which is
// all that a recorder keeps of it. Of a chain of calls only the last is left. Empty if the line was not kept.
std::string canonical_code(const trace::Trace& trace, const trace::Location& location);

// The names, numbers and signs of the same code. Strings and comments are left out.
std::vector<std::string> code_tokens(const trace::Trace& trace, const trace::Location& location);
bool is_name(std::string_view token);
bool has_literal_zero(const trace::Trace& trace, const trace::Location& location);

// The code of the first or the second factor in `a * b`, `a @ b` or `f(a, b)`. Empty for any other code.
std::string_view factor_code(std::string_view product, std::size_t position);

// Of canonical code: `self.head` for `self.head(x)`.
std::string_view callee_of(std::string_view code);

// `dense/kernel` for `dense_3/kernel`. Keras numbers its layers in the order in which a program makes them.
std::string without_counters(std::string_view name);

}  // namespace whygrad::analysis
