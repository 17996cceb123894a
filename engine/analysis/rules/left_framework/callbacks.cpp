#include "engine/analysis/rules/left_framework/callbacks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/ops/counterparts.hpp"

namespace whygrad::analysis::cures {
namespace {

bool call_counterpart(ChangeSet& changes, const CutCode& code, Place call, const HostFunction& function,
                      const Operands& inputs) {
  if (inputs.size() > function.positional) return false;
  std::vector<HostArgument> arguments(function.parameters.size());
  for (std::size_t at = 0; at < inputs.size(); ++at) arguments[at].code = fmt::format("${}", at);
  const auto pattern = counterpart_code(function, code.library, arguments);
  if (pattern) changes.replace(call, *pattern, inputs);
  return pattern.has_value();
}

std::vector<Place> inline_lambda(ChangeSet& changes, Place call, const Expr* lambda, const Operands& inputs) {
  const std::vector<syntax::Parameter>& parameters = as<syntax::Function>(lambda)->parameters;
  std::vector<Place> reads;
  for (const Expr* part : edits::expressions_in(lambda)) {
    const auto parameter = std::ranges::find(parameters, edits::dotted_name(part), &syntax::Parameter::name);
    if (parameter == parameters.end()) continue;
    reads.push_back(call.at(part));
    changes.rename(reads.back(), "$0", {inputs[parameter - parameters.begin()]});
  }
  changes.replace_by(call, edits::operands(lambda).back());
  return reads;
}

}  // namespace

std::optional<std::vector<Place>> call_directly(ChangeSet& changes, const CutCode& code, Place call) {
  const Expr* callee = edits::argument(call.expression, 0, "func");
  const Expr* list = edits::argument(call.expression, 1, "inp");
  if (callee == nullptr || as<syntax::Display>(list) == nullptr) return std::nullopt;
  Operands inputs = edits::operands(list);
  std::vector<Place> reads;
  if (const HostFunction* known = host_function(call.at(callee).qualified_name()))
    return call_counterpart(changes, code, call, *known, inputs) ? std::optional(reads) : std::nullopt;
  if (const auto* lambda = as<syntax::Function>(callee)) {
    if (lambda->parameters.size() != inputs.size()) return std::nullopt;
    return inline_lambda(changes, call, callee, inputs);
  }

  // Any other caller passes it arrays.
  const edits::Definition function = edits::definition_of(*call.source, callee);
  const auto* defined = edits::defined_by<syntax::Function>(function.statement);
  if (defined == nullptr || !edits::calls_of(*call.source, function).empty()) return std::nullopt;
  std::string holes;
  std::size_t passed = 0;
  for (const syntax::Parameter& parameter : defined->parameters) {
    if (parameter.name == "self" || passed == inputs.size()) continue;
    holes += fmt::format("{}${}", holes.empty() ? "" : ", ", ++passed);
    const edits::Binding binding{
        .source = function.source, .statement = function.statement, .parameter = &parameter};
    for (const Place read : edits::reads_of(*function.source, binding)) reads.push_back(read);
  }
  inputs.insert(inputs.begin(), callee);
  changes.replace(call, fmt::format("$0({})", holes), inputs);
  return reads;
}

}  // namespace whygrad::analysis::cures
