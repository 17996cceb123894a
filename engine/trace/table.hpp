#pragma once

#include <deque>
#include <utility>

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

// Append-only rows. References to rows stay valid as the table grows.
template <typename Id, typename Row>
class Table {
 public:
  Id add(Row added) {
    const Id id = next_id();
    rows_.push_back(std::move(added));
    return id;
  }

  Row& operator[](Id id) { return rows_[row(id)]; }
  const Row& operator[](Id id) const { return rows_[row(id)]; }

  Id next_id() const { return static_cast<Id>(rows_.size()); }
  bool contains(Id id) const { return row(id) < rows_.size(); }
  IdRange<Id> ids() const { return {0, static_cast<std::uint32_t>(rows_.size())}; }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  std::deque<Row> rows_;
};

}  // namespace whygrad::trace
