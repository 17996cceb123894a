#pragma once

#include <string>
#include <vector>

#include "engine/trace/input_error.hpp"
#include "viz/report/terminal.hpp"
#include "viz/report/wording.hpp"

// Messages in the manner of a compiler: a heading, an excerpt with carets, then remarks.
namespace whygrad::report {

// `= help: ...`
struct Remark {
  std::string title;
  std::vector<std::string> lines;
  std::vector<Row> table;  // in place of lines
};

// All that a finding says besides its message and its labels, in reading order.
std::vector<Remark> remarks_on(const trace::Trace& trace, const analysis::Finding& finding,
                               Length length = Length::brief);

void write_remark(Terminal& out, const Remark& remark, std::size_t gutter, Style title = Style::strong);
void write_finding(Terminal& out, const trace::Trace& trace, const analysis::Finding& finding);
// Writes nothing if the program ran to its end. For a limit of the engine, it writes that gap.
void write_failure(Terminal& out, const analysis::Examination& examination);
void write_notice(Terminal& out, const trace::Trace& trace, const trace::Notice& notice);
// The other gaps, and then the line that says what was checked.
void write_coverage(Terminal& out, const analysis::Examination& examination);
void write_input_error(Terminal& out, const trace::InputError& error);
void write_summary(Terminal& out, Examinations examinations, const Options& options);

}  // namespace whygrad::report
