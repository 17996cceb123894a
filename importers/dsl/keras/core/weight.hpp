#pragma once

#include <string>
#include <vector>

#include "importers/dsl/keras/core/values.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl::keras {

// `keras.Variable`
class Weight final : public VariableObject {
 public:
  Weight(autodiff::Variable variable, std::string name)
      : VariableObject(std::move(variable)), name(std::move(name)), trainable(this->variable.trainable()) {}

  DType read_as() const;  // the dtype that the running layer computes in, or else its own
  Tensor current() const override;
  // `layer` is where the layer was constructed whose `trainable` was set.
  void set_trainable(bool learns, trace::FrameId layer = trace::FrameId::none);

  std::string_view class_path() const override { return "keras.Variable"; }
  std::string repr() const override;
  Value attribute(const std::string& attribute_name) override;
  void set_attribute(const std::string& attribute_name, const Value& value) override;

  const std::string name;  // `kernel`; the variable's name is the whole path
  // As in Keras, a tape still watches a frozen weight. The variable itself keeps the flag that it was made
  // with.
  bool trainable;
  bool autocast = true;
  Value regularizer;
};

using Weights = std::vector<Ref<Weight>>;

// Its path is `Backend::weight_path` and the name. It lasts even if it is made in a trial call, or while a
// graph is traced. By default it stands at the line that is running.
Ref<Weight> make_weight(const Tensor& initial, const std::string& name, bool trainable,
                        trace::FrameId frame = trace::FrameId::none);
// What the initializer gives, which must have this shape.
Tensor initial_value(const Value& initializer, const Shape& shape, DType dtype, const std::string& name);

std::int64_t count_elements(const Weights& weights);

void add_weight_class(const Table& library);

}  // namespace whygrad::dsl::keras
