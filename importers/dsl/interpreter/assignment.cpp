#include <algorithm>

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

// `weights` or `layers[0]`, where the source spells it with literals alone; otherwise empty.
std::string spelled_container(const syntax::Expr* written) {
  if (const auto* name = syntax::as<syntax::Name>(written)) return name->id;
  const auto* subscript = syntax::as<syntax::Subscript>(written);
  if (subscript == nullptr || syntax::as<syntax::Name>(subscript->object) == nullptr) return {};
  const std::string outer = spelled_container(subscript->object);
  if (const auto* number = syntax::as<syntax::IntLiteral>(subscript->index))
    return element_name(outer, number->value);
  const auto* text = syntax::as<syntax::StringLiteral>(subscript->index);
  return text != nullptr ? element_name(outer, text->value) : "";
}

}  // namespace

Value& Evaluator::place(const syntax::Slot& slot) {
  if (slot.global) {
    execution_.before_change("assigns a global variable");
    return module_.globals[slot.index];
  }
  Value& local = locals_[slot.index];
  if (!local.is(Kind::cell)) return local;
  local.object()->before_change();
  return static_cast<Cell*>(local.object())->value;
}

void Evaluator::assign(const Expr& target, const Value& value) {
  if (const auto* name = syntax::as<syntax::Name>(&target)) {
    place(name->slot) = value;
    if (value.object() == nullptr && !value.has_origin()) return;
    execution_.move_to(target.span);
    bind(execution_, module_.symbol(target, name->id), value);
  } else if (const auto* subscript = syntax::as<syntax::Subscript>(&target)) {
    const Value container = evaluate(*subscript->object);
    const Value index = evaluate(*subscript->index);
    execution_.move_to(target.span);
    assign_item(*subscript, container, index, value);
  } else if (const auto* access = syntax::as<syntax::Attribute>(&target)) {
    const Value object = evaluate(*access->object);
    execution_.move_to(target.span);
    set_attribute(object, access->name, value);
  } else {
    execution_.move_to(target.span);
    unpack(std::get<syntax::Display>(target.node).items, value);
  }
}

void Evaluator::assign_item(const syntax::Subscript& target, const Value& container, const Value& index,
                            const Value& value) {
  set_item(container, index, value);
  const bool into_array = container.is(Kind::array);
  if (!into_array && value.object() == nullptr && !value.has_origin()) return;
  std::string name = spelled_container(target.object);
  if (!name.empty() && !into_array) {
    name = element_name(name, container.is(Kind::list) && index.is_integer()
                                  ? position_in(index, length(container), "list")
                                  : index);
  }
  if (!name.empty()) bind(execution_, execution_.trace.intern(name), into_array ? container : value);
}

// `layers.append(w)` names `w` as an assignment to that element would.
void Evaluator::note_append(const syntax::Call& written, const Value& appended) {
  const auto* method = syntax::as<syntax::Attribute>(written.callee);
  if (method == nullptr || method->name != "append") return;
  const std::string name = spelled_container(method->object);
  if (name.empty()) return;
  const Value list = evaluate(*method->object);
  if (list.is(Kind::list))
    bind(execution_, execution_.trace.intern(element_name(name, length(list) - 1)), appended);
}

void Evaluator::unpack(const std::vector<Expr*>& targets, const Value& value) {
  if (value.object() == nullptr) {
    throw blaming_none(value.is_none(), Error("TypeError", fmt::format("cannot unpack non-iterable {} object",
                                                                       type_name(value))));
  }
  auto* unknown = value.is(Kind::other) ? value.as<Unknown>() : nullptr;
  Values items = unknown != nullptr ? unknown->unpack(targets.size()) : collect(value);
  const auto star = std::find_if(targets.begin(), targets.end(), syntax::as<syntax::Starred>);
  const std::size_t fixed = targets.size() - (star != targets.end() ? 1 : 0);
  if (items.size() < fixed || (star == targets.end() && items.size() > fixed)) {
    throw error("ValueError", "{} values to unpack (expected {}, got {})",
                items.size() < fixed ? "not enough" : "too many", fixed, items.size());
  }
  auto next = items.begin();
  for (const Expr* target : targets) {
    if (const auto* starred = syntax::as<syntax::Starred>(target)) {
      const auto first = std::exchange(next, next + (items.size() - fixed));
      assign(*starred->value, Value(Values(first, next)));
    } else {
      assign(*target, *next++);
    }
  }
}

void Evaluator::erase(const Expr& target) {
  if (const auto* name = syntax::as<syntax::Name>(&target)) {
    evaluate(target);  // raises if the name is not bound
    place(name->slot) = Value::unset();
  } else if (const auto* display = syntax::as<syntax::Display>(&target)) {
    for (const Expr* each : display->items) erase(*each);
  } else if (const auto* subscript = syntax::as<syntax::Subscript>(&target)) {
    const Value container = evaluate(*subscript->object);
    const Value index = evaluate(*subscript->index);
    execution_.move_to(target.span);
    erase_item(container, index);
  } else {
    const auto& access = std::get<syntax::Attribute>(target.node);
    const Value object = evaluate(*access.object);
    execution_.move_to(target.span);
    erase_attribute(object, access.name);
  }
}

Evaluator::Jump Evaluator::run(const syntax::Assign& statement, const Span&) {
  const Value value = evaluate(*statement.value);
  for (const Expr* target : statement.targets) assign(*target, value);
  return Jump::none;
}

// The parts of the target are evaluated once only.
Evaluator::Jump Evaluator::run(const syntax::AugmentedAssign& statement, const Span& span) {
  const auto updated = [&](const Value& before) {
    const Value operand = evaluate(*statement.value);
    execution_.move_to(span);
    return binary_in_place(statement.op, before, operand);
  };
  if (const auto* subscript = syntax::as<syntax::Subscript>(statement.target)) {
    const Value container = evaluate(*subscript->object);
    const Value index = evaluate(*subscript->index);
    execution_.move_to(statement.target->span);
    assign_item(*subscript, container, index, updated(item(container, index)));
  } else if (const auto* access = syntax::as<syntax::Attribute>(statement.target)) {
    const Value object = evaluate(*access->object);
    execution_.move_to(statement.target->span);
    set_attribute(object, access->name, updated(attribute(object, access->name)));
  } else {
    assign(*statement.target, updated(evaluate(*statement.target)));
  }
  return Jump::none;
}

Evaluator::Jump Evaluator::run(const syntax::Delete& statement, const Span&) {
  erase(*statement.target);
  return Jump::none;
}

}  // namespace whygrad::dsl
