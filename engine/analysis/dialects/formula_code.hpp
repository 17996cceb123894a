#pragma once

#include <string_view>

#include "engine/edits/source.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// The code that mends a formula or a loss, as patterns of `edits::Rewrite`, with a row for each library of
// ops. An empty pattern has no equivalent.
struct FormulaCode {
  std::string_view library;  // as in CutCode

  // Keywords.
  std::string_view axis;
  std::string_view keep_axes;

  // Functions.
  std::string_view where;
  std::string_view log;
  std::string_view softmax;
  std::string_view log_softmax;
  std::string_view sigmoid;
  std::string_view log_sigmoid;
  std::string_view softplus;
  std::string_view logsumexp;
  std::string_view normalize;
  std::string_view variance;

  // Of the tensor `$0`.
  std::string_view at_least;        // the bound
  std::string_view between;         // both bounds
  std::string_view root;            // of this code
  std::string_view sum_of_squares;  // further arguments
  std::string_view without_nan;
  std::string_view mean_or_zero;
  std::string_view squeeze;  // the axis, as in the next two
  std::string_view unsqueeze;
  std::string_view to_second_axis;
  std::string_view reshape;         // the extents
  std::string_view pick_by_index;   // one element of each row, by the flat `$1`
  std::string_view pick_by_column;  // the same, by a column

  // Layers and losses.
  std::string_view sigmoid_layer;
  std::string_view softmax_layer;
  std::string_view log_softmax_layer;  // its arguments
  bool takes_labels_first = false;
};

// For new code in this statement.
const FormulaCode& formula_code(const trace::Trace& trace, const edits::Source& source,
                                const edits::Stmt* statement);
// For code beside this call, which stays with the library that it is of.
const FormulaCode& formula_code(const trace::Trace& trace, const edits::Source& source,
                                const edits::Expr* beside);

// What turns a loss into its sibling for another kind of input.
enum class LossChange : std::uint8_t { to_logits, to_probabilities, to_binary };

// The qualified name of that sibling, given the last name of a function or a class. Empty if there is none.
std::string_view sibling_loss(std::string_view name, LossChange change);

// The class of Keras's that has `from_logits`, for a loss named as `compile` takes it. Empty if there is
// none.
std::string_view keras_loss_class(std::string_view name);

}  // namespace whygrad::analysis
