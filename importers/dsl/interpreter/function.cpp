#include "importers/dsl/interpreter/function.hpp"

#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/dict.hpp"

namespace whygrad::dsl {
namespace {

Signature::Passing passing_of(syntax::ParameterKind kind) {
  switch (kind) {
    case syntax::ParameterKind::positional_only:
      return Signature::Passing::by_position;
    case syntax::ParameterKind::keyword_only:
      return Signature::Passing::by_keyword;
    case syntax::ParameterKind::star:
      return Signature::Passing::star;
    case syntax::ParameterKind::double_star:
      return Signature::Passing::double_star;
    default:
      return Signature::Passing::either;
  }
}

}  // namespace

Function::Function(Module& module, const syntax::Expr& definition, Values defaults, Values captured)
    : module_(module),
      definition_(definition),
      syntax_(std::get<syntax::Function>(definition.node)),
      defaults_(std::move(defaults)),
      captured_(std::move(captured)) {
  for (const syntax::Parameter& parameter : syntax_.parameters) {
    signature_.parameters.push_back({.name = parameter.name,
                                     .passing = passing_of(parameter.kind),
                                     .optional = parameter.default_value != nullptr});
  }
}

Value Function::attribute(const std::string& name) {
  if (!attributes_.is_none() && dict_of(attributes_).contains(name)) return dict_of(attributes_).get(name);
  return name == "__name__" ? Value(syntax_.name) : Value::unset();
}

void Function::set_attribute(const std::string& name, const Value& value) {
  before_change();
  if (attributes_.is_none()) attributes_ = make_dict();
  dict_of(attributes_).put(name, value);
}

Value Function::call(Arguments arguments) {
  Execution& execution = module_.execution;
  Values values = signature_.match(syntax_.name, std::move(arguments));
  const trace::Symbol name = module_.symbol(definition_, syntax_.name);
  const LazyScope scope(execution, name, &definition_.span);
  ActivationGuard activation(execution, name, definition_.span);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!values[index].is_set()) values[index] = defaults_[index];
    if (has_identity(values[index]))
      bind(execution, execution.trace.intern(syntax_.parameters[index].name), values[index]);
  }
  Evaluator body(module_, syntax_.layout, std::move(values), captured_);
  body.execute(syntax_.body);
  activation.finish();
  return body.take_result();
}

}  // namespace whygrad::dsl
