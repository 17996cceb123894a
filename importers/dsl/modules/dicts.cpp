// The dicts of `collections`.
#include <algorithm>
#include <string>
#include <utility>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Values pairs_of(const Dict& dict, Values keys) {
  for (Value& key : keys) key = make_tuple({key, dict.get(key)});
  return keys;
}

class DefaultDict final : public Dict {
 public:
  explicit DefaultDict(Value factory) : factory(std::move(factory)) {}

  std::string_view class_path() const override { return "modules.collections.defaultdict"; }
  std::string repr() const override {
    return fmt::format("defaultdict({}, {})", dsl::repr(factory), Dict::repr());
  }
  Value item(const Value& key) override {
    if (!factory.is_none() && !contains(key)) put(key, dsl::call(factory, Arguments{}));
    return Dict::item(key);
  }

  const Value factory;
};

class OrderedDict final : public Dict {
 public:
  std::string_view class_path() const override { return "modules.collections.OrderedDict"; }
  std::string repr() const override {
    return *length() == 0 ? "OrderedDict()" : "OrderedDict([" + join_reprs(pairs_of(*this, keys())) + "])";
  }
  bool equals(const Value& other) const override {
    const auto* ordered = other.as<OrderedDict>();
    return Dict::equals(other) && (ordered == nullptr || dsl::equals(Value(keys()), Value(ordered->keys())));
  }
};

class Counter final : public Dict {
 public:
  Value count(const Value& key) const {
    const Value value = get(key);
    return value.is_set() ? value : Value(0);
  }
  // The counts of a dict, or one for each item of anything else.
  void tally(syntax::BinaryOp op, const Value& source) {
    if (source.is_none()) return;
    for (const Value& key : collect(source))
      put(key, binary(op, count(key), source.is(Kind::dict) ? dict_of(source).get(key) : Value(1)));
  }
  Values commonest_first() const {
    return sorted_values(
        keys(), function_of_one("key", "key", [this](const Value& key) { return count(key); }), true);
  }

  std::string_view class_path() const override { return "modules.collections.Counter"; }
  std::string repr() const override {
    const Value ordered = make_dict();
    dict_of(ordered).update(Value(pairs_of(*this, commonest_first())));
    return *length() == 0 ? "Counter()" : "Counter(" + dsl::repr(ordered) + ")";
  }
  Value item(const Value& key) override { return count(key); }
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override;
  Value in_place_operator(syntax::BinaryOp op, const Value& right) override {
    const Value result = binary_operator(op, Value(this), right);
    if (!result.is_set()) return Value::unset();
    clear();
    update(result);
    return Value(this);
  }
};

// Sum, difference, maximum and minimum, of which only the positive counts are kept.
Value Counter::binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) {
  using syntax::BinaryOp;
  const bool extreme = op == BinaryOp::bit_or || op == BinaryOp::bit_and;
  if (left.as<Counter>() == nullptr || right.as<Counter>() == nullptr) return Value::unset();
  if (!extreme && op != BinaryOp::add && op != BinaryOp::subtract) return Value::unset();
  Value result = make<Counter>();
  for (const Value& side : {left, right}) {
    for (const Value& key : collect(side)) {
      const Value a = left.as<Counter>()->count(key);
      const Value b = right.as<Counter>()->count(key);
      const Value total = !extreme ? binary(op, a, b) : less_than(a, b) == (op == BinaryOp::bit_or) ? b : a;
      if (less_than(0, total)) dict_of(result).put(key, total);
    }
  }
  return result;
}

Value filled(Value dict, const Values& sources) {
  for (const Value& source : sources) dict_of(dict).update(source);
  return dict;
}

Value move_to_end(const Args& args) {
  auto& dict = args.self<OrderedDict>();
  const Value value = dict.take(args["key"]);
  if (!value.is_set()) throw missing_key(args["key"]);
  Values others;
  if (!args.flag("last")) {
    others = pairs_of(dict, dict.keys());
    dict.clear();
  }
  dict.put(args["key"], value);
  dict.update(Value(std::move(others)));
  return {};
}

Value pop_end(const Args& args) {
  auto& dict = args.self<OrderedDict>();
  const Values keys = dict.keys();
  if (keys.empty()) throw Error("KeyError", "'dictionary is empty'");
  const Value& key = args.flag("last") ? keys.back() : keys.front();
  return make_tuple({key, dict.take(key)});
}

Value change_counts(const Args& args, syntax::BinaryOp op) {
  for (const int source : {1, 2}) args.self<Counter>().tally(op, args[source]);
  return {};
}

void add_counter(const Table& collections) {
  collections.add("Counter Counter.copy", "iterable=None, /, **kwargs", [](const Args& args) {
    Value counter = make<Counter>();
    for (const Value& source : args.values()) counter.as<Counter>()->tally(syntax::BinaryOp::add, source);
    return counter;
  });
  const Table counter(collections, "Counter");
  counter.add("update", "self, iterable=None, /, **kwargs", change_counts, syntax::BinaryOp::add);
  counter.add("subtract", "self, iterable=None, /, **kwargs", change_counts, syntax::BinaryOp::subtract);
  counter.add("total", "self", [](const Args& args) {
    return call(library_value("sum"), {Value(args.self<Counter>().values())});
  });
  counter.add("most_common", "self, n=None", [](const Args& args) {
    Values keys = args.self<Counter>().commonest_first();
    if (args.has(1)) keys.resize(std::clamp<std::int64_t>(args.integer(1), 0, std::ssize(keys)));
    return Value(pairs_of(args.self<Counter>(), keys));
  });
}

}  // namespace

void add_dicts_of_collections(const Table& collections) {
  for (const std::string name : {"collections.defaultdict", "collections.OrderedDict", "collections.Counter"})
    collections.add_class("modules." + name, "dict", name);
  collections.add("defaultdict", "default_factory=None, source=(), /, **entries", [](const Args& args) {
    if (args.has(0) && !is_callable(args[0]))
      throw Error("TypeError", "first argument must be callable or None");
    return filled(make<DefaultDict>(args[0]), {args[1], args[2]});
  });
  collections.property("defaultdict.default_factory",
                       [](const Args& args) { return args.self<DefaultDict>().factory; });
  collections.add("defaultdict.copy", "self", [](const Args& args) {
    return filled(make<DefaultDict>(args.self<DefaultDict>().factory), {args[0]});
  });
  collections.add("OrderedDict OrderedDict.copy", "source=(), /, **entries",
                  [](const Args& args) { return filled(make<OrderedDict>(), args.values()); });
  collections.add("OrderedDict.move_to_end", "self, key, last=True", move_to_end);
  collections.add("OrderedDict.popitem", "self, last=True", pop_end);
  add_counter(collections);
}

}  // namespace whygrad::dsl
