#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace whygrad::trace {

// A vector that holds its first `N` elements in place. Two of an op's edges fit in the size of a
// `std::vector`, which spares most nodes an allocation.
template <typename T, std::uint32_t N>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() = default;
  SmallVector(std::initializer_list<T> elements) { append(elements); }
  SmallVector(const std::vector<T>& elements) { append(elements); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { swap(other); }
  SmallVector& operator=(SmallVector other) noexcept {
    swap(other);
    return *this;
  }
  ~SmallVector() { free_heap(); }

  T* data() { return capacity_ > N ? storage_.heap : storage_.local.data(); }
  const T* data() const { return capacity_ > N ? storage_.heap : storage_.local.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T& front() { return data()[0]; }
  const T& front() const { return data()[0]; }
  const T& back() const { return data()[size_ - 1]; }

  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    T* const grown = new T[capacity];
    std::copy(begin(), end(), grown);
    free_heap();
    storage_.heap = grown;
    capacity_ = static_cast<std::uint32_t>(capacity);
  }
  void push_back(T element) {
    if (size_ == capacity_) reserve(2 * size());
    data()[size_++] = element;
  }
  void pop_back() { --size_; }

 private:
  union Storage {
    Storage() : local() {}

    std::array<T, N> local;
    T* heap;
  };

  template <typename Elements>
  void append(const Elements& elements) {
    reserve(size_ + elements.size());
    for (const T& element : elements) push_back(element);
  }
  void swap(SmallVector& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }
  void free_heap() {
    if (capacity_ > N) delete[] storage_.heap;
  }

  Storage storage_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = N;
};

}  // namespace whygrad::trace
