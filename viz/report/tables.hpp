#pragma once

#include <string>
#include <vector>

#include "viz/report/terminal.hpp"

// What the tables of a report hold, whichever format draws them. A row of one cell stands for rows left out.
namespace whygrad::report {

// All the queries that one line made.
struct SourceTable {
  std::string title;
  std::string error;      // what the last query that raised did raise
  std::vector<Row> rows;  // a heading first; of many sources, those in trouble and a count of the others
};

// With `every_source`, no row stands for several.
std::vector<SourceTable> source_tables(const analysis::Examination& examination, bool every_source = false);

// A heading, then each function or layer. Empty if none was checked.
std::vector<Row> component_table(const analysis::Examination& examination);

// Neighbouring steps of a finding's path. A long path is told by its ends and the steps around the finding's
// op.
struct PathStretch {
  std::size_t length = 0;
  std::vector<Row> steps;  // the first thousand
  bool is_essential = true;
};

// From source to target.
std::vector<PathStretch> whole_path(const trace::Trace& trace, const analysis::Finding& finding);
// The same, with one row for each stretch that is not essential.
std::vector<Row> path_table(const trace::Trace& trace, const analysis::Finding& finding);

}  // namespace whygrad::report
