#pragma once

#include <span>
#include <string_view>

#include "engine/trace/trace.hpp"

// How the file spells each enumeration, in the order of its enumerators. The first is the default.
namespace whygrad::trace_file {

using Spellings = std::span<const std::string_view>;

Spellings spellings(trace::Dialect);
Spellings spellings(trace::ScopeKind);
Spellings spellings(trace::Flow);
Spellings spellings(trace::Role);
Spellings spellings(trace::Domain);
Spellings spellings(trace::Home);
Spellings spellings(trace::QueryKind);
Spellings spellings(trace::QueryFault);
Spellings spellings(trace::FailureFault);

}  // namespace whygrad::trace_file
