#pragma once

#include <optional>
#include <string>

#include "engine/trace/trace.hpp"

namespace whygrad::cli {

// What the first few kilobytes of a trace file tell. Nothing while they hold no whole header, or are damaged.
std::optional<trace::Run> read_beginning(const std::string& path);

// Whether it got as far as the end of its first line.
bool has_whole_line(const std::string& path);

}  // namespace whygrad::cli
