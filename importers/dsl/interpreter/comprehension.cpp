#include <algorithm>

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

// Gives a comprehension's elements one at a time; for a dict, as pairs.
class Elements {
 public:
  Elements(Execution& execution, const syntax::Expr& expr, Evaluator body, Stream outermost)
      : execution_(execution),
        syntax_(std::get<syntax::Comprehension>(expr.node)),
        body_(std::move(body)),
        loop_{&expr.span, body_.loop_name(*syntax_.clauses.front().target)},
        open_{std::move(outermost)} {}

  Value operator()() {
    const trace::Span& consumer = execution_.site();
    const LazyScope pass(execution_, loop_);
    Value element = advance() ? current_element() : Value::unset();
    execution_.move_to(consumer);
    return element;
  }

 private:
  // To the next setting of the loop variables that passes every condition.
  bool advance() {
    while (!open_.empty()) {
      const syntax::ForClause& clause = syntax_.clauses[open_.size() - 1];
      execution_.move_to(clause.iterable->span);
      const Value item = open_.back()();
      if (!item.is_set()) {
        open_.pop_back();
        continue;
      }
      body_.assign(*clause.target, item);
      const auto holds = [&](const syntax::Expr* condition) { return body_.holds(*condition); };
      if (!std::all_of(clause.conditions.begin(), clause.conditions.end(), holds)) continue;
      if (open_.size() == syntax_.clauses.size()) return true;
      open_.push_back(body_.items_of(*syntax_.clauses[open_.size()].iterable));
    }
    return false;
  }

  Value current_element() {
    if (syntax_.key == nullptr) return body_.evaluate(*syntax_.element);
    return make_tuple({body_.evaluate(*syntax_.key), body_.evaluate(*syntax_.element)});
  }

  Execution& execution_;
  const syntax::Comprehension& syntax_;
  Evaluator body_;
  Loop loop_;
  std::vector<Stream> open_;  // one for each `for` clause that has begun
};

}  // namespace

Value Evaluator::value_of(const syntax::Comprehension& comprehension, const Expr& expr) {
  Stream outermost = items_of(*comprehension.clauses.front().iterable);
  Evaluator body(module_, comprehension.layout, {}, capture(comprehension.layout));
  Value generator =
      make<Iterator>("types.generator", Elements(execution_, expr, std::move(body), std::move(outermost)));
  if (comprehension.kind == syntax::Collection::generator) return generator;

  execution_.move_to(expr.span);
  if (comprehension.kind == syntax::Collection::list) return Value(collect(generator));
  Value result = make<Dict>(comprehension.kind == syntax::Collection::set ? Kind::set : Kind::dict);
  dict_of(result).update(generator);
  return result;
}

}  // namespace whygrad::dsl
