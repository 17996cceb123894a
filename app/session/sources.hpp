#pragma once

#include <memory>

#include "app/session/session.hpp"
#include "engine/edits/source_reader.hpp"
#include "engine/trace/trace.hpp"
#include "importers/dsl/program.hpp"

// The text that fixes edit. A file is parsed when it is first asked for.
namespace whygrad::session {

// The script itself, or the cells of a notebook. Nothing for a model that is not written in Python.
edits::SourceReader sources_of(const Input& input, const trace::Limits& limits = {});
edits::SourceReader sources_of(std::shared_ptr<const dsl::Program> program);

}  // namespace whygrad::session
