#pragma once

#include <deque>
#include <unordered_map>

#include "importers/dsl/tensorflow/graphs/graph.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"

namespace whygrad::dsl {

// Which dimensions of a dry run's tensors TensorFlow would not know, so that `x.shape[0]` can be None.
//
// Ops have no shape functions here. Instead each example may have a twin: what it would be in another call,
// with larger unknown dimensions, one more axis if the rank is unknown, and other integers. What the two
// agree on is known. Twins are computed only when a shape is asked for.
class StaticShapes {
 public:
  // For an argument, a loop variable, an element of a dataset. Its contents vary from call to call.
  void declare(const Tensor& x, const StaticShape& shape);
  // A step made `result`. Unless it is pure, unknown dimensions are taken to keep their axes.
  void note(const Step& step, const Values& operands, const Value& result);

  StaticShape of(const Tensor& x);
  bool has_unknown_rank(const Tensor& x) { return some_rank_unknown_ && !of(x); }
  // Whether `of(x)` rests on a step that could not be repeated, and so may know less than TensorFlow.
  bool is_estimated(const Tensor& x) const;
  bool is_constant(const Tensor& x) const;
  // Whether the shape of what is computed from it may vary.
  bool affects_shapes(const Tensor& x) const;

 private:
  struct Sketch {
    bool constant = false;
    bool settled = true;
    bool estimated = false;
    std::optional<Shape> twin_shape;  // if it differs
    Array twin;                       // if its contents may matter
  };

  struct Pending {
    GraphBuilder::Work work;  // empty unless it may be repeated
    Values operands;
    Value result;
  };

  Tensor twin_of(const Tensor& x) const;
  Value twin_operands(const Values& operands, bool& differs) const;
  void settle(const Pending& pending);
  bool settle_by_twins(const Pending& pending);
  void settle_by_axes(const Pending& pending, const Tensor& result, Sketch& sketch) const;

  std::unordered_map<autodiff::Key, Sketch> sketches_;  // without one, a tensor is a constant
  std::deque<Pending> pending_;
  bool some_rank_unknown_ = false;
  bool some_estimated_ = false;
};

}  // namespace whygrad::dsl
