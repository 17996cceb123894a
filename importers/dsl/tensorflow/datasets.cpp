#include <algorithm>
#include <random>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

// Inside a dataset, an element is a structure of values whose home is `state`. Only an iterator, and the
// function of a `map` or a `filter`, see it as tensors.
namespace whygrad::dsl {
namespace {

using autodiff::HomeGuard;
using trace::Home;

constexpr std::int64_t infinite_count = -1;
constexpr std::int64_t unknown_count = -2;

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

Value stored(std::string_view op, const Value& element) {
  return map_components(
      element, [&](const Value& component) { return autodiff::write_state(op, {to_tensor(component)})[0]; });
}

Value fetched(const Value& element) {
  const OpGuard op("next");
  return map_components(element, [](const Value& component) {
    return autodiff::read_state("IteratorGetNext", {component.tensor()})[0];
  });
}

Value call_on_element(const Value& function, const Value& element) {
  const Value tensors = fetched(element);
  return call(function, tensors.is(Kind::tuple) ? tensors.items() : Values{tensors});
}

class Dataset final : public Object {
 public:
  Dataset(std::int64_t count, std::function<Stream()> begin) : count(count), begin_(std::move(begin)) {}

  // A fresh pass over the stored elements.
  Stream elements() {
    const DepthGuard depth;
    return [kept = Value(this), next = begin_()] {
      const DepthGuard pulling;
      return next();
    };
  }

  std::string_view class_path() const override { return "tf.data.Dataset"; }
  std::optional<std::int64_t> length() const override {
    return count >= 0 ? std::optional(count) : std::nullopt;
  }
  Stream iterate() override {
    return [next = elements()] {
      const Value element = next();
      return element.is_set() ? fetched(element) : element;
    };
  }

  const std::int64_t count;

 private:
  std::function<Stream()> begin_;
};

// A dataset whose passes are `transform` of the receiver's.
Value derived(const Args& args, std::int64_t count, std::function<Stream(Stream)> transform) {
  return make<Dataset>(count, [kept = args[0], &source = args.self<Dataset>(),
                               transform = std::move(transform)] { return transform(source.elements()); });
}

std::int64_t own_count(const Args& args) { return args.self<Dataset>().count; }

std::int64_t row_count(const Value& element) {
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

Stream slices_of(const Value& whole) {
  return [whole, count = row_count(whole), row = std::int64_t{0}]() mutable {
    if (row == count) return Value::unset();
    const OpGuard op("next");
    const HomeGuard state(Home::state);
    const ops::Index index = ops::Index::at(row++);
    return map_components(
        whole, [&](const Value& component) { return ops::strided_slice(component.tensor(), {index}); });
  };
}

Value from_tensor_slices(const Value& tensors) {
  const Value whole = stored("TensorSliceDataset", tensors);
  return make<Dataset>(row_count(whole), [whole] { return slices_of(whole); });
}

Value from_tensors(const Value& tensors) {
  return make<Dataset>(
      1, [only = make_tuple({stored("TensorDataset", tensors)})] { return dsl::iterate(only); });
}

Value with_dtypes(const Value& element, const Value& dtypes) {
  if (!nest::is_nested(dtypes)) return to_tensor_of(element, to_dtype(dtypes));
  const DepthGuard depth;
  Values parts = nest::is_nested(element) ? nest::children(element) : Values();
  const Values wanted = nest::children(dtypes);
  if (parts.size() != wanted.size())
    throw Error("TypeError", "an element does not have the structure of `output_signature`");
  for (std::size_t index = 0; index < parts.size(); ++index)
    parts[index] = with_dtypes(parts[index], wanted[index]);
  return nest::pack(dtypes, nest::flatten(make_tuple(std::move(parts))));
}

Value range_dataset(const Args& args) {
  const Value numbers = call(library_value("range"), args[0].items());
  return make<Dataset>(length(numbers), [numbers, dtype = args.dtype(1)]() -> Stream {
    return [next = iterate(numbers), dtype] {
      const Value number = next();
      const OpGuard op("tf.data.Dataset.range");
      return number.is_set() ? stored("RangeDataset", to_tensor_of(number, dtype)) : number;
    };
  });
}

Value from_generator(const Args& args) {
  const Value described = nest::map(args["output_signature"], [](const Value& spec) {
    return spec.is_none() ? spec : attribute(spec, "dtype");
  });
  const Value dtypes = args.has("output_types") ? args["output_types"] : described;
  if (dtypes.is_none()) throw Error("TypeError", "`from_generator` needs an `output_signature`");
  const Values arguments = args.has("args") ? collect(args["args"]) : Values();
  return make<Dataset>(
      unknown_count,
      [generator = args[0], arguments, dtypes, frame = Execution::current().context.frame()]() -> Stream {
        return [next = iterate(call(generator, arguments)), dtypes, frame] {
          Value given = next();
          if (!given.is_set()) return given;
          const OpGuard op("tf.data.Dataset.from_generator");
          const autodiff::FrameGuard at_the_call(frame);
          return stored("GeneratorDataset", with_dtypes(given, dtypes));
        };
      });
}

Value zip_datasets(const Args& args) {
  const Value structure = args[0].items().size() == 1 ? args[0].items()[0] : args[0];
  const Values sources = nest::flatten(structure);
  std::int64_t count = infinite_count;
  for (const Value& source : sources) {
    if (source.as<Dataset>() == nullptr)
      throw error("TypeError", "`tf.data.Dataset.zip` takes datasets, not {}", type_name(source));
    const std::int64_t own = source.as<Dataset>()->count;
    if (own != infinite_count) count = count == infinite_count ? own : std::min(count, own);
  }
  return make<Dataset>(count, [structure, sources]() -> Stream {
    std::vector<Stream> streams;
    for (const Value& source : sources) streams.push_back(source.as<Dataset>()->elements());
    return [structure, streams] {
      Values parts;
      for (const Stream& next : streams) {
        parts.push_back(next());
        if (!parts.back().is_set()) return parts.back();
      }
      const Value element = nest::pack(structure, parts);
      return element.is(Kind::list) ? make_tuple(element.items()) : element;
    };
  });
}

Value stacked_elements(const Values& elements) {
  const OpGuard op(".batch");
  const HomeGuard state(Home::state);
  std::vector<Tensors> columns(nest::flatten(elements.front()).size());
  for (const Value& element : elements) {
    const Values components = nest::flatten(element);
    if (components.size() != columns.size())
      throw tensor::invalid_argument("the elements of a batch differ in structure");
    for (std::size_t index = 0; index < columns.size(); ++index)
      columns[index].push_back(components[index].tensor());
  }
  Values stacked;
  for (const Tensors& column : columns) stacked.emplace_back(ops::stack(column));
  return nest::pack(elements.front(), stacked);
}

Value batch_elements(const Args& args) {
  const std::int64_t size = args.integer(1);
  if (size <= 0) throw tensor::invalid_argument("the batch size must be greater than zero");
  const bool whole_only = args.flag(2);
  const std::int64_t count = own_count(args);
  return derived(args, count < 0 ? count : count / size + (!whole_only && count % size != 0 ? 1 : 0),
                 [=](const Stream& next) {
                   return [=] {
                     Values batch;
                     while (std::ssize(batch) < size) {
                       Value element = next();
                       if (!element.is_set()) break;
                       batch.push_back(std::move(element));
                     }
                     return batch.empty() || (whole_only && std::ssize(batch) < size)
                                ? Value::unset()
                                : stacked_elements(batch);
                   };
                 });
}

// The function's results are written back where `map` was called, and a gradient is cut there.
Value map_elements(const Args& args) {
  return derived(args, own_count(args),
                 [function = args[1], frame = Execution::current().context.frame()](const Stream& next) {
                   return [=] {
                     Value element = next();
                     if (!element.is_set()) return element;
                     element = call_on_element(function, element);
                     const OpGuard op(".map");
                     const autodiff::FrameGuard at_the_call(frame);
                     return stored("MapDataset",
                                   element.is(Kind::list) ? make_tuple(element.items()) : element);
                   };
                 });
}

Value filter_elements(const Args& args) {
  return derived(args, unknown_count, [predicate = args[1]](const Stream& next) {
    return [=] {
      Value element = next();
      while (element.is_set() && !truth(call_on_element(predicate, element))) element = next();
      return element;
    };
  });
}

// The order is the same in every run, but it is not TensorFlow's.
Value shuffle_elements(const Args& args) {
  const std::int64_t capacity = args.integer(1);
  if (capacity <= 0) throw tensor::invalid_argument("the buffer size must be greater than zero");
  const auto seeds = std::make_shared<std::minstd_rand>(args.has(2) ? args.integer(2) : 1);
  return derived(args, own_count(args),
                 [capacity, seeds, anew = !args.has(3) || args.flag(3)](const Stream& next) {
                   return [=, random = std::minstd_rand(anew ? (*seeds)() / 2 : std::minstd_rand(*seeds)()),
                           buffer = Values()]() mutable {
                     while (std::ssize(buffer) < capacity) {
                       Value element = next();
                       if (!element.is_set()) break;
                       buffer.push_back(std::move(element));
                     }
                     if (buffer.empty()) return Value::unset();
                     std::swap(buffer[random() % buffer.size()], buffer.back());
                     Value drawn = std::move(buffer.back());
                     buffer.pop_back();
                     return drawn;
                   };
                 });
}

// The passes that `next_pass` gives, one after another, until it gives none.
Stream chained(std::function<Stream(bool last_was_empty)> next_pass) {
  return [next_pass = std::move(next_pass), pass = Stream(), empty = false]() mutable {
    while (pass || (pass = next_pass(std::exchange(empty, true)))) {
      Value element = pass();
      if (element.is_set()) {
        empty = false;
        return element;
      }
      pass = nullptr;
    }
    return Value::unset();
  };
}

Value repeat_elements(const Args& args) {
  const std::int64_t times = args.has(1) ? args.integer(1) : -1;
  std::int64_t count = own_count(args);
  if (count > 0 && (times < 0 || __builtin_mul_overflow(count, times, &count))) count = infinite_count;
  return make<Dataset>(count, [kept = args[0], &source = args.self<Dataset>(), times] {
    return chained([&source, left = times](bool last_was_empty) mutable {
      if (last_was_empty || left == 0) return Stream();
      left -= left > 0 ? 1 : 0;
      return source.elements();
    });
  });
}

Value concatenate_datasets(const Args& args) {
  const std::int64_t first = own_count(args);
  const std::int64_t second = args.object<Dataset>(1).count;
  const bool known = first >= 0 && second >= 0 && first <= INT64_MAX - second;
  return make<Dataset>(known ? first + second : unknown_count, [both = Values{args[0], args[1]}] {
    return chained([both, index = std::size_t{0}](bool) mutable {
      return index < 2 ? both[index++].as<Dataset>()->elements() : Stream();
    });
  });
}

Value unbatch_elements(const Args& args) {
  return derived(args, unknown_count, [](const Stream& next) {
    return chained([next](bool) {
      const Value batch = next();
      return batch.is_set() ? slices_of(batch) : Stream();
    });
  });
}

Value take_elements(const Args& args) {
  const std::int64_t most = args.integer(1);
  if (most < 0) return args[0];
  const std::int64_t count = own_count(args);
  return derived(args, count == infinite_count ? most : std::min(count, most), [most](const Stream& next) {
    return [next, left = most]() mutable { return left-- > 0 ? next() : Value::unset(); };
  });
}

Value skip_elements(const Args& args) {
  const std::int64_t skipped = args.integer(1) < 0 ? INT64_MAX : args.integer(1);
  const std::int64_t count = own_count(args);
  return derived(args, count < 0 ? count : std::max<std::int64_t>(count - skipped, 0),
                 [skipped](const Stream& next) {
                   return [next, left = skipped]() mutable {
                     while (left > 0 && next().is_set()) --left;
                     return next();
                   };
                 });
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

}  // namespace

void add_datasets(Library& library) {
  library.add_class("tf.data.Dataset");
  library.add_class("tf.data.Iterator", "", "tensorflow.python.data.ops.iterator_ops.OwnedIterator");
  library.constant("tf.data.AUTOTUNE tf.data.experimental.AUTOTUNE", [](const Args&) { return -1; });
  library.add("tf.data.Iterator.get_next", "self", get_next);

  const auto add = [&](const char* name, const char* signature, const auto& body) {
    library.add(std::string("tf.data.Dataset.") + name, signature, body);
  };
  add("from_tensor_slices", "tensors", from_tensor_slices);
  add("from_tensors", "tensors", from_tensors);
  add("from_generator", "generator, output_types=None, output_shapes=None, args=None, output_signature=None",
      from_generator);
  add("range", "*bounds, output_type='int64'", range_dataset);
  add("zip", "*datasets", zip_datasets);
  add("batch", "self, batch_size, drop_remainder=False, num_parallel_calls=None, deterministic=None",
      batch_elements);
  add("unbatch", "self", unbatch_elements);
  add("map", "self, map_func, num_parallel_calls=None, deterministic=None", map_elements);
  add("filter", "self, predicate", filter_elements);
  add("shuffle", "self, buffer_size, seed=None, reshuffle_each_iteration=None", shuffle_elements);
  add("repeat", "self, count=None", repeat_elements);
  add("concatenate", "self, dataset", concatenate_datasets);
  add("take", "self, count", take_elements);
  add("skip", "self, count", skip_elements);
  add("prefetch", "self, buffer_size", [](const Args& args) { return args[0]; });
  add("cache", "self", [](const Args& args) { return args[0]; });
  add("enumerate", "self, start=0", [](const Args& args) {
    const Value numbers = call(library_value("tf.data.Dataset.range"), {args[1], INT64_MAX});
    return call(library_value("tf.data.Dataset.zip"), {numbers, args[0]});
  });
  add("cardinality", "self", [](const Args& args) { return to_tensor_of(own_count(args), DType::int64); });
  add("as_numpy_iterator", "self", numpy_iterator);
  add("get_single_element", "self", [](const Args& args) {
    const Values all = collect(args[0]);
    if (all.size() != 1)
      throw error("InvalidArgumentError", "the dataset has {} elements, not one", all.size());
    return all.front();
  });
  add("reduce", "self, initial_state, reduce_func", [](const Args& args) {
    Value state = args[1];
    for (const Value& element : collect(args[0]))
      state = fetched(stored("ReduceDataset", call(args[2], {state, element})));
    return state;
  });
}

}  // namespace whygrad::dsl
