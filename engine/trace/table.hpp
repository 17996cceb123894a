#pragma once

#include <compare>
#include <iterator>
#include <utility>
#include <vector>

#include "engine/trace/ids.hpp"

namespace whygrad::trace {

// Consecutive ids, for use in a range-for.
template <typename Id>
struct IdRange {
  struct Iterator {
    std::size_t position;
    Id operator*() const { return static_cast<Id>(position); }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
  };

  std::uint32_t first = 0;
  std::uint32_t count = 0;

  Iterator begin() const { return {first}; }
  Iterator end() const { return {std::size_t{first} + count}; }
  std::size_t size() const { return count; }
  bool empty() const { return count == 0; }
  Id operator[](std::size_t index) const { return static_cast<Id>(first + index); }
};

// Append-only rows. References to rows stay valid as the table grows. A `std::deque` would do, but its blocks
// hold so few rows that a tenth of its memory is lost to rounding.
template <typename Id, typename Row>
class Table {
 public:
  struct Iterator {
    using iterator_category = std::random_access_iterator_tag;
    using value_type = Row;
    using difference_type = std::ptrdiff_t;
    using pointer = const Row*;
    using reference = const Row&;

    const Table* table = nullptr;
    difference_type position = 0;

    const Row& operator*() const { return (*table)[static_cast<Id>(position)]; }
    const Row* operator->() const { return &**this; }
    const Row& operator[](difference_type offset) const { return *(*this + offset); }
    Iterator& operator+=(difference_type offset) {
      position += offset;
      return *this;
    }
    Iterator& operator-=(difference_type offset) { return *this += -offset; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return {table, position++}; }
    Iterator operator--(int) { return {table, position--}; }
    friend Iterator operator+(Iterator from, difference_type offset) { return from += offset; }
    friend Iterator operator+(difference_type offset, Iterator from) { return from += offset; }
    friend Iterator operator-(Iterator from, difference_type offset) { return from -= offset; }
    friend difference_type operator-(Iterator to, Iterator from) { return to.position - from.position; }
    auto operator<=>(const Iterator&) const = default;
  };

  Table() = default;
  // Row by row, since a copied chunk would have no room left to grow in place.
  Table(const Table& other) {
    for (const Row& each : other) add(each);
  }
  Table(Table&& other) noexcept : chunks_(std::move(other.chunks_)), size_(std::exchange(other.size_, 0)) {}
  Table& operator=(Table other) noexcept {
    chunks_.swap(other.chunks_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Table() = default;

  Id add(Row added) {
    if (size_ == chunks_.size() * chunk_size) {
      std::vector<Row> chunk;
      chunk.reserve(chunk_size);
      chunks_.push_back(std::move(chunk));
    }
    chunks_.back().push_back(std::move(added));
    return static_cast<Id>(size_++);
  }

  Row& operator[](Id id) { return chunks_[row(id) / chunk_size][row(id) % chunk_size]; }
  const Row& operator[](Id id) const { return chunks_[row(id) / chunk_size][row(id) % chunk_size]; }

  Id next_id() const { return static_cast<Id>(size_); }
  bool contains(Id id) const { return row(id) < size_; }
  IdRange<Id> ids() const { return {0, static_cast<std::uint32_t>(size_)}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, static_cast<std::ptrdiff_t>(size_)}; }

 private:
  static constexpr std::size_t chunk_size = 256;

  std::vector<std::vector<Row>> chunks_;
  std::size_t size_ = 0;
};

}  // namespace whygrad::trace
