#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "importers/dsl/keras/fitting/data_adapters.hpp"

namespace whygrad::dsl::keras {

// The part of an epoch that runs when the data is made up: its first steps, and perhaps the last, whose batch
// may have another size.
struct Sample {
  std::int64_t leading = 0;
  bool with_last = false;
};

// Keras's EpochIterator: where each epoch starts and ends in the data.
//
//   for (epochs.start(sample); const auto step = epochs.next_step();) {
//     if (!epochs.feed(run_batch)) break;
//   }
class EpochIterator {
 public:
  EpochIterator(const Examples& data, const BatchOptions& options, std::int64_t steps_per_execution);

  // Goes back to the start of the data.
  void reset();
  void start(std::optional<Sample> sample = {});
  // The number of the step that is due, unless the epoch is over.
  std::optional<std::int64_t> next_step();
  // Hands that step's batches to `run`. False if the data ran out first, which ends the epoch.
  bool feed(const std::function<void(const Value& batch)>& run);

  // Of an epoch, if that is known.
  std::optional<std::int64_t> steps() const { return steps_per_epoch_ ? steps_per_epoch_ : batch_count_; }
  bool varying_batch() const { return data_->varying_batch(); }
  bool unknown_rank() const { return data_->unknown_rank(); }
  // Batches in each step.
  std::int64_t stride() const { return stride_; }
  std::int64_t batches_fed() const { return fed_; }
  // Whether a sample has passed over any batch.
  bool skipped() const { return skipped_; }

 private:
  void rewind();
  bool jump_to_last();

  std::unique_ptr<DataAdapter> data_;
  std::optional<std::int64_t> steps_per_epoch_;
  std::optional<std::int64_t> batch_count_;
  std::int64_t stride_;
  std::optional<BatchSource> source_;
  std::optional<Sample> sample_;
  std::int64_t position_ = 0;  // in the source
  std::int64_t step_ = 0;      // in the epoch
  std::int64_t fed_ = 0;
  bool skipped_ = false;
};

// Whether the program has loaded a dataset whose values the engine made up.
bool data_is_made_up();
// Says in the report's coverage what the running call left out for that reason.
void state_left_out(const std::string& message);
// `4 of 469 batches`
std::string share_of_batches(std::int64_t ran, std::optional<std::int64_t> each, std::int64_t passes = 1);

}  // namespace whygrad::dsl::keras
