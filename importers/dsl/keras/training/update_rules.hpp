#pragma once

#include <map>
#include <optional>
#include <span>

#include "engine/autodiff/slices.hpp"
#include "importers/dsl/keras/core/config.hpp"

namespace whygrad::dsl::keras {

// A variable's gradient. That of a lookup keeps its rows too, since Keras squares and clips those before it
// sums the ones with equal indices.
struct Gradient {
  // Empty for None.
  static Gradient from(const Value& given, const Shape& shape);

  const Tensor& stored() const { return slices ? slices->values : dense; }
  // The result of changing what is stored.
  Gradient with(const Tensor& changed) const;
  Value value() const;

  Tensor dense;
  std::optional<autodiff::Slices> slices;
};

using Slots = std::map<std::string, autodiff::Variable, std::less<>>;

// What an update rule is given for one variable.
struct UpdateInputs {
  const Config& config;
  Gradient gradient;
  double rate = 0;
  double step = 1;           // from 1
  double decay_product = 1;  // Nadam's, of the steps up to this one
  const Slots& slots;
};

struct UpdateRule {
  const char* name;
  const char* settings;  // the start of its constructor's signature
  // The names of the slots. Keras makes each group for all variables before the next.
  std::vector<std::vector<std::string>> (*slot_groups)(const Config& config);
  Tensor (*descent)(const UpdateInputs& inputs);  // what to subtract from the variable
};

std::span<const UpdateRule> update_rules();

// How far Nadam lets its momentum decay at this step.
double nadam_decay(const Config& config, double step);

// By `clipnorm`, `global_clipnorm` or `clipvalue`.
void clip_gradients(const Config& config, std::vector<Gradient>& gradients);

}  // namespace whygrad::dsl::keras
