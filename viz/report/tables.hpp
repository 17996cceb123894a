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

// From source to target. A long path keeps its ends and the steps around the finding's op.
std::vector<Row> path_table(const trace::Trace& trace, const analysis::Finding& finding);

}  // namespace whygrad::report
