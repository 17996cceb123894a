#pragma once

#include <span>
#include <string>
#include <vector>

#include "viz/report/messages.hpp"

// What every format says of a fix.
namespace whygrad::report {

// The first, and after it those that are proved too.
std::span<const analysis::Fix> offered_fixes(const analysis::Finding& finding);

// Whether its edits may stand in a report. They may not repeat what a recording left out, unless the user
// asked for them with `--diff` or `--fix`.
inline bool may_give_edits(const analysis::Fix& fix) { return fix.proved || !fix.copies_private_text; }

// `fixed`, `fix (proved)` or `fix (not yet proved)`; for any but a finding's first, `or (proved)`.
std::string fix_heading(const analysis::Finding& finding, const analysis::Fix& fix);

// What it changes, and its evidence.
std::vector<Remark> remarks_on(const analysis::Fix& fix);

struct DiffLine {
  enum class Kind : std::uint8_t { place, removed, added };

  Kind kind = Kind::place;
  int number = 0;    // in the text before the edit, or after it
  std::string text;  // printable. A `place` names another file, or stands for lines that are left out

  std::string_view sign() const { return kind == Kind::removed ? "-" : kind == Kind::added ? "+" : ""; }
};

std::vector<DiffLine> diff_lines(const analysis::Fix& fix, std::string_view file_of_finding);

void write_fixes(Terminal& out, const trace::Trace& trace, const analysis::Finding& finding,
                 std::size_t gutter);

// For the summary. Empty if no finding has a fix.
std::string fixes_text(Examinations examinations);

}  // namespace whygrad::report
