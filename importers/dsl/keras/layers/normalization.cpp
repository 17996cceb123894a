#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/batch_norm.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// The axes that a layer's `axis` names, and the rest.
struct AxisSplit {
  AxisSplit(const Config& config, const Tensor& x) : AxisSplit(config, x.shape()) {}
  AxisSplit(const Config& config, const Shape& input) : broadcast(input.size(), 1) {
    for (const std::int64_t axis : config.has("axis") ? config.integers("axis") : Axes())
      named.push_back(tensor::resolve_axis(config.owner(), axis, std::ssize(input)));
    std::sort(named.begin(), named.end());
    for (std::int64_t axis = 0; axis < std::ssize(input); ++axis) {
      if (!std::binary_search(named.begin(), named.end(), axis)) {
        others.push_back(axis);
        continue;
      }
      shape.push_back(input[axis]);
      broadcast[axis] = input[axis];
    }
  }

  // Lines a weight up with the input.
  Tensor spread(const Tensor& weight) const {
    const bool trailing = named.empty() || others.empty() || named.front() > others.back();
    return !weight || trailing ? weight : reshape(weight, broadcast);
  }

  Axes named;
  Axes others;
  Shape shape;
  Shape broadcast;
};

// A layer with a learned scale and offset.
class AffineNormalization : public Builtin {
 public:
  explicit AffineNormalization(const Setup& setup)
      : Builtin(setup), beta_recipe_(recipe("beta")), gamma_recipe_(recipe("gamma")) {
    passes_mask_ = true;
  }

 protected:
  void build(const Shapes& inputs) override {
    const Shape shape = AxisSplit(config_, checked_shape(inputs[0], 1)).shape;
    const bool only_scales = config_.flag("rms_scaling");
    if (config_.flag("scale") || only_scales) gamma_ = add_weight("gamma", shape, gamma_recipe_);
    if (config_.flag("center") && !only_scales) beta_ = add_weight("beta", shape, beta_recipe_);
  }

  // Sums of half floats overflow.
  static Tensor widened(const Tensor& x) {
    return x && x.dtype() < DType::float32 ? cast(x, DType::float32) : x;
  }
  static Tensor wide(const Weight* weight) {
    return weight != nullptr ? widened(weight->variable.value()) : Tensor();
  }

  Tensor scaled_and_shifted(Tensor x, const AxisSplit& axes) const {
    if (gamma_ != nullptr) x = x * axes.spread(wide(gamma_));
    if (beta_ != nullptr) x = x + axes.spread(wide(beta_));
    return cast(x, policy_.compute);
  }

  Tensor standardized(const Tensor& x, const Axes& axes) const {
    const Tensors statistics = moments(x, axes, true);
    const Tensor centered = config_.flag("rms_scaling") ? x : x - statistics[0];
    return centered * rsqrt(statistics[1] + config_.number("epsilon"));
  }

  Recipe beta_recipe_;
  Recipe gamma_recipe_;
  Weight* gamma_ = nullptr;
  Weight* beta_ = nullptr;
};

class LayerNormalization final : public AffineNormalization {
  using AffineNormalization::AffineNormalization;

  Value compute(const Config& call) override {
    const Tensor x = widened(floats(call, 1));
    const AxisSplit axes(config_, x);
    return scaled_and_shifted(standardized(x, axes.named), axes);
  }
};

class GroupNormalization final : public AffineNormalization {
  using AffineNormalization::AffineNormalization;

  Value compute(const Config& call) override {
    const Tensor x = widened(floats(call, 2));
    const std::int64_t axis = config_.integer("axis");
    const std::int64_t groups = config_.integer("groups") == -1 ? x.extent(axis) : config_.count("groups");
    if (groups == 0 || x.extent(axis) % groups != 0)
      throw error("`groups` must divide the number of channels");
    const Tensor moved = move_axis(x, axis, -1);
    const Tensor grouped =
        standardized(reshape(moved, {x.extent(0), -1, groups, x.extent(axis) / groups}), {1, 3});
    return scaled_and_shifted(move_axis(reshape(grouped, moved.shape()), -1, axis), AxisSplit(config_, x));
  }
};

class BatchNormalization final : public AffineNormalization {
  using AffineNormalization::AffineNormalization;

  std::string_view call_signature() const override { return "inputs, training=None, mask=None"; }
  bool follows(const std::string& setting) const override { return setting == "momentum"; }

  void build(const Shapes& inputs) override {
    const Shape shape = AxisSplit(config_, checked_shape(inputs[0], 2)).shape;
    if (shape.size() != 1) throw config_.must_be("axis", "one axis");
    AffineNormalization::build(inputs);
    mean_ = add_weight("moving_mean", shape, recipe("moving_mean"), false);
    variance_ = add_weight("moving_variance", shape, recipe("moving_variance"), false);
  }

  Value compute(const Config& call) override {
    const std::int64_t axis = config_.integers("axis")[0];
    const Tensor input = floats(call, 2);
    require_extent(input, axis, mean_->variable.shape()[0]);
    const Tensor x = move_axis(widened(input), axis, -1);
    const Tensor mask = mask_of(call);
    Tensor result;
    if (training() && layer_.trainable()) {
      result = mask ? by_masked_batch(x, mask) : by_batch(x);
    } else {
      result = by_statistics(x, wide(mean_), wide(variance_));
    }
    return cast(move_axis(result, -1, axis), policy_.compute);
  }

  Tensor by_statistics(const Tensor& x, const Tensor& mean, const Tensor& variance) const {
    return batch_normalization(x, mean, variance, wide(beta_), wide(gamma_), config_.number("epsilon"));
  }

  Tensor by_batch(const Tensor& x) const {
    const Tensor scale = gamma_ != nullptr ? wide(gamma_) : ones({x.extent(-1)}, x.dtype());
    const Tensor offset = beta_ != nullptr ? wide(beta_) : zeros({x.extent(-1)}, x.dtype());
    const NormalizedBatch batch = fused_batch_norm(x, scale, offset, config_.number("epsilon"));
    remember(*mean_, batch.mean);
    remember(*variance_, batch.variance);
    return batch.result;
  }

  Tensor by_masked_batch(const Tensor& x, const Tensor& mask) const {
    const Tensor shares = reshape(cast(mask, x.dtype()), {-1, 1});
    const Tensor rows = reshape(x, {-1, x.extent(-1)});
    const Tensor count = reduce_sum(shares) + fuzz;
    const Tensor mean = reduce_sum(rows * shares, Axes{0}) / count;
    const Tensor variance = reduce_sum(square(rows - mean) * shares, Axes{0}) / count;
    remember(*mean_, mean.array());
    remember(*variance_, variance.array());
    return by_statistics(x, mean, variance);
  }

  // No gradient is meant to cross a moving average, so the Trace shows no path into it.
  void remember(const Weight& average, const Array& seen) const {
    const double momentum = config_.number("momentum");
    Tensor next;
    autodiff::untraced(
        [&] { next = cast(wide(&average) * momentum + constant(seen) * (1 - momentum), policy_.weights); });
    average.variable.assign(next);
  }

  Weight* mean_ = nullptr;
  Weight* variance_ = nullptr;
};

class Normalization final : public Builtin {
 public:
  explicit Normalization(const Setup& setup) : Builtin(setup) {
    passes_mask_ = true;
    if (config_.has("mean") != config_.has("variance"))
      throw config_.error("`mean` and `variance` go together");
  }

  // From an array, a tensor or a dataset of batches.
  void adapt(const Value& data) {
    if (config_.has("mean")) throw error("it was given its `mean` and `variance`, and has nothing to adapt");
    const bool batched = !data.is_tensor() && !data.is_sequence();
    const Stream next =
        batched ? iterate(data) : chunks_of(data.is_tensor() ? data.tensor() : to_tensor(data));
    Pooled pooled;
    for (Value batch = next(); batch.is_set(); batch = next()) {
      if (!batch.is_tensor())
        throw error("`adapt` takes batches of inputs alone, not " + describe_value(batch));
      layer_.build_for(batch.tensor().shape());
      autodiff::untraced([&] {
        pooled.add(cast(to_tensor(batch), DType::float64), AxisSplit(config_, batch.tensor()).others);
      });
    }
    if (mean_ == nullptr || !pooled.mean) throw error("`adapt` got no data");
    mean_->variable.assign(constant(
        Array::from_doubles(policy_.weights, pooled.mean.shape(), pooled.mean.array().to_doubles())));
    variance_->variable.assign(constant(
        Array::from_doubles(policy_.weights, pooled.mean.shape(), pooled.variance.array().to_doubles())));
  }

 private:
  // The moments of all batches so far.
  struct Pooled {
    void add(const Tensor& batch, const Axes& axes) {
      const Tensors found = moments(batch, axes);
      if (batch.size() == 0) return;
      count += static_cast<double>(batch.size());
      const double share = static_cast<double>(batch.size()) / count;
      const Tensor shift = mean ? found[0] - mean : Tensor();
      variance = mean ? (1 - share) * (variance + share * square(shift)) + share * found[1] : found[1];
      mean = mean ? mean + share * shift : found[0];
    }

    Tensor mean;
    Tensor variance;
    double count = 0;
  };

  // A whole data set would not fit in memory several times over.
  Stream chunks_of(const Tensor& whole) const {
    constexpr std::int64_t elements_per_chunk = 1 << 20;
    const Axes others = AxisSplit(config_, whole).others;
    if (whole.size() <= elements_per_chunk || others.empty() || others[0] != 0)
      return iterate(make_tuple({whole}));
    const std::int64_t rows =
        std::max<std::int64_t>(elements_per_chunk / (whole.size() / whole.extent(0)), 1);
    return [whole, rows, start = std::int64_t{0}]() mutable {
      Value chunk = Value::unset();
      if (start < whole.extent(0))
        autodiff::untraced([&] { chunk = strided_slice(whole, {{.start = start, .stop = start + rows}}); });
      start += rows;
      return chunk;
    };
  }

  void build(const Shapes& inputs) override {
    if (config_.has("mean")) return;
    const Shape shape = AxisSplit(config_, inputs[0]).shape;
    mean_ = add_weight("mean", shape, {initializers().get("zeros")}, false);
    variance_ = add_weight("variance", shape, {initializers().get("ones")}, false);
    add_weight("count", {}, {initializers().get("zeros")}, false);
  }

  Value compute(const Config& call) override {
    const Tensor x = floats(call, 1);
    const AxisSplit axes(config_, x);
    const auto statistic = [&](const Weight* adapted, const char* name) {
      const Tensor values = adapted != nullptr ? read(adapted) : as_tensor(config_[name], x.dtype());
      return values.size() == 1 ? reshape(values, {}) : axes.spread(values);
    };
    const Tensor mean = statistic(mean_, "mean");
    const Tensor deviation = maximum(sqrt(statistic(variance_, "variance")), fuzz);
    return config_.flag("invert") ? mean + x * deviation : (x - mean) / deviation;
  }

  Weight* mean_ = nullptr;
  Weight* variance_ = nullptr;
};

Tensor rescale(const Config& config, const Tensor& input) {
  const Tensor x = is_floating(input.dtype()) ? input : cast(input, DType::float32);
  const Tensor scaled = x * as_tensor(config["scale"], x.dtype());
  return config["offset"].is_number() && config.number("offset") == 0
             ? scaled
             : scaled + as_tensor(config["offset"], x.dtype());
}

}  // namespace

void adapt(Layer& layer, const Value& data) {
  auto* normalization = dynamic_cast<Normalization*>(layer.builtin());
  if (normalization == nullptr) throw layer.error("only a `Normalization` layer adapts");
  normalization->adapt(data);
}

void add_normalization_layers(Catalog& catalog) {
  const std::string affine =
      "epsilon=0.001, center=True, scale=True" + weight_parameters({{"beta", "zeros"}, {"gamma", "ones"}});
  catalog.add<BatchNormalization>(
      "BatchNormalization", "axis=-1, momentum=0.99, " + affine +
                                ", moving_mean_initializer='zeros', moving_variance_initializer='ones', "
                                "synchronized=False, renorm_momentum=0.99");
  catalog.add<LayerNormalization>("LayerNormalization", "axis=-1, " + affine + ", rms_scaling=False");
  catalog.add<GroupNormalization>("GroupNormalization", "groups=32, axis=-1, " + affine);
  catalog.add<Normalization>("Normalization", "axis=-1, mean=None, variance=None, invert=False");
  catalog.add_transform("Rescaling", "scale, offset=0.0", 0, Masks::passed, rescale);
  catalog.add_transform(
      "UnitNormalization", "axis=-1", 0, Masks::passed,
      [](const Config& config, const Tensor& x) {
        return l2_normalize(x, config.integers("axis"), fuzz * fuzz);
      },
      Builtin::Building::at_init);
}

}  // namespace whygrad::dsl::keras
