#include "engine/analysis/cures/spelt_like.hpp"

#include <algorithm>
#include <cctype>

#include "engine/analysis/ops/op_table.hpp"
#include "engine/edits/imports.hpp"

namespace whygrad::analysis {
namespace {

using syntax::as;
using syntax::Expr;

// `stopgradient`, of `StopGradient` and `tf.stop_gradient`.
std::string bare_spelling(std::string_view name) {
  std::string bare;
  for (const unsigned char c : name.substr(name.rfind('.') + 1)) {
    if (c != '_') bare += static_cast<char>(std::tolower(c));
  }
  return bare;
}

// The name of the call or the attribute, as its library has it.
std::string written_name(const edits::Source& source, const Expr* expression) {
  const auto* outer = as<syntax::Call>(source.parent(expression));
  const bool is_attribute =
      as<syntax::Attribute>(expression) != nullptr && (outer == nullptr || outer->callee != expression);
  if (!is_attribute && as<syntax::Call>(expression) == nullptr) return {};
  const std::string qualified = edits::qualified_name(source, expression);
  return bare_spelling(qualified.empty() ? edits::last_name(expression) : qualified);
}

Operation operation_of(syntax::BinaryOp op) {
  using enum syntax::BinaryOp;
  switch (op) {
    case add:
      return Operation::add;
    case subtract:
      return Operation::subtract;
    case multiply:
      return Operation::multiply;
    case divide:
      return Operation::divide;
    case power:
      return Operation::power;
    case matmul:
      return Operation::matmul;
    default:
      return Operation::unknown;
  }
}

// The `x /= y` of which this is the target.
const syntax::AugmentedAssign* update_of(const edits::Source& source, const Expr* target) {
  const auto* update = edits::as<syntax::AugmentedAssign>(source.statement_of(target));
  return update != nullptr && update->target == target ? update : nullptr;
}

Operation written_operation(const edits::Source& source, const Expr* expression, trace::Dialect dialect) {
  if (const auto* update = update_of(source, expression)) return operation_of(update->op);
  if (const auto* binary = as<syntax::Binary>(expression)) return operation_of(binary->op);
  if (as<syntax::Compare>(expression) != nullptr) return Operation::compare;
  if (as<syntax::Subscript>(expression) != nullptr) return Operation::slice;
  std::string name = written_name(source, expression);
  if (name.starts_with("reduce")) name.erase(0, std::string_view("reduce").size());
  return name.empty() ? Operation::unknown : op_info(dialect, name).operation;
}

// Of a statement over several lines, a frame may name only the first.
std::vector<const Expr*> expressions_around(const edits::Source& source, int line) {
  std::vector<const Expr*> all;
  for (const syntax::Stmt* statement : source.statements()) {
    if (statement->extent.line > line || statement->span.end_line < line) continue;
    const std::vector<const Expr*> own = edits::expressions_in(statement);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace

const Expr* spelt_like(const trace::Trace& trace, const trace::Node& node, const edits::Source& source,
                       int line) {
  const std::vector<const Expr*> candidates = expressions_around(source, line);
  const std::string call = bare_spelling(trace.text(node.call));
  const std::string op = bare_spelling(trace.text(node.op));
  Operation operation = op_info(trace.run.dialect, trace.text(node.op), node.inputs.size()).operation;
  if (operation == Operation::reciprocal) operation = Operation::divide;
  const bool has_operation = operation != Operation::unknown && operation != Operation::other;

  std::vector<const Expr*> fitting;
  for (const Expr* candidate : candidates) {
    if (!call.empty() && written_name(source, candidate) == call) fitting.push_back(candidate);
  }
  if (fitting.empty()) {
    // An operator and a function of one operation are recorded alike, so both must count.
    for (const Expr* candidate : candidates) {
      if ((!op.empty() && written_name(source, candidate) == op) ||
          (has_operation && written_operation(source, candidate, trace.run.dialect) == operation))
        fitting.push_back(candidate);
    }
  }
  // A later line than the statement's first is exact.
  if (fitting.size() > 1 && source.statement_of(fitting.front())->span.line < line)
    std::erase_if(fitting, [&](const Expr* one) { return one->span.line != line; });
  return fitting.size() == 1 && update_of(source, fitting.front()) == nullptr ? fitting.front() : nullptr;
}

}  // namespace whygrad::analysis
