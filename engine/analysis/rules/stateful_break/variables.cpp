#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/ops/counterparts.hpp"
#include "engine/analysis/rules/stateful_break/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// A statement that writes into a variable.
struct Write {
  const Stmt* statement = nullptr;
  Place variable;
  const Expr* value = nullptr;
  std::string_view sign;  // of `assign_add` and `assign_sub`

  std::string new_value() const { return sign.empty() ? "$1" : fmt::format("$0 {} $1", sign); }
  Operands operands() const { return {variable.expression, value}; }
};

std::optional<Write> write_in(const edits::Source& source, const Stmt* statement) {
  Write write{.statement = statement};
  const Expr* written = nullptr;
  if (const auto* evaluated = as<syntax::Evaluate>(statement)) {
    const Place call{&source, evaluated->value};
    const std::string_view method = edits::last_name(call.expression);
    written = method_receiver(call, "assign assign_add assign_sub copy_ add_ sub_");
    if (written == nullptr || as<syntax::Call>(call.expression)->arguments.size() != 1 ||
        !as<syntax::Call>(call.expression)->keywords.empty())
      return std::nullopt;
    write.value = edits::argument(call.expression, 0);
    write.sign = is_one_of(method, "assign_add add_") ? "+" : is_one_of(method, "assign_sub sub_") ? "-" : "";
  } else if (const auto* assign = as<syntax::Assign>(statement);
             assign != nullptr && edits::last_name(assign->targets[0]) == "data") {
    written = assign->targets[0];
    write.value = assign->value;
  } else if (const auto* update = as<syntax::AugmentedAssign>(statement);
             update != nullptr && edits::last_name(update->target) == "data") {
    written = update->target;
    write.value = update->value;
    write.sign = syntax::spelling(update->op);
  }
  if (edits::last_name(written) == "data") written = edits::receiver(written);
  write.variable = {&source, written};
  return edits::dotted_name(written).empty() || write.value == nullptr ? std::nullopt : std::optional(write);
}

bool is_trained(const CutSite& cut, VariableId variable) {
  const auto is_it = [&](const trace::Source& source) {
    return source.gradient && cut.trace.values[source.value].variable == variable;
  };
  // A `backward()` fills in the gradient of every leaf, wanted or not.
  return cut.index.setup_holding(variable) != nullptr ||
         (cut.query.kind != QueryKind::backward && std::ranges::any_of(cut.query.sources, is_it));
}

// The uses of a name in the rest of the statement's block, until something writes it again.
std::vector<Place> later_uses(const Write& write, const std::string& name) {
  const edits::Source& source = *write.variable.source;
  const edits::Block& block = source.block_of(write.statement);
  std::vector<Place> uses;
  for (const Stmt* statement :
       edits::statements_in({std::ranges::find(block, write.statement) + 1, block.end()})) {
    const auto next = write_in(source, statement);
    if (source.scope_of(statement) != source.scope_of(write.statement)) continue;
    for (const Expr* part : next ? edits::expressions_in(next->value) : edits::expressions_in(statement)) {
      if (edits::dotted_name(part) == name && !edits::is_target(source, part))
        uses.push_back({&source, part});
    }
    if (next && edits::dotted_name(next->variable.expression) == name) break;
  }
  return uses;
}

// The variable keeps the value for later steps, and this step computes with the tensor.
Fix keep_beside(const Write& write) {
  const edits::Source& source = *write.variable.source;
  std::vector<Place> uses = later_uses(write, edits::dotted_name(write.variable.expression));
  const auto means_the_variable = [](Place use) {
    Place outer = use.parent();
    if (as<syntax::Display>(outer.expression) != nullptr) outer = outer.parent();
    return is_one_of(edits::last_name(outer.expression),
                     "gradient jacobian watch grad zip name trainable assign assign_add assign_sub");
  };
  std::erase_if(uses, means_the_variable);
  if (uses.empty()) return {};
  ChangeSet changes;
  const bool is_named = write.sign.empty() && as<syntax::Name>(write.value) != nullptr;
  const std::string name =
      is_named
          ? edits::dotted_name(write.value)
          : edits::fresh_name(source, fmt::format("new_{}", edits::last_name(write.variable.expression)));
  if (!is_named) {
    const auto* call = as<syntax::Evaluate>(write.statement);
    const bool assigns = call != nullptr && edits::last_name(call->value).starts_with("assign");
    changes.rewrite(source).replace(
        write.statement,
        fmt::format("{} = {}\n{}", name, write.new_value(),
                    filled(assigns ? "$0.assign({})" : "$0.data = {}.detach()", name)),
        write.operands());
  }
  for (const Place use : uses) {
    const Place reading = consumer(use);
    changes.replace(reading && method_receiver(reading, "read_value value") != nullptr ? reading : use, name);
  }
  return restoring(fmt::format("compute with the value that is written into `{}`", write.variable.text()),
                   changes);
}

bool compiles_code(const edits::Source& source) {
  return any_expression(top_level(source), [&](const Expr* part) {
    return edits::qualified_name(source, part) == "tensorflow.function" || edits::last_name(part) == "fit";
  });
}

// A variable that only holds state becomes a plain name.
Fix rebind(const Write& blamed, const CutCode& code) {
  const edits::Source& source = *blamed.variable.source;
  const auto binding = edits::sure_binding(source, blamed.variable.expression);
  const Place creation{&source, binding && binding->source == &source ? binding->value : nullptr};
  if (!binding || !creation || edits::last_name(creation.expression) != "Variable" ||
      first_operand(creation) == nullptr)
    return {};
  ChangeSet changes;
  const Place initial = creation.at(first_operand(creation));
  const auto* dtype = edits::keyword_argument(creation.expression, "dtype");
  if (dtype != nullptr) {
    changes.replace(creation, filled(code.constant, "$0, dtype=$1"), {initial.expression, dtype->value});
  } else {
    changes.replace(creation, is_of_a_framework(initial) ? "$0" : filled(code.constant, "$0"),
                    {initial.expression});
  }

  const std::string name = edits::dotted_name(blamed.variable.expression);
  const bool is_compiled = compiles_code(source);
  const Stmt* home = source.function_of(binding->statement);
  std::set<const Stmt*> declared;
  bool is_reset = false;
  for (const Place use : edits::reads_of(source, *binding)) {
    if (use.source != &source) return {};
    const auto write = write_in(source, use.statement());
    if (!write || write->variable != use) {
      const bool is_method = as<syntax::Call>(consumer(use).expression) != nullptr &&
                             edits::receiver(consumer(use).expression) == use.expression;
      if (is_method && edits::last_name(consumer(use).expression) != "numpy") return {};
      continue;
    }
    const Place value = use.at(write->value);
    const bool clears = write->sign.empty() && edits::last_name(write->value) == "zeros_like";
    is_reset =
        is_reset || clears ||
        (write->sign.empty() && !edits::touches(edits::uses_of(source, write->value).reads, use.text()));
    // A tensor of an earlier graph may no longer be read, but its shape may.
    const std::string new_value = clears && is_compiled ? fmt::format("${}.zeros($0.shape)", code.module)
                                  : write->sign.empty() && edits::is_safe_to_repeat(value.expression) &&
                                          edits::uses_of(source, value.expression).reads.empty()
                                      ? filled(code.constant, "$1")
                                      : write->new_value();
    changes.rewrite(source).replace(write->statement, "$0 = " + new_value, write->operands());
    const Stmt* function = source.function_of(write->statement);
    if (as<syntax::Name>(use.expression) == nullptr || function == home || !declared.insert(function).second)
      continue;
    const edits::Block& body = edits::defined_by<syntax::Function>(function)->body;
    changes.rewrite(source).insert_before(
        body[syntax::docstring(body) != nullptr ? 1 : 0],
        fmt::format("{} {}", home == nullptr ? "global" : "nonlocal", name));
  }
  // A graph would freeze the value that the name had when it was traced.
  if (is_compiled && !is_reset) return {};
  return restoring(fmt::format("keep `{}` as a tensor instead of a variable", name), changes);
}

// `layer.weight.data = w` and then `layer(x)`.
Fix call_with_weights(const CutCode& code, const Stmt* statement, Place layer, const std::string& weights,
                      const Expr* value) {
  if (code.call_with.empty() || edits::dotted_name(layer.expression).empty()) return {};
  ChangeSet changes;
  bool is_called = false;
  for (const Place use : later_uses({statement, layer}, edits::dotted_name(layer.expression))) {
    const auto* call = as<syntax::Call>(use.parent().expression);
    if (call == nullptr || call->callee != use.expression) continue;
    if (!call->keywords.empty() || (std::exchange(is_called, true) && !edits::is_safe_to_repeat(value)))
      return {};
    Operands operands{use.expression, value};
    std::vector<std::string> holes;
    for (const Expr* argument : call->arguments) {
      holes.push_back(fmt::format("${}", operands.size()));
      operands.push_back(argument);
    }
    const std::string arguments = fmt::format("({}{})", fmt::join(holes, ", "), holes.size() == 1 ? "," : "");
    changes.replace(use.parent(), filled(code.call_with, weights, arguments), operands);
  }
  if (!is_called) return {};
  changes.remove(*layer.source, statement);
  return restoring(fmt::format("call `{}` with these weights instead of storing them", layer.text()),
                   changes);
}

std::string one_weight(const Expr* attribute) {
  return fmt::format("{{\"{}\": $1}}", edits::last_name(attribute));
}

}  // namespace

std::vector<Fix> use_initial_value(const CureSite& site, const CutSite& cut) {
  const Place creation = place_of(site.code());
  if (!creation || !is_one_of(edits::last_name(creation.expression), "Variable variable Parameter") ||
      first_operand(creation) == nullptr || is_trained(cut, cut.trace.values[cut.hop.to].variable))
    return {};
  // A copy that is made once, to start from, is meant.
  const auto* function =
      edits::defined_by<syntax::Function>(creation.source->function_of(creation.statement()));
  if (!cut.trace.recorded_by(cut.query.tape, cut.node()) ||
      (function != nullptr && is_one_of(function->name, "__init__ build")))
    return {};
  const CutCode& code = cut_code(cut.trace, *creation.source, creation.statement());
  Place value = creation.at(first_operand(creation));
  while (stopped_operand(value) != nullptr || method_receiver(value, "clone") != nullptr)
    value = value.at(stopped_operand(value) != nullptr ? stopped_operand(value)
                                                       : edits::receiver(value.expression));

  std::vector<Fix> fixes;
  const Expr* name = assigned_name(creation);
  if (edits::receiver(name) != nullptr)
    fixes.push_back(call_with_weights(code, creation.statement(), creation.at(edits::receiver(name)),
                                      one_weight(name), value.expression));
  ChangeSet changes;
  changes.replace_by(creation, value.expression);
  // `self.w = Parameter(f(self.w))` is to leave the weight where it is.
  const std::string attribute = edits::receiver(name) != nullptr ? edits::dotted_name(name) : std::string();
  if (!attribute.empty() && edits::uses_of(*creation.source, value.expression).reads.contains(attribute)) {
    const std::vector<Place> uses = later_uses({creation.statement(), creation}, attribute);
    // Its layer reads it, and would never see a local.
    if (uses.empty()) return fixes;
    const std::string local = edits::fresh_name(*creation.source, edits::last_name(name));
    changes.replace(creation.at(name), local);
    for (const Place use : uses) changes.replace(use, local);
    return {changing_updates(fmt::format("compute with the result, and leave `{}` as it is", attribute),
                             fmt::format("the result is no longer stored in `{}`", attribute), changes)};
  }
  if (as<syntax::Display>(value.expression) != nullptr ||
      as<syntax::Comprehension>(value.expression) != nullptr)
    changes.wrap(creation,
                 counterpart_code(*host_function("stack"), code.library, {{"$0"}, {}}).value_or(""));
  remove_requests_for_a_gradient(changes, creation);
  tidy(changes, cut.trace, {creation});
  fixes.push_back(restoring(fmt::format("remove `{}`", edits::last_name(creation.expression)), changes));
  return fixes;
}

std::vector<Fix> use_written_value(const CureSite& site, const CutSite& cut) {
  const Code blamed = site.code();
  if (blamed.source == nullptr || starves_only_fixed_parts(site.finding)) return {};
  const CutCode& code = cut_code(cut.trace, *blamed.source, blamed.statement);
  const Place call = place_of(blamed);
  if (const Expr* model = call && !call.parent() ? method_receiver(call, "load_state_dict") : nullptr)
    return {call_with_weights(code, blamed.statement, call.at(model), "$1",
                              edits::argument(call.expression, 0, "state_dict"))};
  const auto write = write_in(*blamed.source, blamed.statement);
  if (!write) return bypass_metric(call);

  const VariableId variable = cut.trace.values[cut.hop.to].variable;
  std::vector<Fix> fixes;
  const Expr* owner = edits::receiver(write->variable.expression);
  if (owner != nullptr && write->sign.empty())
    fixes.push_back(call_with_weights(code, write->statement, call.at(owner),
                                      one_weight(write->variable.expression), write->value));
  // Where each write builds on the last, the gradient has to pass all of them.
  const auto is_this_write = [&](NodeId id) {
    const Node& node = cut.trace.nodes[id];
    return node.role == cut.node().role &&
           made_under_the_tape(cut.trace, cut.query, node.outputs.empty() ? cut.hop.to : node.outputs[0]) &&
           cut.trace.location(node.frame) == site.finding.location;
  };
  if (std::ranges::count_if(cut.routes.nodes(), is_this_write) <= 1) fixes.push_back(keep_beside(*write));
  if (variable != VariableId::none && !code.constant.empty() && !is_trained(cut, variable))
    fixes.push_back(rebind(*write, code));
  return fixes;
}

}  // namespace whygrad::analysis::cures
