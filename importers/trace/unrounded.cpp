#include "importers/trace/unrounded.hpp"

#include <cstdint>
#include <fstream>

#include "engine/trace/objective.hpp"

namespace whygrad::trace_file {

void read_unrounded(const std::string& path, trace::Trace& trace) {
  struct {
    std::uint64_t value = 0;
    trace::UnroundedFigures figures;
  } entry;
  std::ifstream file(path, std::ios::binary);
  while (file.read(reinterpret_cast<char*>(&entry), sizeof entry)) {
    if (entry.value < trace.values.size())
      trace.objective->unrounded[static_cast<trace::ValueId>(entry.value)] = entry.figures;
  }
}

}  // namespace whygrad::trace_file
