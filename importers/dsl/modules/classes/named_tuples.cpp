#include <algorithm>

#include "importers/dsl/modules/classes/classes.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

// Gives the class its fields. `defaults` is a dict by name.
void define_fields(const Class& type, const Values& names, const Value& defaults) {
  std::vector<std::string> fields;
  Signature signature{{{.name = "_cls"}}};
  for (const Value& name : names) {
    const std::string& text = to_text(name);
    if (text.starts_with('_'))
      throw error("ValueError", "Field names cannot start with an underscore: {}", repr(name));
    if (signature.find(text) < signature.parameters.size())
      throw error("ValueError", "Encountered duplicate field name: {}", repr(name));
    const bool optional = contains(defaults, name);
    if (signature.parameters.back().optional && !optional)
      throw error("TypeError", "Non-default namedtuple field {} cannot follow a default field", text);
    fields.push_back(text);
    signature.parameters.push_back({.name = text, .optional = optional});
  }
  type.members().put("_fields", make_tuple(names));
  type.members().put("_field_defaults", defaults);
  type.members().put("__slots__", make_tuple({}));
  const Value create =
      make<Wrapper>(Value(), [name = type.name, fields, signature, defaults](Arguments arguments) {
        Values items = signature.match(name, std::move(arguments));
        const Value derived = items.front();
        if (derived.as<Class>() == nullptr || !is_subclass(derived, library_value("types.namedtuple")))
          throw error("TypeError", "`{}.__new__` needs a class of named tuples", name);
        items.erase(items.begin());
        for (std::size_t index = 0; index < items.size(); ++index) {
          if (!items[index].is_set()) items[index] = item(defaults, fields[index]);
        }
        Value tuple = make_named_tuple(derived.as<Class>()->name, fields, std::move(items));
        tuple.object()->ensure_instance().type = derived;
        return tuple;
      });
  type.members().put("__new__", call(library_value("staticmethod"), {create}));
}

Value named_tuple_class(const std::string& name, const Values& names, const Values& last_defaults) {
  if (last_defaults.size() > names.size())
    throw Error("TypeError", "Got more default values than field names");
  const Value defaults = make_dict();
  for (std::size_t index = 0; index < last_defaults.size(); ++index)
    set_item(defaults, names[names.size() - last_defaults.size() + index], last_defaults[index]);
  Value type = make_class(name, {library_value("types.namedtuple")}, make_dict());
  define_fields(*type.as<Class>(), names, defaults);
  return type;
}

Value from_field_names(const Args& args) {
  args.require_default("rename");
  const Value names =
      args[1].is_text() ? call_method(call_method(args[1], "replace", {{",", " "}}), "split") : args[1];
  return named_tuple_class(args.text(0), collect(names),
                           args.has("defaults") ? collect(args["defaults"]) : Values());
}

// `class Point(NamedTuple):`. A class derived from such a one adds no fields.
Value from_annotations(const Args& args) {
  const auto& type = args.self<Class>();
  if (type.find("_fields").program.is_set()) return {};
  Values names;
  const Value defaults = make_dict();
  for (const Annotation& annotation : type.annotations) {
    names.emplace_back(annotation.name);
    if (const Value given = type.members().take(annotation.name); given.is_set())
      set_item(defaults, annotation.name, given);
  }
  define_fields(type, names, defaults);
  return {};
}

Value with_fields_replaced(const Args& args) {
  const auto& tuple = args.self<NamedTuple>();
  Values items = tuple.items;
  for (const Value& name : collect(args[1])) {
    const auto field = std::find(tuple.fields.begin(), tuple.fields.end(), name.text());
    if (field == tuple.fields.end())
      throw error("ValueError", "Got unexpected field names: [{}]", repr(name));
    items[field - tuple.fields.begin()] = item(args[1], name);
  }
  return tuple.with_items(std::move(items));
}

}  // namespace

void add_named_tuples(const Table& library) {
  library.add_class("types.namedtuple", "tuple", "tuple");
  library.derivable("types.namedtuple", [](const Library::Entry&, const Arguments&) -> Value {
    throw unsupported("a named tuple that is made without its class's `__new__`");
  });
  const Table tuple(library, "types.namedtuple");
  tuple.add("_replace", "self, /, **changes", with_fields_replaced);
  tuple.add("_asdict", "self", [](const Args& args) {
    const auto& named = args.self<NamedTuple>();
    Value dict = make_dict();
    for (std::size_t index = 0; index < named.items.size(); ++index)
      set_item(dict, named.fields[index], named.items[index]);
    return dict;
  });
  tuple.class_methods().add("_make", "cls, iterable",
                            [](const Args& args) { return call(args[0], collect(args[1])); });
  library.add("modules.collections.namedtuple",
              "typename, field_names, *, rename=False, defaults=None, module=None", from_field_names);

  library.add_class("modules.typing.NamedTupleMeta", "type");
  library.add("modules.typing.NamedTupleMeta.__init__", "cls", from_annotations);
  library.add_class("modules.typing.NamedTuple", "types.namedtuple");
  library.derivable("modules.typing.NamedTuple");
  library.alias("modules.typing.NamedTuple.__metaclass__", "modules.typing.NamedTupleMeta");
  library.add("modules.typing.NamedTuple", "typename, fields, /", [](const Args& args) {
    Values names = collect(args[1]);
    for (Value& name : names) name = item(name, 0);
    return named_tuple_class(args.text(0), names, {});
  });
}

}  // namespace whygrad::dsl
