#include "importers/dsl/modules/classes/classes.hpp"

#include <array>
#include <set>

#include <fmt/format.h>

#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

Value instantiate_concrete(const Args& args) {
  const auto& type = args.self<Class>();
  std::set<std::string> abstract;
  for (const Class::Ancestor& ancestor : type.order) {
    if (ancestor.program == nullptr) continue;
    for (const Value& name : ancestor.program->members().keys()) {
      const Value member = type.find(to_text(name)).program;
      if (!member.is(Kind::other) || has_program_class(member) || is_class(member) ||
          member.as<Unknown>() != nullptr)
        continue;
      if (const Value flag = find_attribute(member, "__isabstractmethod__"); flag.is_set() && truth(flag))
        abstract.insert(name.text());
    }
  }
  if (!abstract.empty()) {
    throw error("TypeError", "Can't instantiate abstract class {} with abstract method{} {}", type.name,
                abstract.size() == 1 ? "" : "s", fmt::join(abstract, ", "));
  }
  return instantiate(args[0], passed_on(args));
}

void add_abc(const Table& library) {
  library.add_class("modules.abc.ABCMeta", "type");
  library.add("modules.abc.ABCMeta.__call__", "cls, /, *args, **kwargs", instantiate_concrete);
  library.add_class("modules.abc.ABC");
  library.derivable("modules.abc.ABC");
  library.alias("modules.abc.ABC.__metaclass__", "modules.abc.ABCMeta");
  library.add("modules.abc.abstractmethod", "function", [](const Args& args) {
    set_attribute(args[0], "__isabstractmethod__", true);
    return args[0];
  });
}

class CachedProperty final : public Object {
 public:
  explicit CachedProperty(Value function) : function_(std::move(function)) {}

  std::string_view class_path() const override { return "modules.functools.cached_property"; }
  Value bound_to(const Value& instance, const Value&) override {
    if (!instance.is_set()) return Value(this);
    if (name.empty())
      throw Error("TypeError", "Cannot use cached_property instance without calling __set_name__ on it.");
    Value value = dsl::call(function_, {instance});
    store_attribute(*instance.object(), name, value);
    return value;
  }

  std::string name;

 private:
  Value function_;
};

Value total_ordering(const Args& args) {
  const auto& type = args.self<Class>();
  // Position 0 or 1 is `less`, and an odd one admits equality.
  static constexpr std::array methods{"__lt__", "__le__", "__gt__", "__ge__"};
  std::size_t root = 0;
  while (root < methods.size() && !type.find(methods.at(root)).program.is_set()) ++root;
  if (root == methods.size())
    throw Error("ValueError", "must define at least one ordering operation: < > <= >=");
  for (std::size_t wanted = 0; wanted < methods.size(); ++wanted) {
    if (type.find(methods.at(wanted)).program.is_set()) continue;
    add_unless_defined(type, methods.at(wanted), "other", [root, wanted](const Values& given) -> Value {
      Value known = call_method(given[0], methods.at(root), {{given[1]}});
      if (is_instance(known, "types.NotImplementedType")) return known;
      const bool same_direction = wanted / 2 == root / 2;
      const bool holds = truth(known) == same_direction;
      // So far, equal operands give what the root or its negation gives them.
      const bool true_when_equal = (root % 2 == 1) == same_direction;
      if (true_when_equal == (wanted % 2 == 1)) return holds;
      return true_when_equal ? holds && !equals(given[0], given[1]) : holds || equals(given[0], given[1]);
    });
  }
  return args[0];
}

}  // namespace

Value generated_method(std::string name, std::string_view parameters,
                       std::function<Value(const Values&)> body) {
  Signature signature = Signature::parse("self, " + std::string(parameters));
  signature.native = false;
  return make<Wrapper>(Value(), [name = std::move(name), signature = std::move(signature),
                                 body = std::move(body)](Arguments arguments) {
    const DepthGuard depth;
    const Values given = signature.match(name, std::move(arguments));
    if (given[0].object() == nullptr)
      throw error("TypeError", "`{}` needs an object, not {}", name, type_name(given[0]));
    return body(given);
  });
}

void add_unless_defined(const Class& type, const std::string& name, std::string_view parameters,
                        std::function<Value(const Values&)> body) {
  if (!type.members().contains(name))
    type.members().put(name, generated_method(type.name + "." + name, parameters, std::move(body)));
}

void add_class_modules(const Table& library) {
  for (const auto add : {add_abc, add_contextlib, add_dataclasses, add_enums, add_named_tuples}) add(library);
  const Table functools(library, "modules.functools");
  library.add_class("modules.functools.cached_property");
  functools.add("cached_property", "func", [](const Args& args) { return make<CachedProperty>(args[0]); });
  functools.add("cached_property.__set_name__", "self, owner, name", [](const Args& args) {
    args.self<CachedProperty>().name = args.text(2);
    return Value();
  });
  functools.add("total_ordering", "cls", total_ordering);
}

}  // namespace whygrad::dsl
