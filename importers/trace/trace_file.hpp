#pragma once

#include <iosfwd>
#include <string_view>

#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"

// Saved traces. docs/trace-format.md describes the file.
namespace whygrad::trace_file {

inline constexpr std::string_view extension = ".wgtrace";
inline constexpr std::string_view format_name = "whygrad-trace";
inline constexpr int format_version = 1;

// Whether a file with these bytes is meant to be a trace rather than a model.
bool is_trace(std::string_view bytes);

// Every id in the result names a row, and an earlier one where order matters. A file that is cut off gives
// its whole records and sets Run::truncated. Throws InputError.
trace::Trace read(std::string_view bytes, const trace::Limits& limits = {},
                  trace::Progress* progress = nullptr);

// Leaves out tensor contents: Source::elements and Evidence::inspections. Check the stream afterwards.
void write(const trace::Trace& trace, std::ostream& out);

}  // namespace whygrad::trace_file
