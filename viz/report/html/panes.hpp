#pragma once

#include <string>

#include "viz/report/report.hpp"

// The text of one input's page, which can be read without a script. The script links it to the graph by
// `data-finding` and `data-line`.
namespace whygrad::report {

// The page always holds the notes, so its summaries must not advise an option that shows them.
inline Options with_notes(Options options) {
  options.notes = true;
  return options;
}

std::string findings_pane(const analysis::Examination& examination, const Options& options);
std::string sources_pane(const analysis::Examination& examination);
std::string code_pane(const analysis::Examination& examination, const Options& options);

}  // namespace whygrad::report
