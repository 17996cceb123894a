#include "importers/dsl/keras/fitting/data_adapters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/tensor/draws.hpp"
#include "engine/tensor/sorting.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"

namespace whygrad::dsl::keras {
namespace {

// Keras reads this many batches of Python's data in advance, to learn their shapes.
constexpr std::int64_t previewed_batches = 2;

Value map_arrays(const Value& data, const std::function<Tensor(const Value&)>& change) {
  return nest::map(data, [&](const Value& leaf) { return leaf.is_none() ? leaf : Value(change(leaf)); });
}

Value lists_as_tuples(const Value& data) {
  if (!nest::is_nested(data)) return data;
  const DepthGuard depth;
  if (data.is(Kind::dict)) {
    Value copy = make_dict();
    for (const Value& key : dict_of(data).keys()) dict_of(copy).put(key, lists_as_tuples(member(data, key)));
    return copy;
  }
  Values items = data.items();
  for (Value& part : items) part = lists_as_tuples(part);
  const auto* named = data.as<NamedTuple>();
  return named != nullptr ? make_named_tuple(named->name, named->fields, std::move(items))
                          : make_tuple(std::move(items));
}

std::int64_t sample_count(const Examples& data) {
  std::optional<std::int64_t> count;
  for (const Value& leaf : nest::flatten(data.pack())) {
    if (leaf.is_none()) continue;
    if (count && *count != length(leaf)) {
      throw error("ValueError", "Data cardinality is ambiguous: one array has {} samples, and another {}.",
                  *count, length(leaf));
    }
    count = length(leaf);
  }
  if (!count) throw Error("ValueError", "the data must be arrays, tensors, a dataset or a generator");
  return *count;
}

class ArrayAdapter final : public DataAdapter {
 public:
  ArrayAdapter(Examples data, const BatchOptions& options) : shuffle_(options.shuffle) {
    if (!data.sample_weight.is_none() && nest::is_nested(data.y) && !nest::is_nested(data.sample_weight))
      data.sample_weight = nest::map(data.y, [&](const Value&) { return data.sample_weight; });
    data = weighed_by_class(std::move(data), options.class_weight);
    samples_ = sample_count(data);
    // The arrays are fixed here, whatever a callback goes on to write into them.
    data_ = lists_as_tuples(map_arrays(data.pack(), std::mem_fn(&Value::tensor)));
    const std::int64_t by_steps = options.steps ? (samples_ - 1) / *options.steps + 1 : 32;
    size_ = options.batch_size.value_or(std::max<std::int64_t>(by_steps, 1));
  }

  std::optional<std::int64_t> batch_count() const override {
    return samples_ == 0 ? 0 : (samples_ - 1) / size_ + 1;
  }
  bool varying_batch() const override { return samples_ % size_ != 0; }

  BatchSource begin() override {
    if (order_.empty() && truth(shuffle_)) order_ = shuffled_order();
    return {[this](std::int64_t position) {
              return position < *batch_count() ? batch(position) : Value::unset();
            },
            true};
  }

 private:
  // Keras shuffles with the first random op of a new graph, so one seed gives every epoch the same order.
  Shape shuffled_order() const {
    Heap::require_room(samples_, sizeof(std::int64_t));
    tensor::Philox stream = autodiff::Context::current().seeds().reserve("fit", 0, 0);
    const std::int64_t stretch = shuffle_.is_text() && shuffle_.text() == "batch" ? size_ : samples_;
    Shape order;
    for (std::int64_t first = 0; first < samples_; first = std::ssize(order)) {
      const std::int64_t count = std::min(stretch, samples_ - first);
      for (const std::int64_t row : tensor::draw_permutation(stream, count)) order.push_back(first + row);
      stream.skip((count + 2) / 4);
    }
    return order;
  }

  Value batch(std::int64_t position) const {
    const std::int64_t first = position * size_;
    const std::int64_t end = first + std::min(size_, samples_ - first);
    const Tensor rows =
        order_.empty() ? Tensor() : integer_tensor(Shape(order_.begin() + first, order_.begin() + end));
    return map_arrays(data_, [&](const Value& leaf) {
      const Tensor part = rows ? ops::gather(leaf.tensor(), rows) : slice_along(leaf.tensor(), 0, first, end);
      return is_floating(part.dtype()) ? ops::cast(part, Backend::current().policy.weights) : part;
    });
  }

  Value data_;
  Value shuffle_;
  std::int64_t samples_ = 0;
  std::int64_t size_ = 1;
  Shape order_;
};

class DatasetAdapter final : public DataAdapter {
 public:
  DatasetAdapter(const Value& dataset, Value class_weight)
      : dataset_(dataset), class_weight_(std::move(class_weight)) {}

  std::optional<std::int64_t> batch_count() const override { return dataset_->length(); }

  BatchSource begin() override {
    return {[this, next = iterate(dataset_)](std::int64_t) {
      const Value batch = next();
      if (!batch.is_set() || class_weight_.is_none()) return batch;
      return weighed_by_class(Examples::unpack(batch), class_weight_).pack();
    }};
  }

 private:
  Ref<Dataset> dataset_;
  Value class_weight_;
};

// Python's batches become tensors of the dtypes that the first has.
Value batch_tensors(const Value& batch, const Value& first) {
  return nest::combine({batch, first}, [](const Values& pair) {
    if (pair[0].is_none()) return pair[0];
    if (!pair[1].is_tensor() || pair[1].tensor().rank() == 0) {
      throw error(
          "ValueError",
          "When passing a dataset to a Keras model, the arrays must be at least rank 1, and one is {}",
          describe_value(pair[1]));
    }
    return Value(autodiff::to_framework(as_tensor(pair[0], pair[1].tensor().dtype())));
  });
}

class GeneratorAdapter final : public DataAdapter {
 public:
  explicit GeneratorAdapter(const Value& generator) : next_(iterate(generator)) {
    while (std::ssize(previewed_) < previewed_batches) {
      const Value batch = next_();
      if (!batch.is_set()) break;
      previewed_.push_back(batch);
    }
    if (previewed_.empty() || !previewed_[0].is(Kind::tuple)) {
      throw Error(
          "ValueError",
          "When passing a Python generator to a Keras model, the generator must return a tuple, either "
          "(input,) or (inputs, targets) or (inputs, targets, sample_weights).");
    }
  }

  std::optional<std::int64_t> batch_count() const override { return std::nullopt; }

  // As in Keras, every pass starts with the batches that were read in advance.
  BatchSource begin() override {
    return {[this](std::int64_t position) {
      const Value batch = position < std::ssize(previewed_) ? previewed_[position] : next_();
      return batch.is_set() ? batch_tensors(batch, previewed_[0]) : batch;
    }};
  }

 private:
  Stream next_;
  Values previewed_;
};

class PyDatasetAdapter final : public DataAdapter {
 public:
  PyDatasetAdapter(Value dataset, const BatchOptions& options)
      : dataset_(std::move(dataset)), options_(options) {
    const std::int64_t count = std::min(batch_count().value_or(previewed_batches), previewed_batches);
    if (count < 1) throw Error("ValueError", "The PyDataset has length 0");
    first_ = batch(0);
    for (std::int64_t index = 1; index < count; ++index) batch(index);
  }

  std::optional<std::int64_t> batch_count() const override {
    const Value count = attribute(dataset_, "num_batches");
    return count.is_none() ? std::nullopt : std::optional(to_integer(count));
  }

  BatchSource begin() override {
    // The order is drawn when the first batch is wanted.
    return {[this, order = Value::unset()](std::int64_t position) mutable {
              if (!order.is_set()) order = batch_order();
              if (order.is_none()) return batch_tensors(batch(position), first_);
              return position < length(order) ? batch_tensors(batch(item(order, position)), first_)
                                              : Value::unset();
            },
            true};
  }

  void notify(const char* method) override { call_method(dataset_, method); }

 private:
  // None if there is no end.
  Value batch_order() const {
    const std::optional<std::int64_t> count = batch_count();
    if (!count) return {};
    Value order = make<Range>(0, *count, 1);
    if (!truth(options_.shuffle)) return order;
    order = Value(collect(order));
    call(library_value("modules.random.shuffle"), {order});
    return order;
  }

  Value batch(const Value& index) const {
    Value given = item(dataset_, index);
    if (given.is(Kind::dict)) return given;
    if (given.is(Kind::array)) return make_tuple({given});
    if (!given.is_sequence() || given.items().empty() || given.items().size() > 3) {
      throw error("ValueError",
                  "PyDataset.__getitem__() must return a tuple of one to three, or a dict, not {}",
                  describe_value(given));
    }
    if (options_.class_weight.is_none() || given.items().size() == 1) return make_tuple(given.items());
    return weighed_by_class(Examples::unpack(given), options_.class_weight).pack();
  }

  Value dataset_;
  BatchOptions options_;
  Value first_;
};

Value py_dataset_batches(const Args& args) {
  if (overrides(args.self<KerasObject>(), "__len__")) return length(args[0]);
  throw Error("NotImplementedError", "You need to implement the `num_batches` property, or `__len__`.");
}

// `keras.utils.PyDataset`
struct PyDataset final : KerasObject {
  using KerasObject::KerasObject;

  Stream iterate() override {
    const Value self(this);
    const bool counted = overrides(*this, "__len__") || overrides(*this, "num_batches");
    return [this, count = counted ? dsl::attribute(self, "num_batches") : Value(),
            index = std::int64_t{0}]() mutable {
      return count.is_none() || index < to_integer(count) ? dsl::item(Value(this), index++) : Value::unset();
    };
  }
};

}  // namespace

Examples Examples::unpack(const Value& data) {
  if (!data.is_sequence()) return {data};
  Values parts = data.items();
  if (parts.empty() || parts.size() > 3) {
    throw error(
        "ValueError",
        "Data is expected to be in format `x`, `(x,)`, `(x, y)`, or `(x, y, sample_weight)`, found {}",
        describe_value(data));
  }
  parts.resize(3);
  return {parts[0], parts[1], parts[2]};
}

Value Examples::pack() const {
  if (y.is_none()) return x.is_sequence() ? make_tuple({x}) : x;
  return sample_weight.is_none() ? make_tuple({x, y}) : make_tuple({x, y, sample_weight});
}

bool Examples::are_arrays() const {
  const Values leaves = nest::flatten(make_tuple({x, y, sample_weight}));
  return std::all_of(leaves.begin(), leaves.end(),
                     [](const Value& leaf) { return leaf.is_none() || leaf.is_tensor(); });
}

std::unique_ptr<DataAdapter> adapt_data(const Examples& data, const BatchOptions& options) {
  if (data.are_arrays()) return std::make_unique<ArrayAdapter>(data, options);
  for (const Value& leaf : nest::flatten(make_tuple({data.x, data.y, data.sample_weight})))
    require_known_type(leaf);
  const bool is_generator = class_path(data.x) == "types.generator";
  if (!is_generator && data.x.as<Dataset>() == nullptr && data.x.as<PyDataset>() == nullptr) {
    throw Error("ValueError", "Unrecognized data type: x is " + describe_value(data.x),
                "give arrays or tensors, a `tf.data.Dataset`, a `keras.utils.PyDataset` or a generator");
  }
  if (!data.y.is_none() || !data.sample_weight.is_none()) {
    throw error("ValueError", "When providing `x` as a {}, `y` and `sample_weight` should not be passed.",
                type_name(data.x));
  }
  if (data.x.as<Dataset>() != nullptr) return std::make_unique<DatasetAdapter>(data.x, options.class_weight);
  if (!is_generator) return std::make_unique<PyDatasetAdapter>(data.x, options);
  if (!options.class_weight.is_none())
    throw Error("ValueError", "Argument `class_weight` is not supported for Python generator inputs.");
  return std::make_unique<GeneratorAdapter>(data.x);
}

Examples split_off(Examples& data, double share) {
  if (!data.are_arrays())
    throw Error("ValueError", "Argument `validation_split` is only supported for tensors or NumPy arrays.");
  const std::int64_t samples = sample_count(data);
  const double kept = std::floor(static_cast<double>(samples) * (1 - share));
  if (!(kept > 0 && kept < static_cast<double>(samples))) {
    throw error("ValueError",
                "Training data contains {} samples, which is not sufficient to split it as specified by "
                "`validation_split={}`.",
                samples, share);
  }
  const auto rows = [&](std::int64_t first, std::int64_t end) {
    return Examples::unpack(
        map_arrays(make_tuple({data.x, data.y, data.sample_weight}),
                   [&](const Value& leaf) { return slice_along(leaf.tensor(), 0, first, end); }));
  };
  Examples validation = rows(static_cast<std::int64_t>(kept), samples);
  data = rows(0, static_cast<std::int64_t>(kept));
  return validation;
}

Examples weighed_by_class(Examples batch, const Value& class_weight) {
  if (class_weight.is_none()) return batch;
  if (!batch.sample_weight.is_none())
    throw Error("ValueError", "You cannot specify `class_weight` and `sample_weight` at the same time.");
  if (!batch.y.is_tensor() || batch.y.tensor().rank() == 0 || !class_weight.is(Kind::dict))
    throw Error("ValueError",
                "`class_weight` must be a dict, and is only supported for Models with a single output.");
  const Tensor labels = batch.y.tensor();
  const bool one_hot = labels.rank() > 1 && labels.extent(-1) > 1;
  const Array classes =
      one_hot ? tensor::index_of_extreme(labels.array(), labels.rank() - 1, true) : labels.array();
  std::vector<double> weights = classes.to_doubles();
  Execution::current().step(std::ssize(weights) / 16);
  for (double& weight : weights) {
    const Value listed = member(class_weight, std::nearbyint(weight));
    weight = listed.is_none() ? 1 : to_number(listed);
  }
  const Shape shape(labels.shape().begin(), labels.shape().end() - (labels.rank() > 1 ? 1 : 0));
  batch.sample_weight = ops::constant(Array::from_doubles(DType::float32, shape, weights));
  return batch;
}

void add_data_utilities(const Table& library) {
  const Table utilities(library, "keras.utils");
  utilities.add("unpack_x_y_sample_weight", "data", [](const Args& args) {
    const Examples parts = Examples::unpack(args[0]);
    return make_tuple({parts.x, parts.y, parts.sample_weight});
  });
  utilities.add("pack_x_y_sample_weight", "x, y=None, sample_weight=None", [](const Args& args) {
    return Examples{args[0], args[1], args[2]}.pack();
  });

  add_object_class<PyDataset>(library, "keras.utils.PyDataset");
  library.alias("keras.utils.Sequence", "keras.utils.PyDataset");
  add_initializer(library, "keras.utils.PyDataset", "workers=1, use_multiprocessing=False, max_queue_size=10",
                  store_settings);
  utilities.property("PyDataset.num_batches", py_dataset_batches);
  utilities.add("PyDataset.on_epoch_begin PyDataset.on_epoch_end", "self",
                [](const Args&) { return Value(); });
}

}  // namespace whygrad::dsl::keras
