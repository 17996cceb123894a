#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/autodiff/context.hpp"
#include "importers/dsl/keras/core/seed_generator.hpp"
#include "importers/dsl/keras/core/untracked_weights.hpp"

namespace whygrad::dsl::keras {

struct Node;

// `keras.backend.epsilon()`
inline constexpr double fuzz = 1e-7;

// Keras spells dtypes as strings.
inline Value dtype_text(DType dtype) { return std::string(dtype_name(dtype)); }

// A layer's dtypes. They differ under mixed precision.
struct Policy {
  DType weights = DType::float32;
  DType compute = DType::float32;

  // From a dtype, a name such as `mixed_float16`, or a policy, which may be serialized.
  static Policy from(const Value& given);
  std::string name() const;
};

class PolicyObject final : public Object {
 public:
  explicit PolicyObject(Policy policy) : policy(policy) {}

  std::string_view class_path() const override { return "keras.DTypePolicy"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;

  const Policy policy;
};

// Keras hangs masks and logits on tensors. Ours cannot say when they die, so the oldest notes are dropped.
class TensorNotes {
 public:
  void attach(const Tensor& x, const Tensor& note);  // an empty note is none
  Tensor find(const Tensor& x) const;

 private:
  std::map<autodiff::Key, Tensor> notes_;
  std::int64_t elements_ = 0;
};

// What Keras keeps in globals, for one run. It owns the nodes between layers.
class Backend {
 public:
  Backend();
  ~Backend();
  static Backend& current();

  Node& new_node();

  // `dense`, then `dense_1`.
  std::string unique_name(const std::string& stem);
  void forget_names() { names_used_.clear(); }

  // Keras draws the seed of each initializer and dropout layer from Python's `random`.
  void set_seed(const Value& seed);
  std::int64_t seed_or_default(const Value& seed);
  // For the draws of `keras.random` that name no seed.
  SeedGenerator& shared_seeds();

  Policy policy;
  TensorNotes masks;
  TensorNotes logits;       // of a softmax or a sigmoid
  std::string weight_path;  // `sequential/dense/`
  // The `training` that the latest layer was called with. As in Keras it holds until the outermost call ends,
  // and not only within that layer. Unset outside a call.
  Value training = Value::unset();
  std::optional<DType> autocast;  // what weights are read as, under mixed precision
  bool in_call = false;           // the innermost layer is running `call`, and not `build`
  bool in_trial = false;          // see trial.hpp
  // Under `fit` no line of the model calls a layer, so its ops are placed where it was constructed.
  bool places_ops_at_layers = false;
  std::uint32_t optimizers = 0;
  UntrackedWeights untracked_weights;
  std::map<std::string, Value> registered;  // by `register_keras_serializable`

 private:
  std::vector<std::unique_ptr<Node>> nodes_;
  std::map<std::string, int> names_used_;
  Ref<SeedGenerator> shared_seeds_;
};

// While it lives, ops stand at the lines of the program's code that Keras calls.
class ProgramLines {
 private:
  autodiff::FrameGuard frame_{trace::FrameId::none};
  autodiff::Guard<bool> placing_{Backend::current().places_ops_at_layers, false};
};

// False in a trial call or a probe, whose penalties must not reach `layer.losses`.
bool keeps_losses();

}  // namespace whygrad::dsl::keras
