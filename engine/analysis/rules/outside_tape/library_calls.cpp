// Calls that turn gradients off by themselves, unless they are told otherwise.
#include <algorithm>

#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::cures {

std::vector<Fix> create_graph(const CureSite& site) {
  const Code code = site.code();
  if (!is_call_of(code.expression, "grad backward jacobian hessian vjp jvp vhp hvp")) return {};
  Rewrite rewrite(*code.source);
  const auto* retain = edits::keyword_argument(code.expression, "retain_graph");
  const bool is_set = edits::keyword_argument(code.expression, "create_graph") != nullptr;
  if (is_set && !is_literal(edits::keyword_argument(code.expression, "create_graph")->value, false))
    return {};
  // A graph that is created is also retained.
  if (retain != nullptr && !is_set) {
    rewrite.replace_text(retain->extent, "create_graph=True");
  } else {
    rewrite.set_keyword(code.expression, "create_graph", "True");
    if (retain != nullptr && is_literal(retain->value, false)) rewrite.replace(retain->value, "True");
  }
  return {restoring("pass `create_graph=True`", rewrite)};
}

std::vector<Fix> draw_with_gradient(const CureSite& site) {
  const Code code = site.code();
  if (!is_call_of(code.expression, "sample")) return {};
  const edits::Source& source = *code.source;
  // A score-function estimator needs its sample to be a constant.
  const Stmt* scope = source.function_of(code.statement);
  const auto scores = [](const Expr* each) { return is_call_of(each, "log_prob"); };
  const Expr* target = assigned_by(code.statement);
  const bool is_scored =
      target != nullptr &&
      std::ranges::any_of(find_expressions(scope != nullptr ? Statements{scope} : top_level(source), scores),
                          [&](const Expr* call) {
                            return edits::argument(call, 0) != nullptr &&
                                   source.text(edits::argument(call, 0)) == source.text(target);
                          });
  if (is_scored) return {};
  const Expr* callee = as<syntax::Call>(code.expression)->callee;
  const Rewrite rewrite = Rewrite(source).replace(callee, "$0.rsample", {edits::receiver(callee)});
  const std::string title = "draw with `rsample`";
  return {restoring(title, rewrite),
          changing_values(title, "other numbers are drawn from the same distribution", rewrite)};
}

std::vector<Fix> checkpoint_without_reentry(const CureSite& site) {
  const std::string title = "pass `use_reentrant=False`";
  const std::vector<Code> stack = code_stack(site, site.finding.frame);
  for (const Code& code : stack) {
    if (is_call_of(code.expression, "checkpoint checkpoint_sequential"))
      return {restoring(title, Rewrite(*code.source).set_keyword(code.expression, "use_reentrant", "False"))};
  }
  if (stack.empty()) return {};
  // A library makes the call, with options that the program gave it.
  const edits::Source& source = *stack.back().source;
  std::vector<const Expr*> settings;
  for (const Expr* each : find_expressions(top_level(source), [](const Expr*) { return true; })) {
    if (const auto* keyword = edits::keyword_argument(each, "use_reentrant"))
      settings.push_back(keyword->value);
    const auto* options = as<syntax::DictDisplay>(each);
    for (const syntax::DictEntry& entry :
         options != nullptr ? options->entries : std::vector<syntax::DictEntry>()) {
      const auto* key = as<syntax::StringLiteral>(entry.key);
      if (key != nullptr && key->value == "use_reentrant") settings.push_back(entry.value);
    }
  }
  if (settings.size() != 1 || !is_literal(settings.front(), true)) return {};
  return {restoring(title, Rewrite(source).replace(settings.front(), "False"))};
}

}  // namespace whygrad::analysis::cures
