#include "importers/dsl/interpreter/function.hpp"

#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/classes.hpp"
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

std::string without_outer_functions(const std::string& qualified_name) {
  constexpr std::string_view locals = "<locals>.";
  const std::size_t last = qualified_name.rfind(locals);
  return last == std::string::npos ? qualified_name : qualified_name.substr(last + locals.size());
}

}  // namespace

Function::Function(Module& module, const syntax::Expr& definition, Values defaults, Values captured)
    : module_(module),
      definition_(definition),
      syntax_(std::get<syntax::Function>(definition.node)),
      defaults_(std::move(defaults)),
      captured_(std::move(captured)),
      name_(without_outer_functions(syntax_.qualified_name)) {
  for (const syntax::Parameter& parameter : syntax_.parameters) {
    signature_.parameters.push_back({.name = parameter.name,
                                     .passing = passing_of(parameter.kind),
                                     .optional = parameter.default_value != nullptr});
  }
}

Value Function::attribute(const std::string& name) {
  if (name == "__name__") return syntax_.name;
  if (name == "__qualname__") return syntax_.qualified_name;
  if (name == "__module__") return "__main__";
  if (name == "__defaults__" || name == "__kwdefaults__") return defaults(name == "__kwdefaults__");
  if (name != "__doc__") return Value::unset();
  const syntax::StringLiteral* text = syntax::docstring(syntax_.body);
  return text != nullptr ? Value(text->value) : Value();
}

Value Function::defaults(bool of_keyword_only) const {
  std::vector<Keyword> given;
  for (std::size_t index = 0; index < defaults_.size(); ++index) {
    const Signature::Parameter& parameter = signature_.parameters[index];
    if (defaults_[index].is_set() && (parameter.passing == Signature::Passing::by_keyword) == of_keyword_only)
      given.push_back({parameter.name, defaults_[index]});
  }
  if (given.empty()) return {};
  return of_keyword_only ? make_dict(given) : make_tuple(dict_of(make_dict(given)).values());
}

void Function::set_attribute(const std::string& name, const Value& value) {
  store_attribute(*this, name, value);
}

Value Function::bound_to(const Value& instance, const Value&) {
  return instance.is_set() ? make<Method>(Value(this), instance) : Value(this);
}

Value Function::call(Arguments arguments) {
  Execution& execution = module_.execution;
  if (execution.stage != nullptr) {
    if (Value result = execution.stage->call_back(Value(this), arguments); result.is_set()) return result;
  }
  Values values = signature_.match(name_, std::move(arguments));
  const trace::Symbol name = module_.symbol(definition_, name_);
  const LazyScope scope(execution, name, &definition_.span);
  ActivationGuard activation(execution, name, definition_.span);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!values[index].is_set()) values[index] = defaults_[index];
    if (has_identity(values[index]))
      bind(execution, execution.trace.intern(syntax_.parameters[index].name), values[index]);
  }
  Evaluator body(module_, syntax_.layout, std::move(values), captured_);
  if (!syntax_.generator) AutoGraph::run(body, syntax_);
  activation.finish();
  if (!syntax_.generator) return body.take_result();
  return make<Generator>(std::allocate_shared<GeneratorFrame>(Charged<GeneratorFrame>(), module_, definition_,
                                                              name, std::move(body)));
}

}  // namespace whygrad::dsl
