#include "importers/dsl/interpreter/autograph/children.hpp"

namespace whygrad::dsl {
namespace {

using Expressions = std::vector<const syntax::Expr*>;

template <typename Range>
Expressions all_of(const Range& range) {
  return {range.begin(), range.end()};
}

struct ExpressionSplitter {
  Expressions operator()(const auto& /*leaf*/) const { return {}; }
  Expressions operator()(const syntax::FormattedValue& field) const { return {field.value, field.spec}; }
  Expressions operator()(const syntax::JoinedString& joined) const { return all_of(joined.parts); }
  Expressions operator()(const syntax::Attribute& access) const { return {access.object}; }
  Expressions operator()(const syntax::Subscript& subscript) const {
    return {subscript.object, subscript.index};
  }
  Expressions operator()(const syntax::Slice& slice) const { return {slice.start, slice.stop, slice.step}; }
  Expressions operator()(const syntax::Starred& starred) const { return {starred.value}; }
  Expressions operator()(const syntax::Unary& operation) const { return {operation.operand}; }
  Expressions operator()(const syntax::Binary& operation) const { return {operation.left, operation.right}; }
  Expressions operator()(const syntax::Logical& logical) const { return {logical.left, logical.right}; }
  Expressions operator()(const syntax::Walrus& walrus) const { return {walrus.value}; }
  Expressions operator()(const syntax::Yield& yield) const { return {yield.value}; }
  Expressions operator()(const syntax::Display& display) const { return all_of(display.items); }
  Expressions operator()(const syntax::Conditional& choice) const {
    return {choice.condition, choice.then, choice.otherwise};
  }
  Expressions operator()(const syntax::Comprehension& comprehension) const {
    return {comprehension.clauses.front().iterable};
  }
  Expressions operator()(const syntax::Call& call) const {
    Expressions parts = all_of(call.arguments);
    parts.push_back(call.callee);
    for (const syntax::KeywordArgument& keyword : call.keywords) parts.push_back(keyword.value);
    return parts;
  }
  Expressions operator()(const syntax::Compare& chain) const {
    Expressions parts{chain.left};
    for (const syntax::Comparison& comparison : chain.comparisons) parts.push_back(comparison.right);
    return parts;
  }
  Expressions operator()(const syntax::DictDisplay& display) const {
    Expressions parts;
    for (const syntax::DictEntry& entry : display.entries)
      parts.insert(parts.end(), {entry.key, entry.value});
    return parts;
  }
  Expressions operator()(const syntax::Function& function) const {
    Expressions parts = all_of(function.decorators);
    for (const syntax::Parameter& parameter : function.parameters) parts.push_back(parameter.default_value);
    return parts;
  }
  Expressions operator()(const syntax::Class& definition) const {
    Expressions parts = (*this)(definition.bases);
    parts.insert(parts.end(), definition.decorators.begin(), definition.decorators.end());
    return parts;
  }
};

struct StatementSplitter {
  StatementParts operator()(const auto& /*leaf*/) const { return {}; }
  StatementParts operator()(const syntax::Evaluate& statement) const { return {{statement.value}}; }
  StatementParts operator()(const syntax::Return& statement) const { return {{statement.value}}; }
  StatementParts operator()(const syntax::Delete& statement) const { return {{statement.target}}; }
  StatementParts operator()(const syntax::Import& statement) const { return {{}, {statement.target}}; }
  StatementParts operator()(const syntax::Raise& statement) const {
    return {{statement.exception, statement.cause}};
  }
  StatementParts operator()(const syntax::Assert& statement) const {
    return {{statement.condition, statement.message}};
  }
  StatementParts operator()(const syntax::Assign& statement) const {
    return {{statement.value}, all_of(statement.targets)};
  }
  StatementParts operator()(const syntax::AugmentedAssign& statement) const {
    return {{statement.target, statement.value}, {statement.target}};
  }
  StatementParts operator()(const syntax::If& statement) const {
    return {{statement.condition}, {}, {&statement.body, &statement.otherwise}};
  }
  StatementParts operator()(const syntax::For& loop) const {
    return {{loop.iterable}, {loop.target}, {&loop.body, &loop.otherwise}, &loop.body};
  }
  StatementParts operator()(const syntax::While& loop) const {
    return {{loop.condition}, {}, {&loop.body, &loop.otherwise}, &loop.body};
  }
  StatementParts operator()(const syntax::With& statement) const {
    return {{statement.manager}, {statement.target}, {&statement.body}};
  }
  StatementParts operator()(const syntax::Try& statement) const {
    StatementParts parts{.blocks = {&statement.body}};
    for (const syntax::Handler& handler : statement.handlers) {
      parts.reads.push_back(handler.type);
      parts.blocks.push_back(&handler.body);
    }
    parts.blocks.insert(parts.blocks.end(), {&statement.otherwise, &statement.finally});
    return parts;
  }
};

}  // namespace

Expressions children_of(const syntax::Expr& expr) {
  Expressions children = std::visit(ExpressionSplitter(), expr.node);
  std::erase(children, nullptr);
  return children;
}

const syntax::Layout* layout_of(const syntax::Expr& expr) {
  return std::visit(
      [](const auto& node) -> const syntax::Layout* {
        if constexpr (requires { node.layout; }) return &node.layout;
        return nullptr;
      },
      expr.node);
}

StatementParts parts_of(const syntax::Stmt& statement) {
  return std::visit(StatementSplitter(), statement.node);
}

}  // namespace whygrad::dsl
