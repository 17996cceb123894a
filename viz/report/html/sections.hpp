#pragma once

#include <string>

#include "viz/report/html/atlas.hpp"
#include "viz/report/html/parts.hpp"
#include "viz/report/report.hpp"

// The parts of one input's page, as HTML. The script links them by `data-finding`, `data-line`, `data-value`
// and `data-plate`.
namespace whygrad::report {

// The page always holds the notes, so its summaries must not advise an option that shows them.
inline Options with_notes(Options options) {
  options.notes = true;
  return options;
}

std::string findings_html(const analysis::Examination& examination, const Atlas& atlas,
                          const Options& options);
std::string source_html(const analysis::Examination& examination, const Options& options);
std::string tables_html(const analysis::Examination& examination);

// The stage on which the script shows plates, and the plates themselves.
std::string graph_html(const analysis::Examination& examination, const Atlas& atlas);
std::string charts_html(const analysis::Examination& examination, const Atlas& atlas);

}  // namespace whygrad::report
