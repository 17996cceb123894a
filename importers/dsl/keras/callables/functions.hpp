#pragma once

#include "importers/dsl/keras/core/config.hpp"

// What configures layers and training without being a layer. The program's own functions and callable objects
// can stand in for any of them.
namespace whygrad::dsl::keras {

using Body = std::function<Value(Arguments)>;

// An object of one of Keras's classes of initializers, regularizers or constraints.
class ConfiguredFunction final : public Object {
 public:
  ConfiguredFunction(std::string path, Config config, Body body)
      : config(std::move(config)), body(std::move(body)), path_(std::move(path)) {}

  std::string_view class_path() const override { return path_; }
  Value attribute(const std::string& name) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;

  const Config config;
  const Body body;

 private:
  std::string path_;
};

// Calls a function on a layer's behalf. The ops of Keras's own functions belong to that layer, and those of
// the program's stand at its lines.
Value invoke(const Value& function, Arguments arguments);
// The same, for a function that gives one tensor.
Tensor tensor_from(const Value& function, Values positional);

// One class of them, such as `HeNormal`. Its signature is that of the constructor.
struct FunctionClass {
  std::string name;
  std::string signature;
  std::function<Body(const Config&)> make;
};

struct Family {
  std::string noun;
  std::string module;  // `keras.initializers.`
  std::vector<FunctionClass> classes;

  // From a function, a class, a name in either spelling (`HeNormal`, `he_normal`) or a dict with `class_name`
  // and `config`. None gives None.
  Value get(const Value& given) const;
  Value make(const std::string& name, Arguments settings) const;
  Value make(const FunctionClass& known, Arguments settings) const;
};

const Family& initializers();  // (shape, dtype=None)
const Family& regularizers();  // (weight)
const Family& constraints();   // (weight)

// A function that needs no constructor.
struct NamedFunction {
  std::string name;
  std::string signature;
  std::function<Tensor(const Config&)> body;

  Tensor operator()(Arguments arguments) const { return body(Config(name, signature, std::move(arguments))); }
};

const std::vector<NamedFunction>& activations();
// From a name or a function. None is the identity.
Value activation(const Value& given);

// Gives the positions that `mask` leaves out a logit that weighs nothing. The mask may be empty.
Tensor masked_logits(const Tensor& logits, const Tensor& mask);

}  // namespace whygrad::dsl::keras
