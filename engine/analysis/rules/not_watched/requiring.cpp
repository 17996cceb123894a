#include <algorithm>

#include "engine/analysis/rules/not_watched/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

bool takes_requires_grad(const edits::Source& source, const Expr* call) {
  const std::string_view name = edits::last_name(call);
  const bool is_factory =
      is_call_of(call, "tensor zeros ones full empty eye rand randn linspace logspace arange");
  return (is_factory || name.ends_with("_like")) &&
         edits::qualified_name(source, call) == fmt::format("torch.{}", name);
}

// The sources of a `backward()` that raised are a guess, which the program must bear out.
bool is_asked_for(const AnalysisContext& context, const MissingGradient& missing, const edits::Source& source,
                  std::string_view name) {
  const Trace& trace = context.trace;
  const auto reads_gradient = [&](const Expr* each) {
    return source.text(each) == fmt::format("{}.grad", name);
  };
  return trace.queries[missing.query].kind == QueryKind::named ||
         context.index.setup_holding(trace.values[missing.source].variable) != nullptr ||
         std::ranges::count(trace.gradient_reads, missing.source, &GradientRead::value) > 0 ||
         any_expression(top_level(source), reads_gradient);
}

// `x`, of `x.grad` or of `autograd.grad(y, x)`.
Code where_asked_for(const CureSite& site, const MissingGradient& missing) {
  const Trace& trace = site.trace;
  const Query& query = trace.queries[missing.query];
  Code code = site.code(query.frame);
  if (code.source == nullptr) return {};
  if (query.kind == QueryKind::named) {
    code.expression = edits::argument(code.expression, 1, "inputs");
    const auto* listed = as<syntax::Display>(code.expression);
    const std::size_t position =
        std::ranges::find(query.sources, missing.source, &Source::value) - query.sources.begin();
    if (listed != nullptr)
      code.expression = position < listed->items.size() ? listed->items[position] : nullptr;
    return listed != nullptr || query.sources.size() == 1 ? code : Code();
  }
  const auto read = std::ranges::find(trace.gradient_reads, missing.source, &GradientRead::value);
  // A `backward()` that raised leaves the reading to the text.
  const Statements readers =
      read != trace.gradient_reads.end() && site.code(read->frame).source == code.source
          ? Statements{site.code(read->frame).statement}
          : statements_after(*code.source, code.statement);
  const std::vector<const Expr*> gradients = find_expressions(readers, [&](const Expr* each) {
    return as<syntax::Attribute>(each) != nullptr && edits::last_name(each) == "grad" &&
           (read != trace.gradient_reads.end() || code.source->text(edits::receiver(each)) == missing.name);
  });
  if (gradients.empty()) return {};
  return {code.source, code.source->statement_of(gradients.front()), edits::receiver(gradients.front())};
}

// The part of the model whose parameters an optimizer is given, as in `Adam(model.head.parameters())`.
const Expr* part_given_to(const Code& optimizer) {
  const Expr* given = edits::argument(optimizer.expression, 0, "params");
  if (const auto binding = edits::sure_binding(*optimizer.source, given);
      binding && binding->source == optimizer.source)
    given = binding->value;
  return is_call_of(given, "parameters") ? edits::receiver(given) : nullptr;
}

// A parameter's name begins with the path of its module, so a test of its beginning matches nothing.
Fix mend_name_test(const CureSite& site, const Code& freeze) {
  const edits::Source& source = *freeze.source;
  const Stmt* loop = loop_around(source, freeze.statement);
  if (loop == nullptr || as<syntax::For>(loop) == nullptr ||
      !is_call_of(as<syntax::For>(loop)->iterable, "named_parameters"))
    return {};
  const auto misses_its_sources = [&](const Expr* each) {
    const auto* part =
        is_call_of(each, "startswith") ? as<syntax::StringLiteral>(edits::argument(each, 0)) : nullptr;
    return part != nullptr && std::ranges::all_of(site.finding.sources, [&](const std::string& name) {
             return !name.starts_with(part->value) && name.find("." + part->value) != std::string::npos;
           });
  };
  const std::vector<const Expr*> tests = find_expressions({loop}, misses_its_sources);
  if (tests.size() != 1) return {};
  const Expr* test = tests.front();
  const auto* negation = as<syntax::Unary>(source.parent(test));
  const bool is_negated = negation != nullptr && negation->op == syntax::UnaryOp::logical_not;
  Rewrite rewrite(source);
  rewrite.replace(is_negated ? source.parent(test) : test, is_negated ? "$0 not in $1" : "$0 in $1",
                  {edits::argument(test, 0), edits::receiver(test)});
  return restoring("match any part of the name, not only its beginning", rewrite);
}

// `head.requires_grad = True` only sets an attribute of the module.
Fix mend_flag_on_module(const CureSite& site, const edits::Source& source) {
  std::vector<FrameId> effective;
  for (const Watch& watch : site.trace.watches) effective.push_back(watch.frame);
  Rewrite rewrite(source);
  for (const Stmt* statement : source.statements()) {
    const Expr* flag = assigned_by(statement);
    const auto* assign = as<syntax::Assign>(statement);
    if (assign != nullptr && is_literal(assign->value, true) && edits::last_name(flag) == "requires_grad" &&
        as<syntax::Attribute>(edits::receiver(flag)) != nullptr &&
        running_among(site, source, {statement}, effective).empty())
      rewrite.replace(statement, "$0.requires_grad_(True)", {edits::receiver(flag)});
  }
  return restoring("call `requires_grad_`, since a module has no such flag", rewrite);
}

// Each round freezes it for another network's step, and nothing undoes that for its own.
Fix thaw_in_each_round(const CureSite& site, const AnalysisContext& context, const MissingGradient& missing) {
  const Siblings round = running_siblings(site, first_use_of(context, missing), site.finding.frame);
  if (!missing.first_step || round.source == nullptr || !is_loop(round.source->parent(round.other)) ||
      !precedes(round.one, round.other))
    return {};
  const edits::Source& source = *round.source;
  const std::vector<const Expr*> flags =
      find_expressions({round.other}, [](const Expr* each) { return is_literal(each, false); });
  if (flags.size() != 1 || as<syntax::If>(round.other) != nullptr) return {};
  std::string code = pattern_of(source, round.other);
  const std::size_t flag = code.find("False");
  if (flag == std::string::npos) return {};
  code.replace(flag, std::string_view("False").size(), "True");
  return restoring("turn `requires_grad` on again for its own step",
                   Rewrite(source).insert_before(round.one, code));
}

// All was frozen, and the optimizer says which part was to stay trainable.
Fix thaw_optimized_part(const CureSite& site, const AnalysisContext& context,
                        const MissingGradient& missing) {
  const Trace& trace = site.trace;
  const OptimizerSetup* setup = context.index.setup_holding(trace.values[missing.source].variable);
  if (setup == nullptr || missing.first_step) return {};
  const bool froze_more = std::ranges::any_of(trace.watches, [&](const Watch& watch) {
    return !watch.on && watch.frame == site.finding.frame &&
           !contains(setup->variables, trace.values[watch.value].variable);
  });
  const Code optimizer = site.code(setup->frame);
  const Expr* part = optimizer.source != nullptr ? part_given_to(optimizer) : nullptr;
  const Siblings order = running_siblings(site, site.finding.frame, setup->frame);
  if (!froze_more || part == nullptr || order.other != optimizer.statement || order.one == order.other)
    return {};
  Rewrite rewrite(*optimizer.source);
  if (precedes(order.one, order.other)) {
    rewrite.insert_before(order.other, "$0.requires_grad_(True)", {part});
  } else {
    rewrite.insert_after(order.one, "$0.requires_grad_(True)", {part});
  }
  return restoring(
      fmt::format("leave `{}` trainable, which the optimizer is given", optimizer.source->text(part)),
      rewrite);
}

}  // namespace

std::vector<Fix> require_gradient(const CureSite& site, const AnalysisContext& context,
                                  const MissingGradient& missing) {
  const FrameId use = first_use_of(context, missing);
  const std::string title = fmt::format("make `{}` require a gradient", missing.name);
  for (const Code& made : code_stack(site, site.finding.frame)) {
    const edits::Source& source = *made.source;
    const std::vector<edits::Binding> bindings = edits::bindings_in(source, made.statement);
    const auto own = std::ranges::find(bindings, made.expression, &edits::Binding::value);
    const Expr* target = own != bindings.end() && made.expression != nullptr ? own->target : nullptr;
    if (target == nullptr ||
        (made.statement != site.code().statement &&
         !is_bound_to(site.trace, missing.source, source.text(target))) ||
        !is_asked_for(context, missing, source, source.text(target)))
      continue;
    const auto* flag = edits::keyword_argument(made.expression, "requires_grad");
    if (flag != nullptr && !is_literal(flag->value, false)) return {};
    if (is_call_of(made.expression, "Parameter")) {
      return {restoring(title, Rewrite(source).remove_item(
                                   made.expression, edits::argument(made.expression, 1, "requires_grad")))};
    }
    // Other code that reads it meanwhile, such as NumPy, may refuse a tensor that requires a gradient.
    const Siblings order = running_siblings(site, site.finding.frame, use);
    const bool is_read_meanwhile =
        order.one == made.statement && order.other != order.one &&
        touches(edits::uses_between(source, order.one, order.other).reads, edits::dotted_name(target));
    if (is_read_meanwhile && !is_variable(site.trace, missing.source)) break;
    if (flag != nullptr || takes_requires_grad(source, made.expression))
      return {restoring(title, Rewrite(source).set_keyword(made.expression, "requires_grad", "True"))};
    if (is_variable(site.trace, missing.source)) return {};
    if (as<syntax::Call>(made.expression) != nullptr)
      return {restoring(title,
                        Rewrite(source).replace(made.expression, "$0.requires_grad_()", {made.expression}))};
    break;
  }
  // Otherwise just before its first use, under the name by which its gradient is asked for.
  const Code asked = where_asked_for(site, missing);
  const Code user = asked.expression != nullptr ? code_beside(site, use, asked) : Code();
  if (user.source == nullptr || is_variable(site.trace, missing.source) ||
      !edits::is_safe_to_repeat(asked.expression) ||
      overlap(edits::uses_between(*user.source, user.statement, asked.statement).binds,
              edits::uses_of(*user.source, asked.expression).reads))
    return {};
  return {restoring(
      fmt::format("make `{}` require a gradient", user.source->text(asked.expression)),
      Rewrite(*user.source).insert_before(user.statement, "$0.requires_grad_()", {asked.expression}))};
}

std::vector<Fix> thaw_what_should_train(const CureSite& site, const AnalysisContext& context,
                                        const MissingGradient& missing) {
  const Code freeze = site.code();
  if (freeze.source == nullptr) return {};
  // Each finds where the program says that it should train. Without one, it is frozen on purpose.
  for (const Fix& fix :
       {mend_name_test(site, freeze), mend_flag_on_module(site, *freeze.source),
        thaw_in_each_round(site, context, missing), thaw_optimized_part(site, context, missing)}) {
    if (!fix.edits.empty()) return {fix};
  }
  return {};
}

}  // namespace whygrad::analysis::cures
