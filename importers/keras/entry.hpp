#pragma once

#include <optional>

#include "importers/keras/writer.hpp"

namespace whygrad::keras {

// A serialized layer, model or operation: an object with `class_name` and `config`.
class Entry {
 public:
  explicit Entry(const json::Value& serialized);

  bool is_model() const { return type == "Sequential" || type == "Functional" || type == "Model"; }
  // `a + b`, `keras.ops.mean(a)`, or in Keras 2 any function of TensorFlow.
  bool is_operation() const;
  // Null if it is absent or null.
  const json::Value* setting(std::string_view key) const;
  // With -1 for unknown extents. Empty unless this layer declares its input.
  std::optional<std::vector<std::int64_t>> batch_shape() const;
  // An error at this entry: "layer `x` (Lambda) " followed by the complaint.
  trace::InputError error(std::string_view complaint, std::string help = {}) const;

  // The settings that the layer's constructor takes. Throws for an unknown class, or a setting that it lacks.
  std::vector<const json::Value*> constructor_settings() const;
  Expr* apply_operation(Writer& writer, std::vector<Expr*> arguments, Keywords keywords) const;

  const json::Value& value;
  const json::Value& config;
  std::string type;
  std::string name;
  trace::Span span;  // of the name

 private:
  std::string title() const;
  Expr* apply_tensorflow_function(Writer& writer, std::vector<Expr*> arguments, Keywords keywords) const;
};

}  // namespace whygrad::keras
