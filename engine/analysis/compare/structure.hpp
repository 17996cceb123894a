#pragma once

#include "engine/analysis/compare/pairing.hpp"

namespace whygrad::compare {

// The two runs' data flow as formulas. A value's signature is a hash of its op, its dtype and its inputs'
// signatures, back to the variables and constants, so the order of independent lines plays no part. Nor does
// the shape of anything but a variable, which may come with the data.
class Structures {
 public:
  explicit Structures(const Pairing& pairing);

  bool same_value(ValueId before, ValueId after) const;
  // Of the ops that made two values. For two versions of a variable this is more than `same_value` asks.
  bool same_op(NodeId before, NodeId after) const;

  struct Difference {
    Both<NodeId> nodes;
    std::string text;
  };
  // The first op at which the formulas of two lists of targets differ, which they must.
  Difference first_difference(const Both<std::vector<ValueId>>& targets) const;

 private:
  struct Signatures {
    std::vector<std::size_t> of_nodes;
    std::vector<std::size_t> of_values;
  };

  Signatures sign(Side side) const;
  bool share_an_input(Side side, NodeId node, NodeId partner) const;
  std::string what_differs(Both<NodeId> nodes) const;

  const Pairing& pairing_;
  Both<Signatures> signatures_;
};

// `relu`, or `relu` in `encoder.1`.
std::string op_phrase(const Trace& trace, NodeId node);

}  // namespace whygrad::compare
