#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Value print_values(const Args& args) {
  Execution& execution = Execution::current();
  const Values& values = args[0].items();
  for (const Value& value : values) {
    if (&value != values.data()) execution.print(args.has("sep") ? args.text("sep") : " ");
    execution.print(str(value));
  }
  execution.print(args.has("end") ? args.text("end") : "\n");
  return {};
}

Value get_attribute(const Args& args) {
  const Values& fallback = args[2].items();
  if (fallback.empty()) return attribute(args[0], args.text(1));
  const Value found = find_attribute(args[0], args.text(1));
  return found.is_set() ? found : fallback.front();
}

Value make_slice(const Args& args) {
  const Values& rest = args[1].items();
  if (rest.empty()) return make<Slice>(Value(), args[0], Value());
  return make<Slice>(args[0], rest[0], rest.size() > 1 ? rest[1] : Value());
}

// Addresses would differ from run to run.
Value identity_number(const Args& args) {
  if (!args[0].is_tensor()) throw unsupported("`id` of anything but a tensor or a variable");
  return args[0].tensor().key();
}

}  // namespace

void add_basics(const Table& library) {
  for (const char* path : {"object", "type", "slice", "types.NoneType", "types.ellipsis", "types.function",
                           "types.module", "types.builtin_function_or_method"}) {
    library.add_class(path);
  }
  library.constant("__name__", [](const Args&) { return "__main__"; });
  library.constant("Ellipsis", [](const Args&) { return Value::ellipsis(); });

  library.add("print display", "*values, sep=None, end=None, file=None, flush=False", print_values);
  library.add("repr", "value", [](const Args& args) { return repr(args[0]); });
  library.add("format", "value, spec=''",
              [](const Args& args) { return format_value(args[0], args.text(1)); });
  library.add("len", "value", [](const Args& args) { return length(args[0]); });
  library.add("id", "value", identity_number);
  library.add("slice", "first, *rest", make_slice);

  library.add("type", "value", [](const Args& args) { return attribute(args[0], "__class__"); });
  library.add("isinstance", "value, classes",
              [](const Args& args) { return is_instance_of(args[0], args[1]); });
  library.add("callable", "value", [](const Args& args) { return is_callable(args[0]); });
  library.add("hasattr", "value, name",
              [](const Args& args) { return find_attribute(args[0], args.text(1)).is_set(); });
  library.add("getattr", "value, name, *default", get_attribute);
  library.add("setattr", "object, name, value", [](const Args& args) {
    set_attribute(args[0], args.text(1), args[2]);
    return Value();
  });
}

}  // namespace whygrad::dsl
