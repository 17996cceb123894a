#include "importers/dsl/modules/classes/classes.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

struct AutomaticValue final : Object {
  std::string_view class_path() const override { return "modules.enum.auto"; }
};

// By name, with aliases.
Dict& enum_members(const Args& args) {
  const Value members = args.self<Class>().members().find("__members__");
  if (!members.is(Kind::dict)) throw args.wrong_type(0, "an enumeration");
  return dict_of(members);
}

Value member_with_value(const Dict& members, const Value& value) {
  for (const Value& member : members.values()) {
    if (member.object() == value.object() || same_or_equal(attribute(member, "_value_"), value))
      return member;
  }
  return Value::unset();
}

Values distinct_members(const Args& args) {
  const Dict& members = enum_members(args);
  Values distinct;
  for (const Value& name : members.keys()) {
    if (equals(attribute(members.get(name), "_name_"), name)) distinct.push_back(members.get(name));
  }
  return distinct;
}

bool is_descriptor(const Value& value) {
  for (const char* path :
       {"types.function", "property", "classmethod", "staticmethod", "modules.functools.cached_property"}) {
    if (is_instance(value, path)) return true;
  }
  return has_program_class(value) && overrides(*value.object(), "__get__");
}

void add_enum_methods(const Class& type) {
  const auto inherit = [&](const char* name, const char* parameters,
                           std::function<Value(const Values&)> body) {
    if (!type.find(name).program.is_set()) add_unless_defined(type, name, parameters, std::move(body));
  };
  inherit("__repr__", "", [](const Values& given) {
    return fmt::format("<{}.{}: {}>", type_name(given[0]), str(attribute(given[0], "_name_")),
                       repr(attribute(given[0], "_value_")));
  });
  inherit("__str__", "", [](const Values& given) {
    return fmt::format("{}.{}", type_name(given[0]), str(attribute(given[0], "_name_")));
  });
  inherit("__format__", "spec", [](const Values& given) {
    return call(library_value("format"), {str(given[0]), given[1]});
  });
}

// Turns the plain members of the class's body into its only objects.
Value prepare_enum(const Args& args) {
  const auto& type = args.self<Class>();
  Dict& body = type.members();
  for (const char* hook : {"__new__", "_missing_", "_generate_next_value_", "_ignore_"}) {
    if (body.contains(hook)) throw unsupported(fmt::format("an enumeration with `{}`", hook));
  }
  const Values names = body.keys();
  const Value members = make_dict();
  body.put("__members__", members);
  add_enum_methods(type);
  Value last_number = 0;
  for (const Value& name : names) {
    Value value = body.get(name);
    const std::string& text = to_text(name);
    const bool reserved =
        (text.starts_with('_') && text.ends_with('_')) || text.starts_with("_" + type.name + "__");
    if (reserved || is_descriptor(value)) continue;
    if (value.as<AutomaticValue>() != nullptr) value = binary(syntax::BinaryOp::add, last_number, 1);
    if (value.is_number() && less_than(last_number, value)) last_number = value;
    Value member = member_with_value(dict_of(members), value);
    if (!member.is_set()) {
      const Arguments parts{value.is(Kind::tuple) ? value.items() : Values{value}};
      member = allocate_instance(args[0], parts);
      store_attribute(*member.object(), "_name_", name);
      store_attribute(*member.object(), "_value_", member.is_text() ? Value(member.text()) : value);
      if (overrides(*member.object(), "__init__")) call_method(member, "__init__", parts);
    }
    dict_of(members).put(name, member);
    body.put(name, member);
  }
  return {};
}

}  // namespace

void add_enums(const Table& library) {
  library.add_class("modules.enum.EnumType", "type");
  const Table type(library, "modules.enum.EnumType");
  type.add("__init__", "cls", prepare_enum);
  type.add("__repr__", "cls",
           [](const Args& args) { return fmt::format("<enum '{}'>", args.self<Class>().name); });
  type.add("__iter__", "cls", [](const Args& args) { return Value(distinct_members(args)); });
  type.add("__len__", "cls", [](const Args& args) { return distinct_members(args).size(); });
  type.add("__getitem__", "cls, name", [](const Args& args) { return enum_members(args).item(args[1]); });
  type.add("__call__", "cls, value", [](const Args& args) {
    Value member = member_with_value(enum_members(args), args[1]);
    if (member.is_set()) return member;
    throw error("ValueError", "{} is not a valid {}", clipped(repr(args[1])),
                args.self<Class>().qualified_name);
  });

  library.add_class("modules.enum.Enum");
  library.derivable("modules.enum.Enum");
  library.alias("modules.enum.Enum.__metaclass__", "modules.enum.EnumType");
  library.property("modules.enum.Enum.name", [](const Args& args) { return attribute(args[0], "_name_"); });
  library.property("modules.enum.Enum.value", [](const Args& args) { return attribute(args[0], "_value_"); });
  library.add_class("modules.enum.auto");
  library.add("modules.enum.auto", "", [](const Args&) { return make<AutomaticValue>(); });
  library.add("modules.enum.unique", "enumeration", [](const Args& args) {
    if (std::ssize(distinct_members(args)) == *enum_members(args).length()) return args[0];
    throw error("ValueError", "duplicate values found in {}", repr(args[0]));
  });
}

}  // namespace whygrad::dsl
