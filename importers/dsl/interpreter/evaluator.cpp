#include "importers/dsl/interpreter/evaluator.hpp"

#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/real_attributes.hpp"

namespace whygrad::dsl {
namespace {

// `types` only holds classes that have no name in a model, and `modules` what it must import.
const Library::Entry* visible_entry(const std::string& name) {
  return name != "types" && name != "modules" ? find_member(&standard_library().root(), name) : nullptr;
}

std::string help_for_name(const std::string& name, const Module& module) {
  const std::vector<std::string>& globals = module.execution.program.globals;
  std::vector<std::string> known;
  for (std::size_t slot = 0; slot < globals.size(); ++slot) {
    if (module.globals[slot].is_set()) known.push_back(globals[slot]);
  }
  for (const auto& member : standard_library().root().members) {
    if (visible_entry(member.first) != nullptr) known.push_back(member.first);
  }
  for (const std::string& local : module.execution.program.tree->local_names()) known.push_back(local);
  for (const std::string home : {"keras.", "keras.layers.", "keras.models."}) {
    if (standard_library().find(home + name) != nullptr)
      return suggestion(name, known, fmt::format("write `{}{}`", home, name));
  }
  return suggestion(name, known);
}

bool is_kept_by_ipython(const std::string& name) {
  return name == "get_ipython" || name == "In" || name == "Out" || name == "_" || name == "__";
}

// `sys.exit()` or `sys.exit(0)`.
bool is_normal_exit(const Value& exception) {
  if (!is_instance(exception, "SystemExit")) return false;
  const std::string status = exception.object()->str();
  return status.empty() || status == "0" || status == "None";
}

}  // namespace

Module::Module(Execution& execution)
    : execution(execution),
      globals(execution.program.globals.size(), Value::unset()),
      generators(std::make_unique<Generators>(*this)),
      built_ins_(globals),
      symbols_(execution.program.tree->expression_count(), trace::Symbol::empty) {}

Module::~Module() { generators->unwind_all(); }

void Module::run() {
  try {
    const std::optional<Caught> caught =
        attempt([&] { Evaluator(*this).execute(execution.program.tree->body); });
    if (caught && !is_normal_exit(caught->exception)) caught->rethrow();
    generators->close_all();
  } catch (const Error&) {
    settle_variable_names(execution);
    throw;
  }
  settle_variable_names(execution);
}

const Value& Module::built_in(int slot) {
  if (built_ins_[slot].is_set()) return built_ins_[slot];
  const std::string& name = execution.program.globals[slot];
  if (const Library::Entry* entry = visible_entry(name)) return built_ins_[slot] = evaluate_entry(*entry);
  if (is_python_builtin(name) || (!execution.program.cells.empty() && is_kept_by_ipython(name)))
    throw unsupported(fmt::format("`{}`", name));
  throw Error("NameError", fmt::format("name `{}` is not defined", name), help_for_name(name, *this));
}

trace::Symbol Module::symbol(const syntax::Expr& expr, const std::string& text) {
  trace::Symbol& known = symbols_[expr.number];
  if (known == trace::Symbol::empty) known = execution.trace.intern(text);
  return known;
}

Evaluator::Evaluator(Module& module, const syntax::Layout& layout, Values arguments, const Values& captured)
    : module_(module), execution_(module.execution), locals_(std::move(arguments)) {
  locals_.resize(layout.slots, Value::unset());
  for (std::size_t index = 0; index < captured.size(); ++index)
    locals_[layout.captures[index].inner] = captured[index];
}

}  // namespace whygrad::dsl
