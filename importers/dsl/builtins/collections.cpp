#include <algorithm>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;

// A method that changes a list and returns None.
void add_list_change(const Table& library, const char* path, const char* signature,
                     void (*change)(Values&, const Args&)) {
  library.add(path, signature, [change](const Args& args) {
    auto& list = args.self<Sequence>();
    if (list.kind() != Kind::list) throw args.wrong_type(0, "a list");
    list.before_change();
    change(list.items, args);
    return Value();
  });
}

std::int64_t index_of(const Args& args) {
  const Values& items = args.self<Sequence>().items;
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Value& item) { return same_or_equal(item, args[1]); });
  if (found == items.end())
    throw error("ValueError", "{} is not in the {}", clipped(repr(args[1])), type_name(args[0]));
  return found - items.begin();
}

void add_lists(const Table& library) {
  library.add_class("list");
  library.add_class("tuple");
  library.derivable("list", [](const Library::Entry&, const Arguments&) { return Value(Values()); });
  add_list_change(library, "list.__init__", "self, iterable=(), /",
                  [](Values& items, const Args& args) { items = collect(args[1]); });
  library.add("list list.copy", "iterable=()", [](const Args& args) { return Value(collect(args[0])); });
  library.add("tuple", "iterable=()", [](const Args& args) { return make_tuple(collect(args[0])); });
  library.add("list.index tuple.index", "self, value", [](const Args& args) { return index_of(args); });
  library.add("list.count tuple.count", "self, value", [](const Args& args) {
    const Values& items = args.self<Sequence>().items;
    return std::count_if(items.begin(), items.end(),
                         [&](const Value& item) { return same_or_equal(item, args[1]); });
  });
  library.add("list.pop", "self, index=-1", [](const Args& args) {
    Value popped = item(args[0], args.integer(1));
    if (!args[0].is(Kind::list)) throw args.wrong_type(0, "a list");
    args.self<Sequence>().erase_item(args[1]);
    return popped;
  });
  add_list_change(library, "list.append", "self, item",
                  [](Values& items, const Args& args) { items.push_back(args[1]); });
  add_list_change(library, "list.extend", "self, iterable",
                  [](Values&, const Args& args) { binary_in_place(BinaryOp::add, args[0], args[1]); });
  add_list_change(library, "list.insert", "self, index, item", [](Values&, const Args& args) {
    set_item(args[0], make<Slice>(args.integer(1), args[1], Value()), make_tuple({args[2]}));
  });
  add_list_change(library, "list.remove", "self, value",
                  [](Values&, const Args& args) { args.self<Sequence>().erase_item(index_of(args)); });
  add_list_change(library, "list.clear", "self", [](Values& items, const Args&) { items.clear(); });
  add_list_change(library, "list.reverse", "self",
                  [](Values& items, const Args&) { items = Values(items.rbegin(), items.rend()); });
  add_list_change(
      library, "list.sort", "self, *, key=None, reverse=False",
      [](Values& items, const Args& args) { items = sorted_values(items, args[1], args.flag(2)); });
}

Value dict_pop(const Args& args) {
  Value value = args.self<Dict>().take(args[1]);
  if (value.is_set()) return value;
  if (args[2].items().empty()) throw missing_key(args[1]);
  return args[2].items().front();
}

void add_dicts(const Table& library) {
  library.add_class("dict");
  library.add("dict dict.copy", "source=(), /, **entries", [](const Args& args) {
    Value dict = make_dict();
    dict_of(dict).update(args[0]);
    dict_of(dict).update(args[1]);
    return dict;
  });
  library.add("dict.fromkeys", "keys, value=None", [](const Args& args) {
    Value dict = make_dict();
    for (const Value& key : collect(args[0])) dict_of(dict).put(key, args[1]);
    return dict;
  });
  add_dict_views(library);
  library.add("dict.pop", "self, key, *default", dict_pop);
  library.add("dict.get", "self, key, default=None", [](const Args& args) {
    const Value value = args.self<Dict>().get(args[1]);
    return value.is_set() ? value : args[2];
  });
  library.add("dict.setdefault", "self, key, default=None", [](const Args& args) {
    Dict& dict = args.self<Dict>();
    if (!dict.contains(args[1])) dict.put(args[1], args[2]);
    return dict.get(args[1]);
  });
  library.derivable("dict", [](const Library::Entry&, const Arguments&) { return make_dict(); });
  library.add("dict.popitem", "self", [](const Args& args) {
    const Values keys = args.self<Dict>().keys();
    if (keys.empty()) throw missing_key("popitem(): dictionary is empty");
    return make_tuple({keys.back(), args.self<Dict>().take(keys.back())});
  });
  library.add("dict.update dict.__init__ set.update", "self, source=(), /, **entries", [](const Args& args) {
    args.self<Dict>().update(args[1]);
    args.self<Dict>().update(args[2]);
    return Value();
  });
  library.add("dict.clear set.clear", "self", [](const Args& args) {
    args.self<Dict>().clear();
    return Value();
  });
}

void add_sets(const Table& library) {
  library.add_class("set");
  library.add("set set.copy", "iterable=()", [](const Args& args) { return make_set(args[0]); });
  library.add("set.add", "self, member", [](const Args& args) {
    args.self<Dict>().put(args[1]);
    return Value();
  });
  library.add("set.discard", "self, member", [](const Args& args) {
    args.self<Dict>().take(args[1]);
    return Value();
  });
  library.add("set.remove", "self, member", [](const Args& args) {
    if (!args.self<Dict>().take(args[1]).is_set()) throw missing_key(args[1]);
    return Value();
  });
  const auto add_operator = [&](const char* path, BinaryOp op) {
    library.add(path, "self, other",
                [op](const Args& args) { return binary(op, args[0], make_set(args[1])); });
  };
  add_operator("set.union", BinaryOp::bit_or);
  add_operator("set.intersection", BinaryOp::bit_and);
  add_operator("set.difference", BinaryOp::subtract);
  add_operator("set.symmetric_difference", BinaryOp::bit_xor);
  library.add("set.issuperset", "self, other", [](const Args& args) {
    return compare(syntax::CompareOp::greater_equal, args[0], make_set(args[1]));
  });
  library.add("set.isdisjoint", "self, other",
              [](const Args& args) { return !truth(binary(BinaryOp::bit_and, args[0], make_set(args[1]))); });
  library.add("set.issubset", "self, other", [](const Args& args) {
    return compare(syntax::CompareOp::less_equal, args[0], make_set(args[1]));
  });
}

}  // namespace

void add_collections(const Table& library) {
  add_lists(library);
  add_dicts(library);
  add_sets(library);
}

}  // namespace whygrad::dsl
