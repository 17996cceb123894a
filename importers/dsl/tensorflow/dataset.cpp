#include "importers/dsl/tensorflow/dataset.hpp"

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/indexing.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// To a dataset, tuples and dicts are structure and a list is a tensor.
Value map_components(const Value& element, const std::function<Tensor(const Value&)>& convert) {
  if (element.is(Kind::list) || !nest::is_nested(element)) return convert(element);
  const DepthGuard depth;
  Values components;
  for (const Value& child : nest::children(element)) components.push_back(map_components(child, convert));
  if (element.is_sequence()) return make_tuple(std::move(components));
  Value dict = make_dict();
  auto component = components.begin();
  for (const Value& key : nest::sorted_keys(element)) set_item(dict, key, *component++);
  return dict;
}

Value numpy_iterator(const Args& args) {
  return make<Iterator>("types.iterator", [next = iterate(args[0])] {
    const Value element = next();
    const OpGuard op(".as_numpy_iterator");
    return element.is_set()
               ? map_components(element, [](const Value& part) { return autodiff::to_host(part.tensor()); })
               : element;
  });
}

Value get_next(const Args& args) {
  Value element = args.self<Iterator>().next();
  if (!element.is_set()) throw Error("OutOfRangeError", "End of sequence");
  return element;
}

Value single_element(const Args& args) {
  const Values all = collect(args[0]);
  if (all.size() != 1)
    throw error("InvalidArgumentError", "the dataset has {} elements, not one", all.size());
  return all.front();
}

Value reduce_elements(const Args& args) {
  Value state = args["initial_state"];
  for (const Value& element : collect(args[0]))
    state = fetched_element(stored_element("ReduceDataset", call(args["reduce_func"], {state, element})));
  return state;
}

}  // namespace

Stream Dataset::elements() {
  const DepthGuard depth;
  return [kept = Value(this), next = begin_()] {
    const DepthGuard pulling;
    return next();
  };
}

std::optional<std::int64_t> Dataset::length() const {
  return count >= 0 ? std::optional(count) : std::nullopt;
}

Stream Dataset::iterate() {
  return [next = elements()] {
    const Value element = next();
    return element.is_set() ? fetched_element(element) : element;
  };
}

Value stored_element(std::string_view op, const Value& tensors) {
  return map_components(
      tensors, [&](const Value& component) { return autodiff::write_state(op, {to_tensor(component)})[0]; });
}

Value fetched_element(const Value& element) {
  const OpGuard op("next");
  return map_components(element, [](const Value& component) {
    return autodiff::read_state("IteratorGetNext", {component.tensor()})[0];
  });
}

std::int64_t element_row_count(const Value& element) {
  const Values components = nest::flatten(element);
  for (const Value& component : components) {
    if (component.tensor().rank() == 0) throw Error("ValueError", "a dataset cannot slice a scalar");
    if (length(component) != length(components.front())) {
      throw error("ValueError",
                  "the tensors of a dataset must have the same first dimension, and got {} and {}",
                  length(components.front()), length(component));
    }
  }
  return components.empty() ? 0 : length(components.front());
}

Stream element_rows(const Value& element) {
  return [element, count = element_row_count(element), row = std::int64_t{0}]() mutable {
    if (row == count) return Value::unset();
    const OpGuard op("next");
    const autodiff::HomeGuard state(trace::Home::state);
    const ops::Index index = ops::Index::at(row++);
    return map_components(
        element, [&](const Value& component) { return ops::strided_slice(component.tensor(), {index}); });
  };
}

void add_datasets(const Table& library) {
  library.add_class("tf.data.Dataset");
  library.add_class("tf.data.Iterator", "", "tensorflow.python.data.ops.iterator_ops.OwnedIterator");
  library.constant("tf.data.AUTOTUNE tf.data.experimental.AUTOTUNE", [](const Args&) { return -1; });
  library.add("tf.data.Iterator.get_next", "self", get_next);

  const Table dataset(library, "tf.data.Dataset");
  dataset.add("cardinality", "self",
              [](const Args& args) { return to_tensor_of(args.self<Dataset>().count, DType::int64); });
  dataset.add("as_numpy_iterator", "self", numpy_iterator);
  dataset.add("get_single_element", "self", single_element);
  dataset.add("reduce", "self, initial_state, reduce_func", reduce_elements);
}

}  // namespace whygrad::dsl
