#include "engine/tensor/memory.hpp"

#include <string>

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/tensor/error.hpp"

namespace whygrad::tensor {
namespace {

thread_local MemoryBudget* current_budget = nullptr;

std::string bytes_text(double bytes) {
  for (const char* unit : {"bytes", "KiB", "MiB", "GiB"}) {
    if (bytes < 1000) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.3g} TiB", bytes);
}

}  // namespace

struct MemoryBudget::Account {
  std::int64_t limit = 0;
  std::int64_t used = 0;
};

MemoryBudget::MemoryBudget(std::int64_t bytes)
    : account_(std::make_shared<Account>()), outer_(current_budget) {
  account_->limit = bytes;
  current_budget = this;
}

MemoryBudget::~MemoryBudget() { current_budget = outer_; }

Reservation::Reservation(std::int64_t count, std::int64_t bytes_each) {
  if (current_budget != nullptr) account_ = current_budget->account_;
  const MemoryBudget::Account account = account_ ? *account_ : MemoryBudget::Account{.limit = INT64_MAX};
  if (__builtin_mul_overflow(count, bytes_each, &bytes_) || bytes_ > account.limit - account.used) {
    throw Refusal(
        "ResourceExhaustedError",
        fmt::format("a tensor of {} would pass the limit of {} on tensor memory, of which {} are in use",
                    bytes_text(static_cast<double>(count) * static_cast<double>(bytes_each)),
                    bytes_text(static_cast<double>(account.limit)),
                    bytes_text(static_cast<double>(account.used))),
        "gradients flow the same way in a smaller model: shrink the batch or the layers, or raise `--limit "
        "tensor-bytes=N`");
  }
  if (account_) account_->used += bytes_;
}

Reservation::~Reservation() {
  if (account_) account_->used -= bytes_;
}

void fault_in([[maybe_unused]] void* start, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
  static const std::int64_t page = sysconf(_SC_PAGESIZE);
  if (bytes < 32 * page) return;
  const auto lead = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(start) % page);
  char* const first_page = static_cast<char*>(start) - lead;
  // Most blocks are reused ones, and one page near the end tells.
  unsigned char resident = 0;
  mincore(first_page + (bytes / page - 1) * page, page, &resident);
  if ((resident & 1) == 0) madvise(first_page, lead + bytes, MADV_POPULATE_WRITE);
#endif
}

}  // namespace whygrad::tensor
