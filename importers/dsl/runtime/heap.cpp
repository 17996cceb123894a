#include "importers/dsl/runtime/heap.hpp"

#include <fmt/core.h>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {
namespace {

thread_local Heap* current_heap = nullptr;

}  // namespace

Heap::Heap(std::int64_t byte_limit) : byte_limit_(byte_limit) { current_heap = this; }

Heap::~Heap() {
  close();
  current_heap = nullptr;
}

void Heap::close() {
  closed_ = true;
  while (Object* object = newest_) {
    newest_ = object->older_;
    delete object;
  }
}

void Heap::require_room(std::int64_t count, std::int64_t bytes_each) {
  const Heap& heap = *current_heap;
  if (bytes_each <= 0 || count <= (heap.byte_limit_ - heap.bytes_) / bytes_each) return;
  throw tensor::Refusal(
      "MemoryError",
      fmt::format("the model's lists and strings would take more than {} MiB", heap.byte_limit_ >> 20),
      "make the model smaller, or raise `--limit tensor-bytes=N`");
}

void Heap::charge(std::size_t bytes) {
  const auto amount = static_cast<std::int64_t>(bytes);
  Heap& heap = *current_heap;
  if (amount > heap.byte_limit_ - heap.bytes_) require_room(amount, 1);
  heap.bytes_ += amount;
  heap.bytes_ever_ += amount;
}

void Heap::refund(std::size_t bytes) noexcept { current_heap->bytes_ -= static_cast<std::int64_t>(bytes); }

void Heap::adopt(Object* object) noexcept {
  object->older_ = std::exchange(current_heap->newest_, object);
  if (object->older_ != nullptr) object->older_->newer_ = object;
}

void Heap::forget(Object* object) noexcept {
  Heap& heap = *current_heap;
  if (heap.closed_) return;
  if (object->older_ != nullptr) object->older_->newer_ = object->newer_;
  (object->newer_ != nullptr ? object->newer_->older_ : heap.newest_) = object->older_;
}

void Heap::release(Object* object) noexcept {
  Heap& heap = *current_heap;
  if (heap.closed_ || --object->references_ > 0) return;
  if (heap.freeing_) return heap.doomed_.push_back(object);
  heap.freeing_ = true;
  delete object;
  while (!heap.doomed_.empty()) {
    const Object* next = heap.doomed_.back();
    heap.doomed_.pop_back();
    delete next;
  }
  heap.freeing_ = false;
}

}  // namespace whygrad::dsl
