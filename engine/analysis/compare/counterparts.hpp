#pragma once

#include "engine/analysis/compare/pairing.hpp"

namespace whygrad::compare {

// Finds where something that only one run has would be in the other.
class Counterparts {
 public:
  explicit Counterparts(const Pairing& pairing) : pairing_(pairing) {}

  // The same line and step of the other run, and there the same op, or the nearest one before it that both
  // have.
  Place of(Side side, const Place& place);

 private:
  using Landmarks = std::map<std::string, NodeId>;

  // What an op is known by in both runs, the most telling first.
  std::vector<std::string> keys_of(Side side, ValueId value) const;
  const Landmarks& landmarks_of(Side side, QueryId query);

  const Pairing& pairing_;
  Both<std::map<QueryId, Landmarks>> landmarks_;
};

}  // namespace whygrad::compare
