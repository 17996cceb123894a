#include "importers/dsl/tensorflow/dataset.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/boundary.hpp"
#include "engine/ops/indexing.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::int64_t most_traced_elements = 256;

class DatasetIterator final : public Iterator {
 public:
  explicit DatasetIterator(const Args& args)
      : Iterator("tf.data.Iterator", dsl::iterate(args[0])),
        element_spec_(args.self<Dataset>().element_spec) {}

  Value attribute(const std::string& name) override {
    return name == "element_spec" ? element_spec_ : Value::unset();
  }

 private:
  Value element_spec_;
};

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
  if (in_dry_run()) return stand_in(args.self<Dataset>().element_spec);
  const Values all = collect(args[0]);
  if (all.size() != 1)
    throw error("InvalidArgumentError", "the dataset has {} elements, not one", all.size());
  return all.front();
}

Value reduce_elements(const Args& args) {
  const Value function = compile_function(args["reduce_func"], {.reduce_retracing = true});
  const auto carried = [](const Value& state) {
    return fetched_element(stored_element("ReduceDataset", state));
  };
  Value state = carried(args["initial_state"]);
  const Stream next = iterate(args[0]);
  for (Value element = next(); element.is_set(); element = next())
    state = carried(call(function, {state, element}));
  return state;
}

Value cardinality(const Args& args) { return to_tensor_of(args.self<Dataset>().count, DType::int64); }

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

bool Dataset::varying_batch() const {
  const Values components = nest::flatten(element_spec);
  return std::any_of(components.begin(), components.end(), [](const Value& component) {
    const StaticShape& shape = component.as<TensorType>()->shape;
    return !shape || (!shape->empty() && shape->front() < 0);
  });
}

std::string Dataset::repr() const {
  return fmt::format("<_{} element_spec={}>", name_, dsl::repr(element_spec));
}

Stream Dataset::iterate() {
  if (graph_builder() != nullptr)
    throw unsupported("a Python loop over a dataset inside a compiled function");
  return [this, next = Stream()]() mutable {
    if (in_dry_run()) return stand_in(element_spec);
    // A pipeline is no part of the graph that reads from it.
    const autodiff::Guard<Stage*> eager(Execution::current().stage, nullptr);
    if (!next) next = elements();
    const Value element = next();
    return element.is_set() ? fetched_element(element) : element;
  };
}

ElementSampler::ElementSampler(std::int64_t count)
    : left_to_trace_(count > most_traced_elements ? 1 : most_traced_elements) {}

Value ElementSampler::operator()(const std::function<Value()>& make) {
  if (!Execution::current().context.traced()) return make();
  if (left_to_trace_ > 0) {
    --left_to_trace_;
    return sample_ = make();
  }
  Value element;
  autodiff::unrecorded([&] { element = make(); });
  if (!nest::is_nested(element) && !element.is_tensor()) return element;
  return nest::combine({element, sample_}, [](const Values& pair) {
    const Tensor own = pair[0].tensor();
    return Value(Tensor(own.array(), own.key(), pair[1].tensor().id(), own.home()));
  });
}

Value map_components(const Value& element, const std::function<Value(const Value&)>& convert) {
  if (element.is(Kind::list) || !nest::is_nested(element)) return convert(element);
  const DepthGuard depth;
  Values components;
  for (const Value& child : nest::children(element)) components.push_back(map_components(child, convert));
  if (const auto* named = element.as<NamedTuple>()) return named->with_items(std::move(components));
  if (element.is_sequence()) return make_tuple(std::move(components));
  Value dict = make_dict();
  dict_of(dict).update(element);  // for the order of its keys
  auto component = components.begin();
  for (const Value& key : nest::sorted_keys(element)) set_item(dict, key, *component++);
  return dict;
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
  const std::int64_t count = element_row_count(element);
  return [element, count, row = std::int64_t{0}, sampled = ElementSampler(count)]() mutable {
    if (row == count) return Value::unset();
    const ops::Index index = ops::Index::at(row++);
    return sampled([&] {
      const OpGuard op("next");
      const autodiff::HomeGuard state(trace::Home::state);
      return map_components(
          element, [&](const Value& component) { return ops::strided_slice(component.tensor(), {index}); });
    });
  };
}

void add_datasets(const Table& library) {
  library.add_class("tf.data.Dataset");
  library.add_class("tf.data.Iterator", "", "tensorflow.python.data.ops.iterator_ops.OwnedIterator");
  library.constant("tf.data.AUTOTUNE tf.data.experimental.AUTOTUNE", [](const Args&) { return -1; });
  const Table data(library, "tf.data tf.data.experimental");
  data.constant("INFINITE_CARDINALITY", [](const Args&) { return Dataset::infinite; });
  data.constant("UNKNOWN_CARDINALITY", [](const Args&) { return Dataset::unknown; });
  library.add("tf.data.experimental.cardinality", "dataset", cardinality);
  library.add("tf.data.Iterator.get_next", "self", get_next);

  const Table dataset(library, "tf.data.Dataset");
  dataset.add("cardinality", "self", cardinality);
  dataset.add("__iter__", "self", [](const Args& args) { return make<DatasetIterator>(args); });
  dataset.property("element_spec", [](const Args& args) { return args.self<Dataset>().element_spec; });
  dataset.add("as_numpy_iterator", "self", numpy_iterator);
  dataset.add("get_single_element", "self", single_element);
  dataset.add("reduce", "self, initial_state, reduce_func", reduce_elements);
}

}  // namespace whygrad::dsl
