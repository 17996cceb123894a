#include <algorithm>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

// `property`, `staticmethod`, `classmethod` and `super`: how the members of a class reach its objects.
namespace whygrad::dsl {
namespace {

class Property final : public DataDescriptor {
 public:
  explicit Property(Values accessors) : accessors(std::move(accessors)) {}

  std::string_view class_path() const override { return "property"; }

  Value attribute(const std::string& name) override {
    if (name == "fget" || name == "fset" || name == "fdel")
      return accessors[name == "fget" ? 0 : name == "fset" ? 1 : 2];
    const DepthGuard depth;
    return name == "__isabstractmethod__" ? find_attribute(accessors[0], name) : Value::unset();
  }

  Value bound_to(const Value& instance, const Value&) override {
    if (!instance.is_set()) return Value(this);
    if (accessors[0].is_none())
      throw error("AttributeError", "property of '{}' object has no getter", type_name(instance));
    return dsl::call(accessors[0], {instance});
  }

  void assign(const Value& instance, const std::string& name, const Value& value) override {
    const Value& accessor = accessors[value.is_set() ? 1 : 2];
    if (accessor.is_none()) {
      throw error("AttributeError", "property '{}' of '{}' object has no {}", name, type_name(instance),
                  value.is_set() ? "setter" : "deleter");
    }
    dsl::call(accessor, value.is_set() ? Values{instance, value} : Values{instance});
  }

  const Values accessors;  // to get, set and delete
};

Value with_accessor(const Args& args, std::size_t position) {
  Values accessors = args.self<Property>().accessors;
  accessors[position] = args[1];
  return make<Property>(std::move(accessors));
}

// A `classmethod` or a `staticmethod`.
class MethodOfClass final : public Object {
 public:
  MethodOfClass(Value function, bool takes_class)
      : function_(std::move(function)), takes_class_(takes_class) {}

  std::string_view class_path() const override { return takes_class_ ? "classmethod" : "staticmethod"; }
  Value attribute(const std::string& name) override {
    const DepthGuard depth;
    if (name == "__func__") return function_;
    return name == "__name__" || name == "__isabstractmethod__" ? find_attribute(function_, name)
                                                                : Value::unset();
  }
  Value bound_to(const Value&, const Value& owner) override {
    return takes_class_ ? make<Method>(function_, owner) : function_;
  }
  bool callable() const override { return !takes_class_; }
  Value call(Arguments arguments) override {
    return takes_class_ ? Object::call(std::move(arguments)) : dsl::call(function_, std::move(arguments));
  }

 private:
  Value function_;
  bool takes_class_;
};

// Reads the members of `receiver`'s class that come after `position` in its method resolution order.
class Super final : public Object {
 public:
  Super(Value receiver, Value owner, std::size_t position)
      : receiver_(std::move(receiver)), owner_(std::move(owner)), position_(position) {}

  std::string_view class_path() const override { return "super"; }

  Value attribute(const std::string& name) override {
    const Class& type = *owner_.as<Class>();
    const Class::Member member = type.find(name, position_ + 1);
    const bool of_class = receiver_.object() == &type;
    if (member.program.is_set())
      return bind_member(member.program, of_class ? Value::unset() : receiver_, owner_);
    if (!of_class && type.native_base != type.order.back().native) {
      if (Value native = receiver_.object()->attribute(name); native.is_set()) return native;
      // `object.__setattr__` would pass the native class by.
      const bool of_object = member.native == nullptr || member.native->path.starts_with("object.");
      if (Value special = of_object ? native_special_method(receiver_, name) : Value::unset();
          special.is_set())
        return special;
    }
    if (member.native != nullptr)
      return of_class || name == "__new__" ? class_member(*member.native, owner_)
                                           : evaluate_entry(*member.native, receiver_);
    throw_missing_inherited(type, name);
  }

 private:
  Value receiver_;
  Value owner_;
  std::size_t position_;
};

// `resolve` has filled in the arguments of a plain `super()` in a method.
Value make_super(const Args& args) {
  if (!args.has(0)) throw Error("RuntimeError", "super(): no arguments");
  if (!args.has(1)) throw unsupported("`super` with one argument");
  const Value owner = is_class(args[1]) ? args[1] : type_of(args[1]);
  if (!is_class(args[0]) || !is_subclass(owner, args[0]))
    throw Error("TypeError", "super(type, obj): obj must be an instance or subtype of type");
  const auto* type = owner.as<Class>();
  if (type == nullptr) throw unsupported("`super` of an object whose class the program did not define");
  const auto start =
      std::find_if(type->order.begin(), type->order.end(),
                   [&](const Class::Ancestor& ancestor) { return identical(ancestor.value(), args[0]); });
  return make<Super>(args[1], owner, start - type->order.begin());
}

}  // namespace

void add_descriptors(const Table& library) {
  for (const char* path : {"property", "staticmethod", "classmethod", "super"}) library.add_class(path);
  library.add("property", "fget=None, fset=None, fdel=None, doc=None", [](const Args& args) {
    return make<Property>(Values{args[0], args[1], args[2]});
  });
  library.add("property.getter", "self, function", with_accessor, 0);
  library.add("property.setter", "self, function", with_accessor, 1);
  library.add("property.deleter", "self, function", with_accessor, 2);
  library.add("staticmethod", "function",
              [](const Args& args) { return make<MethodOfClass>(args[0], false); });
  library.add("classmethod", "function", [](const Args& args) { return make<MethodOfClass>(args[0], true); });
  library.add("super", "type=None, object=None, /", make_super);
}

}  // namespace whygrad::dsl
