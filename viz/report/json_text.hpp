#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "viz/report/report.hpp"

namespace whygrad::report {

using Json = nlohmann::ordered_json;

// Indented, but with each list of numbers and each location on one line. Stray bytes become U+FFFD.
std::string json_text(const Json& document);

// Parts of the JSON report that a comparison has too: an input without its history, and a finding without its
// query.
Json location_json(const trace::Trace& trace, const trace::Location& place);
Json input_json(const analysis::Examination& examination, const Options& options);
Json finding_json(const analysis::Examination& examination, const analysis::Finding& finding,
                  std::size_t input);

}  // namespace whygrad::report
