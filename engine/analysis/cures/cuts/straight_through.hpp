#pragma once

#include <string>
#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/dialects/cut_code.hpp"

namespace whygrad::analysis::cures {

// Makes `hard` into `soft + stop(hard - soft)`, which has the value of the one and the gradient of the other.
class StraightThrough {
 public:
  StraightThrough(const trace::Trace& trace, Place hard);

  ChangeSet changes;
  const CutCode& code;

  // `soft` is a part of `hard`. Unless it is only a name, it gets one in a statement before.
  Fix to_part(const Expr* soft, std::string_view new_name);
  // `soft` is a pattern whose operands count from `$1`.
  Fix to(std::string soft, Operands operands, std::string_view new_name);

 private:
  bool can_compute_before() const;
  Fix finish(const std::string& soft, Operands operands, std::string_view shown);

  Place hard_;
};

// For the node of a `round`, `floor`, `ceil`, `trunc`, `sign` or `//`. None if its code is not that op.
std::vector<Fix> straight_through_fixes(const CureSite& site, trace::NodeId step);

// `x`, of `round(x)` and the like, `//` aside. Otherwise null.
const Expr* rounded_operand(Place place);

}  // namespace whygrad::analysis::cures
