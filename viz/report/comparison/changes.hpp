#pragma once

#include <string>
#include <vector>

#include "engine/analysis/compare/comparison.hpp"
#include "viz/report/terminal.hpp"
#include "viz/report/wording.hpp"

// A comparison in words, as every format and the window list it.
namespace whygrad::report {

struct Change {
  enum class Topic : std::uint8_t { added, gone, undecided, parting, source, kept };

  Topic topic = Topic::added;
  Style style = Style::plain;
  std::string title;  // `error[stop-gradient]`, `finite → zero`, `first op`
  std::string text;   // with code in backticks, as is the remark
  std::string remark;
  compare::Both<compare::Place> places;
  // The runs in which its place is the thing itself, rather than where that would be.
  std::vector<compare::Side> located;
  const compare::OpParting* op = nullptr;  // these two point into the comparison
  const compare::SourceChange* sources = nullptr;
};

// By topic. Notes are left out unless the options show them.
std::vector<Change> changes_of(const compare::Comparison& comparison, const Options& options);

// `new findings`, `where the runs part`
std::string_view heading_of(Change::Topic topic);

// The one to show first: the op at which the runs part, in structure if they do; else the first. Empty if
// nothing changed.
std::optional<std::size_t> leading_change(const std::vector<Change>& changes);

// `NEW train.py:12:5`, with the rank in a run of several processes.
std::string place_text(const compare::Comparison& comparison, compare::Side side,
                       const compare::Place& place);

// Of each member: its name, and what it has in each run. The first row is the heading.
std::vector<Row> member_table(const compare::SourceChange& change);

// `steps 0 to 39, and op by op in steps 0-11, 32`
std::string compared_text(const compare::Comparison& comparison);

// `w` is `weight`, in a line. Empty if no source was renamed.
std::string renamed_text(const compare::Comparison& comparison);

Summary summarize(const compare::Comparison& comparison, const Options& options);

}  // namespace whygrad::report
