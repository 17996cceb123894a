#include "importers/dsl/tensorflow/graphs/static_shapes.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/op.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"

namespace whygrad::dsl {
namespace {

// A larger twin of floats is kept as its shape alone: it will hardly become a dimension again.
constexpr std::int64_t most_kept_floats = 64;

bool is_discrete(const Tensor& x) { return tensor::is_integer(x.dtype()) || x.dtype() == DType::boolean; }

// Other counts and sizes: each integer is one more, and a mask has one flag turned over.
Array perturbed(const Array& x) {
  std::vector<std::int64_t> elements = x.to_integers();
  if (x.dtype() != DType::boolean) {
    for (std::int64_t& element : elements) element += element < INT64_MAX ? 1 : 0;
  } else if (!elements.empty()) {
    const auto unset = std::find(elements.begin(), elements.end(), 0);
    *(unset != elements.end() ? unset : elements.begin()) ^= 1;
  }
  return Array::from_integers(x.dtype(), x.shape(), elements);
}

Tensors framework_tensors(const Value& structure) {
  Tensors tensors;
  for_each_leaf(structure, [&](const Value& leaf) {
    if (leaf.is_framework_tensor() && symbol_of(leaf) == nullptr) tensors.push_back(leaf.tensor());
  });
  return tensors;
}

}  // namespace

void StaticShapes::declare(const Tensor& x, const StaticShape& shape) {
  Sketch sketch{.estimated = some_estimated_};
  const bool same_rank = shape && std::ssize(*shape) == x.rank();
  Shape twin = x.shape();
  for (std::size_t axis = 0; axis < twin.size(); ++axis) {
    if (!same_rank || (*shape)[axis] < 0) twin[axis] = 2 * std::max<std::int64_t>(twin[axis], 1);
  }
  if (!shape) twin.insert(twin.begin(), 1);
  some_rank_unknown_ = some_rank_unknown_ || !shape;
  if (twin != x.shape()) sketch.twin_shape = std::move(twin);
  sketches_.insert_or_assign(x.key(), std::move(sketch));
}

void StaticShapes::note(const Step& step, const Values& operands, const Value& result) {
  const Tensors inputs = framework_tensors(Value(operands));
  const bool settled =
      std::none_of(inputs.begin(), inputs.end(), [this](const Tensor& x) { return affects_shapes(x); });
  bool is_new = false;
  for (const Tensor& x : framework_tensors(result)) {
    const bool passed_on = std::any_of(inputs.begin(), inputs.end(),
                                       [&](const Tensor& input) { return input.key() == x.key(); });
    if (x.is_variable() || passed_on) continue;
    is_new = sketches_.try_emplace(x.key(), Sketch{step.constant, settled}).second || is_new;
  }
  if (is_new && !settled) pending_.push_back({step.pure ? step.work : nullptr, operands, result});
}

StaticShape StaticShapes::of(const Tensor& x) {
  if (!sketches_.contains(x.key())) return x.shape();
  while (!sketches_[x.key()].settled && !pending_.empty()) {
    const Pending pending = std::move(pending_.front());
    pending_.pop_front();
    settle(pending);
  }
  const Sketch& sketch = sketches_[x.key()];
  if (!sketch.twin_shape) return x.shape();
  if (std::ssize(*sketch.twin_shape) != x.rank()) return std::nullopt;
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != (*sketch.twin_shape)[axis]) shape[axis] = -1;
  }
  return shape;
}

bool StaticShapes::is_estimated(const Tensor& x) const {
  const auto found = sketches_.find(x.key());
  return found != sketches_.end() && found->second.estimated &&
         (found->second.twin_shape || found->second.twin);
}

bool StaticShapes::is_constant(const Tensor& x) const {
  const auto found = sketches_.find(x.key());
  return found != sketches_.end() ? found->second.constant : !x.is_variable();
}

bool StaticShapes::affects_shapes(const Tensor& x) const {
  if (is_discrete(x) && !is_constant(x)) return true;
  const auto found = sketches_.find(x.key());
  return found != sketches_.end() &&
         (!found->second.settled || found->second.twin_shape || found->second.twin);
}

Tensor StaticShapes::twin_of(const Tensor& x) const {
  if (const auto found = sketches_.find(x.key()); found != sketches_.end()) {
    const Sketch& sketch = found->second;
    if (sketch.twin) return autodiff::constant(sketch.twin);
    if (sketch.twin_shape) return autodiff::constant(Array::zeros(x.dtype(), *sketch.twin_shape));
  }
  return is_discrete(x) && !is_constant(x) ? autodiff::constant(perturbed(x.array())) : Tensor();
}

Value StaticShapes::twin_operands(const Values& operands, bool& differs) const {
  const auto twin_in = [this](const Value& leaf) {
    return leaf.is_framework_tensor() ? twin_of(leaf.tensor()) : Tensor();
  };
  // TensorFlow does not work out the length of `x[i:i + 1]`, so its twin takes the whole axis.
  const Value widened = nest::map(Value(operands), [&](const Value& leaf) {
    const auto* slice = leaf.as<Slice>();
    if (slice == nullptr || !twin_in(slice->start) || !twin_in(slice->stop)) return leaf;
    differs = true;
    return make<Slice>(Value(), Value(), slice->step);
  });
  return map_leaves(widened, [&](const Value& leaf) {
    const Tensor twin = twin_in(leaf);
    differs = differs || twin;
    return twin ? Value(twin) : leaf;
  });
}

bool StaticShapes::settle_by_twins(const Pending& pending) {
  bool differs = false;
  const Value operands = twin_operands(pending.operands, differs);
  if (!differs) return true;
  Value twins;
  if (attempt([&] { twins = pending.work(operands.items()); })) return false;
  return zip_leaves(pending.result, twins, [this](const Value& example, const Value& twin) {
    if (!example.is(Kind::tensor) || !twin.is(Kind::tensor)) return !example.is(Kind::tensor);
    const auto found = sketches_.find(example.tensor().key());
    if (found == sketches_.end() || found->second.settled) return true;
    const Array own = example.tensor().array();
    const Array other = twin.tensor().array();
    const bool reshaped = other.shape() != own.shape();
    const bool matters =
        own.dtype() != DType::string && (is_discrete(twin.tensor()) || other.size() <= most_kept_floats);
    if (reshaped) found->second.twin_shape = other.shape();
    if (matters && (reshaped || other.to_doubles() != own.to_doubles())) found->second.twin = other;
    return true;
  });
}

void StaticShapes::settle_by_axes(const Pending& pending, const Tensor& result, Sketch& sketch) const {
  Shape twin = result.shape();
  for (const Tensor& operand : framework_tensors(Value(pending.operands))) {
    const auto found = sketches_.find(operand.key());
    if (found == sketches_.end() || !found->second.twin_shape) {
      // A variable's gradient, or a sum with a tensor of known shape.
      if (operand.shape() == result.shape() && (operand.is_variable() || pending.work)) return;
      continue;
    }
    Shape other = *found->second.twin_shape;
    if (std::ssize(other) > operand.rank()) other.erase(other.begin());
    for (std::size_t axis = 0; axis < std::min({twin.size(), other.size(), operand.shape().size()}); ++axis) {
      if (operand.shape()[axis] == result.shape()[axis] && other[axis] != operand.shape()[axis])
        twin[axis] = other[axis];
    }
  }
  if (twin != result.shape()) sketch.twin_shape = std::move(twin);
}

void StaticShapes::settle(const Pending& pending) {
  bool exact = false;
  if (pending.work) autodiff::untraced([&] { exact = settle_by_twins(pending); });
  const Tensors inputs = framework_tensors(Value(pending.operands));
  const bool estimated = !exact || std::any_of(inputs.begin(), inputs.end(),
                                               [this](const Tensor& x) { return is_estimated(x); });
  for (const Tensor& result : framework_tensors(pending.result)) {
    const auto found = sketches_.find(result.key());
    if (found == sketches_.end() || found->second.settled) continue;
    if (!exact) settle_by_axes(pending, result, found->second);
    found->second.settled = true;
    found->second.estimated = estimated;
    some_estimated_ = some_estimated_ || is_estimated(result);
  }
}

}  // namespace whygrad::dsl
