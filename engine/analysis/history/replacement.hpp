#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/analysis/flow/routes.hpp"

namespace whygrad::analysis {

// A tensor computed from a variable took over that variable's name.
struct Replacement {
  ValueId variable = ValueId::none;  // none for a PyTorch tensor that never was a leaf
  ValueId tensor = ValueId::none;
  FrameId frame = FrameId::none;
  bool as_argument = false;  // `tf.function` took only the value of a Keras weight
};

// Finds replacements by the names that the program gave its values.
class Replacements {
 public:
  explicit Replacements(const TraceIndex& index);

  // The first of the tensors among `lineage` that took the name of a variable among them.
  std::optional<Replacement> first_among(const std::vector<ValueId>& lineage) const;
  // The same, on a variable's way to the target.
  std::optional<Replacement> first_after(const Routes& routes, ValueId variable) const;
  // The variable whose place a tensor has, by name or by position among a query's sources.
  std::optional<Replacement> behind(QueryId query, ValueId tensor) const;

 private:
  std::vector<Symbol> names_of(ValueId value) const;
  std::vector<std::pair<Symbol, Replacement>> rebindings(const std::vector<ValueId>& lineage) const;
  std::optional<std::size_t> position_in(QueryId query, ValueId tensor) const;
  ValueId previous_source(QueryId query, std::size_t position) const;

  const TraceIndex& index_;
  const Trace& trace_;
  SparseMap<ValueId, std::vector<const Binding*>> bindings_;  // a variable's are under its first version
  IdSet<Symbol> names_of_variables_;
  mutable std::map<QueryId, SparseMap<ValueId, std::optional<std::size_t>>> positions_;
};

}  // namespace whygrad::analysis
