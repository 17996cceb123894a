#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "importers/dsl/runtime/table.hpp"

// The kinds of data that `fit`, `evaluate` and `predict` take, each as a series of batches of tensors.
namespace whygrad::dsl::keras {

struct Examples {
  // From `x`, `(x,)`, `(x, y)` or `(x, y, sample_weight)`.
  static Examples unpack(const Value& data);
  Value pack() const;
  bool are_arrays() const;

  Value x;
  Value y;
  Value sample_weight;
};

struct BatchOptions {
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> steps;  // of an epoch
  Value shuffle;
  Value class_weight;
};

// One pass over the data.
struct BatchSource {
  // Gives the batch at this position, or unset past the end. Positions rise, by 1 unless `can_skip`.
  std::function<Value(std::int64_t position)> batch_at;
  bool can_skip = false;
};

class DataAdapter {
 public:
  DataAdapter() = default;
  virtual ~DataAdapter() = default;
  DataAdapter(const DataAdapter&) = delete;
  DataAdapter& operator=(const DataAdapter&) = delete;

  virtual std::optional<std::int64_t> batch_count() const = 0;
  // The source may use `this`.
  virtual BatchSource begin() = 0;
  // Whether the size of a batch is unknown to a step that Keras traces.
  virtual bool varying_batch() const { return true; }
  // Whether such a step does not even know the rank of some part of a batch.
  virtual bool unknown_rank() const { return false; }
  // Calls `on_epoch_begin` or `on_epoch_end` of data that has them.
  virtual void notify(const char* /*method*/) {}
};

std::unique_ptr<DataAdapter> adapt_data(const Examples& data, const BatchOptions& options);

// `validation_split`: takes the last share of the samples out of `data`.
Examples split_off(Examples& data, double share);
// A class that `class_weight` does not list weighs 1.
Examples weighed_by_class(Examples batch, const Value& class_weight);

// The packing of batches, and `keras.utils.PyDataset`.
void add_data_utilities(const Table& library);

}  // namespace whygrad::dsl::keras
