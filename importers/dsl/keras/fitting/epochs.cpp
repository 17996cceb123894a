#include "importers/dsl/keras/fitting/epochs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl::keras {

EpochIterator::EpochIterator(const Examples& data, const BatchOptions& options,
                             std::int64_t steps_per_execution)
    : data_(adapt_data(data, options)),
      steps_per_epoch_(options.steps),
      batch_count_(data_->batch_count()),
      stride_(steps_per_execution) {}

void EpochIterator::reset() {
  source_.reset();
  batch_count_ = data_->batch_count();
  data_->notify("on_epoch_end");
}

void EpochIterator::rewind() {
  source_ = data_->begin();
  position_ = 0;
}

void EpochIterator::start(std::optional<Sample> sample) {
  data_->notify("on_epoch_begin");
  // With `steps_per_epoch`, an epoch goes on where the last one ended.
  if (!source_ || !steps_per_epoch_) rewind();
  sample_ = sample;
  step_ = 0;
}

bool EpochIterator::jump_to_last() {
  if (!sample_->with_last || !source_->can_skip || !steps()) return false;
  sample_->with_last = false;
  std::int64_t remaining = *steps() - step_;
  if (batch_count_) remaining = std::min(remaining, *batch_count_ - position_);
  const std::int64_t jump = (remaining - 1) / stride_ * stride_;
  step_ += jump;
  position_ += jump;
  skipped_ = skipped_ || jump > 0;
  return true;
}

std::optional<std::int64_t> EpochIterator::next_step() {
  Execution::current().step();
  const bool exhausted = batch_count_ && position_ >= *batch_count_;
  bool over = exhausted || (steps() && step_ >= *steps());
  if (!over && sample_ && step_ / stride_ >= sample_->leading && !jump_to_last()) over = skipped_ = true;
  if (!over) return step_;
  if (exhausted) source_.reset();
  data_->notify("on_epoch_end");
  return std::nullopt;
}

bool EpochIterator::feed(const std::function<void(const Value&)>& run) {
  const std::int64_t first = position_;
  position_ += stride_;
  step_ += stride_;
  for (std::int64_t position = first; position < position_; ++position) {
    const Value batch = source_->batch_at(position);
    if (batch.is_set()) {
      Execution::current().step();
      ++fed_;
      run(batch);
      continue;
    }
    if (position > first) break;
    if (!batch_count_) batch_count_ = position_;
    source_.reset();
    data_->notify("on_epoch_end");
    return false;
  }
  return true;
}

bool data_is_made_up() { return !Execution::current().trace.run.made_up_datasets.empty(); }

void state_left_out(const std::string& message) {
  Execution& execution = Execution::current();
  if (execution.context.rehearsing()) return;
  const trace::FrameId frame = execution.frame();

  std::vector<trace::Notice>& left_out = execution.trace.run.left_out;
  const auto says_so = [&](const trace::Notice& notice) { return notice.message == message; };
  if (std::none_of(left_out.begin(), left_out.end(), says_so)) left_out.push_back({message, frame});
}

std::string share_of_batches(std::int64_t ran, std::optional<std::int64_t> each, std::int64_t passes) {
  if (!each) return fmt::format("{} of an unknown number of batches", ran);
  return fmt::format("{} of {:.0f} batches", ran, static_cast<double>(*each) * static_cast<double>(passes));
}

}  // namespace whygrad::dsl::keras
