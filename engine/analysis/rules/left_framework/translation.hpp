#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/rules/left_framework/detour.hpp"

namespace whygrad::analysis::cures {

// A place where a tensor leaves.
struct Exit {
  Held held;
  std::size_t rank = 0;      // of that tensor
  bool stays_fixed = false;  // it only meets the value that is to flow, and gets no gradient as before
  bool is_implicit = false;  // no code converts it: it is stored in an array, or passed to a callback
};

// Rewrites a detour with the framework's ops.
class Translation {
 public:
  struct Facts {
    std::map<Place, Exit> exits;
    std::string dtype = "float32";
    Place tensor;                               // the first that leaves
    std::map<Place, std::string> entry_dtypes;  // where the code after an entry may rely on another dtype
  };

  Translation(const trace::Trace& trace, const Facts& facts, const Detour& detour, ChangeSet& changes)
      : trace_(trace), facts_(facts), detour_(detour), changes_(changes) {}

  // False if some part has no equivalent. Adds the expressions that have become tensors to `values`.
  bool run(std::vector<Place>& values);
  // Each function of the host, with the one that takes its place if that has a name.
  const std::map<std::string, std::string>& replaced() const { return replaced_; }

 private:
  const CutCode& code(Place place) const {
    const CutCode*& known = codes_[place.statement()];
    if (known == nullptr) known = &cut_code(trace_, *place.source, place.statement());
    return *known;
  }
  const Held* held(Place place) const;
  bool holds_list(Place place) const;
  bool is_plain_number(Place place) const;
  // Once its own translation is made.
  void wrap(Place place, std::string pattern, Operands more = {});

  // translation.cpp
  bool translate(Place place);
  void leave_out(Place place, const Conversion& conversion);
  void translate_operator(Place place);
  void translate_update(Place target);
  void translate_index(Place place, const syntax::Subscript& subscript);
  void translate_fill(Place call);
  bool translate_store(Place item);
  Place enter(Place place, const Construction& construction);
  void keep_plain(Place read, const Held& value);

  // translation_calls.cpp
  bool translate_call(Place call);
  bool translate_function(Place call, const HostFunction* function, const Expr* receiver);
  bool prepare_argument(Place call, const HostFunction& function, std::size_t parameter, Place argument);
  void convert_array(Place operand);
  void make_tensor(Place operand);
  bool stack(Place list, bool is_needed);
  bool prepare_items(Place list);

  struct Wrapping {
    Place place;
    std::string pattern;
    Operands operands;
  };

  const trace::Trace& trace_;
  const Facts& facts_;
  const Detour& detour_;
  mutable std::map<const Stmt*, const CutCode*> codes_;  // choosing one reads the whole block
  ChangeSet& changes_;
  std::vector<Wrapping> wrappings_;
  std::set<Place> prepared_;  // lists
  std::map<std::string, std::string> replaced_;
};

}  // namespace whygrad::analysis::cures
