// `for` and `while`: unrolled if Python can decide them, and otherwise a loop of the graph.

#include "importers/dsl/interpreter/autograph/autograph.hpp"
#include "importers/dsl/interpreter/autograph/children.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

constexpr const char* test_became_a_tensor =
    "The condition of while loop started as non-Tensor, then changed to Tensor.";

Error python_loop_on_tensor(const char* complaint) {
  return Error("NotImplementedError", complaint, "loop over `tf.range`, or make the condition a tensor")
      .provoked_by(tensor::Provocation::value_in_graph);
}

bool is_data_stream(const Value& value) {
  return is_instance(value, "tf.data.Dataset") || is_instance(value, "tf.data.Iterator");
}

const syntax::Call* loop_directive(const syntax::Block& body) {
  const auto* statement = std::get_if<syntax::Evaluate>(&body.front()->node);
  const auto* call = statement != nullptr ? syntax::as<syntax::Call>(statement->value) : nullptr;
  return call != nullptr && spelled_path(*call->callee).ends_with("set_loop_options") ? call : nullptr;
}

}  // namespace

AutoGraph::Jump AutoGraph::run_python_pass(const syntax::Block& body, const char* complaint) {
  const trace::Span& header = execution_.site();
  const autodiff::Guard<LoopFlags> own_flags(flags_, {});
  const Jump jump = execute(body);
  if (!flags_.broken.is_tensor()) return jump;
  execution_.move_to(header);
  throw python_loop_on_tensor(complaint);
}

AutoGraph::Jump AutoGraph::run_for(const syntax::Stmt& statement) {
  const auto& written = std::get<syntax::For>(statement.node);
  const Value iterable = evaluator_.evaluate(*written.iterable);
  execution_.move_to(written.iterable->span);
  const trace::Symbol name = evaluator_.loop_name(*written.target);
  if (GraphBuilder* graph = is_data_stream(iterable) ? graph_builder(execution_) : staging(iterable))
    return run_graph_loop(*graph, statement,
                          {.name = std::string(execution_.trace.text(name)), .iterable = iterable});

  const Stream next = iterate(iterable);
  Loop loop{&statement.span, name};
  while (true) {
    const LazyScope pass(execution_, loop);
    execution_.move_to(written.iterable->span);
    const Value item = next();
    if (!item.is_set()) return execute(written.otherwise);
    evaluator_.assign(*written.target, item);
    const Jump jump = run_python_pass(
        written.body,
        "break and return statements which depend on a TF condition are not supported in Python for loops.");
    if (jump == Jump::break_loop) return Jump::none;
    if (jump == Jump::return_value) return jump;
  }
}

AutoGraph::Jump AutoGraph::run_while(const syntax::Stmt& statement) {
  const auto& written = std::get<syntax::While>(statement.node);
  const auto test = [&] { return evaluator_.evaluate(*written.condition); };
  GraphBuilder* graph = graph_builder(execution_);
  Value condition = graph != nullptr ? graph->try_out(test) : test();
  execution_.move_to(statement.span);
  if (staging(condition) != nullptr) return run_graph_loop(*graph, statement, {.name = "while"});

  Loop loop{&statement.span, execution_.trace.intern("while")};
  for (;; condition = test()) {
    if (staging(condition) != nullptr) throw python_loop_on_tensor(test_became_a_tensor);
    if (!truth(condition)) return execute(written.otherwise);
    const LazyScope pass(execution_, loop);
    execution_.step();
    const Jump jump = run_python_pass(written.body, test_became_a_tensor);
    if (jump == Jump::break_loop) return Jump::none;
    if (jump == Jump::return_value) return jump;
  }
}

void AutoGraph::read_loop_options(const syntax::Block& body, GraphLoop& loop) {
  const syntax::Call* directive = loop_directive(body);
  if (directive == nullptr) return;
  if (!directive->arguments.empty()) throw unsupported("`set_loop_options` with arguments by position");
  for (const Keyword& option : evaluator_.evaluate_arguments(*directive).keywords) {
    if (option.name == "maximum_iterations") loop.most_passes = option.value;
    if (option.name != "shape_invariants") continue;
    loop.invariants.resize(loop.initial.size());
    for (const Value& pair : collect(option.value)) {
      for (std::size_t index = 0; index < loop.initial.size(); ++index) {
        if (loop.initial[index].object() == item(pair, 0).object()) loop.invariants[index] = item(pair, 1);
      }
    }
  }
}

AutoGraph::Jump AutoGraph::run_graph_loop(GraphBuilder& graph, const syntax::Stmt& statement,
                                          GraphLoop loop) {
  const StatementParts parts = parts_of(statement);
  const syntax::Block& body = *parts.loop_body;
  const syntax::Block& otherwise = *parts.blocks.back();
  const Liveness::State state = liveness_.of_loop(statement);
  if (always_returns(body)) throw unsupported("a loop of a graph whose first pass returns");
  if (state.returns)
    throw Error("NotImplementedError", "a return statement cannot be placed inside this TensorFlow loop");
  if (state.breaks && !otherwise.empty())
    throw unsupported("`else` after a loop of a graph that has a `break`");

  loop.header = &statement.span;
  loop.initial = read_state(state);
  loop.names = names_of(state);
  if (state.breaks) {
    loop.initial.emplace_back(false);
    loop.names.emplace_back("break_");
  }
  read_loop_options(body, loop);

  const auto goes_on = [&](const Values& values) {
    write_state(state, values);
    return parts.targets.empty() ? checked_condition(evaluator_.evaluate(*parts.reads.front()), "while loop")
                                 : Value(true);
  };
  const auto unless_broken = [&](const Values& values) {
    const Value unbroken = call(library_value("tf.logical_not"), {values.back()});
    return parts.targets.empty() ? short_circuit(graph, true, unbroken, [&] { return goes_on(values); })
                                 : unbroken;
  };
  if (state.breaks) loop.test = unless_broken;
  if (!state.breaks && parts.targets.empty()) loop.test = goes_on;
  loop.body = [&](const Values& values, const Value& element) {
    write_state(state, values);
    if (!parts.targets.empty()) evaluator_.assign(*parts.targets.front(), element);
    const autodiff::Guard<LoopFlags> own_flags(flags_, {});
    const Jump jump = execute(body);
    execution_.move_to(statement.span);
    Values next = read_state(state);
    if (state.breaks) next.push_back(jump == Jump::break_loop ? Value(true) : flags_.broken);
    return next;
  };
  execution_.move_to(statement.span);
  write_state(state, graph.repeat(loop));
  return execute(otherwise);
}

}  // namespace whygrad::dsl
