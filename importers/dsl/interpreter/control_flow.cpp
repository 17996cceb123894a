#include "importers/dsl/interpreter/counted_loops.hpp"
#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/interpreter/housekeeping.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/provocation.hpp"

namespace whygrad::dsl {
namespace {

bool ends_in_raise(const syntax::Block& block) {
  return !block.empty() && std::holds_alternative<syntax::Raise>(block.back()->node);
}

}  // namespace

bool Evaluator::holds(const Expr& condition) {
  const Value value = evaluate(condition);
  execution_.move_to(condition.span);
  return truth(value);
}

bool Evaluator::check_holds(const Expr& condition, Provocation& met) {
  const autodiff::Guard<Provocation*> checking(module_.met_by_check, &met);
  return holds(condition);
}

Stream Evaluator::items_of(const Expr& iterable) {
  const Value value = evaluate(iterable);
  execution_.move_to(iterable.span);
  return iterate(value);
}

trace::Symbol Evaluator::loop_name(const Expr& target) {
  if (const auto* name = syntax::as<syntax::Name>(&target); name != nullptr && name->id != "_") {
    return module_.symbol(target, name->id);
  }
  const auto* several = syntax::as<syntax::Display>(&target);
  return several != nullptr && !several->items.empty() ? loop_name(*several->items.front())
                                                       : execution_.trace.intern("for");
}

Evaluator::Jump Evaluator::run(const syntax::If& statement, const Span&) {
  if (is_housekeeping(statement, [this](const syntax::Expr& name) { return evaluate(name); }))
    return Jump::none;
  if (!ends_in_raise(statement.body) && !ends_in_raise(statement.otherwise))
    return execute(holds(*statement.condition) ? statement.body : statement.otherwise);
  Provocation met = Provocation::other;
  const syntax::Block& branch = check_holds(*statement.condition, met) ? statement.body : statement.otherwise;
  const autodiff::Guard<Provocation> raising(met_before_raise_,
                                             ends_in_raise(branch) ? met : Provocation::other);
  return execute(branch);
}

Evaluator::Jump Evaluator::run(const syntax::For& statement, const Span& span) {
  const Stream next = items_of(*statement.iterable);
  Loop loop{&span, loop_name(*statement.target)};
  while (true) {
    const LazyScope pass(execution_, loop);
    execution_.move_to(statement.iterable->span);
    const Value item = next();
    if (!item.is_set()) break;
    if (execution_.context.cuts_short(loop.state)) return Jump::none;
    assign(*statement.target, item);
    const Jump jump = execute(statement.body);
    if (jump == Jump::break_loop) return Jump::none;
    if (jump == Jump::return_value) return jump;
  }
  return execute(statement.otherwise);
}

Evaluator::Jump Evaluator::run(const syntax::While& statement, const Span& span) {
  Loop loop{&span, execution_.trace.intern("while")};
  while (true) {
    const LazyScope pass(execution_, loop);
    execution_.move_to(span);
    execution_.step();
    if (!holds(*statement.condition)) break;
    // A generator's loop lasts as long as the one that draws from it.
    if (loop.passes == 1)
      loop.state.is_open_ended = generator_ == nullptr && !compares_a_counter(*this, *statement.condition);
    const Jump jump = execute(statement.body);
    if (jump == Jump::break_loop) return Jump::none;
    if (jump == Jump::return_value) return jump;
  }
  return execute(statement.otherwise);
}

}  // namespace whygrad::dsl
