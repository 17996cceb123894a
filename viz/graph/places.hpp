#pragma once

#include <string>

#include "engine/trace/trace.hpp"

// How a place in the source is called where there is room for a few words only.
namespace whygrad::graph {

// A whole model on one line, as Keras writes it: its number tells nothing, and nobody reads it through.
bool is_generated_line(std::string_view line);

// `line 7`. On a generated line it is the quoted name that stands there, `"dense_1"`, or else `column 412`.
std::string place_in_file(const trace::Trace& trace, const trace::Location& location);

// The same, but `layers.py:7` in a trace of several files, and empty if the place is unknown.
std::string place_text(const trace::Trace& trace, const trace::Location& location);

// The words, and the place if it is known: `stop-gradient, line 7`.
std::string with_place(std::string words, std::string_view separator, const trace::Trace& trace,
                       const trace::Location& location);

}  // namespace whygrad::graph
