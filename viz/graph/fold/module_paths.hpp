#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/trace/trace.hpp"

namespace whygrad::graph {

// Calls each layer as the names of its weights do, so that boxes, charts and tables agree. That is not quite
// how the calls nest: `model`, `bert` and `encoder` make `bert.encoder`, and Keras writes `critic/dense`.
class ModulePaths {
 public:
  explicit ModulePaths(const trace::Trace& trace);

  // Learns from a variable that an op in `scope` reads. One that belongs to another layer teaches nothing.
  void note_weight(std::string_view weight, trace::ScopeId scope);

  // A scope's own part of a path. A recorder may learn what the program calls a layer only after its first
  // call, which then has the class for a name; this gives the later name for that one too.
  const std::string& name(const trace::Scope& scope) const;
  // Of the innermost layer around a scope; empty outside any.
  std::string path(trace::ScopeId scope) const;
  // The same, but `net.0` for `0`, since a number alone says too little.
  std::string title(trace::ScopeId scope) const;

  // Whether a layer is one of those around all others that the names of weights leave out, as `model`.
  bool is_left_out(trace::ScopeId layer) const;

 private:
  // From the outermost.
  std::vector<std::string_view> layers_around(trace::ScopeId scope) const;

  const trace::Trace& trace_;
  // Of outermost layers, by class and construction; empty where several share those.
  std::map<std::pair<trace::Symbol, trace::FrameId>, trace::Symbol> names_;
  // These are by the names of the layers around, since each call of a layer is another scope.
  std::map<std::string, std::string> paths_;
  std::set<std::string> unnamed_;  // the outer layers that the names of weights leave out
  char separator_ = '.';
};

}  // namespace whygrad::graph
