#pragma once

#include "importers/dsl/runtime/value.hpp"

// Nested lists, tuples and dicts, as `tf.nest` sees them: dicts by sorted key, anything else a leaf.
namespace whygrad::dsl::nest {

bool is_nested(const Value& value);
Values sorted_keys(const Value& dict);
// One level down, in the order of flattening.
Values children(const Value& structure);
Values flatten(const Value& structure);
// `leaves` in the form of `structure`. Throws if their number differs.
Value pack(const Value& structure, const Values& leaves);
Value map(const Value& structure, const std::function<Value(const Value&)>& function);
// Maps several structures, at least one, into the form of the first. `function` gets a leaf from each.
Value combine(const Values& structures, const std::function<Value(const Values&)>& function);

}  // namespace whygrad::dsl::nest
