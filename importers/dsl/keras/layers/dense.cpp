#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

class Dense final : public Builtin {
 public:
  explicit Dense(const Setup& setup)
      : Builtin(setup),
        units_(config_.count("units")),
        kernel_recipe_(recipe("kernel")),
        bias_recipe_(recipe("bias")) {
    resolve_activation();
    passes_mask_ = true;
  }

 private:
  std::string_view call_signature() const override { return "inputs, training=None"; }
  bool follows(const std::string& setting) const override { return setting == "activation"; }
  void build(const Shapes& inputs) override {
    kernel_ = add_weight("kernel", {checked_shape(inputs[0], 2).back(), units_}, kernel_recipe_);
    if (config_.flag("use_bias")) bias_ = add_weight("bias", {units_}, bias_recipe_);
  }
  Value compute(const Config& call) override {
    const Tensor x = floats(call, 2);
    require_extent(x, -1, kernel_->variable.shape()[0]);
    const Tensor product = ops::matmul(x, read(kernel_));
    return activated(bias_ != nullptr ? ops::bias_add(product, read(bias_)) : product);
  }

  std::int64_t units_;
  Recipe kernel_recipe_;
  Recipe bias_recipe_;
  Weight* kernel_ = nullptr;
  Weight* bias_ = nullptr;
};

class EinsumDense final : public Builtin {
 public:
  explicit EinsumDense(const Setup& setup)
      : Builtin(setup), kernel_recipe_(recipe("kernel")), bias_recipe_(recipe("bias")) {
    resolve_activation();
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
  bool follows(const std::string& setting) const override { return setting == "activation"; }

  // Letters count from the last axis, and 0 means that this one is not listed.
  static std::int64_t extent_of(char letter, const std::string& letters, const Shape& shape) {
    const std::size_t from_end = letters.size() - letters.find(letter);
    return letters.find(letter) != std::string::npos && from_end <= shape.size()
               ? shape[shape.size() - from_end]
               : 0;
  }

  void build(const Shapes& inputs) override {
    const Shape& input = checked_shape(inputs[0], std::ssize(input_letters_));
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
    if (kernel.initializer.as<ConfiguredFunction>() != nullptr &&
        dsl::find_attribute(kernel.initializer, "seed").is_set()) {
      const Tensor matrix = initial_value(kernel.initializer, fans, policy_.weights, "kernel");
      kernel.initializer = initializers().make("Constant", {{ops::constant(matrix.array().reshaped(shape))}});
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

  Value compute(const Config& call) override {
    const Tensor product = ops::einsum(config_.text("equation"), {floats(call, 1), read(kernel_)});
    return activated(bias_ != nullptr ? ops::add(product, read(bias_)) : product);
  }

  Recipe kernel_recipe_;
  Recipe bias_recipe_;
  std::string input_letters_;
  std::string kernel_letters_;
  std::string output_letters_;
  Weight* kernel_ = nullptr;
  Weight* bias_ = nullptr;
};

class Embedding final : public Builtin {
 public:
  explicit Embedding(const Setup& setup)
      : Builtin(setup),
        shape_{config_.count("input_dim"), config_.count("output_dim")},
        recipe_(recipe("embeddings")) {
    layer_.autocast = false;
    passes_mask_ = config_.flag("mask_zero");
    const Value& given = config_["weights"];
    if (given.is_none()) return;
    const bool listed = given.is_sequence() && given.items().size() == 1;
    recipe_.initializer = initializers().make("Constant", {{listed ? given.items()[0] : given}});
  }

  Value compute_mask(const Value& inputs, const Value& /*mask*/) override {
    if (!passes_mask_) return {};
    return call_or_defer({inputs}, [](const Values& known) -> Value {
      const Tensor ids = to_tensor(known[0]);
      return ops::not_equal(ids, ops::scalar_like(ids, 0));
    });
  }

 private:
  void build(const Shapes& /*inputs*/) override { table_ = add_weight("embeddings", shape_, recipe_); }
  Value compute(const Config& call) override {
    const Tensor given = call.tensor("inputs");
    const Tensor ids = is_integer(given.dtype()) ? given : ops::cast(given, DType::int32);
    return ops::cast(ops::gather(table_->variable.value(), ids), policy_.compute);
  }

  Shape shape_;
  Recipe recipe_;
  Weight* table_ = nullptr;
};

class ActivityRegularization final : public Builtin {
 public:
  explicit ActivityRegularization(const Setup& setup) : Builtin(setup) {
    building_ = Building::at_init;
    passes_mask_ = true;
    layer_.activity_regularizer = regularizers().make("L1L2", {{config_["l1"], config_["l2"]}});
  }

 private:
  Value compute(const Config& call) override { return call["inputs"]; }
};

class Masking final : public Builtin {
 public:
  explicit Masking(const Setup& setup) : Builtin(setup) { building_ = Building::at_init; }

  Value compute_mask(const Value& inputs, const Value& /*mask*/) override { return kept(to_tensor(inputs)); }

 private:
  Tensor kept(const Tensor& x) const {
    return ops::reduce_any(ops::not_equal(x, ops::scalar_like(x, config_.number("mask_value"))), Axes{-1});
  }

  Value compute(const Config& call) override {
    const Tensor x = call.tensor("inputs");
    const Tensor mask = kept(x);
    Tensor result = ops::multiply(x, ops::cast(ops::expand_dims(mask, -1), x.dtype()));
    Backend::current().masks.attach(result, mask);
    return result;
  }
};

}  // namespace

void add_dense_layers(Catalog& catalog) {
  const std::string weights = weight_parameters({{"kernel", "glorot_uniform"}, {"bias", "zeros"}});
  catalog.add<Dense>("Dense", "units, activation=None, use_bias=True" + weights);
  catalog.add<EinsumDense>("EinsumDense",
                           "equation, output_shape, activation=None, bias_axes=None" + weights);
  catalog.add<Embedding>("Embedding", "input_dim, output_dim" +
                                          weight_parameters({{"embeddings", "uniform"}}) +
                                          ", mask_zero=False, weights=None, input_length=None");
  catalog.add<ActivityRegularization>("ActivityRegularization", "l1=0.0, l2=0.0");
  catalog.add<Masking>("Masking", "mask_value=0.0");
  catalog.add_transform(
      "Identity", "", 0, Masks::passed, [](const Config&, const Tensor& x) { return x; },
      Builtin::Building::at_init);
}

}  // namespace whygrad::dsl::keras
