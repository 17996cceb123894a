#include "importers/dsl/keras/fitting/data_adapters.hpp"

#include <algorithm>
#include <cmath>

#include "engine/ops/indexing.hpp"
#include "engine/tensor/draws.hpp"
#include "engine/tensor/sorting.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/fitting/python_data.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"

namespace whygrad::dsl::keras {
namespace {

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
  bool varying_batch() const override { return dataset_->varying_batch(); }
  bool unknown_rank() const override {
    const Values components = nest::flatten(dataset_->element_spec);
    return std::any_of(components.begin(), components.end(),
                       [](const Value& component) { return !component.as<TensorType>()->shape; });
  }

  BatchSource begin() override {
    return {[this, next = iterate(dataset_)](std::int64_t) {
      Value batch = next();
      if (!batch.is_set() || class_weight_.is_none()) return batch;
      return weighed_by_class(Examples::unpack(batch), class_weight_).pack();
    }};
  }

 private:
  Ref<Dataset> dataset_;
  Value class_weight_;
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
  if (!is_generator && data.x.as<Dataset>() == nullptr && !is_instance(data.x, "keras.utils.PyDataset")) {
    throw Error("ValueError", "Unrecognized data type: x is " + describe_value(data.x),
                "give arrays or tensors, a `tf.data.Dataset`, a `keras.utils.PyDataset` or a generator");
  }
  if (!data.y.is_none() || !data.sample_weight.is_none()) {
    throw error("ValueError", "When providing `x` as a {}, `y` and `sample_weight` should not be passed.",
                type_name(data.x));
  }
  if (data.x.as<Dataset>() != nullptr) return std::make_unique<DatasetAdapter>(data.x, options.class_weight);
  if (!is_generator) return adapt_py_dataset(data.x, options);
  if (!options.class_weight.is_none())
    throw Error("ValueError", "Argument `class_weight` is not supported for Python generator inputs.");
  return adapt_generator(data.x);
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
  add_py_dataset(library);
}

}  // namespace whygrad::dsl::keras
