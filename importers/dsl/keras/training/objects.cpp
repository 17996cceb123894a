#include "importers/dsl/keras/training/objects.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {

bool KerasObject::callable() const {
  return find_member(standard_library().find(path_), "__call__") != nullptr;
}

Value KerasObject::call(Arguments arguments) {
  const Library::Entry* method = find_member(standard_library().find(path_), "__call__");
  if (method == nullptr) return Object::call(std::move(arguments));
  arguments.positional.insert(arguments.positional.begin(), Value(this));
  return method->native->call(path_, Convention::tensorflow, std::move(arguments));
}

void add_initializer(const Table& library, const std::string& path, std::string signature,
                     Initializer initialize) {
  library.add(path + ".__init__", "self, *args, **kwargs",
              [path, signature = std::move(signature), initialize = std::move(initialize)](const Args& args) {
                args.self<KerasObject>();
                if (!is_instance(args[0], path)) throw args.wrong_type(0, "");
                initialize(args[0], Config(path.substr(path.rfind('.') + 1), signature, collected(args)));
                return Value();
              });
}

void store_settings(const Value& self, const Config& given) {
  for (const Keyword& setting : given.keywords()) {
    if (setting.name != "kwargs") store_attribute(*self.object(), setting.name, setting.value);
  }
}

Config settings_of(const Value& self, std::string_view names) {
  const Signature& signature = parsed(names);
  Values values;
  for (const Signature::Parameter& setting : signature.parameters)
    values.push_back(frozen_setting(self, setting.name, attribute(self, setting.name)));
  return {type_name(self), signature, {std::move(values)}};
}

std::string name_or_default(const Value& self, const Value& given) {
  return truth(given) ? to_text(given) : Backend::current().unique_name(snake_case(type_name(self)));
}

std::string object_name(const Value& object) {
  if (const Value name = find_attribute(object, "name"); name.is_text()) return name.text();
  const Value function_name = find_attribute(object, "__name__");
  std::string name = function_name.is_text() ? function_name.text() : type_name(object);
  std::erase_if(name, [](char letter) { return letter == '<' || letter == '>'; });
  return snake_case(name);
}

DType dtype_or_floatx(const Value& given) {
  return given.is_none() ? Backend::current().policy.weights : Policy::from(given).compute;
}

Ref<Weight> make_state(const std::string& owner, const std::string& name, const Array& initial) {
  Ref<Weight> state;
  autodiff::lasting([&] {
    autodiff::unrecorded([&] {
      const autodiff::Variable variable(ops::constant(initial), {owner + "/" + name, false});
      state = Ref<Weight>(make<Weight>(variable, name));
    });
  });
  state->autocast = false;
  return state;
}

Array initial_state(const Value& initializer, const Shape& shape, DType dtype) {
  if (initializer.is_none()) throw Error("ValueError", "a variable needs an `initializer`, such as 'zeros'");
  if (initializer.is_text() && initializer.text() == "zeros") return Array::zeros(dtype, shape);
  return initial_value(initializers().get(initializer), shape, dtype, "variable").array();
}

void match_ranks(Tensor& a, Tensor& b, bool expand_vector) {
  Tensor& longer = a.rank() > b.rank() ? a : b;
  Tensor& shorter = a.rank() > b.rank() ? b : a;
  if (longer.rank() != shorter.rank() + 1 || longer.extent(-1) != 1) return;
  if (shorter.rank() == 1 && expand_vector) {
    shorter = ops::expand_dims(shorter, -1);
  } else {
    longer = ops::squeeze(longer, {-1});
  }
}

tensor::Refusal unknown_name(std::string_view noun, const Value& name, std::vector<std::string> known) {
  return engine_limit("ValueError",
                      fmt::format("{} is no {} that `whygrad check` knows", clipped(repr(name)), noun),
                      name.is_text() ? suggestion(name.text(), std::move(known)) : "");
}

}  // namespace whygrad::dsl::keras
