#pragma once

#include <functional>
#include <string>

namespace whygrad::edits {

class Source;

// Gives the file that a Trace names by this path, and keeps it for as long as it lives itself. Null unless
// the file is the user's own Python, and the very text that ran.
using SourceReader = std::function<const Source*(const std::string& path)>;

}  // namespace whygrad::edits
