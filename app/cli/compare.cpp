#include "app/cli/commands.hpp"
#include "app/cli/progress_line.hpp"
#include "app/cli/saving.hpp"
#include "app/session/runs.hpp"

namespace whygrad::cli {
namespace {

compare::ComparedRun read_run(const std::string& path, session::Options options) {
  ProgressLine line("checking " + path);
  options.progress = &line.progress();
  return session::run_to_compare(path, options);
}

compare::Comparison compare_files(const CompareArguments& arguments) {
  compare::Both<compare::ComparedRun> runs{read_run(arguments.files[0], arguments.session),
                                           read_run(arguments.files[1], arguments.session)};
  const ProgressLine line("comparing");
  return compare::compare_runs(std::move(runs), arguments.report.options.fail_on);
}

}  // namespace

int compare_command(const CompareArguments& arguments) {
  if (arguments.files.size() != 2) {
    throw trace::InputError("`compare` takes two runs, the old one first", {},
                            "write `whygrad compare good.wgtrace broken.wgtrace`");
  }
  if (arguments.files[0] == "-" && arguments.files[1] == "-")
    throw trace::InputError("only one of the runs can come from standard input");
  comparison_format(arguments.report);
  check_destinations(arguments.report.output, "", arguments.files);
  return emit_comparison(compare_files(arguments), arguments.report);
}

}  // namespace whygrad::cli
