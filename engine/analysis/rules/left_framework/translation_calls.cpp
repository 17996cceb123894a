// The calls on a detour, and their arguments.
#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/rules/left_framework/translation.hpp"

namespace whygrad::analysis::cures {
namespace {

// `tf.reduce_mean`, of a pattern that is one call of it.
std::string function_in(const std::string& pattern) {
  const std::size_t open = pattern.find('(');
  if (open == std::string::npos || open != pattern.rfind('(') || pattern.find_first_of(" 0") < open)
    return {};
  return pattern.starts_with("$tensorflow.") ? "tf" + pattern.substr(11, open - 11)
                                             : pattern.substr(1, open - 1);
}

// `$0.mean(dim=$1)`, of `$torch.mean($0, dim=$1)`.
std::string as_method(const std::string& pattern, std::string_view module) {
  const std::size_t name = module.size() + 2;
  const std::size_t open = pattern.find("($0");
  if (open == std::string::npos || open < name || pattern.find_first_of(".(", name) != open) return pattern;
  const std::size_t rest = open + (pattern[open + 3] == ',' ? 5 : 3);
  return fmt::format("$0.{}({}", pattern.substr(name, open - name), pattern.substr(rest));
}

}  // namespace

bool Translation::translate_call(Place call) {
  const std::string_view name = edits::last_name(call.expression);
  const Place receiver = call.at(edits::receiver(call.expression));
  const bool is_method = receiver && held(receiver) != nullptr && held(receiver)->lists == 0;
  if (is_builtin_call(call, "max min") && as<syntax::Call>(call.expression)->arguments.size() == 2)
    return translate_function(call, host_function(fmt::format("{}imum", name)), nullptr);
  if (is_builtin_call(call, "round")) return translate_function(call, host_function(name), nullptr);
  if (facts_.exits.contains(call) && method_receiver(call, "predict predict_on_batch") != nullptr) {
    changes_.replace(call, "$0($1)", {receiver.expression, edits::argument(call.expression, 0, "x")});
    replaced_[fmt::format("{}.{}(x)", receiver.text(), name)] = fmt::format("{}(x)", receiver.text());
    return true;
  }
  if (!is_method && !is_host_call(call)) return true;

  const Cast cast = cast_at(call);
  if (cast || is_one_of(name, "array asarray ascontiguousarray asanyarray")) {
    const Place data = call.at(first_operand(call));
    if (!data) return false;
    changes_.replace_by(call, data.expression);
    if (cast.is_to_whole_numbers()) changes_.wrap(call, with_dtype(code(call), code(call).cast, cast.dtype));
    return !holds_list(data) || stack(data, true);
  }
  if (is_method && is_one_of(name, code(call).array_members)) return true;
  return translate_function(call, host_function_at(call), is_method ? receiver.expression : nullptr);
}

bool Translation::translate_function(Place call, const HostFunction* function, const Expr* receiver) {
  if (function == nullptr) return false;
  const CutCode& library = code(call);
  Operands operands;
  std::vector<HostArgument> arguments(function->parameters.size());
  const auto pass = [&](std::size_t parameter, const Expr* value) {
    if (as<syntax::NoneLiteral>(value) != nullptr) return true;
    arguments[parameter] = {fmt::format("${}", operands.size()), is_plain_number(call.at(value))};
    operands.push_back(value);
    return as<syntax::Starred>(value) == nullptr &&
           prepare_argument(call, *function, parameter, call.at(value));
  };

  const syntax::Call none;
  const syntax::Call& given =
      as<syntax::Call>(call.expression) != nullptr ? *as<syntax::Call>(call.expression) : none;
  Operands positional(given.arguments.begin(), given.arguments.end());
  if (receiver != nullptr) positional.insert(positional.begin(), receiver);
  // `x.reshape(-1, 3)`
  const bool is_spread =
      receiver != nullptr && is_one_of(function->name, "reshape transpose") &&
      (positional.size() > 2 || (positional.size() == 2 && is_plain_number(call.at(positional[1]))));
  if (!is_spread && positional.size() > function->positional) return false;
  for (std::size_t at = 0; at < (is_spread ? 1 : positional.size()); ++at) {
    if (!pass(at, positional[at])) return false;
  }
  if (is_spread) {
    std::vector<std::string> holes;
    for (std::size_t at = 1; at < positional.size(); ++at) holes.push_back(fmt::format("${}", at));
    operands = positional;
    arguments[1].code = fmt::format("[{}]", fmt::join(holes, ", "));
  }
  for (const syntax::KeywordArgument& keyword : given.keywords) {
    const auto parameter = function->parameter_named(keyword.name);
    if (keyword.name != "dtype" && (!parameter || !pass(*parameter, keyword.value))) return false;
  }

  const auto pattern = counterpart_code(*function, library.library, arguments);
  if (!pattern) return false;
  changes_.replace(
      call, receiver != nullptr && library.has_methods ? as_method(*pattern, library.module) : *pattern,
      operands);
  if (receiver == nullptr) replaced_[std::string(call.at(given.callee).text())] = function_in(*pattern);
  return true;
}

bool Translation::prepare_argument(Place call, const HostFunction& function, std::size_t parameter,
                                   Place argument) {
  if (function.takes_arrays(parameter)) return !holds_list(argument) || prepare_items(argument);
  if (!function.takes_array(parameter)) return true;
  if (holds_list(argument) && held(argument) == nullptr && host_kind_of(argument) == HostKind::listed) {
    make_tensor(argument);
    return true;
  }
  if (holds_list(argument)) return stack(argument, function.name == "average");
  if (!code(call).adopts_arrays || is_one_of(function.name, "dot matmul outer einsum linalg.solve"))
    convert_array(argument);
  return true;
}

void Translation::convert_array(Place operand) {
  if (held(operand) != nullptr || host_kind_of(operand) != HostKind::array) return;
  const CutCode& library = code(operand);
  const auto has_the_dtype = [&](Place origin) {
    return origin.text().find(facts_.dtype) != std::string_view::npos;
  };
  if (library.adopts_arrays && std::ranges::any_of(origins_of(operand), has_the_dtype)) return;
  make_tensor(operand);
}

void Translation::make_tensor(Place operand) {
  const CutCode& library = code(operand);
  const Place tensor = facts_.tensor;
  const bool is_in_sight =
      tensor && tensor.source == operand.source && !edits::dotted_name(tensor.expression).empty() &&
      tensor.source->scope_of(tensor.statement()) == tensor.source->scope_of(operand.statement());
  if (is_in_sight && !library.from_array_like.empty()) {
    wrap(operand, std::string(library.from_array_like), {tensor.expression});
  } else {
    wrap(operand, with_dtype(library, library.from_array, facts_.dtype));
  }
}

// Unless it is needed as a tensor, a library that packs lists takes it as it is.
bool Translation::stack(Place list, bool is_needed) {
  const CutCode& library = code(list);
  if (library.packs_lists && !is_needed) return true;
  // A constructor reads a tensor of one element as a number.
  const auto exit = facts_.exits.find(list.parent() ? list.parent() : list);
  const bool flattens = exit != facts_.exits.end() && exit->second.rank == 1 && library.has_methods;
  const auto pattern =
      counterpart_code(*host_function(flattens ? "concatenate" : "stack"), library.library, {{"$0"}, {}});
  if (!pattern || !prepare_items(list)) return false;
  wrap(list, *pattern);
  return true;
}

// Makes each item a tensor.
bool Translation::prepare_items(Place list) {
  const CutCode& library = code(list);
  if (library.packs_lists || !prepared_.insert(list).second) return true;
  const auto is_written_out = [](Place value) {
    return as<syntax::Display>(value.expression) != nullptr ||
           as<syntax::Comprehension>(value.expression) != nullptr;
  };
  if (!is_written_out(list)) {
    const std::vector<Place> origins = origins_of(list);
    if (origins.size() == 1 && is_written_out(origins[0]) && !edits::operands(origins[0].expression).empty())
      return prepare_items(origins[0]);
    return held(list) == nullptr || held(list)->lists == 1;
  }
  const auto* loop = as<syntax::Comprehension>(list.expression);
  for (const Expr* part : loop != nullptr ? Operands{loop->element} : edits::operands(list.expression)) {
    const Place item = list.at(part);
    if (is_plain_number(item) || (held(item) == nullptr && host_kind_of(item) == HostKind::listed)) {
      make_tensor(item);
    } else if (!holds_list(item)) {
      convert_array(item);
    } else if (!stack(item, true)) {
      return false;
    }
  }
  return true;
}

}  // namespace whygrad::analysis::cures
