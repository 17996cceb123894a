#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "engine/trace/ids.hpp"

namespace whygrad::analysis {

// A value for every id, default until it is set. One query touches a few clusters of a long trace's ids,
// so pages are allocated on first write.
template <typename Id, typename Entry>
class SparseMap {
 public:
  Entry& operator[](Id id) {
    const std::size_t page = trace::row(id) / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (!pages_[page]) pages_[page] = std::make_unique<Page>();
    return (*pages_[page])[trace::row(id) % page_size];
  }

  const Entry& get(Id id) const {
    const std::size_t page = trace::row(id) / page_size;
    return page < pages_.size() && pages_[page] ? (*pages_[page])[trace::row(id) % page_size] : unset_;
  }

 private:
  static constexpr std::size_t page_size = 256;
  using Page = std::array<Entry, page_size>;

  std::vector<std::unique_ptr<Page>> pages_;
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
