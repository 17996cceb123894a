#include "importers/dsl/tensorflow/graphs/leaves.hpp"

#include <algorithm>

#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

const Slice* slice_in(const Value& value) { return value.is(Kind::other) ? value.as<Slice>() : nullptr; }

}  // namespace

bool any_leaf(const Value& structure, const std::function<bool(const Value&)>& test) {
  if (const Slice* slice = slice_in(structure))
    return test(slice->start) || test(slice->stop) || test(slice->step);
  if (!nest::is_nested(structure)) return test(structure);
  const DepthGuard depth;
  const Values values = structure.is(Kind::dict) ? dict_of(structure).values() : Values();
  const Values& children = structure.is(Kind::dict) ? values : structure.items();
  return std::any_of(children.begin(), children.end(),
                     [&](const Value& child) { return any_leaf(child, test); });
}

void for_each_leaf(const Value& structure, const std::function<void(const Value&)>& visit) {
  any_leaf(structure, [&](const Value& leaf) {
    visit(leaf);
    return false;
  });
}

Value map_leaves(const Value& structure, const std::function<Value(const Value&)>& change) {
  return nest::map(structure, [&](const Value& leaf) {
    const Slice* slice = slice_in(leaf);
    if (slice == nullptr) return change(leaf);
    Value start = change(slice->start);
    Value stop = change(slice->stop);
    return make<Slice>(std::move(start), std::move(stop), change(slice->step));
  });
}

bool zip_leaves(const Value& pattern, const Value& actual,
                const std::function<bool(const Value&, const Value&)>& visit) {
  if (!nest::is_nested(pattern)) return visit(pattern, actual);
  if (!nest::is_nested(actual) || pattern.is(Kind::dict) != actual.is(Kind::dict) ||
      pattern.object()->length() != actual.object()->length())
    return false;
  const DepthGuard depth;
  if (pattern.is_sequence()) {
    return std::equal(pattern.items().begin(), pattern.items().end(), actual.items().begin(),
                      [&](const Value& a, const Value& b) { return zip_leaves(a, b, visit); });
  }
  const Values keys = nest::sorted_keys(pattern);
  return std::all_of(keys.begin(), keys.end(), [&](const Value& key) {
    const Value counterpart = dict_of(actual).get(key);
    return counterpart.is_set() && zip_leaves(dict_of(pattern).get(key), counterpart, visit);
  });
}

Value zip_map(const Value& pattern, const Value& actual,
              const std::function<Value(const Value&, const Value&)>& change) {
  Values changed;
  zip_leaves(pattern, actual, [&](const Value& a, const Value& b) {
    changed.push_back(change(a, b));
    return true;
  });
  return nest::pack(pattern, changed);
}

bool same_structure(const Value& a, const Value& b) {
  return zip_leaves(a, b, [](const Value&, const Value& leaf) { return !nest::is_nested(leaf); });
}

Value snapshot(const Value& structure) {
  return map_leaves(structure,
                    [](const Value& leaf) { return leaf.is(Kind::array) ? Value(leaf.tensor()) : leaf; });
}

Value packed_arguments(const Arguments& arguments) {
  return make_tuple({make_tuple(arguments.positional), make_dict(arguments.keywords)});
}

Arguments unpacked_arguments(const Value& packed) {
  Arguments arguments{packed.items()[0].items()};
  const Dict& keywords = dict_of(packed.items()[1]);
  for (const Value& key : keywords.keys()) arguments.keywords.push_back({key.text(), keywords.get(key)});
  return arguments;
}

}  // namespace whygrad::dsl
