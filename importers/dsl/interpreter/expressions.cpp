#include <algorithm>
#include <functional>

#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/interpreter/function.hpp"
#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/provocation.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

const Dict& unpacked_dict(const Value& value) {
  if (!value.is(Kind::dict)) throw error("TypeError", "`**` needs a dict, not {}", type_name(value));
  return dict_of(value);
}

}  // namespace

Value Evaluator::evaluate(const Expr& expr) {
  execution_.check_stack();
  if (GraphBuilder* graph = graph_builder(execution_)) return AutoGraph::evaluate(*graph, *this, expr);
  return std::visit([&](const auto& node) { return value_of(node, expr); }, expr.node);
}

Values Evaluator::evaluate_items(const std::vector<Expr*>& items) {
  Values values;
  values.reserve(items.size() + 1);  // room for a method's receiver
  for (const Expr* item : items) {
    Value value = evaluate(*item);
    if (syntax::as<syntax::Starred>(item) == nullptr) {
      values.push_back(std::move(value));
      continue;
    }
    execution_.move_to(item->span);
    for (Value& unpacked : collect(value)) values.push_back(std::move(unpacked));
  }
  return values;
}

Value Evaluator::read_by_check(Value value) {
  Provocation* met = module_.met_by_check;
  if (met != nullptr && *met == Provocation::other && !is_graph_tensor(value)) *met = provocation_in(value);
  return value;
}

Values Evaluator::capture(const syntax::Layout& layout) {
  Values cells;
  for (const syntax::Capture& captured : layout.captures) {
    Value& local = locals_[captured.outer];
    if (!local.is(Kind::cell)) local = make<Cell>(local);
    cells.push_back(local);
  }
  return cells;
}

Value Evaluator::value_of(const syntax::StringLiteral& literal, const Expr&) {
  return make<String>(literal.bytes ? Kind::bytes : Kind::string, literal.value);
}

Value Evaluator::value_of(const syntax::FormattedValue& field, const Expr& expr) {
  const Value value = evaluate(*field.value);
  const std::string spec = field.spec != nullptr ? str(evaluate(*field.spec)) : "";
  execution_.move_to(expr.span);
  return format_value(converted(value, field.conversion), spec);
}

Value Evaluator::value_of(const syntax::JoinedString& joined, const Expr&) {
  std::string text;
  for (const Expr* part : joined.parts) {
    text += str(evaluate(*part));
    Heap::require_room(std::ssize(text), 2);
  }
  return text;
}

Value Evaluator::value_of(const syntax::Name& name, const Expr& expr) {
  execution_.move_to(expr.span);
  if (name.slot.global) return read_by_check(module_.global(name.slot.index));
  const Value& local = locals_[name.slot.index];
  const Value& value = local.is(Kind::cell) ? static_cast<Cell*>(local.object())->value : local;
  if (value.is_set()) return read_by_check(value);
  if (name.fallback >= 0) return module_.global(name.fallback);
  throw Error(
      "UnboundLocalError", fmt::format("the local variable `{}` is read before it is assigned", name.id),
      fmt::format(
          "a name that a function assigns is local to it, unless it says `global {0}` or `nonlocal {0}`",
          name.id));
}

Value Evaluator::value_of(const syntax::Attribute& access, const Expr& expr) {
  const Value object = evaluate(*access.object);
  execution_.move_to(expr.span);
  return attribute(object, access.name);
}

Value Evaluator::value_of(const syntax::Subscript& subscript, const Expr& expr) {
  const Value object = evaluate(*subscript.object);
  const Value index = evaluate(*subscript.index);
  execution_.move_to(expr.span);
  return read_by_check(item(object, index));
}

Value Evaluator::value_of(const syntax::Slice& slice, const Expr&) {
  Value start = evaluate_or_none(slice.start);
  Value stop = evaluate_or_none(slice.stop);
  return make<Slice>(std::move(start), std::move(stop), evaluate_or_none(slice.step));
}

Arguments Evaluator::evaluate_arguments(const syntax::Call& written) {
  Arguments arguments{evaluate_items(written.arguments)};
  for (const syntax::KeywordArgument& keyword : written.keywords) {
    const Value value = evaluate(*keyword.value);
    if (!keyword.name.empty()) {
      arguments.keywords.push_back({keyword.name, value});
      continue;
    }
    for (const Value& key : unpacked_dict(value).keys())
      arguments.keywords.push_back({to_text(key), dict_of(value).get(key)});
  }
  return arguments;
}

Value Evaluator::value_of(const syntax::Call& written, const Expr& expr) {
  const Value callee = evaluate(*written.callee);
  Arguments arguments = evaluate_arguments(written);
  const Value only_argument = arguments.positional.size() == 1 ? arguments.positional.front() : Value();
  execution_.move_to(expr.span);
  execution_.call_syntax = &written;
  Value result = call(callee, std::move(arguments));
  if (result.is_none() && only_argument.object() != nullptr) note_append(written, only_argument);
  return result;
}

Value Evaluator::value_of(const syntax::Unary& operation, const Expr& expr) {
  const Value operand = evaluate(*operation.operand);
  execution_.move_to(expr.span);
  return unary(operation.op, operand);
}

Value Evaluator::value_of(const syntax::Binary& operation, const Expr& expr) {
  const Value left = evaluate(*operation.left);
  const Value right = evaluate(*operation.right);
  execution_.move_to(expr.span);
  return binary(operation.op, left, right);
}

Value Evaluator::value_of(const syntax::Logical& logical, const Expr&) {
  Value left = evaluate(*logical.left);
  execution_.move_to(logical.left->span);
  return truth(left) == logical.is_and ? evaluate(*logical.right) : left;
}

Value Evaluator::value_of(const syntax::Compare& chain, const Expr& expr) {
  Provocation* const met = module_.met_by_check;
  const Provocation met_before = met != nullptr ? *met : Provocation::other;
  Value left = evaluate(*chain.left);
  Value result;
  for (const syntax::Comparison& comparison : chain.comparisons) {
    if (&comparison != &chain.comparisons.front() && !truth(result)) break;
    Value right = evaluate(*comparison.right);
    execution_.move_to(expr.span);
    // A comparison with None does not look at any numbers, but `None not in gradients` looks into the list.
    if (met != nullptr && (left.is_none() || right.is_none())) {
      if (right.is_sequence() &&
          std::any_of(right.items().begin(), right.items().end(), std::mem_fn(&Value::is_none)))
        *met = Provocation::none_value;
      if (*met == Provocation::non_finite) *met = met_before;
    }
    result = compare(comparison.op, left, right);
    left = std::move(right);
  }
  return result;
}

Value Evaluator::value_of(const syntax::Conditional& choice, const Expr&) {
  return evaluate(holds(*choice.condition) ? *choice.then : *choice.otherwise);
}

Value Evaluator::value_of(const syntax::Walrus& walrus, const Expr&) {
  Value value = evaluate(*walrus.value);
  assign(*walrus.target, value);
  return value;
}

Value Evaluator::value_of(const syntax::Display& display, const Expr& expr) {
  Value sequence = make<Sequence>(display.kind == syntax::Collection::list ? Kind::list : Kind::tuple,
                                  evaluate_items(display.items));
  execution_.move_to(expr.span);
  return display.kind == syntax::Collection::set ? make_set(sequence) : sequence;
}

Value Evaluator::value_of(const syntax::DictDisplay& display, const Expr& expr) {
  Value dict = make_dict();
  for (const syntax::DictEntry& entry : display.entries) {
    const Value key = evaluate_or_none(entry.key);
    const Value value = evaluate(*entry.value);
    execution_.move_to(expr.span);
    if (entry.key != nullptr) {
      dict_of(dict).put(key, value);
    } else {
      unpacked_dict(value);
      dict_of(dict).update(value);
    }
  }
  return dict;
}

Value Evaluator::value_of(const syntax::Function& definition, const Expr& expr) {
  const Values decorators = evaluate_items(definition.decorators);
  Values defaults;
  for (const syntax::Parameter& parameter : definition.parameters) {
    defaults.push_back(parameter.default_value != nullptr ? evaluate(*parameter.default_value)
                                                          : Value::unset());
  }
  return decorated(make<Function>(module_, expr, std::move(defaults), capture(definition.layout)), decorators,
                   definition.decorators);
}

Value Evaluator::decorated(Value defined, const Values& decorators, const std::vector<Expr*>& written) {
  for (std::size_t index = written.size(); index-- > 0;) {
    execution_.move_to(written[index]->span);
    defined = call(decorators.at(index), {defined});
  }
  return defined;
}

Value Evaluator::value_of(const syntax::Class& definition, const Expr& expr) {
  const Values decorators = evaluate_items(definition.decorators);
  Arguments bases = evaluate_arguments(definition.bases);
  const Value own_class = make<Cell>(Value::unset());
  Evaluator body(module_, definition.layout, {own_class}, capture(definition.layout));
  body.execute(definition.body);

  Value members = make_dict();
  if (const syntax::StringLiteral* text = syntax::docstring(definition.body))
    dict_of(members).put("__doc__", text->value);
  for (const syntax::ClassMember& member : definition.members) {
    if (const Value& value = body.locals_[member.slot]; value.is_set())
      dict_of(members).put(member.name, value);
  }
  std::vector<Annotation> annotations;
  for (const auto& annotation : definition.annotations)
    annotations.push_back({annotation.first, annotation.second});
  execution_.move_to(expr.span);
  const Value made = make_class(definition.qualified_name, std::move(bases.positional), std::move(members),
                                std::move(bases.keywords), std::move(annotations));
  own_class.as<Cell>()->value = made;
  return decorated(made, decorators, definition.decorators);
}

Value Evaluator::value_of(const syntax::Yield& yield, const Expr& expr) {
  Value value = evaluate_or_none(yield.value);
  execution_.move_to(expr.span);
  return yield.delegates ? generator_->yield_from(value) : generator_->yield(std::move(value));
}

}  // namespace whygrad::dsl
