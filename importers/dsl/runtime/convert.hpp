#pragma once

#include <span>

#include "importers/dsl/runtime/value.hpp"

// From Python values to tensors, by TensorFlow's rules or NumPy's, and back.
namespace whygrad::dsl {

// An op's input, by `tf.convert_to_tensor`'s rules. Numbers, lists and arrays take the `preferred` dtype
// unless that would drop a fraction; a tensor keeps its own. A list of tensors is stacked.
Tensor to_tensor(const Value& value, std::optional<DType> preferred = {});
// The same, but any other resulting dtype is an error.
Tensor to_tensor_of(const Value& value, DType dtype);
// Inputs that share a dtype: the first tensor's, or else what the rest need.
Tensors to_tensors(std::span<const Value> values);

// `np.asarray`: a host value, cast to `dtype` if one is given.
Tensor to_array(const Value& value, std::optional<DType> dtype = {});
// Host values of one dtype, by NumPy 2's promotion. With `floating`, integers become float64.
Tensors to_arrays(std::span<const Value> values, bool floating = false);
DType promote(DType a, DType b);

// From `tf.float32`, `np.float32`, `"float32"` or `float`, which is float64 to NumPy.
DType to_dtype(const Value& value, bool for_numpy = false);
// From one integer, or a sequence, TensorShape or tensor of them. None is -1.
Shape to_integers(const Value& value);

// `.tolist()`: a Python number or nested lists, which keep their origin.
Value to_python(const Tensor& tensor);

// The tensors, arrays and origins of numbers in a value, also inside lists and tuples.
void gather_origins(const Value& value, Tensors& origins);
// `number` as a result of host arithmetic `op` on `inputs`. Plain if none of those came from a tensor.
Value derived_number(const Value& number, std::string_view op, std::span<const Value> inputs);

// Whether it is a Python integer that this integer dtype cannot hold.
bool overflows(const Value& number, DType dtype);

}  // namespace whygrad::dsl
