// Control flow in eager code. graphs/functional_ops.cpp has what these functions do in a graph.

#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

Value only_item_or_all(const Value& result) {
  return result.is_sequence() && result.items().size() == 1 ? result.items()[0] : result;
}

Value first_true_case(const Args& args) {
  for (const Value& pair : collect(args[0])) {
    if (truth(item(pair, 0))) return call(item(pair, 1), {});
  }
  if (!args.has(1)) throw tensor::invalid_argument("`tf.case`: no condition holds, and there is no default");
  return call(args[1], {});
}

Value switch_case(const Args& args) {
  const Value& branches = args[1];
  const std::int64_t index = to_integer(args[0]);
  if (index >= 0 && index < length(branches)) return call(item(branches, index), {});
  return call(args.has(2) ? args[2] : item(branches, length(branches) - 1), {});
}

Loop loop_here(const Args& args) {
  Execution& execution = Execution::current();
  return {&execution.site(), execution.trace.intern(args.function().substr(args.function().rfind('.') + 1))};
}

Value while_loop(const Args& args) {
  Loop loop = loop_here(args);
  const std::int64_t most =
      args.has("maximum_iterations") ? to_integer(args["maximum_iterations"]) : INT64_MAX;
  Value state = args[2].is_sequence() ? args[2] : make_tuple({args[2]});
  const std::size_t count = state.items().size();
  for (std::int64_t pass = 0; pass < most; ++pass) {
    Execution::current().step();
    const LazyScope scope(Execution::current(), loop);
    if (!truth(call(args[0], state.items()))) break;
    const Value next = call(args[1], state.items());
    state = next.is_sequence() ? next : make_tuple({next});
    if (state.items().size() != count) {
      throw error("ValueError", "the body of `tf.while_loop` takes {} values but returned {}", count,
                  state.items().size());
    }
  }
  state = nest::map(state, [](const Value& leaf) {
    return leaf.is_number() || leaf.is(Kind::array) ? Value(to_tensor(leaf)) : leaf;
  });
  return args[2].is_sequence() ? state : state.items()[0];
}

// The slices along the first axis of a structure of tensors, each in that structure.
Values rows_of(const Value& structure) {
  const Values given = nest::flatten(structure);
  const bool literal = std::none_of(given.begin(), given.end(), std::mem_fn(&Value::is_tensor));
  if (literal) return values_of(ops::unstack(to_tensor(structure)));
  std::vector<Tensors> columns;
  for (const Value& leaf : given) {
    columns.push_back(ops::unstack(to_tensor(leaf)));
    if (columns.back().size() != columns.front().size())
      throw Error("ValueError", "the tensors differ in their first dimension");
  }
  Values rows;
  for (std::size_t row = 0; row < columns.front().size(); ++row) {
    Values leaves;
    for (const Tensors& column : columns) leaves.emplace_back(column[row]);
    rows.push_back(nest::pack(structure, leaves));
  }
  return rows;
}

Value stack_rows(const Values& rows) {
  if (rows.empty()) return ops::zeros({0});
  return nest::combine(rows, [](const Values& column) { return ops::stack(to_tensors(column)); });
}

Value map_rows(const Args& args) {
  Loop loop = loop_here(args);
  Values rows = rows_of(args[1]);
  for (Value& row : rows) {
    const LazyScope scope(Execution::current(), loop);
    row = call(args[0], {row});
  }
  return stack_rows(rows);
}

// The accumulator after each row.
Values accumulate_rows(const Args& args, bool reverse) {
  Loop loop = loop_here(args);
  Values rows = rows_of(args[1]);
  if (reverse) std::reverse(rows.begin(), rows.end());
  Value total =
      args.has(2) ? nest::map(args[2], [](const Value& leaf) { return Value(to_tensor(leaf)); }) : Value();
  for (Value& row : rows) {
    const LazyScope scope(Execution::current(), loop);
    row = total = total.is_none() ? row : call(args[0], {total, row});
  }
  return rows;
}

Value scan_rows(const Args& args) {
  Values totals = accumulate_rows(args, args.flag("reverse"));
  if (args.flag("reverse")) std::reverse(totals.begin(), totals.end());
  return stack_rows(totals);
}

Value fold_rows(const Args& args, bool from_the_right) {
  const Values totals = accumulate_rows(args, from_the_right);
  return totals.empty() ? args[2] : totals.back();
}

Value map_structure(const Args& args) {
  const Values& structures = args[1].items();
  if (structures.empty()) throw Error("ValueError", "`tf.nest.map_structure` needs a structure");
  return nest::combine(structures, [&](const Values& leaves) { return call(args[0], leaves); });
}

}  // namespace

void add_control_flow(const Table& library) {
  library.add("tf.cond", "pred, true_fn, false_fn, name=None",
              [](const Args& args) { return only_item_or_all(call(args[args.flag(0) ? 1 : 2], {})); });
  library.add("tf.case", "pred_fn_pairs, default=None, exclusive=False", first_true_case);
  library.add("tf.switch_case", "branch_index, branch_fns, default=None", switch_case);
  library.add("tf.while_loop",
              "cond, body, loop_vars, shape_invariants=None, parallel_iterations=10, back_prop=True, "
              "swap_memory=False, maximum_iterations=None",
              while_loop);
  library.add("tf.map_fn",
              "fn, elems, dtype=None, parallel_iterations=None, back_prop=True, swap_memory=False, "
              "infer_shape=True, name=None, fn_output_signature=None",
              map_rows);
  library.add("tf.vectorized_map", "fn, elems, fallback_to_while_loop=True, warn=True", map_rows);
  const std::string folding =
      "fn, elems, initializer=None, parallel_iterations=10, back_prop=True, swap_memory=False";
  library.add("tf.scan", folding + ", infer_shape=True, reverse=False", scan_rows);
  library.add("tf.foldl", folding, [](const Args& args) { return fold_rows(args, false); });
  library.add("tf.foldr", folding, [](const Args& args) { return fold_rows(args, true); });

  library.add("tf.nest.is_nested", "seq", nest::is_nested);
  library.add("tf.nest.flatten", "structure, expand_composites=False",
              [](const Args& args) { return Value(nest::flatten(args[0])); });
  library.add("tf.nest.pack_sequence_as", "structure, flat_sequence",
              [](const Args& args) { return nest::pack(args[0], collect(args[1])); });
  library.add("tf.nest.map_structure", "func, *structure", map_structure);
}

}  // namespace whygrad::dsl
