#include "importers/dsl/runtime/closure.hpp"

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/signature.hpp"

namespace whygrad::dsl {

Value Wrapper::attribute(const std::string& name) {
  const DepthGuard depth;
  if (name == "get_concrete_function") {
    return make<Wrapper>(Value(), [self = Value(this)](const Arguments&) { return self; });
  }
  return name == "python_function" || name == "__wrapped__" ? wrapped_ : find_attribute(wrapped_, name);
}

void Wrapper::set_attribute(const std::string& name, const Value& value) {
  store_attribute(*this, name, value);
}

Value Wrapper::bound_to(const Value& instance, const Value& owner) {
  if (!instance.is_set()) return Value(this);
  const DepthGuard depth;
  return decorator_ ? decorator_(bind_member(wrapped_, instance, owner))
                    : make<Method>(Value(this), instance);
}

const Signature* Wrapper::call_signature() { return signature_of(wrapped_); }

Value function_of_one(std::string name, std::string_view parameter, std::function<Value(const Value&)> body) {
  return make<Wrapper>(
      Value(), [name = std::move(name), signature = Signature::parse(parameter), body = std::move(body)](
                   Arguments arguments) { return body(signature.match(name, std::move(arguments))[0]); });
}

std::string name_of_function(const Value& function) {
  const Value name = find_attribute(function, "__name__");
  return name.is_text() ? name.text() : type_name(function);
}

}  // namespace whygrad::dsl
