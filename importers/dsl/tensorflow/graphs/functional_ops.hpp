#pragma once

#include "importers/dsl/runtime/stage.hpp"

// TensorFlow's functions for control flow, while a graph is traced. They take the arguments of the eager
// ones.
namespace whygrad::dsl {

Value graph_cond(GraphBuilder& graph, const Args& args);
Value graph_case(GraphBuilder& graph, const Args& args);
Value graph_switch_case(GraphBuilder& graph, const Args& args);
Value graph_while_loop(GraphBuilder& graph, const Args& args);
Value graph_map(GraphBuilder& graph, const Args& args);  // `tf.map_fn`, `tf.vectorized_map`
Value graph_scan(GraphBuilder& graph, const Args& args);
Value graph_fold(GraphBuilder& graph, const Args& args);  // `tf.foldl`, `tf.foldr`
Value graph_reduce(GraphBuilder& graph, const Args& args);

}  // namespace whygrad::dsl
