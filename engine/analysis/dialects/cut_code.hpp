#pragma once

#include <string>
#include <string_view>

#include "engine/edits/source.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// The code that mends a cut, as patterns of `edits::Rewrite`. There is a row for each library of ops, and
// Keras is one: a program that is written for every backend stays so. An empty pattern has no equivalent.
struct CutCode {
  std::string_view library;  // as in counterparts.txt
  std::string_view module;   // qualified
  std::string_view stop;
  std::string_view dtype;  // `{}` is its name
  std::string_view cast;   // `{}` is the dtype, as in the next two
  std::string_view from_array;
  std::string_view from_array_like;  // on the device of the tensor `$1`
  std::string_view constant;         // `{}` are its arguments
  std::string_view truncate;
  std::string_view to_array;
  std::string_view to_number;
  std::string_view size;     // the number of elements
  std::string_view sigmoid;  // a function, as is `softmax`
  std::string_view softmax;
  std::string_view axis;
  std::string_view expected_index;   // `{0}` are weights along the last axis of `$1`
  std::string_view gather;           // `$0[$1]`, if an array cannot be an index
  std::string_view gather_each_row;  // `$0[arange(n), $1]`
  std::string_view print;            // in a compiled function
  std::string_view call_with;        // the layer `$0` with the weights `{0}` and the arguments `{1}`
  std::string_view array_members;    // those that a tensor has too, with the same meaning
  bool has_methods = false;          // `x.mean()`
  bool is_mutable = false;           // `x += y` and `x[i] = y` write into the tensor
  bool adopts_arrays = false;        // an operator converts an array to its other operand's dtype
  bool packs_lists = false;          // a list of tensors and numbers serves as one tensor
};

// For new code in this statement.
const CutCode& cut_code(const trace::Trace& trace, const edits::Source& source, const edits::Stmt* statement);

// Of `cast`, `from_array` and the like.
std::string with_dtype(const CutCode& code, std::string_view pattern, std::string_view dtype);

}  // namespace whygrad::analysis
