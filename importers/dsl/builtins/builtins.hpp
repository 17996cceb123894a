#pragma once

#include "importers/dsl/runtime/library.hpp"

// Python's own functions and classes.
namespace whygrad::dsl {

void add_basics(Library& library);
void add_numbers(Library& library);
void add_iteration(Library& library);
void add_strings(Library& library);
void add_collections(Library& library);
void add_math_module(Library& library);

// `sorted`
Values sorted_values(Values values, const Value& key, bool reverse);
// `float(value)` and `int(value)`, which keep a tensor as the number's origin. `call` names the step.
Value python_float(const Value& value, std::string_view call);
Value python_int(const Value& value, std::string_view call);

}  // namespace whygrad::dsl
