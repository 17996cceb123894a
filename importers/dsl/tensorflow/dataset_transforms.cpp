// The methods that derive one dataset from another.

#include <algorithm>
#include <deque>
#include <memory>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"
#include "importers/dsl/tensorflow/graphs/closure.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

std::int64_t own_count(const Args& args) { return args.self<Dataset>().count; }
const Value& own_spec(const Args& args) { return args.self<Dataset>().element_spec; }

// A dataset whose passes are `transform` of the receiver's. Without `spec`, its elements are like those.
Value derived(const Args& args, std::string_view name, std::int64_t count,
              std::function<Stream(Stream)> transform, const Value& spec = {}) {
  return make<Dataset>(name, count, spec.is_none() ? own_spec(args) : spec,
                       [kept = args[0], &source = args.self<Dataset>(), transform = std::move(transform)] {
                         return transform(source.elements());
                       });
}

Values as_arguments(const Value& element) {
  return element.is(Kind::tuple) && element.as<NamedTuple>() == nullptr ? element.items() : Values{element};
}

// It is traced now, and so freezes the Python values that it reads.
TypedFunction element_function(const Args& args) {
  return trace_for_types(args[1], as_arguments(own_spec(args)));
}

// Fewer if the pass ends first.
void fill_up_to(std::int64_t count, Values& elements, const Stream& next) {
  while (std::ssize(elements) < count) {
    Value element = next();
    if (!element.is_set()) return;
    elements.push_back(std::move(element));
  }
}

Value stacked_elements(const Values& elements) {
  const OpGuard op(".batch");
  const autodiff::HomeGuard state(trace::Home::state);
  return nest::combine(elements, [](const Values& components) {
    Tensors parts;
    for (const Value& component : components) parts.push_back(component.tensor());
    return ops::stack(parts);
  });
}

Value batch_elements(const Args& args) {
  const std::int64_t size = args.integer("batch_size");
  if (size <= 0) throw tensor::invalid_argument("the batch size must be greater than zero");
  const std::int64_t smallest = args.flag("drop_remainder") ? size : 1;
  std::int64_t count = own_count(args);
  if (count >= 0) count = count / size + (count % size >= smallest ? 1 : 0);
  const auto transform = [=, rows = own_count(args)](const Stream& next) {
    return [=, sampled = ElementSampler(rows)]() mutable {
      Values batch;
      fill_up_to(size, batch, next);
      return std::ssize(batch) < smallest ? Value::unset() : sampled([&] { return stacked_elements(batch); });
    };
  };
  const bool is_full = args.flag("drop_remainder");
  const std::int64_t likely = is_full || own_count(args) < 1 ? size : std::min(size, own_count(args));
  return derived(args, "BatchDataset", count, transform,
                 stacked_types(own_spec(args), is_full ? size : -1, likely));
}

Value as_element(const Value& result) { return result.is(Kind::list) ? make_tuple(result.items()) : result; }

Value spec_of_result(const Value& types) {
  return map_components(as_element(types), [](const Value& component) {
    if (component.as<TensorType>() != nullptr) return component;
    Value type;
    autodiff::untraced([&] { type = type_of_value(to_tensor(stand_in(component))); });
    return type;
  });
}

// The function's results are written back where `map` was called, and a gradient is cut there.
Value map_elements(const Args& args) {
  const TypedFunction function = element_function(args);
  const trace::FrameId frame = Execution::current().context.frame();
  const auto transform = [function, frame, count = own_count(args)](const Stream& next) {
    return [=, sampled = ElementSampler(count)]() mutable {
      Value element = next();
      if (!element.is_set()) return element;
      return sampled([&] {
        const Value result = function.call(as_arguments(fetched_element(element)));
        const OpGuard op(".map");
        const autodiff::FrameGuard at_the_call(frame);
        return stored_element("MapDataset", as_element(result));
      });
    };
  };
  return derived(args, args.has("num_parallel_calls") ? "ParallelMapDataset" : "MapDataset", own_count(args),
                 transform, spec_of_result(function.result_types));
}

Value filter_elements(const Args& args) {
  const TypedFunction predicate = element_function(args);
  const Value verdict = spec_of_result(predicate.result_types);
  const auto* type = verdict.as<TensorType>();
  if (type == nullptr || type->dtype != DType::boolean || !covers(type->shape, Shape()))
    throw error("ValueError", "`predicate` must return a `tf.bool` scalar tensor, but gives {}",
                repr(verdict));
  return derived(args, "FilterDataset", Dataset::unknown, [predicate](const Stream& next) {
    return [=] {
      while (true) {
        Value element = next();
        bool passes = !element.is_set();
        if (!passes)
          autodiff::unrecorded(
              [&] { passes = truth(predicate.call(as_arguments(fetched_element(element)))); });
        if (passes) return element;
      }
    };
  });
}

// Only a pass that was read to its end fills the cache.
Value cache_elements(const Args& args) {
  const auto cached = std::make_shared<Value>();
  return make<Dataset>("CacheDataset", own_count(args), own_spec(args),
                       [cached, source = args[0]]() -> Stream {
                         if (!cached->is_none()) return iterate(*cached);
                         return [cached, next = source.as<Dataset>()->elements(), seen = Values()]() mutable {
                           Value element = next();
                           if (element.is_set()) seen.push_back(element);
                           if (!element.is_set() && cached->is_none()) *cached = make_tuple(std::move(seen));
                           return element;
                         };
                       });
}

Stream shuffled(const Stream& next, std::int64_t capacity, tensor::Philox random) {
  return [=, buffer = std::deque<Value, Charged<Value>>()]() mutable {
    while (std::ssize(buffer) < capacity) {
      Value element = next();
      if (!element.is_set()) capacity = 0;
      if (element.is_set()) buffer.push_back(std::move(element));
    }
    if (buffer.empty()) return Value::unset();
    std::swap(buffer[random.next() % buffer.size()], buffer.front());
    Value drawn = std::move(buffer.front());
    buffer.pop_front();
    return drawn;
  };
}

// With a seed, the order is TensorFlow's.
Value shuffle_elements(const Args& args) {
  const std::int64_t capacity = args.integer("buffer_size");
  if (capacity <= 0) throw tensor::invalid_argument("the buffer size must be greater than zero");
  const bool anew = !args.has("reshuffle_each_iteration") || args.flag("reshuffle_each_iteration");
  tensor::Philox seeds = Execution::current().context.seeds().reserve(
      "ShuffleDataset", args.has("seed") ? std::optional(args.integer("seed")) : std::nullopt, 0);
  return derived(args, "ShuffleDataset", own_count(args), [=](const Stream& next) mutable {
    if (!anew) return shuffled(next, capacity, seeds);
    const std::uint32_t first = seeds.next();
    return shuffled(next, capacity, tensor::Philox(first, seeds.next()));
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
  if (times == 0) count = 0;
  if (count > 0 && (times < 0 || __builtin_mul_overflow(count, times, &count))) count = Dataset::infinite;
  return make<Dataset>("RepeatDataset", count, own_spec(args),
                       [kept = args[0], &source = args.self<Dataset>(), times] {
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
  const Value spec = common_type(own_spec(args), args.object<Dataset>(1).element_spec);
  if (!spec.is_set())
    throw Error("TypeError", "the datasets to concatenate have elements of different types");
  return make<Dataset>("ConcatenateDataset", known ? first + second : Dataset::unknown, spec,
                       [both = Values{args[0], args[1]}] {
                         return chained([both, index = std::size_t{0}](bool) mutable {
                           return index < 2 ? both[index++].as<Dataset>()->elements() : Stream();
                         });
                       });
}

Value unbatch_elements(const Args& args) {
  const auto transform = [](const Stream& next) {
    return chained([next](bool) {
      const Value batch = next();
      return batch.is_set() ? element_rows(batch) : Stream();
    });
  };
  return derived(args, "UnbatchDataset", Dataset::unknown, transform, row_types(own_spec(args)));
}

Value take_elements(const Args& args) {
  const std::int64_t most = args.integer(1);
  if (most < 0) return args[0];
  const std::int64_t count = own_count(args);
  return derived(args, "TakeDataset", count == Dataset::infinite ? most : std::min(count, most),
                 [most](const Stream& next) {
                   return [next, left = most]() mutable { return left-- > 0 ? next() : Value::unset(); };
                 });
}

Value skip_elements(const Args& args) {
  const std::int64_t skipped = args.integer(1) < 0 ? INT64_MAX : args.integer(1);
  std::int64_t count = own_count(args);
  if (count >= 0) count = std::max<std::int64_t>(count - skipped, 0);
  return derived(args, "SkipDataset", count, [skipped](const Stream& next) {
    return [next, left = skipped]() mutable {
      while (left > 0 && next().is_set()) --left;
      return next();
    };
  });
}

Value enumerate_elements(const Args& args) {
  const Value numbers = call(library_value("tf.data.Dataset.range"), {args["start"], INT64_MAX});
  return call(library_value("tf.data.Dataset.zip"), {numbers, args[0]});
}

}  // namespace

void add_dataset_transforms(const Table& library) {
  const Table dataset(library, "tf.data.Dataset");
  dataset.add("batch", "self, batch_size, drop_remainder=False, num_parallel_calls=None, deterministic=None",
              batch_elements);
  dataset.add("unbatch", "self", unbatch_elements);
  dataset.add("map", "self, map_func, num_parallel_calls=None, deterministic=None", map_elements);
  dataset.add("filter", "self, predicate", filter_elements);
  dataset.add("shuffle", "self, buffer_size, seed=None, reshuffle_each_iteration=None", shuffle_elements);
  dataset.add("repeat", "self, count=None", repeat_elements);
  dataset.add("concatenate", "self, dataset", concatenate_datasets);
  dataset.add("take", "self, count", take_elements);
  dataset.add("skip", "self, count", skip_elements);
  dataset.add("enumerate", "self, start=0", enumerate_elements);
  dataset.add("prefetch", "self, buffer_size", [](const Args& args) {
    return derived(args, "PrefetchDataset", own_count(args), [](Stream next) { return next; });
  });
  dataset.add("cache", "self", cache_elements);
}

}  // namespace whygrad::dsl
