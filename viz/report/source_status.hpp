#pragma once

#include <map>

#include "viz/report/terminal.hpp"

// What the reports and the window say of a source. A vanishing or wrong gradient has the status `ok`, which
// must not be the last word on it.
namespace whygrad::report {

// Among more sources than this, those in trouble are listed first.
inline constexpr std::size_t most_sources_in_order = 16;

using Objections = std::map<std::string_view, std::string_view>;

// By source name, the rule of a warning or error at the line of `query`.
Objections objections(const analysis::Examination& examination, const trace::Query& query);

// `objection` is a rule, or empty.
Cell status_cell(const trace::Query& query, analysis::Status status, std::string_view objection);

}  // namespace whygrad::report
