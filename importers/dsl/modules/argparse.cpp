// `argparse`, for a program that is started without arguments: every option has its default.
#include <algorithm>
#include <string>
#include <utility>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// `argparse.Namespace` and `types.SimpleNamespace`
class Namespace final : public Object {
 public:
  Namespace(std::string_view path, const Value& entries) : path_(path) {
    for (const Value& name : dict_of(entries).keys())
      store_attribute(*this, to_text(name), dict_of(entries).get(name));
  }

  std::string_view class_path() const override { return path_; }
  std::string repr() const override {
    const DepthGuard depth;
    std::string fields;
    for (const Keyword& field : stored_attributes(*this)) {
      fields += fmt::format("{}{}={}", fields.empty() ? "" : ", ", field.name, dsl::repr(field.value));
      Heap::require_room(std::ssize(fields), 4);
    }
    return fmt::format("{}({})", path_.ends_with(".Namespace") ? "Namespace" : "namespace", fields);
  }
  void set_attribute(const std::string& name, const Value& value) override {
    store_attribute(*this, name, value);
  }
  bool equals(const Value& other) const override {
    return other.as<Namespace>() != nullptr &&
           dsl::equals(make_dict(stored_attributes(*this)), make_dict(stored_attributes(*other.object())));
  }

 private:
  std::string_view path_;
};

constexpr std::string_view argparse_namespace = "modules.argparse.Namespace";

struct ArgumentParser final : Object {
  std::string_view class_path() const override { return "modules.argparse.ArgumentParser"; }

  const Value defaults = make_dict();   // by destination
  const Value types = make_dict();      // what converts a default that is a string
  const Value overrides = make_dict();  // from `set_defaults`
  std::string required;                 // the first argument that has no default
};

std::string destination_of(const Args& args) {
  if (args.has("dest")) return args.text("dest");
  const Values& names = args["names"].items();
  const auto long_name = std::find_if(names.begin(), names.end(),
                                      [](const Value& name) { return to_text(name).starts_with("--"); });
  std::string name = to_text(long_name != names.end() ? *long_name : names.front());
  if (!name.starts_with('-')) return name;
  name.erase(0, name.find_first_not_of('-'));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

Value add_argument(const Args& args) {
  auto& parser = args.self<ArgumentParser>();
  if (args["names"].items().empty()) throw Error("TypeError", "`add_argument` needs a name");
  const std::string name = to_text(args["names"].items().front());
  const std::string action = args["action"].is_text() ? args.text("action") : "";
  if (action == "help" || action == "version") return {};
  const std::string destination = destination_of(args);
  const bool positional = !name.starts_with('-');
  const bool any_number = equals(args["nargs"], "*");
  if ((positional ? !any_number && !equals(args["nargs"], "?") : args.flag("required")) &&
      parser.required.empty()) {
    parser.required = name;
  }

  Value fallback = args["default"];
  if (fallback.is(Kind::ellipsis)) {
    fallback = dict_of(parser.overrides).get(destination);
    if (!fallback.is_set() && action.starts_with("store_") && action != "store_const")
      fallback = action == "store_false";
    if (!fallback.is_set()) fallback = positional && any_number ? Value(Values{}) : Value();
  }
  if (!dict_of(parser.defaults).contains(destination)) {
    dict_of(parser.defaults).put(destination, fallback);
    dict_of(parser.types).put(destination, args["type"]);
  }
  return make<Unknown>("argparse", Unknown::Nature::handle);
}

Value set_defaults(const Args& args) {
  const auto& parser = args.self<ArgumentParser>();
  dict_of(parser.overrides).update(args[1]);
  for (const Value& name : collect(args[1])) {
    if (contains(parser.defaults, name)) set_item(parser.defaults, name, item(args[1], name));
  }
  return {};
}

Value parse_arguments(const Args& args) {
  const auto& parser = args.self<ArgumentParser>();
  args.require_default("namespace");
  if (args.has("args") ? length(args["args"]) > 0 : length(library_value("modules.sys.argv")) > 1)
    throw unsupported("`argparse` on a list of arguments");
  if (!parser.required.empty())
    throw unsupported(fmt::format("a program that needs the argument `{}`", clipped(parser.required)));
  const Value values = make_dict();
  for (const Value& name : collect(parser.defaults)) {
    const Value fallback = item(parser.defaults, name);
    const Value type = item(parser.types, name);
    set_item(values, name, fallback.is(Kind::string) && !type.is_none() ? call(type, {fallback}) : fallback);
  }
  for (const Value& name : collect(parser.overrides)) {
    if (!contains(values, name)) set_item(values, name, item(parser.overrides, name));
  }
  return make<Namespace>(argparse_namespace, values);
}

}  // namespace

void add_argparse(const Table& modules) {
  modules.add_class(argparse_namespace, "", "argparse.Namespace");
  modules.add_class("modules.types.SimpleNamespace", "", "types.SimpleNamespace");
  modules.add_class("modules.argparse.ArgumentParser", "", "argparse.ArgumentParser");
  modules.add("types.SimpleNamespace", "**kwargs",
              [](const Args& args) { return make<Namespace>("modules.types.SimpleNamespace", args[0]); });

  const Table argparse(modules, "argparse");
  argparse.add("Namespace", "**kwargs",
               [](const Args& args) { return make<Namespace>(argparse_namespace, args[0]); });
  add_inert(argparse,
            "ArgumentDefaultsHelpFormatter RawDescriptionHelpFormatter RawTextHelpFormatter "
            "BooleanOptionalAction",
            Unknown::Nature::handle);
  argparse.add("ArgumentParser", "prog=None, *, parents=None, argument_default=None, **texts",
               [](const Args& args) {
                 args.require_default("parents");
                 args.require_default("argument_default");
                 return make<ArgumentParser>();
               });
  const Table parser(argparse, "ArgumentParser");
  parser.add("add_argument",
             "self, *names, action=None, nargs=None, default=Ellipsis, type=None, required=False, dest=None, "
             "const=None, choices=None, help=None, metavar=None, version=None",
             add_argument);
  parser.add("add_argument_group", "self, title=None, description=None",
             [](const Args& args) { return args[0]; });
  parser.add("add_mutually_exclusive_group", "self, required=False", [](const Args& args) {
    args.require_default("required");
    return args[0];
  });
  parser.add("set_defaults", "self, **kwargs", set_defaults);
  parser.add("parse_args", "self, args=None, namespace=None", parse_arguments);
  parser.add("parse_known_args", "self, args=None, namespace=None", [](const Args& args) {
    return make_tuple({parse_arguments(args), Value(Values{})});
  });
}

}  // namespace whygrad::dsl
