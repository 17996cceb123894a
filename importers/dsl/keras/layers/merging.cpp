#include <algorithm>
#include <numeric>

#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"

namespace whygrad::dsl::keras {
namespace {

// What a merging layer is given. A mask is empty for an input that has none.
struct Merged {
  const Config& config;
  Tensors parts;
  Tensors masks;
};

struct Merge {
  Tensor (*result)(const Merged&);
  Tensor (*mask)(const Merged&);  // called only if some input has one
  bool takes_two = false;
};

class MergeLayer final : public Builtin {
 public:
  MergeLayer(const Setup& setup, Merge merge) : Builtin(setup), merge_(merge) {}

 private:
  Value compute(const Config& call) override {
    Merged given{config_, tensors_in(call["inputs"])};
    Tensors& parts = given.parts;
    if (!call["inputs"].is_sequence() || parts.empty() || (merge_.takes_two && parts.size() != 2))
      throw call.must_be("inputs", merge_.takes_two ? "a list of two tensors" : "a list of tensors");
    bool masked = false;
    bool floating = false;
    for (const Tensor& part : parts) {
      given.masks.push_back(Backend::current().masks.find(part));
      masked = masked || given.masks.back();
      floating = floating || is_floating(part.dtype());
    }
    if (floating) {
      for (Tensor& part : parts) part = ops::cast(part, policy_.compute);
    }
    const Tensor result = merge_.result(given);
    if (masked) Backend::current().masks.attach(result, merge_.mask(given));
    return result;
  }

  Merge merge_;
};

Tensor no_mask(const Merged& /*given*/) { return {}; }

// A position counts if it does in any input, and all positions of an input without a mask do.
Tensor union_of_masks(const Merged& given) {
  if (std::any_of(given.masks.begin(), given.masks.end(), [](const Tensor& mask) { return !mask; }))
    return {};
  return std::accumulate(given.masks.begin() + 1, given.masks.end(), given.masks[0], ops::logical_or);
}

Tensor concatenated_masks(const Merged& given) {
  const std::int64_t rank = given.parts[0].rank();
  const std::int64_t axis = tensor::resolve_axis("Concatenate", given.config.integer("axis"), rank);
  if (axis == rank - 1) return union_of_masks(given);
  Tensors masks = given.masks;
  for (std::size_t index = 0; index < masks.size(); ++index) {
    const Shape& shape = given.parts[index].shape();
    if (!masks[index]) masks[index] = ops::ones(Shape(shape.begin(), shape.end() - 1), DType::boolean);
  }
  return ops::concat(masks, axis);
}

// An input with fewer axes gains them after the batch axis.
Tensors of_one_rank(Tensors parts) {
  std::int64_t rank = 0;
  for (const Tensor& part : parts) rank = std::max(rank, part.rank());
  for (Tensor& part : parts) {
    while (part.rank() > 0 && part.rank() < rank) part = ops::expand_dims(part, 1);
  }
  return parts;
}

// Takes `otherwise` at the positions that the mask, if there is one, leaves out.
Tensor unless_masked(const Tensor& x, const Tensor& mask, const Tensor& otherwise) {
  return mask ? ops::where(ops::expand_dims(mask, -1), x, otherwise) : x;
}

Tensor unless_masked(const Tensor& x, const Tensor& mask, double otherwise) {
  return mask ? unless_masked(x, mask, ops::scalar_like(x, otherwise)) : x;
}

using Combine = Tensor (*)(const Tensor&, const Tensor&);

template <Combine combine>
Tensor folded(const Merged& given) {
  const Tensors parts = of_one_rank(given.parts);
  return std::accumulate(parts.begin() + 1, parts.end(), parts[0], combine);
}

Tensor average_of(const Merged& given) {
  return folded<ops::add>(given) / static_cast<double>(given.parts.size());
}

// A masked factor counts as 1, and where all are masked the product is 0.
Tensor product_of(const Merged& given) {
  Merged factors = given;
  for (std::size_t index = 0; index < given.parts.size(); ++index)
    factors.parts[index] = unless_masked(given.parts[index], given.masks[index], 1);
  return unless_masked(folded<ops::multiply>(factors), union_of_masks(given), 0);
}

// A masked input does not compete.
template <Combine extreme>
Tensor extreme_of(const Merged& given) {
  const Tensors parts = of_one_rank(given.parts);
  Tensor best = parts[0];
  Tensor counted = given.masks[0];
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const Tensor& mask = given.masks[index];
    const Tensor rival = unless_masked(parts[index], mask, best);
    best = extreme(unless_masked(best, counted, rival), rival);
    counted = counted && mask ? ops::logical_or(counted, mask) : Tensor();
  }
  return best;
}

Tensor concatenation_of(const Merged& given) {
  return ops::concat(given.parts, given.config.integer("axis"));
}

Tensor batch_dot(const Merged& given) {
  const Config& config = given.config;
  const Axes axes = config.integers("axes");
  if (axes.empty()) throw config.must_be("axes", "one or two axes");
  Shape shape{given.parts[0].extent(0)};
  Tensors matrices;
  for (const Tensor& part : given.parts) {
    const std::int64_t axis =
        tensor::resolve_axis("Dot", matrices.empty() ? axes.front() : axes.back(), part.rank());
    if (axis == 0) throw config.error("the batch axis cannot be summed over");
    const Tensor moved = ops::move_axis(
        config.flag("normalize") ? ops::l2_normalize(part, Axes{axis}, fuzz * fuzz) : part, axis, -1);
    shape.insert(shape.end(), moved.shape().begin() + 1, moved.shape().end() - 1);
    matrices.push_back(ops::reshape(moved, {moved.extent(0), -1, moved.extent(-1)}));
  }
  if (shape.size() == 1) shape.push_back(1);
  return ops::reshape(ops::matmul(matrices[0], matrices[1], false, true), shape);
}

}  // namespace

void add_merging_layers(Catalog& catalog) {
  catalog.add<MergeLayer>("Add", "", Merge{folded<ops::add>, union_of_masks});
  catalog.add<MergeLayer>("Subtract", "", Merge{folded<ops::subtract>, union_of_masks, true});
  catalog.add<MergeLayer>("Multiply", "", Merge{product_of, union_of_masks});
  catalog.add<MergeLayer>("Maximum", "", Merge{extreme_of<ops::maximum>, union_of_masks});
  catalog.add<MergeLayer>("Minimum", "", Merge{extreme_of<ops::minimum>, union_of_masks});
  catalog.add<MergeLayer>("Average", "", Merge{average_of, union_of_masks});
  catalog.add<MergeLayer>("Concatenate", "axis=-1", Merge{concatenation_of, concatenated_masks});
  catalog.add<MergeLayer>("Dot", "axes, normalize=False", Merge{batch_dot, no_mask, true});
}

}  // namespace whygrad::dsl::keras
