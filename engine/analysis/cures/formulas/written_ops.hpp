#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/dialects/formula_code.hpp"
#include "engine/analysis/dialects/phrases.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// Reads an op in the user's code, whether it is a function, a method or an operator. Lists of names are
// separated by spaces, and a Place without an expression gets no answer.
namespace whygrad::analysis::cures {

inline const FormulaCode& formula_code_at(const CureSite& site, Place place) {
  return formula_code(site.trace, *place.source, place.expression);
}

// The last name of the framework's function or class, or of the tensor's method, that it calls.
std::string op_called(Place call);
inline bool calls(Place call, std::string_view names) { return is_one_of(op_called(call), names); }
bool calls_method(Place call);

// An argument of an op, in whose count a method's receiver is the first.
Place op_argument(Place call, std::size_t position, std::string_view keywords);
Place op_input(Place call);
Place op_axis(Place call);
// The tensor that it is applied to, if it calls one of these.
inline Place applied_to(Place call, std::string_view names) {
  return calls(call, names) ? op_input(call) : Place();
}

inline bool is_true(Place place) { return is_literal(place.expression, true); }
// It calls only ops that are cheap, and give the same each time.
bool may_repeat(Place place);

// This argument in the file's other calls that are spelt alike and are given the like, as a validation loss
// is. They have the same fault, though no gradient shows it.
std::vector<Place> twins_of(Place argument);

// The receiver and arguments, or the two sides, without literals.
std::vector<Place> tensor_operands(Place op);
// A library function converts and rearranges an argument before its op reads it.
ValueId as_it_was_passed(const TraceIndex& index, const Node& node, ValueId value);
// Whether the value was made while this code ran.
bool computes(const CureSite& site, Place operand, ValueId value);
// Which of the operands gave the node this value. `op` is the node's code, which may also be a call that ran
// many ops.
Place operand_holding(const CureSite& site, const TraceIndex& index, NodeId node, Place op, ValueId value);

}  // namespace whygrad::analysis::cures
