#include "importers/dsl/keras/fitting/python_data.hpp"

#include <algorithm>
#include <optional>

#include "engine/autodiff/boundary.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl::keras {
namespace {

// Keras reads this many batches of Python's data in advance, to learn their shapes.
constexpr std::int64_t previewed_batches = 2;

// What the first batches share, such as the length of a sequence, Keras takes to hold for all.
void require_foreseen_shape(const Tensor& given, const Tensor& first, const Tensor& second) {
  bool fits = given.rank() == first.rank() && given.rank() == second.rank();
  for (std::int64_t axis = 1; fits && axis < given.rank(); ++axis)
    fits = first.extent(axis) != second.extent(axis) || given.extent(axis) == first.extent(axis);
  if (fits) return;
  throw Error("InvalidArgumentError",
              fmt::format("a batch has shape {}, where the first ones led Keras to expect {}",
                          tensor::describe(given.shape()), tensor::describe(first.shape())),
              "if a dimension varies, let it differ between the first two batches");
}

// Its arrays become tensors of the dtypes that the first batch has.
Value batch_tensors(const Value& batch, const Values& previewed) {
  return nest::combine({batch, previewed.front(), previewed.back()}, [](const Values& parts) {
    if (parts[0].is_none()) return parts[0];
    for (const Value& seen : {parts[1], parts[2]}) {
      if (seen.is_tensor() && seen.tensor().rank() > 0) continue;
      throw error(
          "ValueError",
          "When passing a dataset to a Keras model, the arrays must be at least rank 1, and one is {}",
          describe_value(seen));
    }
    const Tensor converted = autodiff::to_framework(as_tensor(parts[0], parts[1].tensor().dtype()));
    require_foreseen_shape(converted, parts[1].tensor(), parts[2].tensor());
    return Value(converted);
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
      return batch.is_set() ? batch_tensors(batch, previewed_) : batch;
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
    for (std::int64_t index = 0; index < count; ++index) previewed_.push_back(batch(index));
  }

  std::optional<std::int64_t> batch_count() const override {
    const Value count = attribute(dataset_, "num_batches");
    return count.is_none() ? std::nullopt : std::optional(to_integer(count));
  }

  BatchSource begin() override {
    // The order is drawn when the first batch is wanted.
    return {[this, order = Value::unset()](std::int64_t position) mutable {
              if (!order.is_set()) order = batch_order();
              if (order.is_none()) return batch_tensors(batch(position), previewed_);
              return position < length(order) ? batch_tensors(batch(item(order, position)), previewed_)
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
  Values previewed_;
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

std::unique_ptr<DataAdapter> adapt_generator(const Value& generator) {
  return std::make_unique<GeneratorAdapter>(generator);
}

std::unique_ptr<DataAdapter> adapt_py_dataset(const Value& dataset, const BatchOptions& options) {
  return std::make_unique<PyDatasetAdapter>(dataset, options);
}

void add_py_dataset(const Table& library) {
  const Table utilities(library, "keras.utils");
  add_object_class<PyDataset>(library, "keras.utils.PyDataset");
  library.alias("keras.utils.Sequence", "keras.utils.PyDataset");
  add_initializer(library, "keras.utils.PyDataset", "workers=1, use_multiprocessing=False, max_queue_size=10",
                  store_settings);
  utilities.property("PyDataset.num_batches", py_dataset_batches);
  utilities.add("PyDataset.on_epoch_begin PyDataset.on_epoch_end", "self",
                [](const Args&) { return Value(); });
}

}  // namespace whygrad::dsl::keras
