#include "importers/dsl/runtime/class_object.hpp"

#include <algorithm>
#include <array>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/real_attributes.hpp"

namespace whygrad::dsl {
namespace {

using Ancestors = std::vector<Class::Ancestor>;

// Python, NumPy or TensorFlow would call these by themselves, and the engine does not.
constexpr auto unhonoured_methods = std::to_array<std::string_view>(
    {"__del__", "__getattribute__", "__dir__", "__mro_entries__", "__subclasshook__", "__bytes__",
     "__complex__", "__trunc__", "__floor__", "__ceil__", "__divmod__", "__rdivmod__", "__array__",
     "__array_ufunc__", "__array_function__", "__array_interface__", "__tf_tensor__", "__tf_tracing_type__",
     "__tf_flatten__"});

void refuse_unhonoured(const Value& member) {
  if (!member.is_text()) throw Error("TypeError", "the members of a class are named by strings");
  if (std::find(unhonoured_methods.begin(), unhonoured_methods.end(), member.text()) !=
      unhonoured_methods.end())
    throw unsupported(fmt::format("a class with `{}`", member.text()));
}

Ancestors ancestors_of(const Value& base) {
  if (const auto* type = base.as<Class>()) return type->order;
  require_known_type(base);
  if (!is_class(base)) throw unsupported(fmt::format("a class derived from {}", clipped(repr(base))));
  const Library::Entry* entry = &base.as<LibraryObject>()->entry;
  if (!entry->derivable) throw unsupported(fmt::format("a class derived from `{}`", public_path(*entry)));
  const Library::Entry* root = standard_library().find("object");
  Ancestors chain;
  for (; entry != nullptr && entry != root; entry = entry->base) chain.push_back({.native = entry});
  chain.push_back({.native = root});
  return chain;
}

// C3: take the first head that is in no other list's tail.
void append_linearized(Ancestors& order, const Values& bases) {
  std::vector<Ancestors> lists;
  Ancestors direct;
  for (const Value& base : bases) {
    lists.push_back(ancestors_of(base));
    direct.push_back(lists.back().front());
  }
  lists.push_back(std::move(direct));
  while (!lists.empty()) {
    const auto ready = std::find_if(lists.begin(), lists.end(), [&](const Ancestors& candidate) {
      return std::none_of(lists.begin(), lists.end(), [&](const Ancestors& other) {
        Execution::current().step(std::ssize(other));
        return std::find(other.begin() + 1, other.end(), candidate.front()) != other.end();
      });
    });
    if (ready == lists.end())
      throw Error("TypeError", "Cannot create a consistent method resolution order (MRO)");
    order.push_back(ready->front());
    for (Ancestors& list : lists) {
      if (list.front() == order.back()) list.erase(list.begin());
    }
    std::erase_if(lists, std::mem_fn(&Ancestors::empty));
  }
}

const Library::Entry* native_base_in(const Ancestors& order) {
  const Library::Entry* found = nullptr;
  for (const Class::Ancestor& ancestor : order) {
    if (ancestor.native == nullptr || !ancestor.native->allocate) continue;
    if (found == nullptr) found = ancestor.native;
    if (&ancestor != &order.back() && !derives_from(found, *ancestor.native)) {
      throw unsupported(fmt::format("a class derived from both `{}` and `{}`", public_path(*found),
                                    public_path(*ancestor.native)));
    }
  }
  return found;
}

void take_metaclass(Class& type, std::vector<Keyword>& keywords) {
  const auto given = std::find_if(keywords.begin(), keywords.end(),
                                  [](const Keyword& keyword) { return keyword.name == "metaclass"; });
  if (given == keywords.end()) return;
  const auto* named = given->value.as<LibraryObject>();
  if (named == nullptr || !derives_from(&named->entry, *type.metaclass))
    throw unsupported(fmt::format("the metaclass {}", clipped(repr(given->value))));
  type.metaclass = &named->entry;
  keywords.erase(given);
}

}  // namespace

Value Class::Ancestor::value() const {
  return program != nullptr ? Value(program) : make<LibraryObject>(*native);
}

Class::Class(std::string qualified, Values base_classes, Value members)
    : qualified_name(std::move(qualified)),
      name(qualified_name.substr(qualified_name.rfind('.') + 1)),
      bases(base_classes.empty() ? Values{library_value("object")} : std::move(base_classes)),
      order{{.program = this}},
      metaclass(standard_library().find("type")),
      members_(std::move(members)) {
  append_linearized(order, bases);
  native_base = native_base_in(order);
  for (const Ancestor& ancestor : order) {
    const Library::Entry* wanted = ancestor.program != nullptr
                                       ? ancestor.program->metaclass
                                       : find_member(ancestor.native, "__metaclass__");
    if (derives_from(wanted, *metaclass)) metaclass = wanted;
  }
}

Class::Member Class::find(std::string_view member, std::size_t first) const {
  for (std::size_t position = first; position < order.size(); ++position) {
    const Ancestor& ancestor = order[position];
    if (ancestor.program != nullptr) {
      if (Value own = ancestor.program->members().find(member); own.is_set()) return {std::move(own)};
    } else if (const auto own = ancestor.native->members.find(member);
               own != ancestor.native->members.end()) {
      return {.native = own->second};
    }
  }
  return {};
}

std::string Class::repr() const {
  const Value method = metaclass_method("__repr__");
  return method.is_set() ? dsl::call(method, {}).text()
                         : fmt::format("<class '__main__.{}'>", qualified_name);
}

Value Class::attribute(const std::string& member) {
  if (member == "__name__") return name;
  if (member == "__qualname__") return qualified_name;
  if (member == "__bases__") return make_tuple(bases);
  if (member == "__dict__") return members_;
  if (member == "__mro__") {
    Values classes;
    for (const Ancestor& ancestor : order) classes.push_back(ancestor.value());
    return make_tuple(std::move(classes));
  }
  const Member found = find(member);
  if (!found.program.is_set() && found.native == nullptr &&
      real_presence(native_base, member) == Presence::possible)
    return native_special_method(Value::unset(), member);
  if (found.native != nullptr) return class_member(*found.native, Value(this));
  return bind_member(found.program, Value::unset(), Value(this));
}

void Class::set_attribute(const std::string& member, const Value& value) {
  if (member == "__name__" || member == "__qualname__" || member == "__bases__")
    throw unsupported(fmt::format("an assignment to `{}` of a class", member));
  refuse_unhonoured(member);
  members().put(member, value);
}

void Class::erase_attribute(const std::string& member) {
  if (!members().take(member).is_set())
    throw error("AttributeError", "type object '{}' has no attribute '{}'", name, member);
}

Value Class::metaclass_method(std::string_view method) const {
  const Library::Entry* member = find_member(metaclass, method);
  return member != nullptr ? evaluate_entry(*member, order.front().value()) : Value::unset();
}

Value Class::call(Arguments arguments) {
  const Value method = metaclass_method("__call__");
  return method.is_set() ? dsl::call(method, std::move(arguments))
                         : instantiate(Value(this), std::move(arguments));
}

std::optional<std::int64_t> Class::length() const {
  const Value method = metaclass_method("__len__");
  return method.is_set() ? std::optional(dsl::call(method, {}).integer()) : std::nullopt;
}

Value Class::item(const Value& index) {
  Value method = metaclass_method("__getitem__");
  if (!method.is_set()) method = attribute("__class_getitem__");
  if (!method.is_set()) throw error("TypeError", "type '{}' is not subscriptable", name);
  return dsl::call(method, {index});
}

Stream Class::iterate() {
  const Value method = metaclass_method("__iter__");
  return method.is_set() ? dsl::iterate(dsl::call(method, {})) : Object::iterate();
}

Value make_class(std::string qualified_name, Values bases, Value members, std::vector<Keyword> keywords,
                 std::vector<Annotation> annotations) {
  Dict& body = dict_of(members);
  for (const Value& member : body.keys()) refuse_unhonoured(member);
  if (body.contains("__eq__") && !body.contains("__hash__")) body.put("__hash__", Value());
  if (!body.contains("__module__")) body.put("__module__", "__main__");
  if (!body.contains("__doc__")) body.put("__doc__", Value());
  for (const char* implied : {"__init_subclass__", "__class_getitem__"}) {
    if (const Value method = body.find(implied); is_instance(method, "types.function"))
      body.put(implied, call(library_value("classmethod"), {method}));
  }

  Value made = make<Class>(std::move(qualified_name), std::move(bases), std::move(members));
  Class& type = *made.as<Class>();
  type.annotations = std::move(annotations);
  take_metaclass(type, keywords);
  for (const Value& member : body.keys()) {
    const Value value = body.get(member);
    if (!value.is(Kind::other) || is_class(value)) continue;
    const Value hook = has_program_class(value) ? overriding_method(value, "__set_name__")
                                                : find_attribute(value, "__set_name__");
    if (hook.is_set()) call(hook, {made, member});
  }
  if (const Library::Entry* prepare = find_member(type.metaclass, "__init__"))
    call(evaluate_entry(*prepare, made), {});
  const Class::Member hook = type.find("__init_subclass__", 1);
  call(hook.native != nullptr ? class_member(*hook.native, made)
                              : bind_member(hook.program, Value::unset(), made),
       Arguments{{}, std::move(keywords)});
  return made;
}

Value class_member(const Library::Entry& member, const Value& owner) {
  if (member.native == nullptr) return evaluate_entry(member);
  if (member.computed && !member.native->signature.parameters.empty() && !member.native->class_method)
    throw unsupported(fmt::format("`{}` without an object", public_path(member)));
  return evaluate_entry(member, member.native->class_method ? owner : Value::unset());
}

Value allocate_instance(const Value& type, const Arguments& given) {
  if (!is_class(type)) throw error("TypeError", "expected a class, not {}", type_name(type));
  const auto* derived = type.as<Class>();
  const Library::Entry& base = derived != nullptr ? *derived->native_base : type.as<LibraryObject>()->entry;
  if (!base.allocate) throw unsupported(fmt::format("`__new__` of `{}`", public_path(base)));
  Value object = base.allocate(base, given);
  Instance& instance = object.object()->ensure_instance();
  if (derived != nullptr) instance.type = type;
  return object;
}

Value instantiate(const Value& type, Arguments arguments) {
  const DepthGuard depth;
  const auto* derived = type.as<Class>();
  const Class::Member creator = derived != nullptr ? derived->find("__new__") : Class::Member();
  const bool custom = creator.program.is_set();
  Value object;
  if (custom) {
    Arguments with_class = arguments;
    with_class.positional.insert(with_class.positional.begin(), type);
    object = call(bind_member(creator.program, Value::unset(), type), std::move(with_class));
    if (!is_instance_of(object, type)) return object;
  } else {
    object = allocate_instance(type, arguments);
  }

  const Library::Entry* plain = standard_library().find("object.__init__");
  const Class::Member initializer =
      derived != nullptr ? derived->find("__init__")
                         : Class::Member{.native = find_member(&type.as<LibraryObject>()->entry, "__init__")};
  if (initializer.native == plain || (initializer.native == nullptr && !initializer.program.is_set())) {
    if (custom || (arguments.positional.empty() && arguments.keywords.empty())) return object;
    throw error("TypeError", "{}() takes no arguments", type_name(object));
  }
  const Value result = call(initializer.native != nullptr ? evaluate_entry(*initializer.native, object)
                                                          : bind_member(initializer.program, object, type),
                            std::move(arguments));
  if (initializer.native == nullptr && !result.is_none())
    throw error("TypeError", "__init__() should return None, not '{}'", type_name(result));
  return object;
}

}  // namespace whygrad::dsl
