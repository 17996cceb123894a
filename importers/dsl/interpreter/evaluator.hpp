#pragma once

#include <memory>

#include "engine/syntax/tree.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

class AutoGraph;
class GeneratorFrame;
class Generators;
struct Spelled;

// What all the code of one run shares.
class Module {
 public:
  explicit Module(Execution& execution);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // Runs the program to its end, or throws what ended it.
  void run();

  // The global in this slot, or else the built-in of its name. Throws NameError.
  const Value& global(int slot) { return globals[slot].is_set() ? globals[slot] : built_in(slot); }
  // `text` interned, and remembered for that expression.
  trace::Symbol symbol(const syntax::Expr& expr, const std::string& text);

  Execution& execution;
  Values globals;
  Value handled;  // the exception of the innermost `except` block that is running
  tensor::Provocation* met_by_check = nullptr;  // set while the condition of a model's own check is evaluated
  std::unique_ptr<Generators> generators;
  bool has_abandoned_generators = false;

 private:
  const Value& built_in(int slot);

  Values built_ins_;
  std::vector<trace::Symbol> symbols_;
};

// A local variable moves into one of these when an inner function captures it.
struct Cell final : Object {
  explicit Cell(Value value) : Object(Kind::cell), value(std::move(value)) {}
  std::string_view class_path() const override { return "object"; }

  Value value;
};

// Walks the tree of one call of a function, of one comprehension, or of the top level.
class Evaluator {
 public:
  enum class Jump : std::uint8_t { none, break_loop, continue_loop, return_value };

  explicit Evaluator(Module& module) : module_(module), execution_(module.execution) {}
  Evaluator(Module& module, const syntax::Layout& layout, Values arguments, const Values& captured);

  Jump execute(const syntax::Block& block);
  Value evaluate(const syntax::Expr& expr);
  void assign(const syntax::Expr& target, const Value& value);
  bool holds(const syntax::Expr& condition);
  Stream items_of(const syntax::Expr& iterable);
  // A comprehension's loop, or a `for`, is named after its first variable.
  trace::Symbol loop_name(const syntax::Expr& target);

  void yield_to(GeneratorFrame& generator) { generator_ = &generator; }
  Value take_result() { return std::move(result_); }

 private:
  friend class AutoGraph;

  using Expr = syntax::Expr;
  using Span = trace::Span;

  // expressions.cpp
  Value evaluate_or_none(const Expr* expr) { return expr != nullptr ? evaluate(*expr) : Value(); }
  Values evaluate_items(const std::vector<Expr*>& items);
  Value read_by_check(Value value);
  Arguments evaluate_arguments(const syntax::Call& written);
  Value decorated(Value defined, const Values& decorators, const std::vector<Expr*>& written);
  Values capture(const syntax::Layout& layout);
  Value value_of(const syntax::NoneLiteral&, const Expr&) { return {}; }
  Value value_of(const syntax::EllipsisLiteral&, const Expr&) { return Value::ellipsis(); }
  Value value_of(const syntax::BoolLiteral& literal, const Expr&) { return literal.value; }
  Value value_of(const syntax::IntLiteral& literal, const Expr&) { return literal.value; }
  Value value_of(const syntax::FloatLiteral& literal, const Expr&) { return literal.value; }
  Value value_of(const syntax::Starred& starred, const Expr&) { return evaluate(*starred.value); }
  Value value_of(const syntax::StringLiteral& literal, const Expr& expr);
  Value value_of(const syntax::FormattedValue& field, const Expr& expr);
  Value value_of(const syntax::JoinedString& joined, const Expr& expr);
  Value value_of(const syntax::Name& name, const Expr& expr);
  Value value_of(const syntax::Attribute& access, const Expr& expr);
  Value value_of(const syntax::Subscript& subscript, const Expr& expr);
  Value value_of(const syntax::Slice& slice, const Expr& expr);
  Value value_of(const syntax::Call& written, const Expr& expr);
  Value value_of(const syntax::Unary& operation, const Expr& expr);
  Value value_of(const syntax::Binary& operation, const Expr& expr);
  Value value_of(const syntax::Logical& logical, const Expr& expr);
  Value value_of(const syntax::Compare& chain, const Expr& expr);
  Value value_of(const syntax::Conditional& choice, const Expr& expr);
  Value value_of(const syntax::Walrus& walrus, const Expr& expr);
  Value value_of(const syntax::Display& display, const Expr& expr);
  Value value_of(const syntax::DictDisplay& display, const Expr& expr);
  Value value_of(const syntax::Comprehension& comprehension, const Expr& expr);
  Value value_of(const syntax::Function& definition, const Expr& expr);
  Value value_of(const syntax::Class& definition, const Expr& expr);
  Value value_of(const syntax::Yield& yield, const Expr& expr);
  Value value_of(const syntax::Await&, const Expr&) { refused_by_parser(); }
  Value value_of(const syntax::ImaginaryLiteral&, const Expr&) { refused_by_parser(); }

  // assignment.cpp
  Value& place(const syntax::Slot& slot);
  Spelled spelled(const Expr* written);
  void assign_attribute(const syntax::Attribute& target, const Value& object, const Value& value);
  void unpack(const std::vector<Expr*>& targets, const Value& value);
  void assign_item(const syntax::Subscript& target, const Value& container, const Value& index,
                   const Value& value);
  void note_append(const syntax::Call& written, const Value& appended);
  void erase(const Expr& target);
  Jump run(const syntax::Assign& statement, const Span& span);
  Jump run(const syntax::AugmentedAssign& statement, const Span& span);
  Jump run(const syntax::Delete& statement, const Span& span);

  // imports.cpp
  Jump run(const syntax::Import& statement, const Span& span);

  // control_flow.cpp
  Jump run(const syntax::If& statement, const Span& span);
  Jump run(const syntax::For& statement, const Span& span);
  Jump run(const syntax::While& statement, const Span& span);
  bool check_holds(const Expr& condition, tensor::Provocation& met);

  // statements.cpp
  Jump run(const syntax::Pass&, const Span&) { return Jump::none; }
  Jump run(const syntax::Annotate&, const Span&) { return Jump::none; }
  Jump run(const syntax::Declare&, const Span&) { return Jump::none; }
  Jump run(const syntax::Break&, const Span&) { return Jump::break_loop; }
  Jump run(const syntax::Continue&, const Span&) { return Jump::continue_loop; }
  Jump run(const syntax::Unsupported& statement, const Span& span);
  Jump run(const syntax::Evaluate& statement, const Span& span);
  Jump run(const syntax::Return& statement, const Span& span);
  Jump run(const syntax::Raise& statement, const Span& span);
  Jump run(const syntax::Assert& statement, const Span& span);
  Jump run(const syntax::With& statement, const Span& span);
  Jump run(const syntax::Try& statement, const Span& span);
  Jump run(const syntax::Match&, const Span&) { refused_by_parser(); }
  Jump run_with_handlers(const syntax::Try& statement);
  [[noreturn]] static void refused_by_parser();

  Module& module_;
  Execution& execution_;
  Values locals_;
  Value result_;
  GeneratorFrame* generator_ = nullptr;  // if this is the body of one
  AutoGraph* autograph_ = nullptr;       // set while control flow may become a graph's
  tensor::Provocation met_before_raise_ = tensor::Provocation::other;  // by the `if` around the next `raise`
};

}  // namespace whygrad::dsl
