#pragma once

#include "importers/dsl/tensorflow/graphs/graph.hpp"

namespace whygrad::dsl {

// Runs the steps of a graph, whose free symbols are those of `parent`, and gives its result. A branch or a
// loop passes no `frozen`, and shares its function's.
Value run_graph(const Graph& graph, const Value& arguments, std::shared_ptr<Frame> parent,
                FrozenValues* frozen = nullptr);

// Those of a `TensorArray` too.
Tensors tensors_within(const Value& structure);

// The results of a function, a conditional or a loop that began at `first_key`. Each is a tensor of its own,
// and `inputs` get zeros with them: see autodiff::join.
Value joined_results(const Value& results, autodiff::Key first_key, const Value& inputs = {},
                     bool untaken = false);

}  // namespace whygrad::dsl
