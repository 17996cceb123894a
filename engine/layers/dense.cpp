#include "engine/layers/catalog.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"

namespace whygrad::layers {
namespace {

class Dense final : public Layer {
 public:
  explicit Dense(Config config)
      : Layer(std::move(config)),
        units_(config_.count("units")),
        activation_(activation(config_["activation"])),
        kernel_recipe_(recipe("kernel")),
        bias_recipe_(recipe("bias")) {
    passes_mask_ = true;
  }

 private:
  void build(const Config& call) override {
    kernel_ = add_weight("kernel", {checked_input(call, 2).extent(-1), units_}, kernel_recipe_);
    if (config_.flag("use_bias")) bias_ = add_weight("bias", {units_}, bias_recipe_);
  }
  Item call(const Config& call) override {
    const Tensor x = floats(call, 2);
    require_extent(x, -1, kernel_->variable.shape()[0]);
    const Tensor product = ops::matmul(x, read(kernel_));
    return activation_({bias_ != nullptr ? ops::bias_add(product, read(bias_)) : product});
  }

  std::int64_t units_;
  Function activation_;
  Recipe kernel_recipe_;
  Recipe bias_recipe_;
  Weight* kernel_ = nullptr;
  Weight* bias_ = nullptr;
};

class EinsumDense final : public Layer {
 public:
  explicit EinsumDense(Config config)
      : Layer(std::move(config)),
        activation_(activation(config_["activation"])),
        kernel_recipe_(recipe("kernel")),
        bias_recipe_(recipe("bias")) {
    const std::string& equation = config_.text("equation");
    const std::size_t comma = equation.find(',');
    const std::size_t arrow = equation.find("->");
    if (arrow == std::string::npos || comma > arrow) throw config_.must_be("equation", "like 'ab,bc->ac'");
    const auto letters = [](const std::string& part) { return part.substr(part.starts_with("...") ? 3 : 0); };
    input_letters_ = letters(equation.substr(0, comma));
    kernel_letters_ = equation.substr(comma + 1, arrow - comma - 1);
    output_letters_ = letters(equation.substr(arrow + 2));
    if ((input_letters_ + output_letters_).find('.') != std::string::npos)
      config_.refuse("an ellipsis that is not first");
  }

 private:
  // Letters count from the last axis, and 0 means that this one is not listed.
  static std::int64_t extent_of(char letter, const std::string& letters, const Shape& shape) {
    const std::size_t from_end = letters.size() - letters.find(letter);
    return letters.find(letter) != std::string::npos && from_end <= shape.size()
               ? shape[shape.size() - from_end]
               : 0;
  }

  void build(const Config& call) override {
    const Shape& input = checked_input(call, std::ssize(input_letters_)).shape();
    const Shape output = config_.integers("output_shape");
    Shape shape;
    Shape fans{1, 1};
    for (const char letter : kernel_letters_) {
      const std::int64_t made = extent_of(letter, output_letters_, output);
      shape.push_back(made > 0 ? made : extent_of(letter, input_letters_, input));
      if (shape.back() <= 0)
        throw error("the kernel has an axis that neither the input nor `output_shape` explains");
      std::int64_t& fan = made > 0 ? fans.back() : fans.front();
      fan = tensor::element_count({fan, shape.back()});
    }
    // Drawn as a matrix, so that an initializer that scales by the fans sees the true ones.
    Recipe kernel = kernel_recipe_;
    if (kernel.initializer && !config_["kernel_initializer"].function) {
      kernel.initializer = [&](const Items& arguments) -> Item {
        return ops::constant(
            kernel_recipe_.initializer({Item::of_shape(fans), arguments[1]}).tensor.array().reshaped(shape));
      };
    }
    kernel_ = add_weight("kernel", shape, kernel);
    if (config_.has("bias_axes")) bias_ = add_weight("bias", bias_shape(output), bias_recipe_);
  }

  Shape bias_shape(const Shape& output) const {
    const std::string& axes = config_.text("bias_axes");
    Shape shape;
    for (const char letter : output_letters_) {
      const bool biased = axes.find(letter) != std::string::npos;
      if (biased || !shape.empty()) shape.push_back(biased ? extent_of(letter, output_letters_, output) : 1);
    }
    return shape;
  }

  Item call(const Config& call) override {
    const Tensor product = ops::einsum(config_.text("equation"), {floats(call, 1), read(kernel_)});
    return activation_({bias_ != nullptr ? ops::add(product, read(bias_)) : product});
  }

  Function activation_;
  Recipe kernel_recipe_;
  Recipe bias_recipe_;
  std::string input_letters_;
  std::string kernel_letters_;
  std::string output_letters_;
  Weight* kernel_ = nullptr;
  Weight* bias_ = nullptr;
};

class Embedding final : public Layer {
 public:
  explicit Embedding(Config config)
      : Layer(std::move(config)),
        shape_{config_.count("input_dim"), config_.count("output_dim")},
        recipe_(recipe("embeddings")) {
    casts_inputs_ = false;
    const Item& given = config_["weights"];
    if (given.is_none()) return;
    recipe_.initializer = [table = given.items.size() == 1 ? given.items[0] : given](const Items&) {
      return table;
    };
  }

 private:
  void build(const Config& /*call*/) override { table_ = add_weight("embeddings", shape_, recipe_); }
  Item call(const Config& call) override {
    const Tensor& given = call.tensor("inputs");
    const Tensor ids = is_integer(given.dtype()) ? given : ops::cast(given, DType::int32);
    const Tensor rows = ops::cast(ops::gather(table_->variable.value(), ids), policy_.compute);
    if (config_.flag("mask_zero"))
      Backend::current().masks.attach(rows, ops::not_equal(ids, ops::scalar_like(ids, 0)));
    return rows;
  }

  Shape shape_;
  Recipe recipe_;
  Weight* table_ = nullptr;
};

class ActivityRegularization final : public Layer {
 public:
  explicit ActivityRegularization(Config config) : Layer(with_penalty(std::move(config))) {
    passes_mask_ = true;
  }

 private:
  static Config with_penalty(Config config) {
    config.set("activity_regularizer", Item(regularizers().make("L1L2", {config["l1"], config["l2"]})));
    return config;
  }

  Item call(const Config& call) override { return call["inputs"]; }
};

Tensor apply_masking(const Config& config, const Tensor& x) {
  const Tensor kept =
      ops::reduce_any(ops::not_equal(x, ops::scalar_like(x, config.number("mask_value"))), Axes{-1});
  Tensor result = ops::multiply(x, ops::cast(ops::expand_dims(kept, -1), x.dtype()));
  Backend::current().masks.attach(result, kept);
  return result;
}

}  // namespace

void add_dense_layers(Catalog& catalog) {
  const std::string weights = weight_parameters({{"kernel", "glorot_uniform"}, {"bias", "zeros"}});
  catalog.add<Dense>("Dense", "units, activation=None, use_bias=True" + weights + ", input_dim=None");
  catalog.add<EinsumDense>("EinsumDense",
                           "equation, output_shape, activation=None, bias_axes=None" + weights);
  catalog.add<Embedding>("Embedding", "input_dim, output_dim" +
                                          weight_parameters({{"embeddings", "uniform"}}) +
                                          ", mask_zero=False, weights=None, input_length=None");
  catalog.add<ActivityRegularization>("ActivityRegularization", "l1=0.0, l2=0.0");
  catalog.add_transform("Masking", "mask_value=0.0", 0, Masks::dropped, apply_masking);
  catalog.add_transform("Identity", "", 0, Masks::passed, [](const Config&, const Tensor& x) { return x; });
}

}  // namespace whygrad::layers
