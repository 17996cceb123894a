#include <algorithm>

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

bool can_be_named(const Value& value) {
  return value.object() != nullptr ? !value.is_text() : value.has_origin();
}

}  // namespace

// `weights`, `layers[0]` or `self.blocks`, where the source spells it with names and literals alone.
Spelled Evaluator::spelled(const Expr* written) {
  execution_.check_stack();
  Spelled found;
  if (const auto* name = syntax::as<syntax::Name>(written)) {
    const Value& held = name->slot.global ? module_.globals[name->slot.index] : locals_[name->slot.index];
    found = {name->id, execution_.depth(),
             held.is(Kind::cell) ? static_cast<Cell*>(held.object())->value : held};
  } else if (const auto* access = syntax::as<syntax::Attribute>(written)) {
    found = spelled(access->object);
    if (found.name.empty() || found.value.object() == nullptr) return {};
    found.name += "." + access->name;
    found.value = stored_attribute(*found.value.object(), access->name);
  } else if (const auto* subscript = syntax::as<syntax::Subscript>(written)) {
    const auto* number = syntax::as<syntax::IntLiteral>(subscript->index);
    const auto* text = syntax::as<syntax::StringLiteral>(subscript->index);
    if (number == nullptr && text == nullptr) return {};
    found = spelled(subscript->object);
    if (found.name.empty()) return {};
    const Value index = number != nullptr ? Value(number->value) : Value(text->value);
    const Value container = std::exchange(found.value, Value());
    found.name = element_name(found.name, index);
    if (container.is(Kind::dict)) found.value = dict_of(container).get(index);
    if (container.is_sequence() && number != nullptr && number->value >= 0 &&
        number->value < std::ssize(container.items()))
      found.value = container.items()[number->value];
  }
  const Instance* instance = has_program_class(found.value) ? found.value.object()->instance() : nullptr;
  if (instance == nullptr || instance->name == trace::Symbol::empty) return found;
  return {execution_.trace.text(instance->name), instance->name_depth, found.value};
}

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
    assign_attribute(*access, object, value);
  } else {
    execution_.move_to(target.span);
    unpack(std::get<syntax::Display>(target.node).items, value);
  }
}

void Evaluator::assign_item(const syntax::Subscript& target, const Value& container, const Value& index,
                            const Value& value) {
  set_item(container, index, value);
  const bool into_array = container.is(Kind::array);
  if (!into_array && !can_be_named(value)) return;
  Spelled place = spelled(target.object);
  if (!place.name.empty() && !into_array) {
    const bool from_end = container.is(Kind::list) && index.is_integer() && index.integer() < 0;
    place.name =
        element_name(place.name, from_end ? Value(index.integer() + std::ssize(container.items())) : index);
  }
  place.value = into_array ? container : value;
  bind(execution_, place);
}

void Evaluator::assign_attribute(const syntax::Attribute& target, const Value& object, const Value& value) {
  set_attribute(object, target.name, value);
  if (!can_be_named(value)) return;
  const Spelled owner = spelled(target.object);
  if (!owner.name.empty()) bind(execution_, {owner.name + "." + target.name, owner.depth, value});
}

// `layers.append(w)` names `w` as an assignment to that element would.
void Evaluator::note_append(const syntax::Call& written, const Value& appended) {
  const auto* method = syntax::as<syntax::Attribute>(written.callee);
  if (method == nullptr || method->name != "append" || !can_be_named(appended)) return;
  const Spelled list = spelled(method->object);
  if (list.value.is(Kind::list))
    bind(execution_, {element_name(list.name, std::ssize(list.value.items()) - 1), list.depth, appended});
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
    assign_attribute(*access, object, updated(attribute(object, access->name)));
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
