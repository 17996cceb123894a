#pragma once

#include <map>
#include <vector>

#include "engine/analysis/flow/routes.hpp"

namespace whygrad::analysis {

// A loss as a sum of terms, some of which may train nothing.
class LossTerms {
 public:
  // `sources` are those that got a gradient.
  LossTerms(const TraceIndex& index, const Query& query, const Routes& routes,
            const std::vector<ValueId>& sources);

  // The terms that depend on a source and pass a gradient to nothing trainable, by the place that makes them.
  const std::map<FrameId, std::vector<ValueId>>& cut_terms() const { return cut_terms_; }

  // The first cut on a source's way to a cut term makes a constant that a working term needs as well: the
  // shift of a log-sum-exp, a target inside a divergence, a straight-through correction, the mask of a
  // piecewise formula. The cut term is then a mere offset.
  bool is_deliberate_offset(const Routes& to_term, ValueId source) const;

 private:
  void spread_forward(const Query& query, const std::vector<ValueId>& sources);
  void split(const std::vector<ValueId>& targets);
  std::vector<ValueId> summands(ValueId value) const;
  bool subtracts_its_own_part(const Node& node) const;
  std::vector<ValueId> constant_factors_of(ValueId sum) const;
  bool is_needed_by_a_working_term(ValueId value) const;
  bool is_needed_by_a_factor_beside(ValueId term, ValueId value) const;
  std::vector<ValueId> scaled_operand(const Node& node, bool divides) const;

  const TraceIndex& index_;
  const Routes& routes_;
  IdSet<ValueId> trains_;  // passes a gradient to something trainable
  IdSet<ValueId> from_source_;
  IdSet<ValueId> is_summand_;
  SparseMap<ValueId, ValueId> elementwise_sums_;           // of each summand, the last sum before a reduction
  std::map<ValueId, std::vector<ValueId>> working_terms_;  // by their elementwise sum
  std::map<FrameId, std::vector<ValueId>> cut_terms_;
  mutable std::optional<IdSet<ValueId>> needed_by_working_terms_;
  mutable std::map<ValueId, IdSet<ValueId>> needed_by_factors_;  // by elementwise sum
};

// A write between forward passes that copies or averages variables into another, as for a target network.
bool is_snapshot(const TraceIndex& index, const Query& query, const Hop& hop);

}  // namespace whygrad::analysis
