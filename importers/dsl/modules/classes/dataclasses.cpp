#include <algorithm>

#include "importers/dsl/modules/classes/classes.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

constexpr const char* fields_member = "__dataclass_fields__";

struct Missing final : Object {
  std::string_view class_path() const override { return "modules.dataclasses._MISSING_TYPE"; }
  bool equals(const Value& other) const override { return other.as<Missing>() != nullptr; }
};

struct FieldSpec {
  std::string name;
  Value default_value = Value::unset();
  Value factory = Value::unset();
  Value metadata;
  std::optional<bool> keyword_only;
  bool in_init = true;
  bool in_repr = true;
  bool compared = true;
  bool hashed = true;
  bool only_in_init = false;  // an `InitVar`
};
using FieldSpecs = std::vector<FieldSpec>;

struct Field final : Object {
  explicit Field(FieldSpec spec) : spec(std::move(spec)) {}

  std::string_view class_path() const override { return "modules.dataclasses.Field"; }
  Value attribute(const std::string& name) override {
    const auto or_missing = [](const Value& value) { return value.is_set() ? value : make<Missing>(); };
    if (name == "name") return spec.name;
    if (name == "default") return or_missing(spec.default_value);
    if (name == "default_factory") return or_missing(spec.factory);
    if (name == "metadata") return spec.metadata.is_none() ? make_dict() : spec.metadata;
    if (name == "init") return spec.in_init;
    if (name == "repr") return spec.in_repr;
    return name == "compare" ? Value(spec.compared) : Value::unset();
  }

  const FieldSpec spec;
};

Value make_field(const Args& args) {
  const auto given = [&](const char* name) {
    return args[name].as<Missing>() != nullptr ? Value::unset() : args[name];
  };
  if (given("default").is_set() && given("default_factory").is_set())
    throw Error("ValueError", "cannot specify both default and default_factory");
  return make<Field>(FieldSpec{
      .default_value = given("default"),
      .factory = given("default_factory"),
      .metadata = args["metadata"],
      .keyword_only = given("kw_only").is_set() ? std::optional(args.flag("kw_only")) : std::nullopt,
      .in_init = args.flag("init"),
      .in_repr = args.flag("repr"),
      .compared = args.flag("compare"),
      .hashed = args.flag(args.has("hash") ? "hash" : "compare")});
}

// The dict of a dataclass or of one of its objects, or unset.
Value field_table(const Value& value) {
  const Class* type = has_program_class(value) ? program_class(*value.object()) : value.as<Class>();
  const Value table = type != nullptr ? type->find(fields_member).program : Value();
  return table.is(Kind::dict) ? table : Value::unset();
}

FieldSpecs specs_in(const Value& table) {
  if (!table.is_set()) throw Error("TypeError", "must be called with a dataclass type or instance");
  FieldSpecs specs;
  for (const Value& field : dict_of(table).values()) {
    if (const auto* known = field.as<Field>()) specs.push_back(known->spec);
  }
  return specs;
}

FieldSpecs stored_only(FieldSpecs specs) {
  std::erase_if(specs, std::mem_fn(&FieldSpec::only_in_init));
  return specs;
}

// Those of its bases, and then its own.
Value gather_fields(const Class& type, bool keyword_only) {
  Value table = make_dict();
  for (std::size_t position = type.order.size(); position-- > 1;) {
    const Class* base = type.order[position].program;
    if (const Value theirs = base != nullptr ? base->members().find(fields_member) : Value();
        theirs.is(Kind::dict))
      dict_of(table).update(theirs);
  }
  for (const Annotation& annotation : type.annotations) {
    keyword_only = keyword_only || annotation.type == "KW_ONLY";
    if (annotation.type == "KW_ONLY" || annotation.type == "ClassVar") continue;
    const Value given = type.find(annotation.name).program;
    const auto* field = given.as<Field>();
    FieldSpec spec = field != nullptr ? field->spec : FieldSpec{.default_value = given};
    spec.name = annotation.name;
    spec.only_in_init = annotation.type == "InitVar";
    spec.keyword_only = spec.keyword_only.value_or(keyword_only);
    const Value& fallback = spec.default_value;
    const bool is_mutable = fallback.is(Kind::list) || fallback.is(Kind::dict) || fallback.is(Kind::set) ||
                            (fallback.is(Kind::array) && fallback.tensor().rank() > 0) ||
                            overriding_method(fallback, "__hash__").is_none();
    if (is_mutable && !spec.only_in_init)
      throw error("ValueError", "mutable default {} for field {} is not allowed: use default_factory",
                  repr(type_of(fallback)), spec.name);
    if (field != nullptr && fallback.is_set()) type.members().put(spec.name, fallback);
    if (field != nullptr && !fallback.is_set()) type.members().take(spec.name);
    set_item(table, annotation.name, make<Field>(std::move(spec)));
  }
  for (const Value& name : type.members().keys()) {
    if (type.members().get(name).as<Field>() != nullptr)
      throw error("TypeError", "{} is a field but has no type annotation", repr(name));
  }
  return table;
}

Signature init_signature(const FieldSpecs& specs) {
  Signature signature{{{.name = "self", .passing = Signature::Passing::by_position}}};
  for (const bool keyword_only : {false, true}) {
    for (const FieldSpec& spec : specs) {
      if (!spec.in_init || spec.keyword_only != keyword_only) continue;
      const bool optional = spec.default_value.is_set() || spec.factory.is_set();
      if (!keyword_only && !optional && signature.parameters.back().optional)
        throw error("TypeError", "non-default argument '{}' follows default argument", spec.name);
      signature.parameters.push_back(
          {.name = spec.name,
           .passing = keyword_only ? Signature::Passing::by_keyword : Signature::Passing::either,
           .optional = optional});
    }
  }
  return signature;
}

Value generated_init(const Class& type, const FieldSpecs& specs, bool frozen) {
  const bool goes_on = type.find("__post_init__").program.is_set();
  return make<Wrapper>(Value(), [name = type.name + ".__init__", signature = init_signature(specs), specs,
                                 frozen, goes_on](Arguments arguments) {
    const Values given = signature.match(name, std::move(arguments));
    Arguments passed_along;
    for (const FieldSpec& spec : specs) {
      Value value = spec.in_init ? given[signature.find(spec.name)] : Value::unset();
      if (!value.is_set()) value = spec.factory.is_set() ? call(spec.factory, {}) : spec.default_value;
      if (!value.is_set()) continue;
      if (spec.only_in_init) {
        passed_along.positional.push_back(value);
      } else if (frozen) {
        call(library_value("object.__setattr__"), {given[0], spec.name, value});
      } else {
        set_attribute(given[0], spec.name, value);
      }
    }
    if (goes_on) call_method(given[0], "__post_init__", std::move(passed_along));
    return Value();
  });
}

Value tuple_of_fields(const Value& object, const FieldSpecs& specs, bool FieldSpec::*included) {
  Values values;
  for (const FieldSpec& spec : specs) {
    if (spec.*included) values.push_back(attribute(object, spec.name));
  }
  return make_tuple(std::move(values));
}

void add_field_comparison(const Class& type, const FieldSpecs& specs, const char* method,
                          syntax::CompareOp op) {
  add_unless_defined(type, method, "other", [specs, op](const Values& given) {
    if (!identical(type_of(given[0]), type_of(given[1]))) return not_implemented();
    const Value own = tuple_of_fields(given[0], specs, &FieldSpec::compared);
    return compare(op, own, tuple_of_fields(given[1], specs, &FieldSpec::compared));
  });
}

// A class derived from a frozen one may set other attributes.
void freeze(const Value& type, const FieldSpecs& specs) {
  for (const bool assigns : {true, false}) {
    const char* method = assigns ? "__setattr__" : "__delattr__";
    add_unless_defined(*type.as<Class>(), method, assigns ? "name, value" : "name", [=](const Values& given) {
      const auto named = [&](const FieldSpec& spec) { return spec.name == to_text(given[1]); };
      if (!identical(type_of(given[0]), type) && std::none_of(specs.begin(), specs.end(), named))
        return call(native_special_method(Value::unset(), method), given);
      throw Raised::from(
          call(library_value("modules.dataclasses.FrozenInstanceError"),
               {fmt::format("cannot {} field {}", assigns ? "assign to" : "delete", repr(given[1]))}));
    });
  }
}

struct DataclassOptions {
  bool init, repr, eq, order, unsafe_hash, frozen, keyword_only, slots;
};

Value make_dataclass(const Value& decorated, DataclassOptions options) {
  const auto* found = decorated.as<Class>();
  if (found == nullptr)
    throw error("TypeError", "`dataclass` needs a class of the program, not {}", clipped(repr(decorated)));
  const Class& type = *found;
  Dict& body = type.members();
  const Value table = gather_fields(type, options.keyword_only);
  body.put(fields_member, table);
  const FieldSpecs specs = stored_only(specs_in(table));

  if (options.init && !body.contains("__init__"))
    body.put("__init__", generated_init(type, specs_in(table), options.frozen));
  if (options.repr) {
    add_unless_defined(type, "__repr__", "", [specs](const Values& given) {
      std::string text;
      for (const FieldSpec& spec : specs) {
        if (spec.in_repr)
          text += fmt::format("{}{}={}", text.empty() ? "" : ", ", spec.name,
                              repr(attribute(given[0], spec.name)));
        Heap::require_room(std::ssize(text), 4);
      }
      return fmt::format("{}({})", str(attribute(type_of(given[0]), "__qualname__")), text);
    });
  }
  const bool own_hash =
      body.contains("__hash__") && !(body.get("__hash__").is_none() && body.contains("__eq__"));
  if (options.eq) add_field_comparison(type, specs, "__eq__", syntax::CompareOp::equal);
  if (options.order) {
    add_field_comparison(type, specs, "__lt__", syntax::CompareOp::less);
    add_field_comparison(type, specs, "__le__", syntax::CompareOp::less_equal);
    add_field_comparison(type, specs, "__gt__", syntax::CompareOp::greater);
    add_field_comparison(type, specs, "__ge__", syntax::CompareOp::greater_equal);
  }
  if (!own_hash && (options.eq || options.unsafe_hash)) {
    const auto of_fields = [specs](const Values& given) {
      return call(library_value("hash"), {tuple_of_fields(given[0], specs, &FieldSpec::hashed)});
    };
    body.put("__hash__",
             options.unsafe_hash || options.frozen ? generated_method("__hash__", "", of_fields) : Value());
  }
  if (options.frozen) freeze(decorated, specs);
  if (options.slots) body.put("__slots__", make_tuple(dict_of(table).keys()));
  return decorated;
}

Value dataclass_decorator(const Args& args) {
  const DataclassOptions options{args.flag("init"),    args.flag("repr"),        args.flag("eq"),
                                 args.flag("order"),   args.flag("unsafe_hash"), args.flag("frozen"),
                                 args.flag("kw_only"), args.flag("slots")};
  if (args.has(0)) return make_dataclass(args[0], options);
  return function_of_one("dataclass", "cls",
                         [options](const Value& type) { return make_dataclass(type, options); });
}

// `asdict` or `astuple`, of any part of a dataclass.
Value as_plain(const Value& value, bool to_dict) {
  const DepthGuard depth;
  if (const Value table = has_program_class(value) ? field_table(value) : Value::unset(); table.is_set()) {
    std::vector<Keyword> parts;
    for (const FieldSpec& spec : stored_only(specs_in(table)))
      parts.push_back({spec.name, as_plain(attribute(value, spec.name), to_dict)});
    return to_dict ? make_dict(parts) : make_tuple(dict_of(make_dict(parts)).values());
  }
  if (value.is(Kind::dict)) {
    Value plain = make_dict();
    for (const Value& key : dict_of(value).keys()) set_item(plain, key, as_plain(item(value, key), to_dict));
    return plain;
  }
  if (!is_instance(value, "list") && !is_instance(value, "tuple"))
    return call(library_value("modules.copy.deepcopy"), {value});
  Values items = value.items();
  for (Value& part : items) part = as_plain(part, to_dict);
  const auto* named = value.as<NamedTuple>();
  return named != nullptr ? named->with_items(std::move(items))
                          : make<Sequence>(value.kind(), std::move(items));
}

Value convert_dataclass(const Args& args, bool to_dict) {
  if (!has_program_class(args[0]) || !field_table(args[0]).is_set())
    throw error("TypeError", "{}() should be called on dataclass instances", to_dict ? "asdict" : "astuple");
  return as_plain(args[0], to_dict);
}

Value replace_fields(const Args& args) {
  if (!has_program_class(args[0]))
    throw Error("TypeError", "replace() should be called on dataclass instances");
  Arguments arguments;
  for (const Value& name : collect(args[1])) arguments.keywords.push_back({name.text(), item(args[1], name)});
  for (const FieldSpec& spec : specs_in(field_table(args[0]))) {
    const bool changed = contains(args[1], spec.name);
    if (changed && !spec.in_init)
      throw error("ValueError", "field {} is declared with init=False, it cannot be specified with replace()",
                  spec.name);
    if (changed || !spec.in_init) continue;
    if (spec.only_in_init && !spec.default_value.is_set())
      throw error("ValueError", "InitVar '{}' must be specified with replace()", spec.name);
    arguments.keywords.push_back({spec.name, attribute(args[0], spec.name)});
  }
  return call(type_of(args[0]), std::move(arguments));
}

}  // namespace

void add_dataclasses(const Table& library) {
  const Table dataclasses(library, "modules.dataclasses");
  for (const char* name : {"Field", "InitVar", "KW_ONLY", "_MISSING_TYPE"})
    library.add_class(std::string("modules.dataclasses.") + name);
  add_exception(library, "modules.dataclasses.FrozenInstanceError", "AttributeError");
  dataclasses.constant("MISSING", [](const Args&) { return make<Missing>(); });
  dataclasses.add("dataclass",
                  "cls=None, /, *, init=True, repr=True, eq=True, order=False, unsafe_hash=False, "
                  "frozen=False, match_args=True, kw_only=False, slots=False",
                  dataclass_decorator);
  dataclasses.add(
      "field",
      "*, default=modules.dataclasses.MISSING, default_factory=modules.dataclasses.MISSING, init=True, "
      "repr=True, hash=None, compare=True, metadata=None, kw_only=modules.dataclasses.MISSING",
      make_field);
  dataclasses.add("fields", "class_or_instance", [](const Args& args) {
    Values fields;
    for (FieldSpec& spec : stored_only(specs_in(field_table(args[0]))))
      fields.push_back(make<Field>(std::move(spec)));
    return make_tuple(std::move(fields));
  });
  dataclasses.add("is_dataclass", "obj", [](const Args& args) { return field_table(args[0]).is_set(); });
  dataclasses.add("asdict", "obj", convert_dataclass, true);
  dataclasses.add("astuple", "obj", convert_dataclass, false);
  dataclasses.add("replace", "obj, /, **changes", replace_fields);
}

}  // namespace whygrad::dsl
