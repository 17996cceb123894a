#pragma once

#include <string>

#include "engine/tensor/random_bits.hpp"
#include "importers/dsl/keras/core/weight.hpp"

namespace whygrad::dsl::keras {

// `keras.random.SeedGenerator`: a new stream for each draw.
class SeedGenerator final : public Object {
 public:
  // The seed and the name may be None. One that is not `ordered` scrambles its state instead of counting.
  SeedGenerator(const Value& seed, const Value& name, bool ordered = true);

  Shape next_pair();  // as a stateless draw takes it
  tensor::Philox next();
  // The variable is made only when the program asks for it, which keeps it out of most Traces.
  const Ref<Weight>& state();

  std::string_view class_path() const override { return "keras.random.SeedGenerator"; }
  Value attribute(const std::string& name) override;

 private:
  Shape pair_;
  bool ordered_;
  std::string name_;
  std::string path_;
  Ref<Weight> state_;
};

}  // namespace whygrad::dsl::keras
