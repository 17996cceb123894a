#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "app/session/session.hpp"
#include "importers/dsl/notebook/cells.hpp"
#include "importers/dsl/program.hpp"

namespace whygrad::session {

using Loaded = std::variant<dsl::Program, trace::Trace>;

// Tells by content whether an input is a saved trace or in which language its model is written, and reads it.
// Throws an InputError that has its file and source line, and that says what to do with any other file.
Loaded load_input(const Input& input, const Options& options);

// Whether `load_input` takes these bytes for a saved trace.
bool holds_trace(std::string_view bytes);

// The code of a notebook that `load_input` would go on to parse. Empty for any other input.
std::vector<dsl::CodeCell> notebook_cells(std::string_view bytes, const trace::Limits& limits);

// Whether `load_input` takes this decoded text for Python, if it is no saved trace.
bool holds_script(const std::string& text, const std::string& name);

// Whether a model that `load_input` has read is a script or a notebook.
bool holds_python(const Input& input, const trace::Limits& limits);

// Throws if the input is a file of weights that whygrad does not read, which its name and first bytes tell.
void refuse_checkpoint(const Input& input);

}  // namespace whygrad::session
