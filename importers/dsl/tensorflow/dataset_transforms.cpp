// The methods that derive one dataset from another.

#include <algorithm>
#include <random>

#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// A dataset whose passes are `transform` of the receiver's.
Value derived(const Args& args, std::int64_t count, std::function<Stream(Stream)> transform) {
  return make<Dataset>(count, [kept = args[0], &source = args.self<Dataset>(),
                               transform = std::move(transform)] { return transform(source.elements()); });
}

std::int64_t own_count(const Args& args) { return args.self<Dataset>().count; }

Value call_on_element(const Value& function, const Value& element) {
  const Value tensors = fetched_element(element);
  return call(function, tensors.is(Kind::tuple) ? tensors.items() : Values{tensors});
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
  return derived(args, count, [=](const Stream& next) {
    return [=] {
      Values batch;
      fill_up_to(size, batch, next);
      return std::ssize(batch) < smallest ? Value::unset() : stacked_elements(batch);
    };
  });
}

// The function's results are written back where `map` was called, and a gradient is cut there.
Value map_elements(const Args& args) {
  const trace::FrameId frame = Execution::current().context.frame();
  return derived(args, own_count(args), [function = args[1], frame](const Stream& next) {
    return [=] {
      Value element = next();
      if (!element.is_set()) return element;
      const Value result = call_on_element(function, element);
      const OpGuard op(".map");
      const autodiff::FrameGuard at_the_call(frame);
      return stored_element("MapDataset", result.is(Kind::list) ? make_tuple(result.items()) : result);
    };
  });
}

Value filter_elements(const Args& args) {
  return derived(args, Dataset::unknown, [predicate = args[1]](const Stream& next) {
    return [=] {
      Value element = next();
      while (element.is_set() && !truth(call_on_element(predicate, element))) element = next();
      return element;
    };
  });
}

Stream shuffled(const Stream& next, std::int64_t capacity, std::minstd_rand random) {
  return [=, buffer = Values()]() mutable {
    fill_up_to(capacity, buffer, next);
    if (buffer.empty()) return Value::unset();
    std::swap(buffer[random() % buffer.size()], buffer.back());
    Value drawn = std::move(buffer.back());
    buffer.pop_back();
    return drawn;
  };
}

// The order is the same in every run, but it is not TensorFlow's.
Value shuffle_elements(const Args& args) {
  const std::int64_t capacity = args.integer("buffer_size");
  if (capacity <= 0) throw tensor::invalid_argument("the buffer size must be greater than zero");
  const bool anew = !args.has("reshuffle_each_iteration") || args.flag("reshuffle_each_iteration");
  std::minstd_rand seeds(args.has("seed") ? args.integer("seed") : 1);
  return derived(args, own_count(args), [=](const Stream& next) mutable {
    // Seeded with a draw as it is, a pass would repeat the one before it, one draw later.
    return shuffled(next, capacity, anew ? std::minstd_rand(seeds() / 2) : seeds);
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
  return make<Dataset>(known ? first + second : Dataset::unknown, [both = Values{args[0], args[1]}] {
    return chained([both, index = std::size_t{0}](bool) mutable {
      return index < 2 ? both[index++].as<Dataset>()->elements() : Stream();
    });
  });
}

Value unbatch_elements(const Args& args) {
  return derived(args, Dataset::unknown, [](const Stream& next) {
    return chained([next](bool) {
      const Value batch = next();
      return batch.is_set() ? element_rows(batch) : Stream();
    });
  });
}

Value take_elements(const Args& args) {
  const std::int64_t most = args.integer(1);
  if (most < 0) return args[0];
  const std::int64_t count = own_count(args);
  return derived(args, count == Dataset::infinite ? most : std::min(count, most), [most](const Stream& next) {
    return [next, left = most]() mutable { return left-- > 0 ? next() : Value::unset(); };
  });
}

Value skip_elements(const Args& args) {
  const std::int64_t skipped = args.integer(1) < 0 ? INT64_MAX : args.integer(1);
  std::int64_t count = own_count(args);
  if (count >= 0) count = std::max<std::int64_t>(count - skipped, 0);
  return derived(args, count, [skipped](const Stream& next) {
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
  dataset.add("prefetch", "self, buffer_size", [](const Args& args) { return args[0]; });
  dataset.add("cache", "self", [](const Args& args) { return args[0]; });
}

}  // namespace whygrad::dsl
