#include "importers/dsl/modules/modules.hpp"

#include <string>

#include "importers/dsl/modules/classes/classes.hpp"
#include "importers/dsl/modules/deque.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::string_view any_parameters = "*args, **kwargs";

Value refuse_call(const Args& args, const char* act) {
  const Values& given = args[0].items();
  const std::string wanted = !given.empty() && given[0].is_text() ? clipped(repr(given[0])) : "...";
  throw unsupported(fmt::format("`{}({})`, which {}", args.function(), wanted, act));
}

// Annotations are never evaluated, so these appear only in aliases such as `Batch = Tuple[Tensor, Tensor]`.
void add_typing(const Table& typing) {
  typing.constant(
      "Annotated Any Callable ClassVar Collection DefaultDict Deque Dict Final FrozenSet Generator Hashable "
      "Iterable Iterator List Literal Mapping MutableMapping NoReturn Optional OrderedDict Self Sequence Set "
      "Text Tuple Type TypeAlias Union",
      [](const Args&) { return make<Unknown>("typing", Unknown::Nature::handle); });
  for (const char* base : {"modules.typing.Generic", "modules.typing.Protocol"}) {
    typing.add_class(base);
    typing.derivable(base);
  }
  typing.class_methods().add("Generic.__class_getitem__ Protocol.__class_getitem__", "cls, parameters",
                             [](const Args& args) { return args[0]; });
  add_inert(typing, "TypeVar ParamSpec", Unknown::Nature::handle);
  typing.constant("TYPE_CHECKING", [](const Args&) { return false; });
  typing.add("cast", "typ, val", [](const Args& args) { return args[1]; });
  typing.add("final overload no_type_check", "f", [](const Args& args) { return args[0]; });
  typing.add("NewType", "name, tp", [](const Args&) { return library_value("modules.typing.final"); });
}

void add_string_constants(const Table& string) {
  static const std::string lower = "abcdefghijklmnopqrstuvwxyz";
  static const std::string upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  static const std::string digits = "0123456789";
  static const std::string punctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
  static const std::string whitespace = " \t\n\r\v\f";
  string.constant("ascii_lowercase", lower.c_str());
  string.constant("ascii_uppercase", upper.c_str());
  string.constant("ascii_letters", [](const Args&) { return lower + upper; });
  string.constant("digits", digits.c_str());
  string.constant("punctuation", punctuation.c_str());
  string.constant("whitespace", whitespace.c_str());
  string.constant("printable", [](const Args&) { return digits + lower + upper + punctuation + whitespace; });
}

}  // namespace

Arguments passed_on(const Args& args) {
  const std::size_t count = args.values().size();
  Arguments arguments{args[count - 2].items()};
  const Dict& keywords = dict_of(args[count - 1]);
  for (const Value& key : keywords.keys()) arguments.keywords.push_back({key.text(), keywords.get(key)});
  return arguments;
}

void add_inert(const Table& table, std::string_view names) {
  table.add(names, any_parameters, [](const Args& args) {
    absorb(args.function(), passed_on(args));
    return Value();
  });
}

void add_inert(const Table& table, std::string_view names, Unknown::Nature result) {
  table.add(names, any_parameters, [result](const Args& args) {
    absorb(args.function(), passed_on(args));
    return make<Unknown>(std::string(args.function()), result);
  });
}

void add_refused(const Table& table, std::string_view names, const char* act) {
  table.add(names, any_parameters, refuse_call, act);
}

void add_modules(const Table& library) {
  const Table modules(library, "modules");
  for (const auto add : {add_argparse, add_copy, add_functools, add_itertools, add_operator, add_paths,
                         add_python_random, add_progress_bars}) {
    add(modules);
  }
  add_deque(Table(modules, "collections"));
  add_dicts_of_collections(Table(modules, "collections"));
  add_typing(Table(modules, "typing"));
  add_string_constants(Table(modules, "string"));
  add_class_modules(library);
  add_system(library);
  add_saved_models(library);
  add_reporting(library);
  // What a script does with a time before it prints it.
  library.pass_unknown(
      "abs divmod float int max min round math.ceil math.floor np.array np.asarray np.max np.mean "
      "np.median np.min np.round np.std np.sum");
}

}  // namespace whygrad::dsl
