#include "importers/keras/wiring.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::keras {
namespace {

using json::Kind;

// Keras 2 appends the call's keywords to each reference, and writes a constant argument in the same form.
bool has_reference_form(const json::Value& value) {
  return value.is(Kind::array) && (value.items.size() == 3 || value.items.size() == 4) &&
         value.items[0].is(Kind::string) && value.items[1].is(Kind::integer);
}

bool is_constant(const json::Value& value) {
  return has_reference_form(value) && value.items[0].string == "_CONSTANT_VALUE";
}
bool is_reference(const json::Value& value) { return has_reference_form(value) && !is_constant(value); }

const json::Value* first_in_reference_form(const json::Value& value) {
  if (has_reference_form(value)) return &value;
  return value.items.empty() ? nullptr : first_in_reference_form(value.items.front());
}

}  // namespace

void Wiring::find_references(const json::Value& value, std::vector<const json::Value*>& found) {
  if (is_reference(value)) found.push_back(&value);
  for (const json::Value& item : value.items) find_references(item, found);
}

void Wiring::add(const Entry& entry, const std::string& variable) {
  if (!by_name_.emplace(entry.name, members_.size()).second)
    throw entry.error("has the name of an earlier layer");
  members_.push_back({entry, variable});
  if (entry.type == "InputLayer") members_.back().results = {variable};
}

const std::vector<json::Value>& Wiring::calls_of(const Member& member) {
  return member.entry.value.at("inbound_nodes").as_array();
}

Wiring::Member& Wiring::member_at(const json::Value& reference) {
  const json::Value& name = reference.items[0];
  const auto found = by_name_.find(name.string);
  if (found == by_name_.end())
    throw trace::InputError(fmt::format("the model has no layer `{}`", name.string), name.span);
  return members_[found->second];
}

bool Wiring::is_written(const json::Value& reference) {
  const Member& member = member_at(reference);
  const std::int64_t call = reference.items[1].integer;
  return call >= member.first_call && call - member.first_call < std::ssize(member.results);
}

void Wiring::note_numbering(const json::Value& references) {
  std::vector<const json::Value*> found;
  find_references(references, found);
  for (const json::Value* reference : found) {
    Member& member = member_at(*reference);
    if (member.entry.is_model() && reference->items[1].integer == std::ssize(calls_of(member)))
      member.first_call = 1;
  }
}

Expr* Wiring::argument(const json::Value& value) {
  return writer_.literal(value, [this](const json::Value& part) -> Expr* {
    if (is_constant(part)) return writer_.literal(part.items[2]);
    if (const json::Value* type = part.find("class_name");
        type != nullptr && type->string == "__keras_tensor__")
      return argument(part.at("config").at("keras_history"));
    if (!is_reference(part)) return nullptr;
    const Member& member = member_at(part);
    if (!is_written(part))
      throw member.entry.error(fmt::format("has no call number {}", part.items[1].integer));
    Expr* results = writer_.call("tf.nest.flatten",
                                 {writer_.name(member.results[part.items[1].integer - member.first_call])});
    return writer_.node(syntax::Subscript{results, writer_.literal(part.items[2])});
  });
}

void Wiring::read_keras_2_call(const json::Value& call, std::vector<Expr*>& arguments,
                               const json::Value*& keywords) {
  const bool lone = call.is(Kind::array) && call.items.size() == 1 && has_reference_form(call.items[0]);
  arguments.push_back(argument(lone ? call.items[0] : call));
  const json::Value* first = first_in_reference_form(call);
  if (first != nullptr && first->items.size() == 4) keywords = &first->items[3];
}

void Wiring::write_call(Member& member, const json::Value& call) {
  writer_.span = member.entry.span;
  std::vector<Expr*> arguments;
  const json::Value* given = call.find("kwargs");
  if (call.find("args") != nullptr) {
    for (const json::Value& value : call.at("args").as_array()) arguments.push_back(argument(value));
  } else {
    read_keras_2_call(call, arguments, given);
  }
  Keywords keywords;
  for (std::size_t index = 0; given != nullptr && index < given->as_object().size(); ++index) {
    const json::Value& keyword = given->items[index];
    if (!keyword.is(Kind::null)) keywords.push_back({keyword.key, argument(keyword)});
  }
  member.results.push_back(
      writer_.keep(member.entry.is_operation()
                       ? member.entry.apply_operation(writer_, std::move(arguments), std::move(keywords))
                       : writer_.call(member.variable, std::move(arguments), std::move(keywords))));
}

bool Wiring::write_ready_calls(Member& member) {
  const std::size_t before = member.results.size();
  while (member.results.size() < calls_of(member).size()) {
    const json::Value& call = calls_of(member)[member.results.size()];
    std::vector<const json::Value*> needed;
    find_references(call, needed);
    if (!std::all_of(needed.begin(), needed.end(),
                     [&](const json::Value* reference) { return is_written(*reference); }))
      break;
    write_call(member, call);
  }
  return member.results.size() > before;
}

void Wiring::connect(const json::Value& outputs) {
  note_numbering(outputs);
  for (const Member& member : members_) note_numbering(member.entry.value.at("inbound_nodes"));
  // One pass serves unless a shared layer is called again further on.
  for (bool advanced = true; advanced;) {
    advanced = false;
    for (Member& member : members_) advanced = write_ready_calls(member) || advanced;
  }
  for (const Member& member : members_) {
    if (member.results.size() < calls_of(member).size())
      throw member.entry.error("waits for an input that no layer gives");
  }
}

Expr* Wiring::ends(const json::Value& references) { return argument(references); }

}  // namespace whygrad::keras
