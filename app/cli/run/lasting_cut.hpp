#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::cli {

// The text of a file that a trace names, if it can be found.
using SourceReader = std::function<std::optional<std::string>(const std::string& path)>;

// Whether the program's text leaves later steps no way around the cut that a finding blames.
//
// The first steps of `h = h.detach()` and of `if step < 1000: h = h.detach()` record exactly the same, so
// only the text can tell a fault from a warm-up. It is never used to find an error, only to hold one back,
// and whatever cannot be read counts as a way around.
bool is_lasting_cut(const trace::Trace& trace, const analysis::Finding& finding, std::int64_t last_whole_step,
                    const SourceReader& read);

}  // namespace whygrad::cli
