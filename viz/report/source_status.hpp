#pragma once

#include "engine/analysis/views/finding_steps.hpp"
#include "viz/report/terminal.hpp"

// What the reports say of a source.
namespace whygrad::report {

using analysis::Objections;

// Among more sources than this, those in trouble are listed first.
inline constexpr std::size_t most_sources_in_order = 16;

// `objection` is a rule, or empty.
Cell status_cell(const trace::Query& query, analysis::Status status, std::string_view objection);

}  // namespace whygrad::report
