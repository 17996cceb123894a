#pragma once

#include <cstdint>
#include <string>

#include "engine/trace/input_error.hpp"
#include "viz/report/comparison/formats.hpp"
#include "viz/report/report.hpp"

// What the commands share: printing a report or an error, and the exit status.
namespace whygrad::cli {

inline constexpr int exit_healthy = 0;
inline constexpr int exit_findings = 1;
inline constexpr int exit_unchecked = 2;

enum class Color : std::uint8_t { automatic, always, never };

struct ReportSettings {
  const report::Format* format = nullptr;  // the parser has settled it, before any work begins
  std::string output = "-";
  bool on_stderr = false;  // in place of `output`, where standard output belongs to another program
  bool asked_for = false;  // by `--format` or `--output`
  Color color = Color::automatic;
  report::Options options;
};

// Writes the report and returns the exit status. Where the report is not text on standard output, standard
// error gets any failure and a one-line summary. Throws OutputError.
int emit_report(report::Examinations examinations, const ReportSettings& settings);
int emit_comparison(const compare::Comparison& comparison, const ReportSettings& settings);

// Any failure, and the line that ends a report.
void sum_up_on_stderr(report::Examinations examinations, const ReportSettings& settings);

// The exit status of a report.
int status_of(report::Examinations examinations, const ReportSettings& settings);

bool goes_to_stdout(const ReportSettings& settings);

// Throws InputError if the settled format is none that a comparison has.
const report::ComparisonFormat& comparison_format(const ReportSettings& settings);

// On standard error, with its excerpt if it has a place. `main` does this for any InputError or other
// exception that a command lets through, and exits with `exit_unchecked`.
void print_error(const trace::InputError& error, Color color);

// A line on standard error that is no part of a report.
void tell(const std::string& message);

// Colour and width for text that goes to this descriptor. `automatic` means a terminal, unless NO_COLOR is
// set.
report::Options terminal_options(Color color, int descriptor, report::Options options = {});

// Picks the format and refuses an output that is sure to fail, so that no long run is wasted.
// An empty `format` is guessed from the output's extension. Throws InputError.
void settle_output(ReportSettings& settings, const std::string& format);

}  // namespace whygrad::cli
