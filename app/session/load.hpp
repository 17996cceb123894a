#pragma once

#include "app/session/session.hpp"
#include "importers/dsl/program.hpp"

namespace whygrad::session {

// Tells by content which language a model is written in, and reads it. Throws an InputError that has its
// file and source line, and that says what to do with a file that is no model.
dsl::Program load_model(const Input& input, const Options& options);

}  // namespace whygrad::session
