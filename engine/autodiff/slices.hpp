#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "engine/autodiff/tensor.hpp"

// TensorFlow gives the gradient of a lookup as `tf.IndexedSlices`: one row for each index, in which a
// repeated index is not yet summed. Norms and clipping work on those rows, and so differ from a dense
// tensor's. A backward pass here is always dense, and the rules of a few ops note beside it what the rows
// would be.
namespace whygrad::autodiff {

struct Slices {
  Tensor values;   // [n, ...]
  Tensor indices;  // [n]
};

// Keeps the notes that this thread's backward passes make while it lives. Without one they make none.
class SliceNotes {
 public:
  SliceNotes();
  ~SliceNotes();
  SliceNotes(const SliceNotes&) = delete;
  SliceNotes& operator=(const SliceNotes&) = delete;

  static bool wanted();
  // Gives back `gradient`.
  static Tensor note(Tensor gradient, Slices slices);
  static std::optional<Slices> find(const Tensor& gradient);
  // For a rule that hands its gradient on as it is, where TensorFlow's would make it dense.
  static void forget(const Tensor& gradient);

 private:
  std::unordered_map<Key, Slices> notes_;
  SliceNotes* outer_;
};

// `change(gradient)`, which is linear and works row by row, so that a sliced gradient stays sliced.
Tensor map_gradient(const Tensor& gradient, const std::function<Tensor(const Tensor&)>& change);

// The sum of two gradients of one value. It stays sliced only if both are.
Tensor sum_of_gradients(const Tensor& total, const Tensor& next);

// Gives slices that a quiet backward pass made their place in the Trace, as parts of `gradient`.
Slices traced_slices(const Tensor& gradient, Slices slices);

}  // namespace whygrad::autodiff
