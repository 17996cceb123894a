#include <cmath>

#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/serialization.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// [queries, keys]: a query sees no later key.
Tensor causal_mask(std::int64_t queries, std::int64_t keys) {
  Array mask = Array::zeros(DType::boolean, {queries, keys});
  for (std::int64_t query = 0; query < queries; ++query)
    std::fill_n(mask.mutable_data<tensor::Bool>() + query * keys, std::min(query + 1, keys), 1);
  return constant(mask);
}

// Either may be empty.
Tensor both_masks(const Tensor& a, const Tensor& b) {
  if (a && b) return logical_and(a, b);
  return a ? a : b;
}

// With grouped queries, several query heads share each head of the keys and the values.
class MultiHeadAttention final : public Builtin {
 public:
  MultiHeadAttention(const Setup& setup, bool grouped)
      : Builtin(setup),
        heads_(config_.count(grouped ? "num_query_heads" : "num_heads")),
        key_heads_(grouped ? config_.count("num_key_value_heads") : heads_),
        key_width_(config_.count(grouped ? "head_dim" : "key_dim")) {
    if (heads_ % key_heads_ != 0)
      throw config_.must_be("num_query_heads", "a multiple of `num_key_value_heads`");
    recipe("kernel");  // checks it, and draws a seed as Keras does
    passes_mask_ = true;
  }

 private:
  enum Part : std::uint8_t { query, key, value, projection };

  std::string_view call_signature() const override {
    return "query, value, key=None, query_mask=None, value_mask=None, key_mask=None, attention_mask=None, "
           "return_attention_scores=False, training=None, use_causal_mask=False";
  }

  // As in Keras, each projection has an initializer of its own, with a new seed.
  void add_projection(const std::string& name, const std::string& inputs, const std::string& outputs,
                      const Shape& shape, const Shape& input) {
    Arguments arguments{{"..." + inputs + "," + inputs + outputs + "->..." + outputs, shape_tuple(shape)},
                        {{"name", name},
                         {"bias_axes", config_.flag("use_bias") ? Value(outputs) : Value()},
                         {"dtype", policy_.name()}}};
    for (const Keyword& setting : config_.keywords()) {
      if (setting.name.starts_with("kernel_") || setting.name.starts_with("bias_"))
        arguments.keywords.push_back({setting.name, setting_for_copy(setting.value)});
    }
    add_part(*make_layer("EinsumDense", arguments));
    parts_.back()->build_for(input);
    store_attribute(layer_, name == "attention_output" ? "output_dense" : name + "_dense", parts_.back());
  }

  void build(const Shapes& inputs) override {
    const Shape& queries = checked_shape(inputs[0], 3);
    if (inputs.size() < 2) throw error("it needs the shapes of the query and of the value to be built");
    if (config_.has("attention_axes") && config_.integers("attention_axes").size() != queries.size() - 2)
      config_.refuse("attention over only some of the axes");
    const std::int64_t value_width = config_.has("value_dim") ? config_.count("value_dim") : key_width_;
    add_projection("query", "c", "de", {heads_, key_width_}, queries);
    add_projection("key", "c", "de", {key_heads_, key_width_}, inputs.back());
    add_projection("value", "c", "de", {key_heads_, value_width}, inputs[1]);
    if (config_.rate("dropout") > 0) add_seed_generator();
    output_shape_ = config_.has("output_shape") ? config_.integers("output_shape") : Shape{queries.back()};
    add_projection("attention_output", "ab", std::string("cdefgh").substr(0, output_shape_.size()),
                   output_shape_, {heads_, value_width});
  }

  // [batch, positions, heads, width]
  Tensor project(Part part, const Tensor& x) const {
    const Tensor rows = x.rank() == 3 ? x : reshape(x, {x.extent(0), -1, x.extent(-1)});
    const Tensor projected = tensor_from(parts_[part], {rows});
    return part == query || key_heads_ == heads_ ? projected : repeat(projected, {heads_ / key_heads_}, 2);
  }

  // [batch, queries, keys], with any of them 1.
  static Tensor visible(const Config& call, const Tensor& keys, std::int64_t query_count,
                        std::int64_t key_count) {
    const auto own = [&](const char* name, const Tensor& x, const Shape& shape) {
      const Tensor mask =
          call.has(name) ? cast(call.tensor(name), DType::boolean) : Backend::current().masks.find(x);
      return mask ? reshape(mask, shape) : mask;
    };
    Tensor mask = own("query_mask", call.tensor("query"), {-1, query_count, 1});
    mask = both_masks(mask, own("value_mask", call.tensor("value"), {-1, 1, key_count}));
    if (call.has("key")) mask = both_masks(mask, own("key_mask", keys, {-1, 1, key_count}));
    if (call.flag("use_causal_mask")) mask = both_masks(mask, causal_mask(query_count, key_count));
    return mask && mask.rank() == 3 ? expand_dims(mask, 1) : mask;
  }

  Value compute(const Config& call) override {
    const Tensor x = checked_input(call, 3);
    const Tensor key_input = call.tensor(call.has("key") ? "key" : "value");
    const Tensor queries = project(query, x) * (1 / std::sqrt(static_cast<double>(key_width_)));
    const Tensor keys = project(key, key_input);
    const Tensor values = project(value, call.tensor("value"));
    Tensor mask = visible(call, key_input, queries.extent(1), keys.extent(1));
    if (call.has("attention_mask")) {
      const Tensor given = as_tensor(call["attention_mask"], DType::boolean);
      mask = both_masks(mask, given.rank() == 3 ? expand_dims(given, 1) : given);
    }
    Tensor shares = softmax(masked_logits(einsum("bqhw,bkhw->bhqk", {queries, keys}), mask));
    // For a query that sees nothing, Keras's two implementations differ, and this is how it picks one.
    const bool unfused = config_.rate("dropout") > 0 || call.flag("return_attention_scores") || x.rank() != 3;
    if (mask && unfused) shares = where(mask, shares, scalar_like(shares, 0));
    const Tensor kept = training() ? dropout(shares, config_.rate("dropout")) : shares;
    Tensor result = tensor_from(parts_[projection], {einsum("bhqk,bkhw->bqhw", {kept, values})});
    if (x.rank() != 3) {
      Shape shape(x.shape().begin(), x.shape().end() - 1);
      shape.insert(shape.end(), output_shape_.begin(), output_shape_.end());
      result = reshape(result, shape);
    }
    return call.flag("return_attention_scores") ? make_tuple({result, shares}) : Value(result);
  }

  std::int64_t heads_;
  std::int64_t key_heads_;
  std::int64_t key_width_;
  Shape output_shape_;
};

// Luong's or Bahdanau's, on `[query, value]` or `[query, value, key]`.
class Attention final : public Builtin {
 public:
  Attention(const Setup& setup, bool additive) : Builtin(setup) {
    if (!additive) scoring_ = static_cast<Scoring>(config_.choice("score_mode", {"dot", "concat"}));
    if (config_.rate("dropout") > 0) add_seed_generator();
  }

 private:
  enum class Scoring : std::uint8_t { dot, concat, additive };

  std::string_view call_signature() const override {
    return "inputs, mask=None, training=False, return_attention_scores=False, use_causal_mask=False";
  }

  static Tensors parts_of(const Config& call) {
    Tensors parts = tensors_in(call["inputs"]);
    if (parts.size() != 2 && parts.size() != 3)
      throw call.must_be("inputs", "`[query, value]` or `[query, value, key]`");
    return parts;
  }

  void build(const Shapes& inputs) override {
    const Recipe one{initializers().get("ones")};
    if (config_.flag("use_scale")) {
      scale_ = scoring_ == Scoring::additive ? add_weight("scale", {checked_shape(inputs[0], 1).back()}, {})
                                             : add_weight("scale", {}, one);
    }
    if (scoring_ == Scoring::concat) score_weight_ = add_weight("concat_score_weight", {}, one);
  }

  // [batch, queries, keys]
  Tensor scores_of(const Tensor& query, const Tensor& key) const {
    const auto scaled = [this](const Tensor& x) { return scale_ != nullptr ? x * read(scale_) : x; };
    if (scoring_ == Scoring::dot) return scaled(matmul(query, key, false, true));
    const Tensor each_query = expand_dims(query, -2);
    const Tensor pairs = each_query + expand_dims(key, -3);
    if (scoring_ == Scoring::additive) return reduce_sum(scaled(tanh(pairs)), Axes{-1});
    const Tensor sums = reduce_sum(tanh(scaled(pairs)), Axes{-1});
    return sums * read(score_weight_);
  }

  Value compute(const Config& call) override {
    const Tensors parts = parts_of(call);
    const auto mask_at = [&](std::size_t index) {
      return call["mask"].is_sequence() && index < call["mask"].items().size()
                 ? tensor_in(call["mask"].items()[index])
                 : Backend::current().masks.find(parts[index]);
    };
    const Tensor scores = scores_of(parts[0], parts.back());
    Tensor mask = mask_at(1) ? expand_dims(mask_at(1), -2) : Tensor();
    if (call.flag("use_causal_mask"))
      mask = both_masks(mask, causal_mask(scores.extent(-2), scores.extent(-1)));
    Tensor shares = softmax(masked_logits(scores, mask));
    if (training()) shares = dropout(shares, config_.rate("dropout"));
    Tensor result = matmul(shares, parts[1]);
    if (mask_at(0)) result = result * cast(expand_dims(mask_at(0), -1), result.dtype());
    Backend::current().masks.attach(result, mask_at(0));
    return call.flag("return_attention_scores") ? make_tuple({result, shares}) : Value(result);
  }

  Scoring scoring_ = Scoring::additive;
  Weight* scale_ = nullptr;
  Weight* score_weight_ = nullptr;
};

}  // namespace

void add_attention_layers(Catalog& catalog) {
  const std::string ending = ", flash_attention=None" +
                             weight_parameters({{"kernel", "glorot_uniform"}, {"bias", "zeros"}}) +
                             ", seed=None";
  catalog.add<MultiHeadAttention>("MultiHeadAttention",
                                  "num_heads, key_dim, value_dim=None, dropout=0.0, use_bias=True, "
                                  "output_shape=None, attention_axes=None" +
                                      ending,
                                  false);
  catalog.add<MultiHeadAttention>(
      "GroupedQueryAttention",
      "head_dim, num_query_heads, num_key_value_heads, dropout=0.0, use_bias=True" + ending, true);
  catalog.add_alias("GroupQueryAttention", "GroupedQueryAttention");
  catalog.add<Attention>("Attention", "use_scale=False, score_mode='dot', dropout=0.0, seed=None", false);
  catalog.add<Attention>("AdditiveAttention", "use_scale=True, dropout=0.0, seed=None", true);
}

}  // namespace whygrad::dsl::keras
