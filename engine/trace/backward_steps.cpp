#include "engine/trace/backward_steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <new>
#include <utility>

namespace whygrad::trace {
namespace {

// `==` takes -0 for 0, and reports print the sign.
bool print_alike(const Stats& a, const Stats& b) {
  return a == b && std::signbit(a.min) == std::signbit(b.min) && std::signbit(a.max) == std::signbit(b.max) &&
         std::signbit(a.mean) == std::signbit(b.mean);
}

}  // namespace

class BackwardSteps::Arena {
 public:
  std::span<const Gradient> keep(const std::vector<BackwardStepDraft::Gradient>& gradients) {
    if (gradients.empty()) return {};
    if (gradients.size() == 1) {
      for (const Gradient* known : recent_) {
        if (known != nullptr && known->value == gradients[0].value &&
            print_alike(known->stats, gradients[0].stats))
          return {known, 1};
      }
    }
    auto* const kept = room_for<Gradient>(gradients.size());
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const Gradient* added = new (kept + i) Gradient{gradients[i].value, keep(gradients[i].stats)};
      recent_[count_++ % recent_.size()] = added;
    }
    return {kept, gradients.size()};
  }

  std::span<const ValueId> keep(const std::vector<ValueId>& values) {
    if (values.empty()) return {};
    auto* const kept = room_for<ValueId>(values.size());
    std::uninitialized_copy(values.begin(), values.end(), kept);
    return {kept, values.size()};
  }

 private:
  const Stats& keep(const Stats& stats) {
    for (const Gradient* known : recent_) {
      if (known != nullptr && print_alike(known->stats, stats)) return known->stats;
    }
    return *new (room_for<Stats>(1)) Stats(stats);
  }

  template <typename T>
  T* room_for(std::size_t count) {
    static_assert(alignof(T) <= sizeof(Word));
    const std::size_t words = (count * sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
    if (blocks_.empty() || used_ + words > blocks_.back().size()) {
      blocks_.emplace_back(std::max(words, std::min(least_block * (blocks_.size() + 1), most_block)));
      used_ = 0;
    }
    return static_cast<T*>(static_cast<void*>(blocks_.back().data() + std::exchange(used_, used_ + words)));
  }

  // Blocks stay small, so that they can reuse what a tape frees during the pass.
  using Word = std::uint64_t;
  static constexpr std::size_t least_block = 64;
  static constexpr std::size_t most_block = 1024;

  std::vector<std::vector<Word>> blocks_;
  std::size_t used_ = 0;  // of the last block
  std::array<const Gradient*, 4> recent_{};
  std::size_t count_ = 0;
};

void BackwardSteps::add(const BackwardStepDraft& step) {
  if (!arena_) arena_ = std::make_shared<Arena>();
  steps_.push_back(
      {step.node, arena_->keep(step.incoming), arena_->keep(step.outgoing), arena_->keep(step.refused)});
}

}  // namespace whygrad::trace
