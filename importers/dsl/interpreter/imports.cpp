#include <algorithm>

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

// A module that the engine lacks may well be installed, so this is no ImportError for a program to catch.
// The run stops only where it is used.
Value top_level_module(const std::string& name) {
  const std::string path = name == "tensorflow"                ? "tf"
                           : name == "numpy"                   ? "np"
                           : name == "keras" || name == "math" ? name
                                                               : "modules." + name;
  const Library::Entry* entry = standard_library().find(path);
  return entry != nullptr ? evaluate_entry(*entry) : unavailable(name);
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
  while (!rest.empty() && imported.is_set()) imported = find_attribute(imported, take_part());
  if (!imported.is_set()) imported = unavailable(statement.path);
  if (statement.target != nullptr) {
    assign(*statement.target, statement.binds_root ? root : imported);
    return Jump::none;
  }
  if (imported.as<Unknown>() != nullptr) throw unsupported(fmt::format("`from {} import *`", statement.path));
  const auto* module = imported.as<LibraryObject>();
  for (std::size_t slot = 0; slot < module_.globals.size(); ++slot) {
    const std::string& name = execution_.program.globals[slot];
    const Library::Entry* member = module != nullptr ? find_member(&module->entry, name) : nullptr;
    if (member != nullptr && !name.starts_with('_')) module_.globals[slot] = evaluate_entry(*member);
  }
  return Jump::none;
}

}  // namespace whygrad::dsl
