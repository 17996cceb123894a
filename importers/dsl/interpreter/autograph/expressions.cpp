// `and`, `or`, `not` and conditional expressions on tensors, and the reads of Python values.

#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/autograph/children.hpp"
#include "importers/dsl/interpreter/autograph/conversions.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

bool may_be_frozen(const Value& value) {
  return value.is_none() || value.is_number() || value.is_text() || value.is_tensor();
}

// What a property reads is noted there.
bool is_computed_by_program(const Value& object, const std::string& name) {
  const Object& self = *object.object();
  if (!self.has_program_class() || stored_attribute(self, name).is_set()) return false;
  const Value member = program_class(self)->find(name).program;
  return member.is_set() ? !may_be_frozen(member) : overrides(self, "__getattr__");
}

Value quietly(const std::function<Value()>& read) {
  Value value = Value::unset();
  attempt([&] { value = read(); });
  return value;
}

void overlook_inner_conditionals(const syntax::Expr& expr) {
  Execution::current().check_stack();
  for (const syntax::Expr* child : children_of(expr)) {
    if (syntax::as<syntax::Conditional>(child) != nullptr) Conversions::current().overlooked.insert(child);
    overlook_inner_conditionals(*child);
  }
}

Value one_of(GraphBuilder& graph, const Value& condition, const std::function<Value()>& if_true,
             const std::function<Value()>& if_false, std::vector<std::string> names = {}) {
  return graph.choose({.selector = condition,
                       .branches = {[&] { return Values{if_true()}; }, [&] { return Values{if_false()}; }},
                       .names = std::move(names)})[0];
}

}  // namespace

Value AutoGraph::read_name(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr) {
  const auto& name = std::get<syntax::Name>(expr.node);
  Value value = evaluator.value_of(name, expr);
  if (!may_be_frozen(value)) return value;
  if (name.slot.global) {
    graph.note({&expr, nullptr, name.id, value,
                [&global = evaluator.module_.globals[name.slot.index]] { return global; }});
  } else if (const Value& cell = evaluator.locals_[name.slot.index]; cell.is(Kind::cell)) {
    graph.note({&expr, cell.object(), name.id, value, [cell] { return cell.as<Cell>()->value; }});
  }
  return value;
}

Value AutoGraph::read_attribute_of(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr) {
  const auto& access = std::get<syntax::Attribute>(expr.node);
  const Value object = evaluator.evaluate(*access.object);
  evaluator.execution_.move_to(expr.span);
  Value value = attribute(object, access.name);
  const bool can_change =
      object.is(Kind::variable) || (object.is(Kind::other) && object.as<LibraryObject>() == nullptr);
  if (!may_be_frozen(value) || !can_change || is_computed_by_program(object, access.name)) return value;
  const std::string path = spelled_path(expr);
  graph.note(
      {&expr, object.object(), path.empty() ? access.name : path, value,
       [object, &name = access.name] { return quietly([&] { return find_attribute(object, name); }); }});
  return value;
}

Value AutoGraph::read_item(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr) {
  const auto& subscript = std::get<syntax::Subscript>(expr.node);
  const Value container = evaluator.evaluate(*subscript.object);
  const Value index = evaluator.evaluate(*subscript.index);
  evaluator.execution_.move_to(expr.span);
  Value value = evaluator.read_by_check(item(container, index));
  const bool can_change =
      (container.is(Kind::list) || container.is(Kind::dict)) && !container.object()->has_program_class();
  if (!may_be_frozen(value) || !can_change || (!index.is_integer() && !index.is_text())) return value;
  const std::string name = fmt::format("{}[{}]", spelled_path(*subscript.object), repr(index));
  graph.note({&expr, container.object(), name, value, [container, index] {
                if (container.is(Kind::dict)) return dict_of(container).get(index);
                return quietly([&] { return item(container, index); });
              }});
  return value;
}

Value AutoGraph::short_circuit(GraphBuilder& graph, bool is_and, const Value& left,
                               const std::function<Value()>& right) {
  if (!left.is_framework_tensor()) return truth(left) == is_and ? right() : left;
  const std::function<Value()> same = [&] { return left; };
  return one_of(graph, left, is_and ? right : same, is_and ? same : right);
}

Value AutoGraph::compare_chain(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr, const Value& left,
                               std::size_t position) {
  const std::vector<syntax::Comparison>& comparisons = std::get<syntax::Compare>(expr.node).comparisons;
  const Value right = evaluator.evaluate(*comparisons[position].right);
  evaluator.execution_.move_to(expr.span);
  Value holds = compare(comparisons[position].op, left, right);
  if (position + 1 == comparisons.size()) return holds;
  return short_circuit(graph, true, holds,
                       [&] { return compare_chain(graph, evaluator, expr, right, position + 1); });
}

Value AutoGraph::evaluate(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr) {
  using syntax::as;
  const autodiff::Guard<bool> calling(graph.in_written_call, as<syntax::Call>(&expr) != nullptr);
  if (as<syntax::Name>(&expr) != nullptr) return read_name(graph, evaluator, expr);
  if (as<syntax::Attribute>(&expr) != nullptr) return read_attribute_of(graph, evaluator, expr);
  if (as<syntax::Subscript>(&expr) != nullptr) return read_item(graph, evaluator, expr);
  const auto later = [&](const Expr* part) {
    return [&evaluator, part] { return evaluator.evaluate(*part); };
  };
  const auto decider = [&](const Expr& part) {
    Value value = evaluator.evaluate(part);
    evaluator.execution_.move_to(expr.span);
    return value;
  };
  if (graph.autograph) {
    if (const auto* logical = as<syntax::Logical>(&expr))
      return short_circuit(graph, logical->is_and, decider(*logical->left), later(logical->right));
    if (const auto* chain = as<syntax::Compare>(&expr); chain != nullptr && chain->comparisons.size() > 1)
      return compare_chain(graph, evaluator, expr, decider(*chain->left), 0);
    const auto* choice = as<syntax::Conditional>(&expr);
    if (choice != nullptr && !Conversions::current().overlooked.contains(&expr)) {
      overlook_inner_conditionals(expr);
      const Value condition = decider(*choice->condition);
      if (!condition.is_framework_tensor())
        return evaluator.evaluate(truth(condition) ? *choice->then : *choice->otherwise);
      return one_of(graph, condition, later(choice->then), later(choice->otherwise), {"if ... else"});
    }
    const auto* negation = as<syntax::Unary>(&expr);
    if (negation != nullptr && negation->op == syntax::UnaryOp::logical_not) {
      const Value operand = decider(*negation->operand);
      return operand.is_framework_tensor() ? call(library_value("tf.logical_not"), {operand})
                                           : Value(!truth(operand));
    }
  }
  return std::visit([&](const auto& node) { return evaluator.value_of(node, expr); }, expr.node);
}

}  // namespace whygrad::dsl
