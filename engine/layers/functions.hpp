#pragma once

#include "engine/layers/config.hpp"

// What configures layers and training without being a layer. Each is a Function.
namespace whygrad::layers {

// One class of them, such as `HeNormal`. Its signature is that of the constructor.
struct FunctionClass {
  std::string name;
  std::string signature;
  std::function<Function(const Config&)> make;
};

struct Family {
  std::string noun;
  std::vector<FunctionClass> classes;

  // From a function, a name in either spelling (`HeNormal`, `he_normal`) or a dict with `class_name` and
  // `config`. Empty for None.
  Function get(const Item& given) const;
  // Settings that the class lacks are passed over.
  Function make(const Item& name, Items settings) const;
};

const Family& initializers();  // (shape, dtype=None)
const Family& regularizers();  // (weight)
const Family& constraints();   // (weight)
const Family& schedules();     // (step)
const Family& loss_classes();  // (y_true, y_pred, sample_weight=None)

// A function that needs no constructor.
struct NamedFunction {
  std::string name;
  std::string signature;
  std::function<Tensor(const Config&)> body;

  Function function() const;
};

const std::vector<NamedFunction>& activations();
// From a name or a function. None is the identity.
Function activation(const Item& given);

// Gives the positions that `mask` leaves out a logit that weighs nothing. The mask may be empty.
Tensor masked_logits(const Tensor& logits, const Tensor& mask);

// These give one loss per sample.
const std::vector<NamedFunction>& loss_functions();
// As `compile` takes it: a name, a class's object or a function. The result takes what a class's object does,
// and gives a scalar.
Function batch_loss(const Item& given);

}  // namespace whygrad::layers
