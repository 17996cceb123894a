#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/views/timeline.hpp"

// Chooses the modules that a timeline has room for.
namespace whygrad::graph {

// A source, a module, or neighbours within one module.
struct ModuleRow {
  std::string label;  // without the path of the root
  std::string path;   // of neighbours, that of the first in trouble, or else of the first
  std::vector<std::string> paths;
  std::string opens;  // empty for a source
  analysis::SourceNumbers sources;
};

struct ModuleRows {
  std::string title;                 // of the root; empty for the whole model
  std::optional<std::string> above;  // the root one level up
  std::vector<ModuleRow> rows;       // they hold each source within the root once
};

// At most `room` rows, which is at least 1. First, modules are opened until sources that fare differently
// have different rows. What room is left goes to the largest. A root that does not exist is the whole model.
ModuleRows module_rows(const analysis::Timeline& timeline, const std::string& root, std::size_t room);

}  // namespace whygrad::graph
