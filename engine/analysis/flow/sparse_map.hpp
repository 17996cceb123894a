#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "engine/trace/ids.hpp"

namespace whygrad::analysis {

// A value for every id, default until it is set. One query touches a few clusters of a long trace's ids,
// so pages, and the books that list them, are allocated on first write.
template <typename Id, typename Entry>
class SparseMap {
 public:
  Entry& operator[](Id id) {
    const std::size_t row = trace::row(id);
    if (row / book_size >= books_.size()) books_.resize(row / book_size + 1);
    std::unique_ptr<Book>& book = books_[row / book_size];
    if (!book) book = std::make_unique<Book>();
    std::unique_ptr<Page>& page = (*book)[row % book_size / page_size];
    if (!page) page = std::make_unique<Page>();
    return (*page)[row % page_size];
  }

  const Entry& get(Id id) const {
    const std::size_t row = trace::row(id);
    if (row / book_size >= books_.size() || !books_[row / book_size]) return unset_;
    const std::unique_ptr<Page>& page = (*books_[row / book_size])[row % book_size / page_size];
    return page ? (*page)[row % page_size] : unset_;
  }

 private:
  static constexpr std::size_t page_size = 256;
  static constexpr std::size_t book_size = 128 * page_size;
  using Page = std::array<Entry, page_size>;
  using Book = std::array<std::unique_ptr<Page>, book_size / page_size>;

  std::vector<std::unique_ptr<Book>> books_;
  Entry unset_{};
};

template <typename Id>
class IdSet {
 public:
  // False if it was there already.
  bool insert(Id id) { return !std::exchange(members_[id], true); }
  bool contains(Id id) const { return members_.get(id); }

 private:
  SparseMap<Id, bool> members_;
};

}  // namespace whygrad::analysis
