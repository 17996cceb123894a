#pragma once

#include <string>

#include "engine/trace/trace.hpp"

// How things are called in messages and pictures.
namespace whygrad::analysis {

// The user's name for it; failing that, the code or the call that made it.
std::string value_name(const trace::Trace& trace, trace::ValueId value);
std::string variable_name(const trace::Trace& trace, trace::VariableId variable);
// The same, without a search of the whole trace.
std::string variable_name(const trace::Trace& trace, trace::VariableId variable,
                          const std::vector<trace::ValueId>& versions);
// Of every variable, by id.
std::vector<std::string> variable_names(const trace::Trace& trace);

// After `cost = flat` the target is a variable, which the query knows as `cost`.
std::string target_name(const trace::Trace& trace, const trace::Query& query, trace::ValueId target);

// What the user called, or else the framework's op.
std::string op_name(const trace::Trace& trace, const trace::Node& node);

// `float32 (2, 3)`
std::string type_text(const trace::Trace& trace, trace::ValueId value);

// The functions and layers around a scope, and itself: `encoder.layer.0`.
std::string scope_path(const trace::Trace& trace, trace::ScopeId scope);

}  // namespace whygrad::analysis
