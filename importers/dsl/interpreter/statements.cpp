#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/provocation.hpp"

namespace whygrad::dsl {

Evaluator::Jump Evaluator::execute(const syntax::Block& block) {
  execution_.check_stack();
  for (const syntax::Stmt* statement : block) {
    execution_.move_to(statement->span);
    execution_.step();
    const Jump jump =
        std::visit([&](const auto& node) { return run(node, statement->span); }, statement->node);
    if (jump != Jump::none) return jump;
  }
  return Jump::none;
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
  if (statement.exception == nullptr) {
    if (module_.handled == nullptr) throw Error("RuntimeError", "there is no exception to raise again");
    throw Error(*module_.handled);
  }
  Value raised = evaluate(*statement.exception);
  execution_.move_to(span);
  if (is_instance(raised, "type")) raised = call(raised, {});
  const auto* exception = raised.as<Exception>();
  if (exception == nullptr) throw Error("TypeError", "exceptions must derive from BaseException");
  Error error = exception->error;
  if (error.provocation == Provocation::other) error.provocation = met_before_raise_;
  if (error.provocation == Provocation::other) error.provocation = provocation_named_in(error.what());
  throw std::move(error);
}

Evaluator::Jump Evaluator::run(const syntax::Assert& statement, const Span& span) {
  Provocation met = Provocation::other;
  if (check_holds(*statement.condition, met)) return Jump::none;
  const std::string message =
      statement.message != nullptr ? str(evaluate(*statement.message)) : "the assertion does not hold";
  execution_.move_to(span);
  throw Error("AssertionError", message)
      .provoked_by(met != Provocation::other ? met : provocation_named_in(message));
}

Evaluator::Jump Evaluator::run(const syntax::With& statement, const Span&) {
  const Value manager = evaluate(*statement.manager);
  execution_.move_to(statement.manager->span);
  if (manager.object() == nullptr) {
    throw error("TypeError", "'{}' object does not support the context manager protocol", type_name(manager));
  }
  Jump jump = Jump::none;
  manager.object()->manage([&](const Value& entered) {
    if (statement.target != nullptr) assign(*statement.target, entered);
    jump = execute(statement.body);
  });
  return jump;
}

// Where the exception that was just caught arose. The run then counts as free of faults again.
trace::FrameId Evaluator::take_fault() {
  const trace::FrameId fault = std::exchange(execution_.fault, trace::FrameId::none);
  return fault != trace::FrameId::none || execution_.context.rehearsing() ? fault : execution_.frame();
}

Evaluator::Jump Evaluator::run_with_handlers(const syntax::Try& statement) {
  try {
    if (const Jump jump = execute(statement.body); jump != Jump::none) return jump;
  } catch (const tensor::Refusal&) {
    throw;
  } catch (const Error& caught) {
    const trace::FrameId fault = take_fault();
    const Value exception = make_exception(caught);
    for (const syntax::Handler& handler : statement.handlers) {
      if (handler.type != nullptr && !is_instance_of(exception, evaluate(*handler.type))) continue;
      if (handler.target != nullptr) assign(*handler.target, exception);
      const autodiff::Guard<const Error*> handling(module_.handled, &caught);
      return execute(handler.body);
    }
    execution_.fault = fault;
    throw;
  }
  return execute(statement.otherwise);
}

Evaluator::Jump Evaluator::run(const syntax::Try& statement, const Span&) {
  if (statement.finally.empty()) return run_with_handlers(statement);
  Jump jump = Jump::none;
  try {
    jump = run_with_handlers(statement);
  } catch (const tensor::Refusal&) {
    throw;
  } catch (const Error&) {
    const trace::FrameId fault = take_fault();
    if (const Jump last = execute(statement.finally); last != Jump::none) return last;
    execution_.fault = fault;
    throw;
  }
  const Jump last = execute(statement.finally);
  return last != Jump::none ? last : jump;
}

}  // namespace whygrad::dsl
