#include "importers/dsl/modules/deque.hpp"

#include <algorithm>

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Value make_deque(const Value& iterable, std::optional<std::int64_t> capacity) {
  if (capacity && *capacity < 0) throw Error("ValueError", "maxlen must be non-negative");
  Value deque = make<Deque>(capacity);
  const Stream next = iterate(iterable);
  for (Value item = next(); item.is_set(); item = next()) deque.as<Deque>()->push(item, false);
  return deque;
}

Deque& changing_deque(const Args& args) {
  auto& deque = args.self<Deque>();
  deque.before_change();
  return deque;
}

Value append_to_deque(const Args& args, bool at_front) {
  args.self<Deque>().push(args[1], at_front);
  return {};
}

Value extend_deque(const Args& args, bool at_front) {
  for (const Value& item : collect(args[1])) args.self<Deque>().push(item, at_front);
  return {};
}

Value pop_from_deque(const Args& args, bool at_front) {
  auto& items = changing_deque(args).items;
  if (items.empty()) throw Error("IndexError", "pop from an empty deque");
  Value popped = at_front ? items.front() : items.back();
  at_front ? items.pop_front() : items.pop_back();
  return popped;
}

Value rotate_deque(const Args& args) {
  const std::int64_t places = args.integer(1);
  auto& items = changing_deque(args).items;
  const std::int64_t size = std::ssize(items);
  Execution::current().step(size);
  if (size > 0) std::rotate(items.begin(), items.end() - (places % size + size) % size, items.end());
  return {};
}

}  // namespace

void Deque::push(const Value& item, bool at_front) {
  before_change();
  at_front ? items.push_front(item) : items.push_back(item);
  if (capacity && std::ssize(items) > *capacity) at_front ? items.pop_back() : items.pop_front();
}

std::string Deque::repr() const {
  return fmt::format("deque([{}]{})", join_reprs(values_of(items)),
                     capacity ? fmt::format(", maxlen={}", *capacity) : "");
}

std::int64_t Deque::position(const Value& index) const {
  const std::int64_t number = to_integer(index);
  return position_in(number, std::ssize(items), "deque");
}

void Deque::set_item(const Value& index, const Value& value) {
  before_change();
  items[position(index)] = value;
}

void Deque::erase_item(const Value& index) {
  before_change();
  const std::int64_t at = position(index);
  items.erase(items.begin() + at);
}

Stream Deque::iterate() {
  return [this, size = items.size(), at = std::size_t{0}]() mutable {
    if (items.size() != size) throw Error("RuntimeError", "deque mutated during iteration");
    return at < size ? items[at++] : Value::unset();
  };
}

bool Deque::equals(const Value& other) const {
  const auto* deque = other.as<Deque>();
  return deque != nullptr && dsl::equals(Value(values_of(items)), Value(values_of(deque->items)));
}

std::size_t Deque::hash() const { throw Error("TypeError", "unhashable type: 'collections.deque'"); }

void add_deque(const Table& collections) {
  collections.add_class("modules.collections.deque", "", "collections.deque");
  collections.add("deque", "iterable=(), maxlen=None", [](const Args& args) {
    return make_deque(args[0], args.has(1) ? std::optional(args.integer(1)) : std::nullopt);
  });
  const Table deque(collections, "deque");
  deque.property("maxlen", [](const Args& args) {
    const std::optional<std::int64_t> capacity = args.self<Deque>().capacity;
    return capacity ? Value(*capacity) : Value();
  });
  deque.add("append", "self, x, /", append_to_deque, false);
  deque.add("appendleft", "self, x, /", append_to_deque, true);
  deque.add("extend", "self, iterable, /", extend_deque, false);
  deque.add("extendleft", "self, iterable, /", extend_deque, true);
  deque.add("pop", "self", pop_from_deque, false);
  deque.add("popleft", "self", pop_from_deque, true);
  deque.add("rotate", "self, n=1, /", rotate_deque);
  deque.add("copy", "self",
            [](const Args& args) { return make_deque(args[0], args.self<Deque>().capacity); });
  deque.add("count", "self, x, /", [](const Args& args) {
    return call(library_value("list.count"), {Value(values_of(args.self<Deque>().items)), args[1]});
  });
  deque.add("clear", "self", [](const Args& args) {
    changing_deque(args).items.clear();
    return Value();
  });
}

}  // namespace whygrad::dsl
