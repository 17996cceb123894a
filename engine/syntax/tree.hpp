#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/syntax/operators.hpp"
#include "engine/trace/location.hpp"

// The syntax tree. The parser builds one from text, and other importers build one directly.
// Nodes point at each other and the Tree owns them all. An absent part is a null pointer.
// `async`, the `*` of `except*` and type parameters leave no trace in it: no edit depends on them.
namespace whygrad::syntax {

struct Expr;
struct Stmt;
using Block = std::vector<Stmt*>;
using trace::Span;

// What `resolve` fills in: where a name lives, and what a function's frame holds.
struct Slot {
  bool global = true;
  int index = 0;
};
struct Capture {
  int outer = 0;
  int inner = 0;
};
struct Layout {
  int slots = 0;  // parameters come first
  std::vector<Capture> captures;
};

enum class Collection : std::uint8_t { tuple, list, set, dict, generator };

// Expressions

struct NoneLiteral {};
struct EllipsisLiteral {};
struct BoolLiteral {
  bool value = false;
};
struct IntLiteral {
  std::int64_t value = 0;
};
struct FloatLiteral {
  double value = 0;
};
struct ImaginaryLiteral {};
struct StringLiteral {
  std::string value;
  bool bytes = false;
};
struct FormattedValue {  // `{value!conversion:spec}`
  Expr* value = nullptr;
  char conversion = 0;
  Expr* spec = nullptr;
};
struct JoinedString {  // an f-string or a t-string
  std::vector<Expr*> parts;
};
struct Name {
  std::string id;
  Slot slot;
  bool passing = false;  // a parameter or a loop variable, which holds one value after another
  int fallback = -1;     // in the body of a class, the global slot that is read until the name is assigned
};
struct Attribute {
  Expr* object = nullptr;
  std::string name;
};
struct Subscript {
  Expr* object = nullptr;
  Expr* index = nullptr;
};
struct Slice {
  Expr* start = nullptr;
  Expr* stop = nullptr;
  Expr* step = nullptr;
};
struct Starred {
  Expr* value = nullptr;
};
struct KeywordArgument {
  std::string name;  // empty for `**value`
  Expr* value = nullptr;
  Span extent;
};
struct Call {
  Expr* callee = nullptr;
  std::vector<Expr*> arguments;
  std::vector<KeywordArgument> keywords;
};
struct Unary {
  UnaryOp op = UnaryOp::negate;
  Expr* operand = nullptr;
};
struct Binary {
  BinaryOp op = BinaryOp::add;
  Expr* left = nullptr;
  Expr* right = nullptr;
};
struct Logical {
  bool is_and = true;
  Expr* left = nullptr;
  Expr* right = nullptr;
};
struct Comparison {
  CompareOp op = CompareOp::equal;
  Expr* right = nullptr;
};
struct Compare {  // `left < a <= b`
  Expr* left = nullptr;
  std::vector<Comparison> comparisons;
};
struct Conditional {
  Expr* condition = nullptr;
  Expr* then = nullptr;
  Expr* otherwise = nullptr;
};
struct Walrus {
  Expr* target = nullptr;
  Expr* value = nullptr;
};
struct Display {  // a tuple, list or set, written out
  Collection kind = Collection::list;
  std::vector<Expr*> items;
};
struct DictEntry {
  Expr* key = nullptr;  // absent for `**value`
  Expr* value = nullptr;
};
struct DictDisplay {
  std::vector<DictEntry> entries;
};
struct ForClause {
  Expr* target = nullptr;
  Expr* iterable = nullptr;
  std::vector<Expr*> conditions;
};
struct Comprehension {
  Collection kind = Collection::list;
  Expr* key = nullptr;  // in a dict
  Expr* element = nullptr;
  std::vector<ForClause> clauses;
  Layout layout;
};

enum class ParameterKind : std::uint8_t { ordinary, positional_only, keyword_only, star, double_star };
struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::ordinary;
  Expr* default_value = nullptr;
  Expr* annotation = nullptr;
  Span span;  // of its name
};
struct Function {  // a lambda, or the value that a `def` assigns to its name
  std::string name;
  std::vector<Parameter> parameters;
  Block body;
  std::vector<Expr*> decorators;
  Layout layout;
  std::string qualified_name;  // `Model.call`, `outer.<locals>.inner`
  bool generator = false;
  Expr* returns = nullptr;  // the annotation after `->`
};
struct ClassMember {
  std::string name;
  int slot = 0;
};
struct Class {  // the value that a `class` statement assigns to its name
  std::string name;
  Call bases;  // without a callee
  Block body;
  std::vector<Expr*> decorators;
  Layout layout;  // slot 0 is `__class__`
  std::string qualified_name;
  std::vector<ClassMember> members;
  std::vector<std::pair<std::string, std::string>> annotations;  // of `x: ClassVar[int]`, both names
};
struct Yield {
  Expr* value = nullptr;
  bool delegates = false;  // `yield from`
};
struct Await {
  Expr* value = nullptr;
};

struct Expr {
  using Node = std::variant<NoneLiteral, EllipsisLiteral, BoolLiteral, IntLiteral, FloatLiteral,
                            StringLiteral, FormattedValue, JoinedString, Name, Attribute, Subscript, Slice,
                            Starred, Call, Unary, Binary, Logical, Compare, Conditional, Walrus, Display,
                            DictDisplay, Comprehension, Function, Class, Yield, Await, ImaginaryLiteral>;
  Span span;       // where an error is shown: in a chain over several lines, only the last link
  int number = 0;  // counts the tree's expressions, so that a run can keep a table about them
  Node node;
  Span extent = span;     // all its text
  Span bracketed = span;  // the same, with any brackets that only group it
};

// Statements

struct Evaluate {
  Expr* value = nullptr;
};
struct Assign {  // `a = b = value`, and also `type a = value`
  std::vector<Expr*> targets;
  Expr* value = nullptr;
  Expr* annotation = nullptr;
};
struct AugmentedAssign {
  BinaryOp op = BinaryOp::add;
  Expr* target = nullptr;
  Expr* value = nullptr;
};
struct Delete {  // several targets are a tuple
  Expr* target = nullptr;
};
struct Annotate {  // `target: annotation`, with no value
  Expr* target = nullptr;
  Expr* annotation = nullptr;
};
struct Unsupported {  // Python that the engine does not run. Nothing after it is read either
  std::string feature;
};
struct Pass {};
struct Break {};
struct Continue {};
struct Return {
  Expr* value = nullptr;
};
struct Raise {
  Expr* exception = nullptr;
  Expr* cause = nullptr;
};
struct Assert {
  Expr* condition = nullptr;
  Expr* message = nullptr;
};
struct Declare {  // `global` or `nonlocal`
  bool global = true;
  std::vector<std::string> names;
};
// `import a.b as target` or `from a import b as target`. Several names are several statements with one
// extent.
struct Import {
  std::string path;         // a relative one keeps its dots
  Expr* target = nullptr;   // absent for `*`
  bool binds_root = false;  // `import a.b` binds `a`
  Span item;                // `b as target`
};
struct If {
  Expr* condition = nullptr;
  Block body;
  Block otherwise;
};
struct For {
  Expr* target = nullptr;
  Expr* iterable = nullptr;
  Block body;
  Block otherwise;
};
struct While {
  Expr* condition = nullptr;
  Block body;
  Block otherwise;
};
struct With {  // several managers are nested statements
  Expr* manager = nullptr;
  Expr* target = nullptr;
  Block body;
};
struct Handler {
  Expr* type = nullptr;
  Expr* target = nullptr;
  Block body;
};
struct Try {
  Block body;
  std::vector<Handler> handlers;
  Block otherwise;
  Block finally;
};
struct Case {
  std::vector<Expr*> values;    // the constants, keys and classes in its pattern
  std::vector<Expr*> captures;  // the names that its pattern binds
  Expr* guard = nullptr;
  Block body;
};
struct Match {
  Expr* subject = nullptr;
  std::vector<Case> cases;
};

struct Stmt {
  using Node =
      std::variant<Evaluate, Assign, AugmentedAssign, Delete, Annotate, Pass, Break, Continue, Return, Raise,
                   Assert, Declare, Import, If, For, While, With, Try, Match, Unsupported>;
  Span span;  // of a compound statement, its header
  Node node;
  Span extent = span;  // all its text, with its decorators and blocks
};

class Tree {
 public:
  Tree() = default;
  Tree(Tree&&) = default;
  Tree& operator=(Tree&&) = default;

  // Use each node in one place only.
  Expr* expr(Span span, Expr::Node node);
  Stmt* stmt(Span span, Stmt::Node node);
  // `tf.nn.relu`: a name and its attributes, all with one span.
  Expr* dotted(Span span, const std::string& path);

  // Whether any name or attribute is spelt so.
  bool mentions(std::string_view word) const;
  // Of all functions together, once resolved.
  std::set<std::string> local_names() const;
  int expression_count() const { return static_cast<int>(expressions_.size()); }

  Block body;

 private:
  std::deque<Expr> expressions_;
  std::deque<Stmt> statements_;
};

// Null if the body has none.
const StringLiteral* docstring(const Block& body);

template <typename Node>
const Node* as(const Expr* expr) {
  return expr != nullptr ? std::get_if<Node>(&expr->node) : nullptr;
}

}  // namespace whygrad::syntax
