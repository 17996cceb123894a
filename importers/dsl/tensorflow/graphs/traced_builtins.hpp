#pragma once

#include "importers/dsl/tensorflow/graphs/traced_call.hpp"

// Python's built-ins on tensors and datasets, most of them as AutoGraph replaces them.
namespace whygrad::dsl {

// A variable gives Python no number in a graph either.
Value python_number(const TracedCall& call);
Value cast_to_number(const TracedCall& call);  // `float`, `int`
Value length_of_tensor(const TracedCall& call);
Value range_of_tensors(const TracedCall& call);
Value absolute_value(const TracedCall& call);
Value enumerate_dataset(const TracedCall& call);
Value zip_of_datasets(const TracedCall& call);
Value of_dataset(const TracedCall& call);    // `iter`, `next`
Value has_no_numpy(const TracedCall& call);  // `hasattr`

}  // namespace whygrad::dsl
