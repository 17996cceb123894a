#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/left_framework/detour.hpp"

namespace whygrad::analysis::cures {

// What the Trace says about the ends of a query's detours, by their places in the code.
class RunFacts {
 public:
  enum class Weights : std::uint8_t { none, fixed, trained };

  RunFacts() = default;  // of a run that ended at the exit
  RunFacts(const CureSite& site, const CutSite& cut);

  Landmarks landmarks;
  std::string dtype = "float32";  // of the tensor that is cut
  std::map<Place, std::string> entry_dtypes;

  // Of the tensor that leaves there.
  std::size_t rank_at(Place exit) const;
  Weights weights_behind(Place exit) const;

 private:
  void add_entry(const CureSite& site, NodeId id);
  void add_calls_around(const CureSite& site, FrameId frame);

  const CutSite* cut_ = nullptr;
  std::map<Place, ValueId> leaving_;
};

// The code of a node that leaves. A helper such as `to_numpy` may serve the log too, so there it is the call.
Place exit_of(const CureSite& site, NodeId node);

}  // namespace whygrad::analysis::cures
