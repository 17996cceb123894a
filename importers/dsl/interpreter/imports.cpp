#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// A module that the engine lacks may well be installed, so this is no ImportError for a program to catch.
Value top_level_module(const std::string& name) {
  const std::string path = name == "tensorflow"                ? "tf"
                           : name == "numpy"                   ? "np"
                           : name == "keras" || name == "math" ? name
                                                               : "modules." + name;
  if (const Library::Entry* entry = standard_library().find(path)) return evaluate_entry(*entry);
  std::vector<std::string> known{"tensorflow", "numpy", "keras", "math"};
  if (const Library::Entry* modules = standard_library().find("modules")) {
    for (const auto& module : modules->members) known.push_back(module.first);
  }
  throw engine_limit("ImportError", fmt::format("`whygrad check` cannot import `{}`", name),
                     suggestion(name, std::move(known)));
}

}  // namespace

Evaluator::Jump Evaluator::run(const syntax::Import& statement, const Span&) {
  std::string_view rest = statement.path;
  const auto take_part = [&] {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return std::string(part);
  };
  const Value root = top_level_module(take_part());
  if (rest.starts_with("compat.v2")) {
    take_part();
    take_part();
  }
  Value imported = root;
  while (!rest.empty()) imported = attribute(imported, take_part());
  if (statement.target != nullptr) {
    assign(*statement.target, statement.binds_root ? root : imported);
    return Jump::none;
  }
  for (std::size_t slot = 0; slot < module_.globals.size(); ++slot) {
    const std::string& name = execution_.program.globals[slot];
    if (name.starts_with('_')) continue;
    if (Value member = find_attribute(imported, name); member.is_set())
      module_.globals[slot] = std::move(member);
  }
  return Jump::none;
}

}  // namespace whygrad::dsl
