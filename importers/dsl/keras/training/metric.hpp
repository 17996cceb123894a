#pragma once

#include "importers/dsl/keras/training/objects.hpp"

namespace whygrad::dsl::keras {

// `keras.Metric`. Its state is kept in variables, so no gradient crosses it.
class Metric : public KerasObject {
 public:
  using KerasObject::KerasObject;

  // From `name` and `dtype`.
  void initialize(const Config& given);
  // Makes a variable of zeros, which is also an attribute.
  void add_state(const std::string& name, const Shape& shape);
  Value add_variable(const std::string& name, const Array& initial);
  autodiff::Variable state(const std::string& name);
  // Its own, and then those of the metrics among its attributes.
  Values variables();
  std::string name();
  DType dtype();

  std::string repr() const override;
  void set_attribute(const std::string& attribute_name, const Value& value) override;

 private:
  void require_initialized() const;

  bool initialized_ = false;
  Values variables_;
  Values metrics_;
};

// `keras.metrics.get`: a function or a Metric, from a name, a class or itself.
Value get_metric(const Value& identifier);

// For callbacks that watch a metric: whether more is better, or less.
void set_direction(const Value& metric, bool up);

void add_mean_metrics(const Table& library);
void add_confusion_metrics(const Table& library);
void add_unknown_metrics(const Table& library);

}  // namespace whygrad::dsl::keras
