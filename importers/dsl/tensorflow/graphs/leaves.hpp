#pragma once

#include <functional>

#include "importers/dsl/runtime/value.hpp"

// Walks over what a step is given or gives: the nests of `tf.nest`, and the slices of an index.
namespace whygrad::dsl {

bool any_leaf(const Value& structure, const std::function<bool(const Value&)>& test);
void for_each_leaf(const Value& structure, const std::function<void(const Value&)>& visit);
// Copies every container.
Value map_leaves(const Value& structure, const std::function<Value(const Value&)>& change);

// Visits each leaf of `pattern` with what stands in its place in `actual`, until that gives false. Also false
// if `actual` lacks the pattern's containers.
bool zip_leaves(const Value& pattern, const Value& actual,
                const std::function<bool(const Value&, const Value&)>& visit);
// Maps the leaves of `pattern`, for which `zip_leaves` must hold.
Value zip_map(const Value& pattern, const Value& actual,
              const std::function<Value(const Value&, const Value&)>& change);
bool same_structure(const Value& a, const Value& b);

// A copy that the program's later changes to lists and arrays do not reach.
Value snapshot(const Value& structure);

// A call's arguments as one structure, and back.
Value packed_arguments(const Arguments& arguments);
Arguments unpacked_arguments(const Value& packed);

}  // namespace whygrad::dsl
