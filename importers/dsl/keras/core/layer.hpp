#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/core/tracker.hpp"

namespace whygrad::dsl::keras {

class Builtin;
class CallSpec;

// `keras.Layer`, for Keras's classes and the program's alike. What a layer computes comes from the program's
// methods or from a Builtin, which the `__init__` of one of Keras's classes gives it.
class Layer : public Object {
 public:
  // `path` is the native class, and must outlive the layer.
  Layer(std::string_view path, Arguments given);
  ~Layer() override;

  // `Layer.__init__`, from the common parameters of `settings`.
  void initialize(const Config& settings);
  void adopt(std::unique_ptr<Builtin> builtin);
  void require_initialized() const;

  std::string_view class_path() const override { return path_; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;
  void erase_attribute(const std::string& name) override;
  bool callable() const override { return true; }
  // `Layer.__call__`. On tensors it builds the layer if need be, and runs it in a scope of the Trace. On
  // KerasTensors it adds a node to a graph.
  Value call(Arguments arguments) override;

  const std::string& name() const { return name_; }
  const std::string& type() const { return type_; }
  Builtin* builtin() const { return builtin_.get(); }  // null unless the class derives from a built-in one
  const Arguments& constructor_arguments() const { return given_; }
  const Policy& policy() const { return policy_; }
  trace::FrameId declared() const { return declared_; }
  bool trainable();  // in a graph, as it was when that was traced
  void set_trainable(bool trainable);

  // What it owns itself.
  Tracker& own() const { return *tracker_; }
  // This layer and all below it, each once, parents first.
  Layers flattened();
  // In Keras's order. The variables include the states of seed generators.
  Weights weights() { return gather(false); }
  Weights variables() { return gather(true); }
  Weights trainable_weights();
  Values metrics();
  // Null if the attribute holds no weight.
  Weight* own_weight(std::string_view name) const;

  // How a weight starts and is restrained. Each may be None.
  struct Recipe {
    Value initializer;
    Value regularizer;
    Value constraint;
  };
  Ref<Weight> add_weight(const std::string& name, const Shape& shape, DType dtype, const Recipe& recipe,
                         bool trainable, trace::FrameId frame = trace::FrameId::none);

  void add_loss(const Value& loss);
  // The penalties of the last call, and then those of the weights.
  Values losses();

  // `build`, as the program may have overridden it. After it the layer takes no more weights.
  void build(Arguments shapes);
  void build_for(const Shape& shape);  // unless it is built
  // Keras's own `build`, which `super().build` reaches.
  void build_natively(Arguments shapes);
  // Builds the layer for a call on tensors or KerasTensors, unless it is built.
  void build_for_call(const CallSpec& spec);

  // Of `call`, as the program may have overridden it.
  const Signature& parameters();
  bool takes(std::string_view parameter);
  // Whether `__call__` changes any of these arguments, which also decides whether a graph keeps the
  // `training` of that call.
  bool may_convert(const Arguments& arguments) const;
  // `call` in the layer's scope, without the rest of what `__call__` does.
  Value forward(Arguments arguments);

  // KerasTensors of the first symbolic call.
  Value input();
  Value output();

  // Runs `work` with this layer's name in the path of new weights.
  void within_name(const std::function<void()>& work);
  Error error(std::string_view message, std::string help = {}) const;

  bool built = false;
  bool supports_masking = false;
  bool autocast = true;
  Value activity_regularizer;
  Value input_spec;
  Value declared_shape;  // `input_shape=`, the older way to give a Sequential its input
  const Node* first_node = nullptr;

 private:
  Weights gather(bool with_seeds);
  bool set_own_setting(const std::string& name, const Value& value);
  void run_build(const std::function<void()>& body);
  bool try_to_build_parts(const CallSpec& spec);

  Value run(const Arguments& arguments);
  Arguments converted(const Arguments& arguments) const;
  void within_scope(const std::function<void()>& work);
  Value run_call(Arguments arguments);
  void report_late_unfreezing();
  void add_activity_losses(const Value& outputs);
  void pass_mask_on(const Value& inputs, const Value& outputs, const Value& mask);

  std::string_view path_;
  Arguments given_;
  Ref<Tracker> tracker_;
  std::unique_ptr<Builtin> builtin_;
  std::string name_;
  std::string type_;
  Policy policy_;
  trace::FrameId declared_;
  bool made_in_a_call_;  // of another layer
  bool initialized_ = false;
  bool trainable_ = true;
  bool building_ = false;
  std::optional<std::string> parent_path_;  // fixed when it is first built or called
  Value call_method_;                       // keeps the signature of the program's `call` alive
  Values losses_;
};

}  // namespace whygrad::dsl::keras
