#pragma once

#include "importers/dsl/interpreter/autograph/liveness.hpp"
#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/stage.hpp"

namespace whygrad::dsl {

// Runs one call of a function while a graph is traced. Control flow that depends on a tensor becomes the
// graph's, and all the rest is left to the Evaluator.
class AutoGraph {
 public:
  using Jump = Evaluator::Jump;

  // The body of a function, converted if a graph is being traced and AutoGraph would convert it.
  static void run(Evaluator& evaluator, const syntax::Function& function);
  // Any expression. It also notes the Python values that tracing freezes.
  static Value evaluate(GraphBuilder& graph, Evaluator& evaluator, const syntax::Expr& expr);

  Jump execute(Statements block);

 private:
  using Expr = syntax::Expr;
  using Branch = std::function<Jump()>;

  // Where a pass of the innermost loop stands. Each is False, or a tensor once a branch on one has set it.
  struct LoopFlags {
    Value broken = false;
    Value skipping = false;  // the rest of the pass, after `break` or `continue`
  };

  AutoGraph(Evaluator& evaluator, const Liveness& liveness)
      : evaluator_(evaluator), execution_(evaluator.execution_), liveness_(liveness) {}

  // expressions.cpp
  static Value read_name(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr);
  static Value read_attribute_of(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr);
  static Value read_item(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr);
  static Value compare_chain(GraphBuilder& graph, Evaluator& evaluator, const Expr& expr, const Value& left,
                             std::size_t position);
  // `left and right()`, or `left or right()`.
  static Value short_circuit(GraphBuilder& graph, bool is_and, const Value& left,
                             const std::function<Value()>& right);

  // branches.cpp
  // Null unless this value makes the control flow a graph's.
  GraphBuilder* staging(const Value& value) const;
  // Shortens `rest` if it ran those statements too.
  Jump run_if(const syntax::Stmt& statement, Statements& rest);
  Jump choose(const Value& condition, const Liveness::State& state, const Branch& main, const Branch& other);
  Value checked_condition(const Value& condition, const char* statement) const;
  Values read_state(const Liveness::State& state);
  void write_state(const Liveness::State& state, const Values& values);
  static std::vector<std::string> names_of(const Liveness::State& state);

  // loops.cpp
  Jump run_for(const syntax::Stmt& statement);
  Jump run_while(const syntax::Stmt& statement);
  Jump run_python_pass(const syntax::Block& body, const char* complaint);
  Jump run_graph_loop(GraphBuilder& graph, const syntax::Stmt& statement, GraphLoop loop);
  void read_loop_options(const syntax::Block& body, GraphLoop& loop);

  Evaluator& evaluator_;
  Execution& execution_;
  const Liveness& liveness_;
  LoopFlags flags_;
};

}  // namespace whygrad::dsl
