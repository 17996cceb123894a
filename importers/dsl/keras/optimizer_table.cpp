#include "importers/dsl/keras/optimizer_table.hpp"

#include <algorithm>
#include <cctype>

#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/weight.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/errors.hpp"

namespace whygrad::dsl {
namespace {

class OptimizerObject final : public Object {
 public:
  OptimizerObject(const keras::OptimizerClass& kind, const Arguments& arguments)
      : path_("keras.optimizers." + kind.name), optimizer_(kind, arguments) {}

  keras::Optimizer& optimizer() {
    if (rate_.is_tensor()) optimizer_.set_learning_rate(rate_.tensor().array().number());
    return optimizer_;
  }

  std::string_view class_path() const override { return path_; }

  Value attribute(const std::string& name) override {
    if (name == "iterations") return ops::scalar(static_cast<double>(optimizer_.iterations()), DType::int64);
    if (name != "learning_rate")
      return optimizer_.config().lists(name) ? optimizer_.config()[name] : Value::unset();
    if (is_callable(optimizer_.config()[name])) return ops::scalar(optimizer_.learning_rate());
    if (rate_.is_none()) rate_ = autodiff::Variable(ops::scalar(optimizer_.learning_rate()), {name, false});
    return rate_;
  }

  void set_attribute(const std::string& name, const Value& value) override {
    if (name != "learning_rate") return Object::set_attribute(name, value);
    before_change();
    optimizer_.set_learning_rate(value);
    rate_ = {};
  }

 private:
  std::string path_;
  keras::Optimizer optimizer_;
  Value rate_;  // a variable, once the model has asked for it
};

keras::Update update_of(const Value& gradient, const Value& variable) {
  const auto* held = variable.as<VariableObject>();
  if (held == nullptr) {
    throw Error("AttributeError",
                fmt::format("an optimizer updates variables, but got '{}'", type_name(variable)),
                "pair each gradient with its `tf.Variable`");
  }
  return {gradient.is_none() ? Tensor() : to_tensor(gradient), held->variable, held->constraint};
}

Value apply_pairs(OptimizerObject& optimizer, const Values& pairs) {
  std::vector<keras::Update> updates;
  for (const Value& pair : pairs) {
    const Values two = collect(pair);
    if (two.size() != 2)
      throw tensor::value_error("`apply_gradients` takes pairs of a gradient and a variable");
    updates.push_back(update_of(two[0], two[1]));
  }
  if (updates.empty())
    throw tensor::value_error("`apply_gradients` got no pairs", "a `zip` can be gone through only once");
  optimizer.optimizer().apply(updates);
  return optimizer.optimizer().iterations();
}

}  // namespace

Value optimizer_named(const Args& args, const std::string& name) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  for (const keras::OptimizerClass& kind : keras::optimizer_classes()) {
    if (std::equal(name.begin(), name.end(), kind.name.begin(), kind.name.end(), same_letter))
      return make<OptimizerObject>(kind, Arguments());
  }
  throw unsupported(fmt::format("`{}` with the optimizer `{}`", args.function(), name));
}

keras::Optimizer* optimizer_in(const Value& value) {
  auto* object = value.as<OptimizerObject>();
  return object != nullptr ? &object->optimizer() : nullptr;
}

void add_keras_optimizers(const Table& library) {
  library.add_class("keras.optimizers.Optimizer");
  for (const keras::OptimizerClass& kind : keras::optimizer_classes()) {
    library.add_class("keras.optimizers." + kind.name, "keras.optimizers.Optimizer");
    library.add("keras.optimizers." + kind.name, keras::any_arguments,
                [&kind](const Args& args) { return make<OptimizerObject>(kind, keras::collected(args)); });
  }
  library.add("keras.optimizers.Optimizer.apply_gradients", "self, grads_and_vars",
              [](const Args& args) { return apply_pairs(args.self<OptimizerObject>(), collect(args[1])); });
  library.add("keras.optimizers.Optimizer.apply", "self, grads, trainable_variables", [](const Args& args) {
    if (length(args[1]) != length(args[2]))
      throw bad_value(args, "there must be one gradient for each variable");
    return apply_pairs(args.self<OptimizerObject>(), collect(call(library_value("zip"), {args[1], args[2]})));
  });
  library.add("keras.optimizers.Optimizer.build", "self, variables", [](const Args& args) {
    std::vector<keras::Update> updates;
    for (const Value& variable : collect(args[1])) updates.push_back(update_of({}, variable));
    args.self<OptimizerObject>().optimizer().admit(updates);
    return Value();
  });
}

}  // namespace whygrad::dsl
