#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/cures/cuts/spellings.hpp"
#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/dialects/formula_code.hpp"
#include "engine/analysis/dialects/phrases.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// Reads an op in the user's code, whether it is a function, a method or an operator. Lists of names are
// separated by spaces, and a Place without an expression gets no answer.
namespace whygrad::analysis::formulas {

using edits::Rewrite;

inline Place place_of(const CureSite& site, NodeId node) { return analysis::place_of(site.code(node)); }
inline Place place_of(const CureSite& site, FrameId frame) { return analysis::place_of(site.code(frame)); }
inline const FormulaCode& code_beside(const CureSite& site, Place place) {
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

// Null unless it has this operator.
const syntax::Binary* as_operator(Place place, syntax::BinaryOp op);
// `x`, of `-x`.
Place negated_in(Place place);
// Of a literal, perhaps with a sign.
std::optional<double> number_in(Place place);
inline bool is_true(Place place) { return cures::is_literal(place.expression, true); }
bool same_text(Place one, Place other);
// It calls only ops that are cheap, and give the same each time.
bool may_repeat(Place place);

// What a name was surely set to, through any further names. Anything else stands for itself.
Place definition(Place place);

// The receiver and arguments, or the two sides, without literals.
std::vector<Place> tensor_operands(Place op);
// A library function converts and rearranges an argument before its op reads it.
ValueId as_it_was_passed(const TraceIndex& index, const Node& node, ValueId value);
// Whether the value was made while this code ran.
bool computes(const CureSite& site, Place operand, ValueId value);
// Which of the operands gave the node this value. `op` is the node's code, which may also be a call that ran
// many ops.
Place operand_holding(const TraceIndex& index, const CureSite& site, NodeId node, Place op, ValueId value);

}  // namespace whygrad::analysis::formulas
