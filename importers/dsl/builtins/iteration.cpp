#include <algorithm>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Value make_range(const Args& args) {
  if (!args.has(1)) return make<Range>(0, args.integer(0), 1);
  return make<Range>(args.integer(0), args.integer(1), args.integer(2));
}

// Gives tuples, until the shortest ends.
Stream zipped(const Values& iterables, bool strict) {
  std::vector<Stream> streams;
  for (const Value& iterable : iterables) streams.push_back(iterate(iterable));
  return [streams = std::move(streams), strict] {
    Values row;
    for (const Stream& next : streams) {
      Value item = next();
      if (item.is_set()) {
        row.push_back(std::move(item));
      } else if (!strict) {
        return item;
      }
    }
    if (row.empty()) return Value::unset();
    if (row.size() < streams.size()) throw Error("ValueError", "the arguments of zip() differ in length");
    return make_tuple(std::move(row));
  };
}

Value enumerate_items(const Args& args) {
  return make<Iterator>("enumerate", [next = iterate(args[0]), count = Value(args.integer(1))]() mutable {
    const Value item = next();
    return item.is_set() ? make_tuple({std::exchange(count, binary(syntax::BinaryOp::add, count, 1)), item})
                         : item;
  });
}

Value map_items(const Args& args) {
  return make<Iterator>("map", [function = args[0], next = zipped(args[1].items(), false)] {
    const Value row = next();
    return row.is_set() ? call(function, row.items()) : row;
  });
}

Value filter_items(const Args& args) {
  return make<Iterator>("filter", [function = args[0], next = iterate(args[1])] {
    Value item = next();
    while (item.is_set() && !truth(function.is_none() ? item : call(function, {item}))) item = next();
    return item;
  });
}

Value reversed_items(const Args& args) {
  if (Value own = call_override(args[0], "__reversed__"); own.is_set()) return own;
  if (args[0].as<Iterator>() != nullptr)
    throw error("TypeError", "'{}' object is not reversible", type_name(args[0]));
  Values items;
  if (has_program_class(args[0]) && args[0].is(Kind::other)) {
    for (std::int64_t index = 0, count = length(args[0]); index < count; ++index)
      items.push_back(item(args[0], index));
  } else {
    items = collect(args[0]);
  }
  std::reverse(items.begin(), items.end());
  return make<Iterator>("reversed", iterate(Value(std::move(items))));
}

Value next_of(const Value& source) {
  if (Value item = call_override(source, "__next__"); item.is_set()) return item;
  auto* iterator = source.as<Iterator>();
  if (iterator != nullptr) return item_or_stop(*iterator, iterator->next());
  throw Error("TypeError", fmt::format("'{}' object is not an iterator", type_name(source)),
              "call `iter` on it first");
}

Value next_item(const Args& args) {
  if (args[1].items().empty()) return next_of(args[0]);
  auto* iterator = args[0].as<Iterator>();
  const Value item = iterator != nullptr ? iterator->next()
                                         : unless_raises("StopIteration", [&] { return next_of(args[0]); });
  return item.is_set() ? item : args[1].items().front();
}

Value sum_items(const Args& args) {
  Value total = args[1];
  const Stream next = iterate(args[0]);
  for (Value item = next(); item.is_set(); item = next()) total = binary(syntax::BinaryOp::add, total, item);
  return total;
}

bool any_is(bool wanted, const Value& iterable) {
  const Stream next = iterate(iterable);
  for (Value item = next(); item.is_set(); item = next()) {
    if (truth(item) == wanted) return true;
  }
  return false;
}

Value extreme(const Args& args, bool largest) {
  const Values& given = args[0].items();
  Value best = Value::unset();
  Value best_key;
  for (const Value& item : given.size() == 1 ? collect(given[0]) : given) {
    const Value key = args.has("key") ? call(args["key"], {item}) : item;
    if (best.is_set() && !(largest ? less_than(best_key, key) : less_than(key, best_key))) continue;
    best = item;
    best_key = key;
  }
  if (best.is_set()) return best;
  if (args["default"].is(Kind::ellipsis))
    throw error("ValueError", "{}() arg is an empty sequence", args.function());
  return args["default"];
}

}  // namespace

// A merge sort, because it stays in bounds even when NaN makes the order inconsistent.
Values sorted_values(Values values, const Value& key, bool reverse) {
  Values keys = values;
  if (!key.is_none()) {
    for (Value& each : keys) each = call(key, {each});
  }
  std::vector<std::size_t> order(values.size());
  for (std::size_t index = 0; index < order.size(); ++index) order[index] = index;
  const auto before = [&](std::size_t a, std::size_t b) {
    return reverse ? less_than(keys[b], keys[a]) : less_than(keys[a], keys[b]);
  };
  std::vector<std::size_t> merged(order.size());
  for (std::size_t width = 1; width < order.size(); width *= 2, order.swap(merged)) {
    const auto at = [&](std::size_t index) { return order.begin() + std::min(index, order.size()); };
    for (std::size_t first = 0; first < order.size(); first += 2 * width) {
      std::merge(at(first), at(first + width), at(first + width), at(first + 2 * width),
                 merged.begin() + first, before);
    }
  }
  Values result;
  for (const std::size_t index : order) result.push_back(std::move(values[index]));
  return result;
}

void add_iteration(const Table& library) {
  library.add_class("range");
  library.add_class("types.iterator");
  for (const char* path : {"zip", "enumerate", "map", "filter", "reversed", "types.generator"})
    library.add_class(path, "types.iterator");
  library.add("range", "start, stop=None, step=1, /", make_range);
  library.add("zip", "*iterables, strict=False",
              [](const Args& args) { return make<Iterator>("zip", zipped(args[0].items(), args.flag(1))); });
  library.add("enumerate", "iterable, start=0", enumerate_items);
  library.add("map", "function, *iterables", map_items);
  library.add("filter", "function, iterable", filter_items);
  library.add("reversed", "sequence", reversed_items);
  library.add("iter types.iterator.__iter__", "iterable", [](const Args& args) {
    if (Value own = call_override(args[0], "__iter__"); own.is_set()) return own;
    if (args[0].as<Iterator>() != nullptr) return args[0];
    if (is_instance(args[0], "tf.data.Dataset")) return call(attribute(args[0], "__iter__"), {});
    return make<Iterator>("types.iterator", iterate(args[0]));
  });
  library.add("next types.iterator.__next__ tf.data.Iterator.next tf.data.Iterator.__next__",
              "iterator, *default", next_item);

  library.add("sorted", "iterable, *, key=None, reverse=False",
              [](const Args& args) { return Value(sorted_values(collect(args[0]), args[1], args.flag(2))); });
  library.add("sum", "iterable, start=0", sum_items);
  library.add("any", "iterable", [](const Args& args) { return any_is(true, args[0]); });
  library.add("all", "iterable", [](const Args& args) { return !any_is(false, args[0]); });
  library.add("min", "*values, key=None, default=Ellipsis",
              [](const Args& args) { return extreme(args, false); });
  library.add("max", "*values, key=None, default=Ellipsis",
              [](const Args& args) { return extreme(args, true); });
}

}  // namespace whygrad::dsl
