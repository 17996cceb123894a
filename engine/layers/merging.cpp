#include <algorithm>

#include "engine/layers/catalog.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"

namespace whygrad::layers {
namespace {

using Merge = std::function<Tensor(const Config& config, const Tensors& parts)>;

class MergeLayer final : public Layer {
 public:
  MergeLayer(Config config, Merge merge, bool takes_two)
      : Layer(std::move(config)), merge_(std::move(merge)), takes_two_(takes_two) {}

 private:
  Item call(const Config& call) override {
    Tensors parts = tensors_in(call["inputs"]);
    if (!call["inputs"].is(Item::Kind::list) || parts.empty() || (takes_two_ && parts.size() != 2))
      throw call.must_be("inputs", takes_two_ ? "a list of two tensors" : "a list of tensors");
    const Tensor mask = merged_mask(parts);
    const auto is_float = [](const Tensor& part) { return is_floating(part.dtype()); };
    if (std::any_of(parts.begin(), parts.end(), is_float)) {
      for (Tensor& part : parts) part = ops::cast(part, policy_.compute);
    }
    const Tensor result = merge_(config_, parts);
    Backend::current().masks.attach(result, mask);
    return result;
  }

  // A position counts if it does in any input, and all positions of an input without a mask do.
  Tensor merged_mask(const Tensors& parts) const {
    Tensors masks;
    for (const Tensor& part : parts) masks.push_back(Backend::current().masks.find(part));
    const auto masked =
        std::count_if(masks.begin(), masks.end(), [](const Tensor& mask) { return static_cast<bool>(mask); });
    if (masked == 0 || type() == "Dot") return {};
    if (type() == "Concatenate" &&
        tensor::resolve_axis(type(), config_.integer("axis"), parts[0].rank()) < parts[0].rank() - 1) {
      for (std::size_t index = 0; index < parts.size(); ++index) {
        const Shape& shape = parts[index].shape();
        if (!masks[index]) masks[index] = ops::ones(Shape(shape.begin(), shape.end() - 1), DType::boolean);
      }
      return ops::concat(masks, tensor::resolve_axis(type(), config_.integer("axis"), parts[0].rank()));
    }
    if (masked < std::ssize(masks)) return {};
    for (std::size_t index = 1; index < masks.size(); ++index)
      masks[0] = ops::logical_or(masks[0], masks[index]);
    return masks[0];
  }

  Merge merge_;
  bool takes_two_;
};

// An input with fewer axes gains them after the batch axis.
Tensor fold_parts(Tensor (*op)(const Tensor&, const Tensor&), const Tensors& parts) {
  std::int64_t rank = 0;
  for (const Tensor& part : parts) rank = std::max(rank, part.rank());
  Tensor total;
  for (Tensor part : parts) {
    while (part.rank() > 0 && part.rank() < rank) part = ops::expand_dims(part, 1);
    total = total ? op(total, part) : part;
  }
  return total;
}

Merge folding(Tensor (*op)(const Tensor&, const Tensor&)) {
  return [op](const Config&, const Tensors& parts) { return fold_parts(op, parts); };
}

Tensor batch_dot(const Config& config, const Tensors& parts) {
  const Axes axes = config.integers("axes");
  if (axes.empty()) throw config.must_be("axes", "one or two axes");
  Shape shape{parts[0].extent(0)};
  Tensors matrices;
  for (const Tensor& part : parts) {
    const std::int64_t axis =
        tensor::resolve_axis("Dot", matrices.empty() ? axes.front() : axes.back(), part.rank());
    if (axis == 0) throw config.error("the batch axis cannot be summed over");
    const Tensor moved = move_axis(
        config.flag("normalize") ? ops::l2_normalize(part, Axes{axis}, fuzz * fuzz) : part, axis, -1);
    shape.insert(shape.end(), moved.shape().begin() + 1, moved.shape().end() - 1);
    matrices.push_back(ops::reshape(moved, {moved.extent(0), -1, moved.extent(-1)}));
  }
  if (shape.size() == 1) shape.push_back(1);
  return ops::reshape(ops::matmul(matrices[0], matrices[1], false, true), shape);
}

}  // namespace

void add_merging_layers(Catalog& catalog) {
  catalog.add<MergeLayer>("Add", "", folding(ops::add), false);
  catalog.add<MergeLayer>("Subtract", "", folding(ops::subtract), true);
  catalog.add<MergeLayer>("Multiply", "", folding(ops::multiply), false);
  catalog.add<MergeLayer>("Maximum", "", folding(ops::maximum), false);
  catalog.add<MergeLayer>("Minimum", "", folding(ops::minimum), false);
  const Merge average = [](const Config&, const Tensors& parts) {
    return fold_parts(ops::add, parts) / static_cast<double>(parts.size());
  };
  const Merge concatenate = [](const Config& config, const Tensors& parts) {
    return ops::concat(parts, config.integer("axis"));
  };
  catalog.add<MergeLayer>("Average", "", average, false);
  catalog.add<MergeLayer>("Concatenate", "axis=-1", concatenate, false);
  catalog.add<MergeLayer>("Dot", "axes, normalize=False", Merge(batch_dot), true);
}

}  // namespace whygrad::layers
