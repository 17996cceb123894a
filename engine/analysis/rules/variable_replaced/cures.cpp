#include "engine/analysis/rules/variable_replaced/cures.hpp"

#include <algorithm>

#include "engine/analysis/cures/tapes/leaves.hpp"

namespace whygrad::analysis::cures {
namespace {

// The assignment that gave the tensor its name: the variable's, if there was one.
Code naming_assignment(const CureSite& site, const AnalysisContext& context, const Replacement& replacement) {
  const Trace& trace = site.trace;
  std::vector<Code> candidates = code_stack(site, replacement.frame);
  std::set<std::string> names;
  for (const Binding& binding : trace.bindings) {
    if (binding.value == replacement.tensor) candidates.push_back(site.code(binding.frame));
    if (replacement.variable != ValueId::none &&
        context.index.first_version(binding.value) == context.index.first_version(replacement.variable))
      names.insert(trace.text(binding.name));
  }
  std::erase_if(candidates, [](const Code& code) { return assigned_by(code.statement) == nullptr; });
  if (replacement.variable == ValueId::none) return candidates.empty() ? Code() : candidates.front();

  names.insert(context.index.name(replacement.variable));
  const auto rebinds = [&](const Code& code) {
    const Uses uses = uses_of(*code.source, code.statement);
    return overlap(written(uses), names) || overlap(written(uses), uses.reads);
  };
  // `updated = w - step`, and then `w = updated`
  if (!candidates.empty()) {
    const Code first = candidates.front();
    for (const Stmt* later : statements_after(*first.source, first.statement)) {
      if (as<syntax::Assign>(later) != nullptr && names.contains(edits::dotted_name(assigned_by(later))) &&
          overlap(uses_of(*first.source, later).reads, uses_of(*first.source, first.statement).binds))
        candidates.push_back({first.source, later});
    }
  }
  const auto found = std::ranges::find_if(candidates, rebinds);
  return found != candidates.end() ? *found : Code();
}

// `w = torch.randn(3, requires_grad=True)`, and then `w = w.to(device)`
Fix make_leaf_later(const Code& made, const Code& rebinding) {
  const auto* first = as<syntax::Assign>(made.statement);
  const auto* second = as<syntax::Assign>(rebinding.statement);
  if (first == nullptr || second == nullptr || made.source != rebinding.source ||
      leaf_made_in(first->value) != first->value ||
      &made.source->block_of(made.statement) != &made.source->block_of(rebinding.statement))
    return {};
  Rewrite rewrite(*made.source);
  if (is_call_of(first->value, "Parameter")) {
    const Expr* wrapper = as<syntax::Call>(first->value)->callee;
    rewrite.replace(first->value, "$0", {edits::argument(first->value, 0, "data")})
        .replace(second->value, "$0($1)", {wrapper, second->value});
  } else {
    const auto* flag = edits::keyword_argument(first->value, "requires_grad");
    flag != nullptr ? rewrite.remove_item(first->value, flag->value)
                    : rewrite.replace(first->value, "$0", {edits::receiver(first->value)});
    rewrite.replace(second->value, "$0.requires_grad_()", {second->value});
  }
  return restoring("require the gradient last, on the finished value", rewrite);
}

Fix retain_gradient(const Trace& trace, const Code& code, ValueId tensor) {
  const edits::Source& source = *code.source;
  const std::vector<const Expr*> targets = edits::expressions_in(assigned_by(code.statement));
  const auto own = std::ranges::find_if(
      targets, [&](const Expr* each) { return is_bound_to(trace, tensor, source.text(each)); });
  if (own == targets.end()) return {};
  const Expr* target = *own;
  // A method that also serves evaluation would raise there.
  const bool may_lack_gradient =
      source.function_of(code.statement) != nullptr && as<syntax::Attribute>(target) != nullptr;
  const std::string_view pattern =
      may_lack_gradient ? "if $0.requires_grad:\n    $0.retain_grad()" : "$0.retain_grad()";
  return restoring(fmt::format("keep the gradient of `{}`", source.text(target)),
                   Rewrite(source).insert_after(code.statement, pattern, {target}));
}

bool steps_along_gradient(const edits::Source& source, const Stmt* statement, const Expr* tensor) {
  const std::string name(source.text(tensor));
  const Expr* target = assigned_by(statement);
  const auto* assign = as<syntax::Assign>(statement);
  const bool steps_each = assign != nullptr && as<syntax::Comprehension>(assign->value) != nullptr &&
                          touches(uses_of(source, statement).reads, name);
  const auto is_gradient = [&](const Expr* each) {
    return source.text(each) == name + ".grad" || (steps_each && edits::last_name(each) == "grad");
  };
  return target != nullptr && (source.text(target) == name || source.text(target) == name + ".data") &&
         any_expression({statement}, is_gradient);
}

// Then it must be a leaf, and not only show a gradient.
bool is_stepped(const Code& code) {
  return std::ranges::any_of(code.source->statements(), [&](const Stmt* statement) {
    return steps_along_gradient(*code.source, statement, assigned_by(code.statement));
  });
}

}  // namespace

std::vector<Fix> keep_the_variable(const CureSite& site, const AnalysisContext& context,
                                   const MissingGradient& missing) {
  const Trace& trace = site.trace;
  const Replacement& replacement = missing.replacement;
  if (replacement.as_argument) return {};
  std::vector<Fix> fixes = make_leaf_last(site.code(replacement.frame));
  const Code code = naming_assignment(site, context, replacement);
  if (!fixes.empty() || code.source == nullptr) return fixes;
  if (replacement.variable == ValueId::none &&
      steps_along_gradient(*code.source, code.statement, assigned_by(code.statement)))
    return update_in_place(site, code);
  if (replacement.variable == ValueId::none)
    return is_stepped(code) ? fixes : std::vector{retain_gradient(trace, code, replacement.tensor)};

  const Value& variable = trace.values[replacement.variable];
  const Value& tensor = trace.values[replacement.tensor];
  const bool is_update = !trace.queries.empty() && tensor.producer >= trace.queries[QueryId{}].moment;
  if (!is_update && is_ambient(trace, trace.queries[missing.query].tape)) {
    const Fix leaf = make_leaf_later(site.code(creation_frame(trace, replacement.variable)), code);
    return {!leaf.edits.empty() || is_stepped(code) ? leaf
                                                    : retain_gradient(trace, code, replacement.tensor)};
  }
  // What a tape records is a part of the model, which an assignment would apply to the weights in every step.
  const bool is_forward =
      !is_update && made_under_the_tape(trace, trace.queries[missing.query], replacement.tensor);
  if (is_forward || variable.shape != tensor.shape || variable.dtype != tensor.dtype) return {};
  return update_in_place(site, code);
}

}  // namespace whygrad::analysis::cures
