#include <stdexcept>

#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/provocation.hpp"

namespace whygrad::dsl {

Evaluator::Jump Evaluator::execute(const syntax::Block& block) {
  if (autograph_ != nullptr) return autograph_->execute(block);
  execution_.check_stack();
  for (const syntax::Stmt* statement : block) {
    execution_.move_to(statement->span);
    execution_.step();
    const Jump jump =
        std::visit([&](const auto& node) { return run(node, statement->span); }, statement->node);
    if (module_.has_abandoned_generators) module_.generators->close_abandoned();
    if (jump != Jump::none) return jump;
  }
  return Jump::none;
}

void Evaluator::refused_by_parser() { throw std::logic_error("this tree was parsed to be edited, not run"); }

Evaluator::Jump Evaluator::run(const syntax::Unsupported& statement, const Span&) {
  throw unsupported(statement.feature);
}

Evaluator::Jump Evaluator::run(const syntax::Evaluate& statement, const Span&) {
  evaluate(*statement.value);
  return Jump::none;
}

Evaluator::Jump Evaluator::run(const syntax::Return& statement, const Span&) {
  result_ = evaluate_or_none(statement.value);
  return Jump::return_value;
}

Evaluator::Jump Evaluator::run(const syntax::Raise& statement, const Span& span) {
  if (statement.exception == nullptr && module_.handled.is_none())
    throw Error("RuntimeError", "there is no exception to raise again");
  const Value raised = statement.exception != nullptr ? evaluate(*statement.exception) : module_.handled;
  const Value cause = evaluate_or_none(statement.cause);
  execution_.move_to(span);
  Raised error = Raised::from(raised);
  Exception& exception = *error.exception.as<Exception>();
  if (statement.cause != nullptr) exception.cause = cause.is_none() ? cause : Raised::from(cause).exception;
  if (module_.handled.object() != &exception) exception.context = module_.handled;
  if (error.provocation == Provocation::other) error.provocation = met_before_raise_;
  if (error.provocation == Provocation::other) error.provocation = provocation_named_in(error.what());
  throw std::move(error);
}

Evaluator::Jump Evaluator::run(const syntax::Assert& statement, const Span& span) {
  Provocation met = Provocation::other;
  if (check_holds(*statement.condition, met)) return Jump::none;
  Values arguments;
  if (statement.message != nullptr) arguments.push_back(evaluate(*statement.message));
  const std::string message = arguments.empty() ? "the assertion does not hold" : str(arguments.front());
  execution_.move_to(span);
  throw Raised(Error("AssertionError", message)
                   .provoked_by(met != Provocation::other ? met : provocation_named_in(message)),
               make<Exception>("AssertionError", std::move(arguments)));
}

Evaluator::Jump Evaluator::run(const syntax::With& statement, const Span&) {
  const Value manager = evaluate(*statement.manager);
  execution_.move_to(statement.manager->span);
  Jump jump = Jump::none;
  manage(manager, [&](const Value& entered) {
    if (statement.target != nullptr) assign(*statement.target, entered);
    jump = execute(statement.body);
  });
  return jump;
}

Evaluator::Jump Evaluator::run_with_handlers(const syntax::Try& statement) {
  Jump jump = Jump::none;
  const std::optional<Caught> caught = attempt([&] { jump = execute(statement.body); });
  if (!caught) return jump != Jump::none ? jump : execute(statement.otherwise);
  for (const syntax::Handler& handler : statement.handlers) {
    if (handler.type != nullptr && !is_instance_of(caught->exception, evaluate(*handler.type))) continue;
    if (handler.target != nullptr) assign(*handler.target, caught->exception);
    const autodiff::Guard<Value> handling(module_.handled, caught->exception);
    jump = execute(handler.body);
    // Python unbinds the name after the block.
    if (const auto* name = syntax::as<syntax::Name>(handler.target)) place(name->slot) = Value::unset();
    return jump;
  }
  caught->rethrow();
}

Evaluator::Jump Evaluator::run(const syntax::Try& statement, const Span&) {
  if (statement.finally.empty()) return run_with_handlers(statement);
  Jump jump = Jump::none;
  const std::optional<Caught> caught = attempt([&] { jump = run_with_handlers(statement); });
  if (const Jump last = execute(statement.finally); last != Jump::none) return last;
  if (caught) caught->rethrow();
  return jump;
}

}  // namespace whygrad::dsl
