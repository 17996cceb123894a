#include "engine/edits/definitions.hpp"

#include <algorithm>

#include "engine/edits/flow.hpp"

namespace whygrad::edits {
namespace {

// Empty unless it is a `def` or a `class`.
std::string_view defined_name(const Stmt* statement) {
  if (const auto* function = defined_by<syntax::Function>(statement)) return function->name;
  const auto* type = defined_by<syntax::Class>(statement);
  return type != nullptr ? std::string_view(type->name) : std::string_view();
}

Definition last_defined_in(const Source& source, const Stmt* scope, std::string_view name) {
  Definition found;
  for (const Stmt* statement : source.statements()) {
    if (!name.empty() && defined_name(statement) == name && source.scope_of(statement) == scope)
      found = {&source, statement};
  }
  return found;
}

// Only by a plain name, since finding what binds a dotted one asks for classes in turn.
Definition class_named(const Source& source, const Expr* name) {
  const Definition found = as<syntax::Name>(name) != nullptr ? definition_of(source, name) : Definition();
  return defined_by<syntax::Class>(found.statement) != nullptr ? found : Definition();
}

template <typename Predicate>
std::vector<Place> calls_where(const Source& source, Predicate is_wanted) {
  std::vector<Place> calls;
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    std::vector<Place> own;
    for (const Stmt* statement : cell->statements()) {
      for (const Expr* expression : expressions_in(statement)) {
        const auto* call = as<syntax::Call>(expression);
        if (call != nullptr && is_wanted(*cell, call->callee)) own.push_back({cell, expression});
      }
    }
    calls.insert(calls.begin(), own.begin(), own.end());
  }
  return calls;
}

}  // namespace

Definition definition_of(const Source& source, const Expr* expression) {
  if (const auto* call = as<syntax::Call>(expression)) expression = call->callee;
  const std::optional<Binding> binding = sure_binding(source, expression);
  if (!binding || binding->value == nullptr || defined_name(binding->statement).empty()) return {};
  return {binding->source, binding->statement};
}

Definition class_of(const Source& source, const Expr* instance) {
  const std::optional<Binding> binding = sure_binding(source, instance);
  if (!binding) return class_made_by(source, instance);
  if (binding->parameter == nullptr) return class_made_by(*binding->source, binding->value);
  if (binding->parameter->name != self_of(source, binding->statement)) return {};
  return {&source, source.scope_of(binding->statement)};
}

Definition class_made_by(const Source& source, const Expr* call) {
  // `Model().to(device)` is taken for the model: a class's inherited methods often return `self`.
  std::vector<std::string_view> methods;
  while (as<syntax::Call>(call) != nullptr && as<syntax::Call>(receiver(call)) != nullptr) {
    methods.push_back(last_name(call));
    call = receiver(call);
  }
  const auto* node = as<syntax::Call>(call);
  const Definition type = node != nullptr ? class_named(source, node->callee) : Definition();
  const auto is_own = [&](std::string_view method) { return static_cast<bool>(method_of(type, method)); };
  return std::ranges::any_of(methods, is_own) ? Definition() : type;
}

std::vector<Definition> with_bases(const Definition& type) {
  std::vector<Definition> all;
  if (type) all.push_back(type);
  for (std::size_t at = 0; at < all.size(); ++at) {
    const Definition derived = all[at];
    const auto* node = defined_by<syntax::Class>(derived.statement);
    if (node == nullptr) continue;
    for (const Expr* written : node->bases.arguments) {
      const Definition base = class_named(*derived.source, written);
      if (base && std::ranges::count(all, base) == 0) all.push_back(base);
    }
  }
  return all;
}

Definition method_of(const Definition& type, std::string_view name) {
  for (const Definition& holder : with_bases(type)) {
    if (const Definition found = last_defined_in(*holder.source, holder.statement, name)) return found;
  }
  return {};
}

std::vector<Place> calls_of(const Source& source, const Definition& definition) {
  if (!definition) return {};
  if (defined_name(definition.statement) == "__init__") {
    return calls_where(source, [&](const Source& cell, const Expr* callee) {
      return method_of(class_named(cell, callee), "__init__") == definition;
    });
  }
  std::vector<Place> calls;
  for (const Binding& binding : bindings_in(*definition.source, definition.statement)) {
    for (const Place& read : reads_of(source, binding)) {
      const Expr* outer = read.source->parent(read.expression);
      const auto* call = as<syntax::Call>(outer);
      if (call != nullptr && call->callee == read.expression) calls.push_back({read.source, outer});
    }
  }
  return calls;
}

std::vector<Place> calls_of_instances(const Source& source, const Definition& type) {
  return calls_where(source, [&](const Source& cell, const Expr* callee) {
    return std::ranges::count(with_bases(class_of(cell, callee)), type) > 0;
  });
}

const Expr* argument_for(const Expr* call, const Definition& function, const syntax::Parameter* parameter) {
  using enum syntax::ParameterKind;
  const auto* node = defined_by<syntax::Function>(function.statement);
  if (node == nullptr || parameter == nullptr || parameter->kind == star || parameter->kind == double_star)
    return nullptr;
  const auto own = std::ranges::find(node->parameters, parameter->name, &syntax::Parameter::name);
  if (own == node->parameters.end()) return nullptr;
  if (parameter->kind == keyword_only) return argument(call, std::string::npos, parameter->name);
  // `Base.method(self, x)` passes `self` by hand.
  const bool is_bound =
      !self_of(*function.source, function.statement).empty() &&
      dotted_name(receiver(call)) != defined_name(function.source->scope_of(function.statement));
  const std::size_t position = own - node->parameters.begin();
  if (is_bound && position == 0) return last_name(call) == node->name ? receiver(call) : nullptr;
  return argument(call, is_bound ? position - 1 : position, parameter->name);
}

std::vector<Place> origins_of(Place name) {
  std::vector<Place> origins;
  if (dotted_name(name.expression).empty()) return origins;
  for (const Binding& binding : bindings_of(*name.source, name.expression)) {
    if (binding.value != nullptr) origins.push_back({binding.source, binding.value});
    const Definition function{binding.source, binding.statement};
    if (binding.parameter == nullptr || as<syntax::Name>(name.expression) == nullptr ||
        defined_by<syntax::Function>(function.statement) == nullptr)
      continue;
    for (const Place call : calls_of(*name.source, function)) {
      if (const Expr* passed = argument_for(call.expression, function, binding.parameter))
        origins.push_back(call.at(passed));
    }
  }
  return origins;
}

}  // namespace whygrad::edits
