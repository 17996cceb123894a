#pragma once

#include "engine/autodiff/tape.hpp"
#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

class GradientTape final : public Object {
 public:
  explicit GradientTape(autodiff::TapeOptions options) : tape(options) {}

  std::string_view class_path() const override { return "tf.GradientTape"; }
  void manage(const std::function<void(const Value&)>& body) override;

  autodiff::Tape tape;
};

}  // namespace whygrad::dsl
