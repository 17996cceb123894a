#include "engine/trace/interned_shape.hpp"

#include <mutex>
#include <set>

namespace whygrad::trace {
namespace {

const Shape* lasting_copy(const Shape& extents) {
  static const Shape scalar;
  if (extents.empty()) return &scalar;
  thread_local const Shape* latest = &scalar;
  if (*latest == extents) return latest;

  static std::mutex mutex;
  static std::set<Shape> shapes;
  const std::lock_guard lock(mutex);
  latest = &*shapes.insert(extents).first;
  return latest;
}

}  // namespace

InternedShape::InternedShape() : InternedShape(Shape()) {}

InternedShape::InternedShape(const Shape& extents) : extents_(lasting_copy(extents)) {}

}  // namespace whygrad::trace
