// A graph's loop: its test and its body are traced once, on the state with which it begins.

#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/autodiff/junction.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/loop_variables.hpp"
#include "importers/dsl/tensorflow/graphs/replay.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

// A dry run goes round only to learn shapes, and on made-up values it might never end.
constexpr std::int64_t most_dry_passes = 10'000;

bool is_stream(const Value& iterable) { return iterable.is(Kind::other); }

std::int64_t row_count(const Value& tensors) {
  const Values leaves = nest::flatten(tensors);
  for (const Value& leaf : leaves) {
    if (!leaf.is(Kind::tensor) || leaf.tensor().rank() == 0)
      throw Error("ValueError", "a loop needs tensors with a first dimension to go over");
    if (leaf.tensor().extent(0) != leaves.front().tensor().extent(0))
      throw Error("ValueError", "the tensors differ in their first dimension");
  }
  if (leaves.empty()) throw Error("ValueError", "a loop needs a tensor to go over");
  return leaves.front().tensor().extent(0);
}

// Floats are unstacked by one op, which keeps their gradient linear in the number of rows.
Stream rows_of_tensors(const Value& tensors) {
  const std::int64_t count = row_count(tensors);
  const Values leaves = nest::flatten(tensors);
  std::vector<Tensors> unstacked;
  for (const Value& leaf : leaves) {
    const OpGuard op("[]");
    unstacked.push_back(tensor::is_floating(leaf.tensor().dtype()) ? ops::unstack(leaf.tensor()) : Tensors());
  }
  return [=, row = std::int64_t{0}]() mutable {
    if (row == count) return Value::unset();
    Values parts;
    for (std::size_t index = 0; index < leaves.size(); ++index)
      parts.push_back(unstacked[index].empty() ? item(leaves[index], row) : Value(unstacked[index][row]));
    ++row;
    return nest::pack(tensors, parts);
  };
}

// TensorFlow turns a loop over a dataset into `Dataset.reduce`, which has no gradient.
Value through_reduction(const Value& state) {
  const OpGuard op("for");
  return map_leaves(state, [](const Value& leaf) {
    if (!leaf.is(Kind::tensor)) return leaf;
    return Value(
        autodiff::read_state("ReduceDataset", autodiff::write_state("ReduceDataset", {leaf.tensor()}))[0]);
  });
}

// The step that a loop becomes. Its operands are the initial state, the iterable or None, and the limit or
// None.
struct TracedLoop {
  Value operator()(const Values& operands) const;
  Value finish(const Values& operands, Values state, Values rows, std::int64_t passes,
               autodiff::Key first_key) const;
  std::int64_t limit(const Values& operands) const;

  trace::Symbol name = trace::Symbol::empty;
  const trace::Span* header = nullptr;
  std::shared_ptr<Graph> test{};
  std::shared_ptr<Graph> body{};
  Value reads{};            // what the two read from outside
  Value types{};            // of the results
  std::string undefined{};  // the names that only a pass defines
  bool stacks = false;
  bool vectorized = false;
  bool shapes_vary = false;
};

std::int64_t TracedLoop::limit(const Values& operands) const {
  const std::int64_t asked = operands[2].is_none() ? INT64_MAX : to_integer(operands[2]);
  if (!in_dry_run()) return asked;
  return std::min(asked, shapes_vary && !is_stream(operands[1]) ? most_dry_passes : 1);
}

Value TracedLoop::operator()(const Values& operands) const {
  Execution& execution = Execution::current();
  const autodiff::Key first_key = autodiff::next_key();
  const Value& iterable = operands[1];
  const Stream next = iterable.is_none()    ? Stream([] { return Value(); })
                      : is_stream(iterable) ? iterate(iterable)
                                            : rows_of_tensors(iterable);
  Value state = operands[0];
  Values rows;
  Loop loop{header != nullptr ? header : &execution.site(), name};
  loop.state.is_open_ended = iterable.is_none();
  std::int64_t passes = 0;
  const std::int64_t most = limit(operands);
  for (; passes < most; ++passes) {
    execution.step();
    const LazyScope pass(execution, loop);
    if (test != nullptr && !truth(run_graph(*test, state, current_frame()))) break;
    const Value element = next();
    if (!element.is_set() || (!stacks && !iterable.is_none() && execution.context.cuts_short(loop.state)))
      break;
    Values results = run_graph(*body, make_tuple({state, element}), current_frame()).items();
    if (stacks) {
      rows.push_back(std::move(results.back()));
      results.pop_back();
    }
    state = make_tuple(std::move(results));
  }
  if (in_dry_run() && passes == most) current_stage()->tracer->faithful = false;
  if (passes == 0 && !undefined.empty() && !in_dry_run())
    throw error("InvalidArgumentError", "loop must iterate at least once to initialize {}", undefined);
  return finish(operands, state.items(), std::move(rows), passes, first_key);
}

Value TracedLoop::finish(const Values& operands, Values state, Values rows, std::int64_t passes,
                         autodiff::Key first_key) const {
  if (stacks) {
    const OpGuard op(Execution::current().trace.text(name));
    if (in_dry_run() && !rows.empty()) rows.resize(row_count(operands[1]), Value(rows.back()));
    state.push_back(rows.empty() ? stand_in(types.items().back())
                                 : nest::combine(rows, [](const Values& column) {
                                     return Value(ops::stack(tensors_within(Value(column))));
                                   }));
  }
  Value results = make_tuple(std::move(state));
  if (is_instance(operands[1], "tf.data.Dataset")) {
    results = through_reduction(results);
  } else if (!vectorized) {
    const Value inputs = make_tuple({operands[0], operands[1], current_frame()->resolve(reads)});
    results = joined_results(results, first_key, inputs, /*untaken=*/passes == 0);
  }
  declare_types(results, types);
  return results;
}

// The first element, or one like it, and its type.
std::pair<Value, Value> example_element(Tracer& tracer, const Value& iterable) {
  if (iterable.is_none()) return {};
  if (is_stream(iterable)) {
    const Value element = tracer.dry([&] { return iterate(iterable)(); });
    return {element, type_of_value(element)};
  }
  const bool is_empty = row_count(iterable) == 0;
  const Value types = row_types(type_of_value(iterable));
  const auto first_row = [](const Value& leaf) { return item(leaf, 0); };
  return {tracer.dry([&] { return is_empty ? stand_in(types) : nest::map(iterable, first_row); }), types};
}

std::int64_t known_row_count(const Value& iterable) {
  const StaticShape shape = static_shape(nest::flatten(iterable).front().tensor());
  return shape ? shape->front() : -1;
}

}  // namespace

Values Tracer::repeat(const GraphLoop& loop) {
  const Value iterable = loop.iterable.is_set() ? with_tensors(loop.iterable) : Value();
  const std::pair<Value, Value> element = example_element(*this, frame->resolve(iterable));
  TracedLoop step{execution_.trace.intern(loop.name), loop.header};
  LoopVariables variables(*this, loop);
  const auto trace_body = [&](std::shared_ptr<Graph>& graph, const Value& state) {
    const Value examples = make_tuple({state, placeholders(element.first, element.second)});
    return trace_inner(graph, GraphLabel::Kind::loop, make_tuple({variables.initial(), element.first}),
                       examples, [&](const Value& parameters) {
                         return make_tuple(loop.body(parameters.items()[0].items(), parameters.items()[1]));
                       });
  };
  if (variables.some_undefined()) {
    const autodiff::DryRun::Mark mark = dry_run.mark();
    std::shared_ptr<Graph> trial;
    step.undefined = variables.define_like(trace_body(trial, variables.placeholders()).example.items());
    dry_run.undo_writes_since(mark);
  }

  Values reads;
  if (loop.test) {
    const Traced test =
        trace_inner(step.test, GraphLabel::Kind::loop, variables.initial(), variables.placeholders(),
                    [&](const Value& state) { return loop.test(state.items()); });
    if (!test.example.is(Kind::tensor) || test.example.tensor().size() != 1)
      throw Error("ValueError", "the condition of a graph's loop must be one boolean");
    faithful = faithful && dry([&] { return Value(truth(test.example)); }).integer() != 0;
    reads.push_back(test.reads);
  }
  const Traced body = trace_body(step.body, variables.placeholders());
  reads.push_back(body.reads);
  step.reads = make_tuple(std::move(reads));

  Values state = body.example.items();
  step.stacks = state.size() > loop.initial.size();
  const Values rows(state.begin() + std::ssize(loop.initial), state.end());
  state.resize(loop.initial.size());
  variables.require_unchanged(state);
  Values types = variables.types().items();
  if (step.stacks)
    types.push_back(stacked_types(type_of_value(rows.front()), known_row_count(frame->resolve(iterable)), 0));
  step.types = make_tuple(std::move(types));
  step.vectorized = loop.vectorized;
  step.shapes_vary = variables.shapes_vary();

  const Values operands{variables.initial(), iterable, loop.most_passes};
  if (step.shapes_vary) return add_step(operands, step, Nature::composite).items();
  faithful = false;
  const Value example =
      dry([&] { return step.finish(frame->resolve(operands), state, rows, 1, autodiff::next_key()); });
  return add_step_like(example, operands, step).items();
}

}  // namespace whygrad::dsl
