#include "engine/analysis/cures/updates/training_loop.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::analysis::cures {

Code method_call(const CureSite& site, FrameId frame, std::string_view method) {
  Code code = site.code(frame);
  code.expression = bare_call(code.statement);
  return is_call_of(code.expression, method) && edits::receiver(code.expression) != nullptr ? code : Code();
}

StepCall step_call(const CureSite& site, FrameId frame) {
  const Code code = method_call(site, frame, "step");
  const Expr* object = edits::receiver(code.expression);
  if (object == nullptr || !edits::is_safe_to_repeat(object)) return {};
  const Expr* stepped = edits::argument(code.expression, 0, "optimizer");
  if (stepped == nullptr) return {code, object};
  // The argument of an optimizer's own step is a closure, which clears and differentiates by itself.
  const bool is_scalers =
      find_call(statements_beside(*code.source, code.statement), object, "update") != nullptr;
  return is_scalers && edits::is_safe_to_repeat(stepped) ? StepCall{code, stepped, object} : StepCall();
}

const Stmt* end_of(const StepCall& step) {
  const Stmt* update =
      find_call(statements_after(*step.code.source, step.code.statement), step.scaler, "update");
  return update != nullptr ? update : step.code.statement;
}

const Stmt* find_call(const Statements& statements, const Expr* object, std::string_view method) {
  const std::string name = edits::dotted_name(object);
  const auto found = std::ranges::find_if(statements, [&](const Stmt* statement) {
    const Expr* call = bare_call(statement);
    return !name.empty() && is_call_of(call, method) && edits::dotted_name(edits::receiver(call)) == name;
  });
  return found != statements.end() ? *found : nullptr;
}

const Stmt* find_uncalled(const Statements& statements, std::string_view object, std::string_view method) {
  const auto found = std::ranges::find_if(statements, [&](const Stmt* statement) {
    const auto* evaluate = as<syntax::Evaluate>(statement);
    const auto* attribute = evaluate != nullptr ? as<syntax::Attribute>(evaluate->value) : nullptr;
    return attribute != nullptr && attribute->name == method &&
           (object.empty() || edits::dotted_name(attribute->object) == object);
  });
  return found != statements.end() ? *found : nullptr;
}

bool holds_call_of(const Stmt* statement, std::string_view method) {
  return any_expression({statement}, [&](const Expr* expression) { return is_call_of(expression, method); });
}

Fix complete_call(const edits::Source& source, const Stmt* uncalled, std::string change) {
  const Expr* method = as<syntax::Evaluate>(uncalled)->value;
  return changing_updates(fmt::format("call `{}`, whose brackets are missing", source.text(method)),
                          std::move(change), Rewrite(source).replace(method, "$0()", {method}));
}

}  // namespace whygrad::analysis::cures
