#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "viz/report/report.hpp"

// Phrases that several formats share. They quote users' text as it is: each format escapes for itself.
namespace whygrad::report {

// `model.py:7:5`, as far as it is known.
std::string location_text(std::string_view file, const trace::Span& span);
std::string location_text(const trace::Trace& trace, const trace::Location& location);

// `1 query`, `2 queries`. By default the plural adds an s.
std::string count_text(std::size_t count, std::string_view singular, std::string_view plural = {});

// In backticks; of many, the first few and how many more there are.
std::string names_text(const std::vector<std::string>& names);

// How often, since when and in which processes a finding shows. Empty if there is nothing to say.
std::string occurrence_text(const analysis::Finding& finding);

// `warm-up: ...`; empty unless an exemption made it a note.
std::string exemption_text(const analysis::Finding& finding);

// `stop-gradient at model.py:7:5: ...`
std::string cut_text(const trace::Trace& trace, const analysis::FurtherCut& cut);

// A long list is brief unless the reader can fold it away.
enum class Length : std::uint8_t { brief, whole };

// The calls that led to a frame, innermost first, with recursion folded.
std::vector<std::string> call_stack(const trace::Trace& trace, trace::FrameId frame,
                                    Length length = Length::brief);

// It is unchecked, and no query of its had a source.
bool lacks_a_query(const analysis::Examination& examination);

// The run made queries, but none of them had a source, as when every weight is frozen.
bool asks_about_nothing(const analysis::Examination& examination);

// Why a run has no query that tells anything. Of a recorded program, nobody can say that it asked for none.
std::string no_query_text(const trace::Trace& trace);

// `TypeError: unsupported operand`, without the message's further lines.
std::string exception_text(const std::string& type, const std::string& message);

// The same in a line or so, for an exception that a finding explains.
std::string brief_exception_text(const std::string& type, const std::string& message);

// Notes only if they are asked for, or make the run fail.
bool is_shown(const analysis::Finding& finding, const Options& options);

// Its name, and its rank if it has one.
std::string input_title(const analysis::Examination& examination);

// A later process of a run with nothing of its own to tell, which reports for people leave out.
bool repeats_another_rank(Examinations all, const analysis::Examination& examination);

// The last line of a report.
struct Summary {
  enum class Tone : std::uint8_t { good, warning, error };

  std::string verdict;  // `healthy`, `2 errors, 1 warning`, `not checked`
  std::string detail;
  Tone tone = Tone::good;

  std::string text() const { return verdict + ": " + detail; }
};

Summary summarize(Examinations examinations, const Options& options);

// What to do about a crash that no finding explains, a sentence to a line.
std::string failure_help(const analysis::Examination& examination);
// Null unless the engine stopped at a limit. Reports show this gap in place of the failure.
const analysis::CoverageGap* limit_gap(const analysis::Examination& examination);

}  // namespace whygrad::report
