#pragma once

#include <initializer_list>

#include "engine/trace/stats.hpp"

namespace whygrad::trace {

// A Shape that cannot change, in the size of a pointer. A million values have a handful of shapes between
// them, so the process keeps one copy of each.
class InternedShape {
 public:
  InternedShape();
  InternedShape(const Shape& extents);
  InternedShape(std::initializer_list<std::int64_t> extents) : InternedShape(Shape(extents)) {}

  const Shape& extents() const { return *extents_; }
  operator const Shape&() const { return *extents_; }

  auto begin() const { return extents_->begin(); }
  auto end() const { return extents_->end(); }
  std::size_t size() const { return extents_->size(); }
  bool empty() const { return extents_->empty(); }
  std::int64_t operator[](std::size_t axis) const { return (*extents_)[axis]; }
  std::int64_t front() const { return extents_->front(); }
  std::int64_t back() const { return extents_->back(); }

  bool operator==(const InternedShape&) const = default;
  bool operator==(const Shape& other) const { return *extents_ == other; }

 private:
  const Shape* extents_;
};

}  // namespace whygrad::trace
