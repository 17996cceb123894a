#include "importers/dsl/runtime/nest.hpp"

#include <algorithm>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl::nest {
namespace {

void append_leaves(const Value& structure, Values& leaves) {
  if (!is_nested(structure)) return leaves.push_back(structure);
  const DepthGuard depth;
  for (const Value& child : children(structure)) append_leaves(child, leaves);
}

void require_same_count(std::size_t one, std::size_t other) {
  if (one == other) return;
  throw error("ValueError", "the structures differ: one has {} elements and the other {}", one, other);
}

Value of_same_class(const Value& structure, const Value& plain) {
  return structure.object()->has_program_class() ? call(type_of(structure), {plain}) : plain;
}

}  // namespace

bool is_nested(const Value& value) {
  return value.is(Kind::dict) || (value.is_sequence() && value.object()->class_path() != "tf.TensorShape");
}

Values sorted_keys(const Value& dict) {
  Values keys = dict_of(dict).keys();
  std::stable_sort(keys.begin(), keys.end(), less_than);
  return keys;
}

Values children(const Value& structure) {
  if (structure.is_sequence()) return structure.items();
  Values values;
  for (const Value& key : sorted_keys(structure)) values.push_back(dict_of(structure).get(key));
  return values;
}

Values flatten(const Value& structure) {
  Values leaves;
  append_leaves(structure, leaves);
  return leaves;
}

Value map(const Value& structure, const std::function<Value(const Value&)>& function) {
  if (!is_nested(structure)) return function(structure);
  const DepthGuard depth;
  if (structure.is(Kind::dict)) {
    Value result = make_dict();
    dict_of(result).update(structure);
    for (const Value& key : sorted_keys(result))
      dict_of(result).put(key, map(dict_of(result).get(key), function));
    return of_same_class(structure, result);
  }
  Values items = structure.items();
  for (Value& item : items) item = map(item, function);
  if (const auto* named = structure.as<NamedTuple>()) return named->with_items(std::move(items));
  return of_same_class(structure, make<Sequence>(structure.kind(), std::move(items)));
}

Value pack(const Value& structure, const Values& leaves) {
  require_same_count(flatten(structure).size(), leaves.size());
  std::size_t next = 0;
  return map(structure, [&](const Value&) { return leaves[next++]; });
}

Value combine(const Values& structures, const std::function<Value(const Values&)>& function) {
  std::vector<Values> columns(flatten(structures.front()).size());
  for (const Value& structure : structures) {
    const Values leaves = flatten(structure);
    require_same_count(columns.size(), leaves.size());
    for (std::size_t index = 0; index < leaves.size(); ++index) columns[index].push_back(leaves[index]);
  }
  Values results;
  for (const Values& column : columns) results.push_back(function(column));
  return pack(structures.front(), results);
}

}  // namespace whygrad::dsl::nest
