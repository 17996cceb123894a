#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/location.hpp"

namespace whygrad::edits {

// An empty span inserts, and an empty replacement deletes.
struct Edit {
  std::string file;  // as a Trace names it, so perhaps a cell of a notebook
  trace::Span span;
  std::string replacement;  // with `\n` line ends

  bool operator==(const Edit&) const = default;
};

// Makes those of the edits that are for this file. They must not overlap. Insertions at one place keep their
// order.
std::string apply_edits(std::string_view file, std::string text, std::vector<Edit> edits);

// Whole lines, as a diff shows them.
struct Hunk {
  std::string file;
  int line = 0;  // of the first that is removed, or before which the others are added
  std::vector<std::string> removed;
  std::vector<std::string> added;

  bool operator==(const Hunk&) const = default;
};

// The lines that those of the edits change which are for this file.
std::vector<Hunk> hunks_of(std::string_view file, std::string text, std::vector<Edit> edits);

}  // namespace whygrad::edits
