#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/cures/formulas/formula_rewrite.hpp"
#include "engine/analysis/flow/non_finite_origin.hpp"

namespace whygrad::analysis::cures {

// An op that makes a NaN or an infinity, in the Trace and in the user's code.
struct SingularOp {
  const TraceIndex& index;
  const CureSite& site;
  NodeId id;
  Code code;
  bool is_measured = true;  // the node is of the step that failed

  const Trace& trace() const { return index.trace; }
  const Node& node() const { return index.trace.nodes[id]; }
  const OpInfo& op() const { return index.op(id); }
  Place place() const { return place_of(code); }
  const FormulaCode& library() const;
  SingularOp at(NodeId other) const { return {index, site, other, site.code(other), is_measured}; }

  // The operand in which it is singular. None if the user's code is not this op, but calls a library that has
  // it.
  Place operand() const;
  // A logarithm in code, whichever its base.
  static Place logarithm_of(Place call) { return applied_to(call, "log log2 log10"); }
};

// The arguments of a `norm` that is the root of a sum of squares.
struct Length {
  Place input;
  Place axis;
  Place keep_axes;
};

std::optional<Length> euclidean_length(Place call);

// masks.cpp: the bad elements are masked out, but only afterwards.
std::vector<Fix> double_where_fixes(const SingularOp& op, const Origin& origin);
std::vector<Fix> planted_value_fixes(const SingularOp& op, const Origin& origin);

// stable_forms.cpp: the framework has one op for the formula.
std::vector<Fix> stable_form_fixes(const SingularOp& op);

// guards.cpp: the operand is kept off the edge of the op's domain.
std::vector<Fix> guard_fixes(const SingularOp& op);

// empty_means.cpp
std::vector<Fix> empty_mean_fixes(const SingularOp& op);

}  // namespace whygrad::analysis::cures
