#include "engine/syntax/tree.hpp"
#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

Value print_values(const Args& args) {
  const auto write = [&](const std::string& text) {
    if (!args.has("file")) return Execution::current().print(text);
    call_method(args["file"], "write", {{text}});
  };
  const Values& values = args[0].items();
  for (const Value& value : values) {
    if (&value != values.data()) write(args.has("sep") ? args.text("sep") : " ");
    write(str(value));
  }
  write(args.has("end") ? args.text("end") : "\n");
  return {};
}

Value make_slice(const Args& args) {
  const Values& rest = args[1].items();
  if (rest.empty()) return make<Slice>(Value(), args[0], Value());
  return make<Slice>(args[0], rest[0], rest.size() > 1 ? rest[1] : Value());
}

}  // namespace

void add_basics(const Table& library) {
  for (const char* path : {"slice", "types.NoneType", "types.ellipsis", "types.function", "types.module",
                           "types.builtin_function_or_method"}) {
    library.add_class(path);
  }
  library.constant("__name__", [](const Args&) { return "__main__"; });
  library.constant("__doc__", [](const Args&) {
    const syntax::StringLiteral* text = syntax::docstring(Execution::current().program.tree->body);
    return text != nullptr ? Value(text->value) : Value();
  });
  library.constant("Ellipsis", [](const Args&) { return Value::ellipsis(); });

  library.add("print", "*values, sep=None, end=None, file=None, flush=False", print_values);
  library.add("repr", "value", [](const Args& args) { return repr(args[0]); });
  library.add("format", "value, spec=''",
              [](const Args& args) { return format_value(args[0], args.text(1)); });
  library.add("len", "value", [](const Args& args) { return length(args[0]); });
  library.add("slice", "first, *rest", make_slice);

  add_objects(library);
  add_descriptors(library);
}

}  // namespace whygrad::dsl
