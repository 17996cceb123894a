#pragma once

#include "engine/layers/models.hpp"
#include "importers/dsl/runtime/args.hpp"
#include "importers/dsl/runtime/symbolic.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

// Python values as the engine's layers see them, and back.
namespace whygrad::dsl {

// The signature of a native function whose arguments the engine matches itself.
inline constexpr const char* any_arguments = "*args, **kwargs";

layers::Item to_item(const Value& value);
layers::Items to_items(const Arguments& arguments);
Value from_item(const layers::Item& item);
// From a tuple and a dict.
Arguments collected(const Value& positional, const Value& keywords);
// What the last two parameters, `*args, **kwargs`, received.
Arguments collected(const Args& args);

// Each layer and each weight has one object, so that `is` works.
Value layer_value(layers::Layer& layer);
Value weight_value(layers::Weight& weight);

// Runs `work` now, or if a KerasTensor is among the operands, whenever its model is called.
Value call_or_defer(const Values& operands, const Symbolic::Work& work);

class KerasTensor final : public Symbolic {
 public:
  explicit KerasTensor(const layers::Placeholder* placeholder) : placeholder(placeholder) {}

  std::string_view class_path() const override { return "keras.KerasTensor"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  Value item(const Value& index) override;
  Value defer(const Values& operands, const Work& work) override { return call_or_defer(operands, work); }
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return std::hash<const void*>()(placeholder); }

  const layers::Placeholder* const placeholder;
};

class WeightObject final : public VariableObject {
 public:
  explicit WeightObject(layers::Weight& weight) : VariableObject(weight.variable), weight(weight) {}

  std::string_view class_path() const override { return "keras.Variable"; }
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;

  layers::Weight& weight;
};

class LayerObject final : public Object {
 public:
  explicit LayerObject(layers::Layer& layer);

  std::string_view class_path() const override { return path_; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;

  layers::Layer& layer;
  std::map<std::string, Value> attributes;  // the model's own, and what `compile` leaves

 private:
  std::string path_;
};

// An initializer, a regularizer, a constraint, a schedule or a loss.
class ConfiguredFunction final : public Object {
 public:
  ConfiguredFunction(std::string path, layers::Config config, layers::Function function)
      : function(std::move(function)), path_(std::move(path)), config_(std::move(config)) {}

  std::string_view class_path() const override { return path_; }
  Value attribute(const std::string& name) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;

  const layers::Function function;

 private:
  std::string path_;
  layers::Config config_;
};

// The setting of that name, or unset.
Value setting_of(const layers::Config& config, const std::string& name);

}  // namespace whygrad::dsl
