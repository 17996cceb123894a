#include "engine/tensor/work.hpp"

#include <fmt/core.h>

#include "engine/tensor/error.hpp"

namespace whygrad::tensor {
namespace {

thread_local WorkBudget* current_work = nullptr;

}  // namespace

WorkBudget::WorkBudget(std::int64_t limit) : limit_(limit), outer_(current_work) { current_work = this; }

WorkBudget::~WorkBudget() { current_work = outer_; }

void WorkBudget::spend(double units) {
  if (current_work == nullptr) return;
  current_work->spent_ += units;
  if (current_work->spent_ <= static_cast<double>(current_work->limit_)) return;
  throw Refusal(
      "ResourceExhaustedError",
      fmt::format("the model's arithmetic would pass the limit of {:.3g} multiply-adds",
                  static_cast<double>(current_work->limit_)),
      "gradients flow the same way in fewer steps or a smaller model, or raise `--limit arithmetic=N`");
}

}  // namespace whygrad::tensor
