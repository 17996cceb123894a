#pragma once

#include "app/session/session.hpp"
#include "engine/edits/source_reader.hpp"

// The text that fixes edit. A file is parsed when it is first asked for.
namespace whygrad::session {

// The script itself, or the cells of a notebook. Nothing for a model that is not written in Python.
edits::SourceReader sources_of(const Input& input, const trace::Limits& limits = {});

}  // namespace whygrad::session
