#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "importers/dsl/modules/deque.hpp"
#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

// Python gives these back as they are.
bool is_immutable(const Value& value) {
  if (value.object() == nullptr || value.is_text() || value.is(Kind::tensor)) return true;
  if (value.as<Unknown>() != nullptr || value.as<LibraryObject>() != nullptr || is_class(value)) return true;
  const auto paths = {"types.function",
                      "tf.name_scope",
                      "range",
                      "slice",
                      "frozenset",
                      "tf.DType",
                      "tf.TensorShape",
                      "np.dtype",
                      "np.generic",
                      "modules.enum.Enum",
                      "modules.pathlib.Path"};
  return std::any_of(paths.begin(), paths.end(), [&](const char* path) { return is_instance(value, path); });
}

class Copier {
 public:
  explicit Copier(bool deep) : deep_(deep) {}

  Value copy(const Value& value) {
    if (is_immutable(value)) return value;
    if (const auto done = copies_.find(value.object()); done != copies_.end()) return done->second.second;
    const DepthGuard depth;
    const char* const hook = deep_ ? "__deepcopy__" : "__copy__";
    if (overrides(*value.object(), hook))
      return remember(value, call_method(value, hook, {deep_ ? Values{make_dict()} : Values{}}));
    if (value.is(Kind::array)) return remember(value, call_method(value, "copy"));
    if (value.is(Kind::variable)) return remember(value, copy_variable(value));
    if (value.is(Kind::tuple)) return remember(value, copy_tuple(value));

    // The copy is remembered before it is filled, since its contents may lead back to it.
    Value result = remember(value, empty_like(value));
    copy_contents(value, result);
    for (const Keyword& field : stored_attributes(*value.object()))
      store_attribute(*result.object(), field.name, part(field.value));
    return result;
  }

 private:
  Value part(const Value& value) { return deep_ ? copy(value) : value; }

  Value remember(const Value& original, const Value& result) {
    copies_[original.object()] = {original, result};
    return result;
  }

  [[noreturn]] void refuse(const Value& value) const {
    throw unsupported(fmt::format("`copy.{}` of a {}", deep_ ? "deepcopy" : "copy", type_name(value)));
  }

  Value copy_variable(const Value& variable) const {
    if (class_path(variable) != "types.ResourceVariable") refuse(variable);
    if (!deep_) return variable;
    const std::string name = to_text(attribute(variable, "name"));
    return call(library_value("tf.Variable"), Arguments{{call_method(variable, "numpy")},
                                                        {{"trainable", attribute(variable, "trainable")},
                                                         {"name", name.substr(0, name.rfind(':'))}}});
  }

  Value copy_tuple(const Value& tuple) {
    Values items = tuple.items();
    for (Value& item : items) item = part(item);
    if (std::equal(items.begin(), items.end(), tuple.items().begin(), identical)) return tuple;
    if (const Value from_items = find_attribute(tuple, "_make"); from_items.is_set())
      return call(from_items, {Value(std::move(items))});
    if (tuple.object()->has_program_class() || tuple.as<NamedTuple>() != nullptr) refuse(tuple);
    return make_tuple(std::move(items));
  }

  Value empty_like(const Value& value) const {
    const Object& object = *value.object();
    for (const char* hook : {"__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__new__"}) {
      if (overrides(object, hook)) refuse(value);
    }
    const std::string_view path = object.class_path();
    const bool container = value.is(Kind::list) || value.is(Kind::dict) || value.is(Kind::set);
    if (object.has_program_class() || path == "object" || path == "tf.Module") {
      // Any other native base has state that only it could copy.
      if (!container && path != "object" && path != "tf.Module") refuse(value);
      return allocate_instance(type_of(value), {});
    }
    if (path.ends_with("Namespace")) return call(type_of(value), Arguments{});
    if (!container && value.as<Deque>() == nullptr) refuse(value);
    Value result = call_method(value, "copy");
    call_method(result, "clear");
    return result;
  }

  void copy_contents(const Value& from, const Value& to) {
    if (from.is(Kind::list)) {
      for (const Value& item : Values(from.items())) to.items().push_back(part(item));
    } else if (from.is(Kind::dict) || from.is(Kind::set)) {
      for (const Value& key : dict_of(from).keys()) {
        const Value copied_key = part(key);
        dict_of(to).put(copied_key, part(dict_of(from).get(key)));
      }
    } else if (const auto* deque = from.as<Deque>()) {
      for (const Value& item : values_of(deque->items)) to.as<Deque>()->push(part(item), false);
    }
  }

  bool deep_;
  // Each original is held too, so that its address is not used again.
  std::unordered_map<const Object*, std::pair<Value, Value>> copies_;
};

}  // namespace

Value deep_copy(const Value& value) { return Copier(true).copy(value); }

void add_copy(const Table& modules) {
  modules.add("copy.copy", "x", [](const Args& args) { return Copier(false).copy(args[0]); });
  modules.add("copy.deepcopy", "x, memo=None", [](const Args& args) {
    if (args.has("memo")) throw unsupported("`copy.deepcopy` with a `memo`");
    return deep_copy(args[0]);
  });
}

}  // namespace whygrad::dsl
