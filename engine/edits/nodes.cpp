#include "engine/edits/nodes.hpp"

#include <algorithm>

#include "engine/edits/text.hpp"

namespace whygrad::edits {
namespace {

using namespace syntax;

// Collects the expressions and the blocks directly in a node.
struct Parts {
  std::vector<const Expr*> expressions;
  std::vector<const Block*> blocks;

  void add(const Expr* expression) {
    if (expression != nullptr) expressions.push_back(expression);
  }
  void add(const std::vector<Expr*>& list) {
    expressions.insert(expressions.end(), list.begin(), list.end());
  }
  void add(const Block& block) {
    if (!block.empty()) blocks.push_back(&block);
  }
  void add(const auto& first, const auto& second, const auto&... rest) {
    add(first);
    add(second, rest...);
  }

  void operator()(const auto& /*leaf*/) {}
  void operator()(const FormattedValue& node) { add(node.value, node.spec); }
  void operator()(const JoinedString& node) { add(node.parts); }
  void operator()(const Attribute& node) { add(node.object); }
  void operator()(const Subscript& node) { add(node.object, node.index); }
  void operator()(const Slice& node) { add(node.start, node.stop, node.step); }
  void operator()(const Starred& node) { add(node.value); }
  void operator()(const Unary& node) { add(node.operand); }
  void operator()(const Binary& node) { add(node.left, node.right); }
  void operator()(const Logical& node) { add(node.left, node.right); }
  void operator()(const Conditional& node) { add(node.then, node.condition, node.otherwise); }
  void operator()(const Walrus& node) { add(node.target, node.value); }
  void operator()(const Display& node) { add(node.items); }
  void operator()(const Yield& node) { add(node.value); }
  void operator()(const Await& node) { add(node.value); }
  void operator()(const Call& node) {
    add(node.callee, node.arguments);
    for (const KeywordArgument& keyword : node.keywords) add(keyword.value);
  }
  void operator()(const Compare& node) {
    add(node.left);
    for (const Comparison& comparison : node.comparisons) add(comparison.right);
  }
  void operator()(const DictDisplay& node) {
    for (const DictEntry& entry : node.entries) add(entry.key, entry.value);
  }
  void operator()(const Comprehension& node) {
    add(node.key, node.element);
    for (const ForClause& clause : node.clauses) add(clause.target, clause.iterable, clause.conditions);
  }
  void operator()(const Function& node) {
    add(node.decorators);
    for (const Parameter& parameter : node.parameters) add(parameter.annotation, parameter.default_value);
    add(node.returns);
    if (node.name == "<lambda>") add(std::get<Return>(node.body.front()->node).value);
  }
  void operator()(const Class& node) {
    add(node.decorators);
    (*this)(node.bases);
  }

  void operator()(const Evaluate& node) { add(node.value); }
  void operator()(const Assign& node) { add(node.targets, node.annotation, node.value); }
  void operator()(const Annotate& node) { add(node.target, node.annotation); }
  void operator()(const AugmentedAssign& node) { add(node.target, node.value); }
  void operator()(const Delete& node) { add(node.target); }
  void operator()(const Return& node) { add(node.value); }
  void operator()(const Raise& node) { add(node.exception, node.cause); }
  void operator()(const Assert& node) { add(node.condition, node.message); }
  void operator()(const Import& node) { add(node.target); }
  void operator()(const If& node) { add(node.condition, node.body, node.otherwise); }
  void operator()(const For& node) { add(node.target, node.iterable, node.body, node.otherwise); }
  void operator()(const While& node) { add(node.condition, node.body, node.otherwise); }
  void operator()(const With& node) { add(node.manager, node.target, node.body); }
  void operator()(const Try& node) {
    add(node.body);
    for (const Handler& handler : node.handlers) add(handler.type, handler.target, handler.body);
    add(node.otherwise, node.finally);
  }
  void operator()(const Match& node) {
    add(node.subject);
    for (const Case& clause : node.cases) add(clause.values, clause.captures, clause.guard, clause.body);
  }
};

template <typename Holder>
Parts parts_of(const Holder* holder) {
  Parts parts;
  if (holder != nullptr) std::visit(parts, holder->node);
  return parts;
}

template <typename Node, typename Children>
std::vector<const Node*> preorder(const std::vector<const Node*>& roots, Children children) {
  std::vector<const Node*> all;
  for (std::vector<const Node*> pending(roots.rbegin(), roots.rend()); !pending.empty();) {
    all.push_back(pending.back());
    pending.pop_back();
    const std::vector<const Node*> inner = children(all.back());
    pending.insert(pending.end(), inner.rbegin(), inner.rend());
  }
  return all;
}

std::vector<const Expr*> expressions_below(const std::vector<const Expr*>& roots) {
  return preorder(roots, [](const Expr* expression) { return operands(expression); });
}

const Expr* callee_or_itself(const Expr* expression) {
  const auto* call = as<Call>(expression);
  return call != nullptr ? call->callee : expression;
}

}  // namespace

std::vector<const Expr*> operands(const Expr* expression) { return parts_of(expression).expressions; }

std::vector<const Expr*> operands(const Stmt* statement) { return parts_of(statement).expressions; }

std::vector<const Block*> blocks(const Stmt* statement) {
  if (const auto* function = defined_by<Function>(statement)) return {&function->body};
  if (const auto* defined = defined_by<Class>(statement)) return {&defined->body};
  return parts_of(statement).blocks;
}

std::vector<const Expr*> expressions_in(const Expr* expression) {
  return expression != nullptr ? expressions_below({expression}) : std::vector<const Expr*>();
}

std::vector<const Expr*> expressions_in(const Stmt* statement) {
  return expressions_below(operands(statement));
}

std::vector<const Stmt*> statements_in(const Block& block) {
  return preorder<Stmt>({block.begin(), block.end()}, [](const Stmt* statement) {
    std::vector<const Stmt*> inner;
    for (const Block* nested : blocks(statement)) inner.insert(inner.end(), nested->begin(), nested->end());
    return inner;
  });
}

std::string dotted_name(const Expr* expression) {
  std::string attributes;
  while (const auto* attribute = as<Attribute>(expression)) {
    attributes.insert(0, "." + attribute->name);
    expression = attribute->object;
  }
  const auto* root = as<Name>(expression);
  return root != nullptr ? root->id + attributes : std::string();
}

bool is_safe_to_repeat(const Expr* expression) {
  return expression != nullptr && std::ranges::none_of(expressions_in(expression), [](const Expr* part) {
           // Iterating may use an iterator up.
           return as<Call>(part) != nullptr || as<Walrus>(part) != nullptr || as<Yield>(part) != nullptr ||
                  as<Await>(part) != nullptr || as<Comprehension>(part) != nullptr ||
                  as<Starred>(part) != nullptr;
         });
}

std::string_view last_name(const Expr* expression) {
  expression = callee_or_itself(expression);
  if (const auto* attribute = as<Attribute>(expression)) return attribute->name;
  const auto* name = as<Name>(expression);
  return name != nullptr ? std::string_view(name->id) : std::string_view();
}

const Expr* receiver(const Expr* expression) {
  const auto* attribute = as<Attribute>(callee_or_itself(expression));
  return attribute != nullptr ? attribute->object : nullptr;
}

const Expr* argument(const Expr* call, std::size_t position, std::string_view keyword) {
  const auto* node = as<Call>(call);
  if (node == nullptr) return nullptr;
  if (const KeywordArgument* named = keyword_argument(call, keyword)) return named->value;
  for (std::size_t at = 0; at < node->arguments.size() && as<Starred>(node->arguments[at]) == nullptr; ++at) {
    if (at == position) return node->arguments[at];
  }
  return nullptr;
}

const KeywordArgument* keyword_argument(const Expr* call, std::string_view keyword) {
  const auto* node = as<Call>(call);
  if (node == nullptr || keyword.empty()) return nullptr;
  const auto found = std::ranges::find(node->keywords, keyword, &KeywordArgument::name);
  return found != node->keywords.end() ? &*found : nullptr;
}

bool is_call_of(const Expr* expression, std::string_view names) {
  return as<Call>(expression) != nullptr && is_one_of(last_name(expression), names);
}

const Expr* passed_as(const Expr* call, std::string_view keywords) {
  const auto* node = as<Call>(call);
  if (node == nullptr) return nullptr;
  const auto found = std::ranges::find_if(
      node->keywords, [&](const KeywordArgument& one) { return is_one_of(one.name, keywords); });
  return found != node->keywords.end() ? found->value : nullptr;
}

bool lies_within(const Expr* inner, const Expr* outer) {
  return std::ranges::count(expressions_in(outer), inner) > 0;
}

bool is_literal(const Expr* expression, bool value) {
  const auto* literal = as<BoolLiteral>(expression);
  return literal != nullptr && literal->value == value;
}

const Expr* bare_call(const Stmt* statement) {
  const auto* evaluate = as<Evaluate>(statement);
  return evaluate != nullptr && as<Call>(evaluate->value) != nullptr ? evaluate->value : nullptr;
}

const Expr* assigned_by(const Stmt* statement) {
  if (const auto* augmented = as<AugmentedAssign>(statement)) return augmented->target;
  const auto* assign = as<Assign>(statement);
  return assign != nullptr && assign->targets.size() == 1 && blocks(statement).empty()
             ? assign->targets.front()
             : nullptr;
}

bool is_definition(const Stmt* statement) {
  return defined_by<Function>(statement) != nullptr || defined_by<Class>(statement) != nullptr;
}

}  // namespace whygrad::edits
