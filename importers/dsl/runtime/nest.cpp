#include "importers/dsl/runtime/nest.hpp"

#include <algorithm>

#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl::nest {
namespace {

void append_leaves(const Value& structure, Values& leaves) {
  if (!is_nested(structure)) return leaves.push_back(structure);
  const DepthGuard depth;
  for (const Value& child : children(structure)) append_leaves(child, leaves);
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
    return result;
  }
  Values items = structure.items();
  for (Value& item : items) item = map(item, function);
  if (const auto* named = structure.as<NamedTuple>())
    return make_named_tuple(named->name, named->fields, std::move(items));
  return make<Sequence>(structure.kind(), std::move(items));
}

Value pack(const Value& structure, const Values& leaves) {
  const std::size_t wanted = flatten(structure).size();
  if (wanted != leaves.size()) {
    throw error("ValueError", "the structures differ: one has {} elements and the other {}", wanted,
                leaves.size());
  }
  std::size_t next = 0;
  return map(structure, [&](const Value&) { return leaves[next++]; });
}

}  // namespace whygrad::dsl::nest
