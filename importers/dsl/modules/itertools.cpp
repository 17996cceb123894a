#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

using Positions = std::vector<std::size_t, Charged<std::size_t>>;

Value iterator_of(Stream stream) { return make<Iterator>("types.iterator", std::move(stream)); }

Stream count_from(const Args& args) {
  return [next = args[0], step = args[1]]() mutable {
    return std::exchange(next, binary(syntax::BinaryOp::add, next, step));
  };
}

Stream cycle_items(const Args& args) {
  return [next = iterate(args[0]), seen = Values(), turns = std::size_t{0}]() mutable {
    if (Value item = turns == 0 ? next() : Value::unset(); item.is_set()) return seen.emplace_back(item);
    return seen.empty() ? Value::unset() : seen[turns++ % seen.size()];
  };
}

Stream repeat_item(const Args& args) {
  return [item = args[0], left = args.has(1) ? args.integer(1) : INT64_MAX]() mutable {
    return left > 0 ? (--left, item) : Value::unset();
  };
}

Stream chain_items(const Args& args) {
  return [parts = iterate(args[0]), next = Stream()]() mutable {
    while (true) {
      if (Value item = next ? next() : Value::unset(); item.is_set()) return item;
      const Value part = parts();
      if (!part.is_set()) return Value::unset();
      next = iterate(part);
    }
  };
}

Stream slice_items(const Args& args) {
  const Values& rest = args[2].items();
  const auto bound = [](const Value& value, std::int64_t fallback) {
    return value.is_none() ? fallback : to_integer(value);
  };
  const std::int64_t start = rest.empty() ? 0 : bound(args[1], 0);
  const std::int64_t stop = bound(rest.empty() ? args[1] : rest[0], INT64_MAX);
  const std::int64_t step = rest.size() > 1 ? bound(rest[1], 1) : 1;
  if (start < 0 || stop < 0 || step < 1)
    throw Error("ValueError", "the bounds of islice() must not be negative, and its step must be positive");
  return [next = iterate(args[0]), taken = std::int64_t{0}, wanted = start, stop, step]() mutable {
    for (; taken < wanted; ++taken) {
      if (!next().is_set()) return Value::unset();
    }
    if (taken >= stop) return Value::unset();
    wanted = step > stop - wanted ? stop : wanted + step;
    ++taken;
    return next();
  };
}

Stream zip_longest(const Args& args) {
  std::vector<Stream> streams;
  for (const Value& iterable : args[0].items()) streams.push_back(iterate(iterable));
  return [streams = std::move(streams), fill = args[1]]() mutable {
    Values row;
    bool any = false;
    for (Stream& next : streams) {
      const Value item = next ? next() : Value::unset();
      if (!item.is_set()) next = nullptr;
      any = any || item.is_set();
      row.push_back(item.is_set() ? item : fill);
    }
    return any ? make_tuple(std::move(row)) : Value::unset();
  };
}

Stream accumulate_items(const Args& args) {
  return [next = iterate(args[0]), function = args[1], initial = args[2], total = Value::unset()]() mutable {
    if (!total.is_set()) return total = initial.is_none() ? next() : initial;
    const Value item = next();
    if (!item.is_set()) return Value::unset();
    return total = function.is_none() ? binary(syntax::BinaryOp::add, total, item)
                                      : call(function, {total, item});
  };
}

Stream pair_items(const Args& args) {
  return [next = iterate(args[0]), last = Value::unset()]() mutable {
    if (!last.is_set()) last = next();
    const Value item = last.is_set() ? next() : last;
    return item.is_set() ? make_tuple({std::exchange(last, item), item}) : item;
  };
}

Stream star_map(const Args& args) {
  return [function = args[0], next = iterate(args[1])] {
    const Value row = next();
    return row.is_set() ? call(function, collect(row)) : row;
  };
}

Stream take_while(const Args& args) {
  return [holds = args[0], next = iterate(args[1])] {
    const Value item = next();
    return item.is_set() && truth(call(holds, {item})) ? item : Value::unset();
  };
}

Stream drop_while(const Args& args) {
  return [holds = args[0], next = iterate(args[1]), dropping = true]() mutable {
    Value item = next();
    while (dropping && item.is_set() && truth(call(holds, {item}))) item = next();
    dropping = false;
    return item;
  };
}

Stream compress_items(const Args& args) {
  return [next = iterate(args[0]), selectors = iterate(args[1])] {
    while (true) {
      Value item = next();
      const Value selector = item.is_set() ? selectors() : item;
      if (!selector.is_set()) return Value::unset();
      if (truth(selector)) return item;
    }
  };
}

// A group reads from the same source as the groups do, so it ends once the next one is asked for.
Stream group_items(const Args& args) {
  struct Source {
    bool peek() {
      if (item.is_set()) return true;
      item = next();
      if (item.is_set()) key = function.is_none() ? item : call(function, {item});
      return item.is_set();
    }
    Stream next;
    Value function;
    Value item = Value::unset();
    Value key;
    std::int64_t groups = 0;
  };
  return
      [source = std::make_shared<Source>(Source{iterate(args[0]), args[1]}), key = Value::unset()]() mutable {
        const std::int64_t group = ++source->groups;
        while (source->peek() && key.is_set() && same_or_equal(source->key, key))
          source->item = Value::unset();
        if (!source->item.is_set()) return Value::unset();
        key = source->key;
        return make_tuple({key, iterator_of([source, key, group] {
                             const bool goes_on =
                                 source->groups == group && source->peek() && same_or_equal(source->key, key);
                             return goes_on ? std::exchange(source->item, Value::unset()) : Value::unset();
                           })});
      };
}

// Tuples with `pools[i]` at `positions[i]`, until `advance` finds no further positions. One pool serves all.
Stream selections(std::vector<Values> pools, Positions first, bool any,
                  std::function<bool(Positions&)> advance) {
  return
      [pools = std::move(pools), positions = std::move(first), any, advance = std::move(advance)]() mutable {
        if (!any) return Value::unset();
        Values row;
        for (std::size_t slot = 0; slot < positions.size(); ++slot)
          row.push_back(pools[slot % pools.size()][positions[slot]]);
        any = advance(positions);
        return make_tuple(std::move(row));
      };
}

std::size_t selection_size(const Args& args, Args::Key key, std::size_t times = 1) {
  const std::int64_t size = args.integer(key);
  if (size < 0) throw error("ValueError", "`{}` cannot select {} items", args.function(), size);
  Heap::require_room(size, static_cast<std::int64_t>(times * sizeof(Value)));
  return size * times;
}

Stream product_of(const Args& args) {
  std::vector<Values> pools;
  Positions sizes;
  for (const Value& iterable : args[0].items()) sizes.push_back(pools.emplace_back(collect(iterable)).size());
  const Positions first(selection_size(args, "repeat", pools.size()), 0);
  const bool any = first.empty() || std::find(sizes.begin(), sizes.end(), 0) == sizes.end();
  return selections(std::move(pools), first, any, [sizes](Positions& positions) {
    for (std::size_t slot = positions.size(); slot-- > 0; positions[slot] = 0) {
      if (++positions[slot] < sizes[slot % sizes.size()]) return true;
    }
    return false;
  });
}

// `gap` is the least distance between neighbouring positions: 1, or 0 with replacement.
template <std::size_t gap>
Stream combinations_of(const Args& args) {
  const Values pool = collect(args[0]);
  Positions first(selection_size(args, "r"), 0);
  if (gap > 0) std::iota(first.begin(), first.end(), 0);
  const bool any = first.empty() || first.back() < pool.size();
  return selections({pool}, first, any, [size = pool.size()](Positions& positions) {
    for (std::size_t slot = positions.size(); slot-- > 0;) {
      if (++positions[slot] + gap * (positions.size() - 1 - slot) >= size) continue;
      while (++slot < positions.size()) positions[slot] = positions[slot - 1] + gap;
      return true;
    }
    return false;
  });
}

Stream permutations_of(const Args& args) {
  const Values pool = collect(args[0]);
  Positions first(args.has("r") ? selection_size(args, "r") : pool.size());
  Positions order(pool.size());
  std::iota(first.begin(), first.end(), 0);
  std::iota(order.begin(), order.end(), 0);
  return selections({pool}, first, first.size() <= pool.size(), [order](Positions& positions) mutable {
    // With the unused tail in its last order, the next permutation differs in the head.
    std::reverse(order.begin() + std::ssize(positions), order.end());
    const bool more = std::next_permutation(order.begin(), order.end());
    std::copy_n(order.begin(), positions.size(), positions.begin());
    return more;
  });
}

}  // namespace

void add_itertools(const Table& modules) {
  const Table itertools(modules, "itertools");
  const auto add = [&](const char* names, const char* signature, Stream (*stream)(const Args&)) {
    itertools.add(names, signature, [stream](const Args& args) { return iterator_of(stream(args)); });
  };
  add("count", "start=0, step=1", count_from);
  add("cycle", "iterable, /", cycle_items);
  add("repeat", "object, times=None", repeat_item);
  add("chain", "*iterables", chain_items);
  add("chain.from_iterable", "iterable, /", chain_items);
  add("islice", "iterable, bound, /, *bounds", slice_items);
  add("zip_longest", "*iterables, fillvalue=None", zip_longest);
  add("accumulate", "iterable, func=None, *, initial=None", accumulate_items);
  add("pairwise", "iterable, /", pair_items);
  add("starmap", "function, iterable, /", star_map);
  add("takewhile", "predicate, iterable, /", take_while);
  add("dropwhile", "predicate, iterable, /", drop_while);
  add("compress", "data, selectors", compress_items);
  add("groupby", "iterable, key=None", group_items);
  add("product", "*iterables, repeat=1", product_of);
  add("combinations", "iterable, r", combinations_of<1>);
  add("combinations_with_replacement", "iterable, r", combinations_of<0>);
  add("permutations", "iterable, r=None", permutations_of);
}

}  // namespace whygrad::dsl
