#include "app/cli/reporting.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/cli/progress_line.hpp"
#include "viz/report/comparison/text.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// If standard error is gone too, there is nobody left to tell.
void print_to_stderr(const report::Terminal& out) {
  std::fwrite(out.text().data(), 1, out.text().size(), stderr);
}

const report::Format* guess_format(const std::string& output) {
  if (const report::Format* format = report::format_for_path(output)) return format;
  if (!fs::path(output).has_extension()) return report::find_format("text");
  std::string extensions;
  for (const report::Format& format : report::formats()) extensions += fmt::format(" {}", format.extension);
  throw trace::InputError(fmt::format("cannot tell the format of `{}` from its extension", output), {},
                          "give `--format`, or use one of" + extensions);
}

report::Options output_options(const ReportSettings& settings) {
  constexpr int no_descriptor = -1;
  const int descriptor = settings.on_stderr         ? STDERR_FILENO
                         : goes_to_stdout(settings) ? STDOUT_FILENO
                                                    : no_descriptor;
  return terminal_options(settings.color, descriptor, settings.options);
}

std::string render_with_progress(const report::Format& format, report::Examinations examinations,
                                 const report::Options& options) {
  const ProgressLine line(fmt::format("making the {} report", format.name));
  return format.render(examinations, options);
}

report::Terminal unexplained_failures(report::Examinations examinations, Color color) {
  report::Terminal out(terminal_options(color, STDERR_FILENO));
  for (const analysis::Examination& examination : examinations) {
    if (!examination.diagnosis.failure_explained) report::write_failure(out, examination);
  }
  return out;
}

}  // namespace

bool goes_to_stdout(const ReportSettings& settings) {
  return settings.output == "-" || settings.output == "/dev/stdout";
}

report::Options terminal_options(Color color, int descriptor, report::Options options) {
  const bool terminal = ::isatty(descriptor) == 1;
  const bool welcome = terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  options.color = color == Color::always || (color == Color::automatic && welcome);
  winsize size{};
  if (terminal && ::ioctl(descriptor, TIOCGWINSZ, &size) == 0) options.width = size.ws_col;
  return options;
}

void settle_output(ReportSettings& settings, const std::string& format) {
  settings.format = format.empty() ? guess_format(settings.output) : report::find_format(format);
  if (settings.format->binary && goes_to_stdout(settings) && ::isatty(STDOUT_FILENO) == 1) {
    throw trace::InputError(fmt::format("a {} report cannot be shown in a terminal", settings.format->name),
                            {}, fmt::format("add `--output report{}`", settings.format->extension));
  }
  const fs::path folder = fs::path(settings.output).parent_path();
  std::error_code unknown;
  if (!folder.empty() && !fs::is_directory(folder, unknown)) {
    throw trace::InputError(
        fmt::format("cannot write `{}`: there is no folder `{}`", settings.output, folder.string()));
  }
}

int emit_comparison(const compare::Comparison& comparison, const ReportSettings& settings) {
  const report::Options options = output_options(settings);
  const auto render = [&] {
    const ProgressLine line(fmt::format("making the {} report", settings.format->name));
    return comparison_format(settings).render(comparison, options);
  };
  report::write_file(settings.output, render());
  if (!goes_to_stdout(settings) || settings.format->name != "text") {
    report::Terminal out(terminal_options(settings.color, STDERR_FILENO));
    for (const analysis::Examination& process : comparison.runs.after.processes) {
      if (analysis::has_unexplained_crash(process)) report::write_failure(out, process);
    }
    if (!goes_to_stdout(settings)) report::write_summary(out, comparison, settings.options);
    print_to_stderr(out);
  }
  if (comparison.verdict == compare::Verdict::no_new_findings) return exit_healthy;
  return comparison.verdict == compare::Verdict::new_findings ? exit_findings : exit_unchecked;
}

const report::ComparisonFormat& comparison_format(const ReportSettings& settings) {
  for (const report::ComparisonFormat& format : report::comparison_formats) {
    if (format.name == settings.format->name) return format;
  }
  throw trace::InputError(fmt::format("a comparison cannot be written as {}", settings.format->name), {},
                          "use text, JSON, Markdown or HTML");
}

int emit_report(report::Examinations examinations, const ReportSettings& settings) {
  const report::Options options = output_options(settings);
  report::write_file(settings.on_stderr ? "/dev/stderr" : settings.output,
                     render_with_progress(*settings.format, examinations, options));

  if (!goes_to_stdout(settings)) {
    sum_up_on_stderr(examinations, settings);
  } else if (settings.format->name != "text") {
    print_to_stderr(unexplained_failures(examinations, settings.color));
  }
  return status_of(examinations, settings);
}

void sum_up_on_stderr(report::Examinations examinations, const ReportSettings& settings) {
  report::Terminal out = unexplained_failures(examinations, settings.color);
  report::write_summary(out, examinations, settings.options);
  print_to_stderr(out);
}

int status_of(report::Examinations examinations, const ReportSettings& settings) {
  const analysis::Outcome outcome = report::outcome(examinations, settings.options.fail_on);
  if (outcome == analysis::Outcome::healthy) return exit_healthy;
  return outcome == analysis::Outcome::findings ? exit_findings : exit_unchecked;
}

void tell(const std::string& message) {
  report::Terminal out({});
  out.write("whygrad: " + message).end_line();
  print_to_stderr(out);
}

void print_error(const trace::InputError& error, Color color) {
  report::Terminal out(terminal_options(color, STDERR_FILENO));
  report::write_input_error(out, error);
  print_to_stderr(out);
}

}  // namespace whygrad::cli
