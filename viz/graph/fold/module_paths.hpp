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
  explicit ModulePaths(const trace::Trace& trace) : trace_(trace) {}

  // Learns from a variable that an op in `scope` reads. One that belongs to another layer teaches nothing.
  void note_weight(std::string_view name, trace::ScopeId scope);

  // Of the innermost layer around a scope; empty outside any.
  std::string path(trace::ScopeId scope) const;
  // The same, but `net.0` for `0`, since a number alone says too little.
  std::string title(trace::ScopeId scope) const;

 private:
  // From the outermost.
  std::vector<std::string_view> layers_around(trace::ScopeId scope) const;

  const trace::Trace& trace_;
  // These are by the names of the layers around, since each call of a layer is another scope.
  std::map<std::string, std::string> paths_;
  std::set<std::string> unnamed_;  // the outer layers that the names of weights leave out
  char separator_ = '.';
};

}  // namespace whygrad::graph
