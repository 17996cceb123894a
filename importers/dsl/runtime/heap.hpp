#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace whygrad::dsl {

class Object;

// The objects of one run, on its thread. They are freed by reference count, and cycles when the run ends.
class Heap {
 public:
  explicit Heap(std::int64_t byte_limit);
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Destroys every object. Values that still exist may afterwards be destroyed, but not read.
  void close();

  // `charge` throws a Refusal past the limit.
  static void charge(std::size_t bytes);
  static void refund(std::size_t bytes) noexcept;
  // Throws that Refusal unless `count` things of this size could be charged.
  static void require_room(std::int64_t count, std::int64_t bytes_each);

  // All charges so far, which tells how much work built-ins have done.
  std::int64_t bytes_ever() const { return bytes_ever_; }

 private:
  friend class Object;
  friend class Value;

  static void adopt(Object* object) noexcept;
  static void forget(Object* object) noexcept;
  static void release(Object* object) noexcept;

  std::int64_t byte_limit_;
  std::int64_t bytes_ = 0;
  std::int64_t bytes_ever_ = 0;
  Object* newest_ = nullptr;
  std::vector<Object*> doomed_;  // freed in a loop, since lists can nest deeper than any stack
  bool freeing_ = false;
  bool closed_ = false;
};

// An allocator whose memory counts against the run's limit.
template <typename T>
struct Charged {
  using value_type = T;

  Charged() = default;
  template <typename Other>
  Charged(const Charged<Other>&) {}

  T* allocate(std::size_t count) {
    Heap::charge(count * sizeof(T));                            // NOLINT(bugprone-sizeof-expression)
    return static_cast<T*>(::operator new(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    Heap::refund(count * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    ::operator delete(memory);
  }
  bool operator==(const Charged&) const = default;
};

}  // namespace whygrad::dsl
