#pragma once

#include "importers/dsl/runtime/table.hpp"

// Python's own functions and classes.
namespace whygrad::dsl {

void add_basics(const Table& library);
void add_objects(const Table& library);
void add_descriptors(const Table& library);
void add_numbers(const Table& library);
void add_iteration(const Table& library);
void add_strings(const Table& library);
void add_collections(const Table& library);
void add_dict_views(const Table& library);
void add_math_module(const Table& library);

// `sorted`
Values sorted_values(Values values, const Value& key, bool reverse);
// `float(value)` and `int(value)`, which keep a tensor as the number's origin. `call` names the step.
Value python_float(const Value& value, std::string_view call);
Value python_int(const Value& value, std::string_view call);

}  // namespace whygrad::dsl
