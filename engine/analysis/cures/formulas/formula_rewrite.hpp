#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/analysis/cures/formulas/written_ops.hpp"

namespace whygrad::analysis::cures {

// Rewrites a formula whose parts may stand in local names, as in `p = softmax(z)` and then `log(p)`. A name
// that nothing reads any more goes, and a part that two statements now need gets a name of its own.
class FormulaRewrite {
 public:
  // `names` are those from which that new name is chosen.
  explicit FormulaRewrite(const edits::Source& source,
                          std::vector<std::string_view> names = {"logits", "scores"})
      : source_(source), names_(std::move(names)), rewrite_(source) {}

  // What a local name was set to by a plain assignment. Anything else stands for itself.
  Place open(Place place);
  // The operands are parts of `root`, or of what was opened.
  void replace(Place root, std::string pattern, std::vector<Place> operands);
  // For any other step.
  Rewrite& rewrite() { return rewrite_; }
  // Call it once.
  Rewrite& finish();

 private:
  struct Replacement {
    Place root;
    std::string pattern;
    std::vector<Place> operands;
  };

  bool is_dropped(const Expr* read) const;
  void find_unread();
  // Empty if the operand may be copied to the root as it is.
  std::string name_for(Place operand, Place root);

  const edits::Source& source_;
  std::vector<std::string_view> names_;
  Rewrite rewrite_;
  std::vector<const Stmt*> opened_;
  std::vector<const Stmt*> unread_;
  std::vector<Replacement> replacements_;
  std::map<const Expr*, std::string> named_;
};

}  // namespace whygrad::analysis::cures
