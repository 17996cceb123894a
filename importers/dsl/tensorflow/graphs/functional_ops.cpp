#include "importers/dsl/tensorflow/graphs/functional_ops.hpp"

#include <algorithm>

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

// AutoGraph converts such a function only if it is written inside a converted one.
Value call_unconverted(GraphBuilder& graph, const Value& function, Values arguments = {}) {
  const autodiff::Guard<bool> unconverted(graph.autograph, false);
  return call(function, std::move(arguments));
}

Value call_converted(GraphBuilder& graph, const Value& function, Values arguments) {
  const autodiff::Guard<bool> converted(graph.autograph, graph.autograph_enabled);
  return call(function, std::move(arguments));
}

std::function<Values()> branch_of(GraphBuilder& graph, const Value& function) {
  return [&graph, function] { return Values{call_unconverted(graph, function)}; };
}

Value first_case_from(GraphBuilder& graph, const Values& pairs, std::size_t position,
                      const Value& otherwise) {
  const DepthGuard depth;
  if (position == pairs.size()) return call_unconverted(graph, otherwise);
  const Value condition = item(pairs[position], 0);
  const Value action = item(pairs[position], 1);
  if (position + 1 == pairs.size() && otherwise.is_none()) {
    call(library_value("tf.debugging.Assert"), {condition, "no condition of `tf.case` holds"});
    return call_unconverted(graph, action);
  }
  const auto later = [&] { return Values{first_case_from(graph, pairs, position + 1, otherwise)}; };
  return graph.choose({.selector = condition, .branches = {branch_of(graph, action), later}})[0];
}

std::string short_name_of(const Args& args) {
  return std::string(args.function().substr(args.function().rfind('.') + 1));
}

// Only a graph heeds `back_prop=False`.
Value heeding_back_prop(const Args& args, const Value& result) {
  if (args.flag("back_prop")) return result;
  return nest::map(result, [](const Value& leaf) {
    return leaf.is(Kind::tensor) ? call(library_value("tf.stop_gradient"), {leaf}) : leaf;
  });
}

// A list of numbers is one tensor, and a list of tensors a structure.
Value elements_of(const Value& given) {
  if (any_leaf(given, std::mem_fn(&Value::is_tensor))) return with_tensors(given);
  return call(library_value("tf.constant"), {given});
}

Value sliced(const Value& tensors, const Value& index) {
  return nest::map(tensors, [&](const Value& leaf) { return item(leaf, index); });
}

Value reversed_rows(const Value& tensors) { return sliced(tensors, make<Slice>(Value(), Value(), -1)); }

// The last accumulator and, if it `scans`, all of them.
Values accumulate_in_graph(GraphBuilder& graph, const Args& args, bool reverse, bool scans) {
  Value rows = elements_of(args[1]);
  if (reverse) rows = reversed_rows(rows);
  const Value first = args.has(2) ? args[2] : sliced(rows, 0);
  GraphLoop loop{.name = short_name_of(args),
                 .initial = {first},
                 .iterable = args.has(2) ? rows : sliced(rows, make<Slice>(1, Value(), Value()))};
  loop.body = [&](const Values& state, const Value& row) {
    return Values(scans ? 2 : 1, call_converted(graph, args[0], {state[0], row}));
  };
  Values results = graph.repeat(loop);
  if (!scans || args.has(2)) return results;
  results[1] = nest::combine({first, results[1]}, [](const Values& parts) {
    return call(library_value("tf.concat"), {Value(Values{item(parts[0], Value()), parts[1]}), 0});
  });
  return results;
}

}  // namespace

Value graph_cond(GraphBuilder& graph, const Args& args) {
  if (args[0].is(Kind::boolean)) throw Error("TypeError", "pred must not be a Python bool");
  return graph.choose(
      {.selector = args[0], .branches = {branch_of(graph, args[1]), branch_of(graph, args[2])}})[0];
}

Value graph_case(GraphBuilder& graph, const Args& args) {
  args.require_default("exclusive");
  return first_case_from(graph, collect(args[0]), 0, args[1]);
}

Value graph_switch_case(GraphBuilder& graph, const Args& args) {
  GraphChoice choice{.selector = args[0], .by_position = true};
  for (std::int64_t index = 0; index < length(args[1]); ++index)
    choice.branches.push_back(branch_of(graph, item(args[1], index)));
  if (args.has(2)) choice.branches.push_back(branch_of(graph, args[2]));
  if (choice.branches.empty()) throw Error("ValueError", "Must provide at least one item in 'branch_fns'");
  return graph.choose(choice)[0];
}

Value graph_while_loop(GraphBuilder& graph, const Args& args) {
  const Value variables = args[2].is_sequence() ? args[2] : make_tuple({args[2]});
  GraphLoop loop{
      .name = "while_loop", .initial = variables.items(), .most_passes = args["maximum_iterations"]};
  if (const Value& invariants = args["shape_invariants"]; !invariants.is_none())
    loop.invariants = args[2].is_sequence() ? collect(invariants) : Values{invariants};
  loop.test = [&](const Values& state) { return call_unconverted(graph, args[0], state); };
  loop.body = [&](const Values& state, const Value&) {
    const Value next = call_unconverted(graph, args[1], state);
    Values values = next.is_sequence() ? next.items() : Values{next};
    if (values.size() == state.size()) return values;
    throw error("ValueError", "the body of `tf.while_loop` takes {} values but returned {}", state.size(),
                values.size());
  };
  const Value state = nest::pack(variables, nest::flatten(make_tuple(graph.repeat(loop))));
  return heeding_back_prop(args, args[2].is_sequence() ? state : state.items()[0]);
}

Value graph_map(GraphBuilder& graph, const Args& args) {
  GraphLoop loop{.name = short_name_of(args), .iterable = elements_of(args[1])};
  loop.vectorized = loop.name == "vectorized_map";
  loop.body = [&](const Values&, const Value& row) { return Values{call_converted(graph, args[0], {row})}; };
  const Value result = graph.repeat(loop)[0];
  return loop.vectorized ? result : heeding_back_prop(args, result);
}

Value graph_scan(GraphBuilder& graph, const Args& args) {
  const Value totals = accumulate_in_graph(graph, args, args.flag("reverse"), true)[1];
  return heeding_back_prop(args, args.flag("reverse") ? reversed_rows(totals) : totals);
}

Value graph_fold(GraphBuilder& graph, const Args& args) {
  return heeding_back_prop(args, accumulate_in_graph(graph, args, short_name_of(args) == "foldr", false)[0]);
}

Value graph_reduce(GraphBuilder& graph, const Args& args) {
  GraphLoop loop{.name = "reduce", .initial = {args["initial_state"]}, .iterable = args[0]};
  loop.body = [&](const Values& state, const Value& element) {
    return Values{call_converted(graph, args["reduce_func"], {state[0], element})};
  };
  return graph.repeat(loop)[0];
}

}  // namespace whygrad::dsl
