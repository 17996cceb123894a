#include <algorithm>
#include <string>
#include <utility>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// `a.b.c`
Value dotted_attribute(const Value& object, const Value& path) {
  const std::string& names = to_text(path);
  Value found = object;
  for (std::size_t start = 0, end = 0; start <= names.size(); start = end + 1) {
    end = std::min(names.find('.', start), names.size());
    found = attribute(found, names.substr(start, end - start));
  }
  return found;
}

// With several keys, the getter gives a tuple.
Value make_getter(const Args& args, Value (*get)(const Value&, const Value&)) {
  return function_of_one(std::string(args.function()), "obj",
                         [first = args[0], rest = args[1], get](const Value& object) {
                           Values found{get(object, first)};
                           for (const Value& key : rest.items()) found.push_back(get(object, key));
                           return found.size() == 1 ? found[0] : make_tuple(std::move(found));
                         });
}

}  // namespace

void add_operator(const Table& modules) {
  const Table table(modules, "operator");
  using Arithmetic = syntax::BinaryOp;
  for (const auto& entry :
       std::initializer_list<std::pair<const char*, Arithmetic>>{{"add", Arithmetic::add},
                                                                 {"sub", Arithmetic::subtract},
                                                                 {"mul", Arithmetic::multiply},
                                                                 {"truediv", Arithmetic::divide},
                                                                 {"floordiv", Arithmetic::floor_divide},
                                                                 {"mod", Arithmetic::modulo},
                                                                 {"pow", Arithmetic::power},
                                                                 {"matmul", Arithmetic::matmul},
                                                                 {"and_", Arithmetic::bit_and},
                                                                 {"or_", Arithmetic::bit_or},
                                                                 {"xor", Arithmetic::bit_xor}}) {
    table.add(entry.first, "a, b, /",
              [op = entry.second](const Args& args) { return binary(op, args[0], args[1]); });
  }
  using Relation = syntax::CompareOp;
  for (const auto& entry :
       std::initializer_list<std::pair<const char*, Relation>>{{"eq", Relation::equal},
                                                               {"ne", Relation::not_equal},
                                                               {"lt", Relation::less},
                                                               {"le", Relation::less_equal},
                                                               {"gt", Relation::greater},
                                                               {"ge", Relation::greater_equal},
                                                               {"is_", Relation::is},
                                                               {"is_not", Relation::is_not}}) {
    table.add(entry.first, "a, b, /",
              [op = entry.second](const Args& args) { return compare(op, args[0], args[1]); });
  }
  table.add("neg", "a, /", [](const Args& args) { return unary(syntax::UnaryOp::negate, args[0]); });
  table.add("invert", "a, /", [](const Args& args) { return unary(syntax::UnaryOp::invert, args[0]); });
  table.add("not_", "a, /", [](const Args& args) { return !truth(args[0]); });
  modules.alias("modules.operator.abs", "abs");
  table.add("getitem", "a, b, /", [](const Args& args) { return item(args[0], args[1]); });
  table.add("contains", "a, b, /", [](const Args& args) { return contains(args[0], args[1]); });
  table.add("itemgetter", "item, /, *items", make_getter, item);
  table.add("attrgetter", "attr, /, *attrs", make_getter, dotted_attribute);
  table.add("methodcaller", "name, /, *args, **kwargs", [](const Args& args) {
    return function_of_one("operator.methodcaller", "obj",
                           [name = args.text(0), arguments = passed_on(args)](const Value& object) {
                             return call_method(object, name, arguments);
                           });
  });
}

}  // namespace whygrad::dsl
