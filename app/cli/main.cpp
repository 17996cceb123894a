#include <charconv>
#include <csignal>
#include <filesystem>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/commands.hpp"
#include "app/session/settings.hpp"
#include "engine/trace/text.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

using trace::InputError;
using Words = std::vector<std::string>;

constexpr const char* main_footer = R"(Examples:
  whygrad check model.py                     run a small model in the built-in engine and diagnose it
  whygrad check model.py --fix               also fix it, where a second run proves the fix
  whygrad run -- python train.py             diagnose a real PyTorch or TensorFlow script
  whygrad compare good.wgtrace bad.wgtrace   tell what changed between two runs
  whygrad gui -- python train.py             record a script and watch it in the window
  whygrad samples numpy_loss | whygrad check -

Exit status: 0 healthy, 1 findings, 2 the input could not be read or run to a gradient.)";

constexpr const char* check_footer = R"(Examples:
  whygrad check model.py
  whygrad check model.py --diff | git apply
  whygrad check model.py --target loss --source w
  whygrad check models/*.py --output report.sarif

Exit status: 0 healthy, 1 findings, 2 the input could not be read or run to a gradient.
After --fix it is that of what is left, or 2 if a file could not be written.)";

constexpr const char* run_footer = R"(Examples:
  whygrad run -- python train.py
  whygrad run --fix -- python train.py
  whygrad run --stop-after 3 --output report.html -- python train.py --epochs 90
  whygrad run --fail-fast --steps 398:402 -- python train.py
  whygrad run --save ranks/ -- torchrun --nproc-per-node 2 train.py

Without --output, a text report goes to standard error, so standard output is the program's alone.
--diff and --fix start the command again, for a few steps each time, with the edits in memory.
Exit status: 0 healthy, 1 findings, 2 no gradient was seen, or the program failed and no finding explains it.)";

constexpr const char* compare_footer = R"(Examples:
  whygrad compare good.wgtrace broken.wgtrace
  whygrad compare baseline/ ranks/ --output changes.html
  git show main:model.py | whygrad compare - model.py

Exit status: 0 no new finding, 1 NEW has a finding that OLD lacks, 2 an input could not be read, or NEW
could not be checked.)";

void add_count(CLI::App& command, const std::string& flag, int& count, const std::string& help) {
  const auto take = [flag, &count](const std::string& word) {
    if (!CLI::detail::lexical_cast(word, count) || count < 1) {
      throw InputError(fmt::format("`{}` cannot be `{}`", flag, word), {}, "use a whole number from 1 up");
    }
  };
  command.add_option_function<std::string>(flag, take, help)->type_name("N");
}

// -1 unless the text is all digits.
int step_number(std::string_view text) {
  int number = -1;
  const char* end = text.data() + text.size();
  return !text.starts_with('-') && std::from_chars(text.data(), end, number).ptr == end ? number : -1;
}

std::string parse_steps(const std::string& word) {
  const auto refusal = [&](const std::string& help) {
    return InputError(fmt::format("`--steps` cannot be `{}`", word), {}, help);
  };
  const std::size_t colon = word.find(':');
  if (colon == std::string::npos) {
    if (int count = 0; CLI::detail::lexical_cast(word, count) && count >= 1) return std::to_string(count);
    throw refusal("use a whole number from 1 up, or a range such as `398:402`");
  }
  const int first = step_number(std::string_view(word).substr(0, colon));
  const int last = step_number(std::string_view(word).substr(colon + 1));
  if (first < 0 || last < 0)
    throw refusal("give the first and the last step, counted from 0, as in `398:402`");
  if (first > last) throw refusal(fmt::format("the first step comes first: `{}:{}`", last, first));
  return fmt::format("{}:{}", first, last);
}

// After `--stop-after N` the last step is N - 1.
void refuse_unreached_steps(const RunArguments& run) {
  const std::size_t colon = run.steps.find(':');
  if (colon == std::string::npos || run.stop_after == 0 || std::stoi(run.steps) < run.stop_after) return;
  throw InputError(
      fmt::format("`--stop-after {}` ends the program before `--steps {}`", run.stop_after, run.steps), {},
      fmt::format("steps count from 0, so use `--stop-after {}`",
                  std::stoll(run.steps.substr(colon + 1)) + 1));
}

template <typename Value>
void add_choice(CLI::App& command, const std::string& flag, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::string spellings;
  for (const auto& choice : choices) spellings += (spellings.empty() ? "" : "|") + choice.first;
  const auto choose = [=, &value](const std::string& word) {
    for (const auto& choice : choices) {
      if (CLI::detail::to_lower(word) != choice.first) continue;
      value = choice.second;
      return;
    }
    throw InputError(fmt::format("`{}` cannot be `{}`", flag, word), {}, "use one of " + spellings);
  };
  command.add_option_function<std::string>(flag, choose, help)->type_name(spellings);
}

// An option that may be given several times, with one word each time.
CLI::Option* add_repeated(CLI::App& command, const std::string& flag, const std::string& type,
                          const std::function<void(const std::string&)>& take, const std::string& help) {
  const auto take_all = [take](const CLI::results_t& words) {
    for (const std::string& word : words) take(word);
    return true;
  };
  return command.add_option(flag, take_all, help)->type_name(type)->take_all();
}

Words option_names(const CLI::App& command) {
  Words names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("whygrad {}", report::version()),
                          "Print the version and exit");
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    app_.get_formatter()->column_width(34);
    add_check();
    add_run();
    add_compare();
    app_.add_subcommand("gui",
                        "Open the window on FILE, on OLD NEW or on -- COMMAND (see `whygrad gui --help`)");
    add_listing("samples", "NAME", "List the sample models, or print one");
    add_listing("explain", "RULE", "List the rules, or explain one with examples");
    add_listing("ops", "FILTER", "List the gradient registry, or the ops with a name or a state");
    app_.footer(main_footer);
  }

  int execute(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]) == "gui") return gui_command({argv + 2, argv + argc});
    // What follows `--` is another program's command line, which no parser of ours should see.
    if (argc > 1 && std::string_view(argv[1]) == "run") {
      char** dashes = std::find(argv, argv + argc, std::string_view("--"));
      if (dashes != argv + argc) run_.command.assign(dashes + 1, argv + argc);
      argc = static_cast<int>(dashes - argv);
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      std::ostringstream answer;
      app_.exit(request, answer);
      report::write_file("-", answer.view());
      return exit_healthy;
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what(), {}, usage_hint());
    }
    refuse_extras();
    if (!app_.get_subcommands().empty()) return dispatch(app_.get_subcommands().front()->get_name());
    report::write_file("/dev/stderr", app_.help());
    return exit_unchecked;
  }

  Color color() const { return color_; }

 private:
  void add_color(CLI::App& command) {
    add_choice(command, "--color", color_,
               {{"auto", Color::automatic}, {"always", Color::always}, {"never", Color::never}},
               "Colour in text; auto means a terminal, unless NO_COLOR is set");
  }

  void add_listing(const std::string& name, const std::string& argument, const std::string& help) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.add_option(argument, topic_)->type_name("");
    add_color(command);
  }

  template <typename Formats>
  void add_report_options(CLI::App& command, ReportSettings& settings, const Formats& offered) {
    using analysis::Severity;
    using report::Theme;
    command.option_defaults()->group("Report");
    std::vector<std::pair<std::string, std::string>> formats;
    for (const auto& format : offered) formats.emplace_back(format.name, format.name);
    add_choice(command, "--format", format_, formats,
               "By default guessed from the output's extension, or text");
    command.add_option("-o,--output", settings.output, "Write the report to this file")->type_name("FILE");
    command.add_flag("--notes", settings.options.notes,
                     "Also show what is no fault, or not yet known to be one");
    add_choice(command, "--fail-on", settings.options.fail_on,
               {{"error", Severity::error}, {"warning", Severity::warning}, {"note", Severity::note}},
               "The mildest finding that gives status 1 (default: warning)");
    add_color(command);
    add_choice(command, "--theme", settings.options.theme,
               {{"auto", Theme::automatic}, {"light", Theme::light}, {"dark", Theme::dark}},
               "Of pictures and HTML");
  }

  static void add_diagnosis_options(CLI::App& command, session::Options& options) {
    command.option_defaults()->group("Diagnosis");
    CLI::Option* target =
        command.add_option("--target", options.target, "Also ask for the gradient of this named value");
    target->type_name("NAME");
    const auto add_source = [&](const std::string& name) { options.sources.push_back(name); };
    add_repeated(command, "--source", "NAME", add_source,
                 "... with respect to this one (repeatable; default: all trainable variables)")
        ->needs(target);
    const auto ignore = [&](const std::string& rule) {
      options.ignored_rules.emplace_back(require_rule(rule).name);
    };
    add_repeated(command, "--ignore", "RULE", ignore, "Leave out this rule's findings (repeatable)")
        ->delimiter(',');
    const auto limit = [&](const std::string& assignment) { session::set_limit(options.limits, assignment); };
    add_repeated(command, "--limit", "NAME=N", limit,
                 "Change file-bytes, trace-bytes, recorded-bytes, tensor-bytes, arithmetic, steps, "
                 "ops, nesting or call-depth");
  }

  static void add_options_of_one_run(CLI::App& command, session::Options& options, std::string& save) {
    command.add_flag("--components", options.components, "Probe each function and layer alone");
    command.add_option("--save", save, "Keep the trace, to check or open later")->type_name("TRACE");
  }

  static void add_fix_options(CLI::App& command, Fixing& fixing) {
    command.option_defaults()->group("Fixes");
    const auto add = [&](const std::string& flag, Fixing chosen, const std::string& help) {
      const auto choose = [chosen, &fixing] {
        if (fixing != Fixing::none && fixing != chosen) {
          throw InputError("`--diff` and `--fix` exclude each other", {},
                           "`--diff` only prints the patch that `--fix` would apply");
        }
        fixing = chosen;
      };
      command.add_flag_callback(flag, choose, help);
    };
    add("--diff", Fixing::diff, "Prove fixes by running them, and print them as a patch");
    add("--fix", Fixing::fix, "Prove fixes by running them, and write them to the files");
  }

  static void add_model_options(CLI::App& command, session::Options& options) {
    add_choice(command, "--unconnected", options.zero_filled, {{"none", false}, {"zero", true}},
               "Override each query's unconnected_gradients");
    const auto add_shape = [&](const std::string& text) {
      options.input_shapes.push_back(session::parse_shape(text));
    };
    add_repeated(command, "--input-shape", "2,224,224,3", add_shape,
                 "Fill a Keras model's unknown dimensions (one for each input)");
  }

  void add_compare() {
    CLI::App& command =
        *app_.add_subcommand("compare", "Tell what changed between two runs: whygrad compare OLD NEW");
    command.footer(compare_footer);
    command
        .add_option("RUN", compare_.files,
                    "OLD, then NEW: each a trace, a folder of traces, a model, or - for standard input")
        ->type_name("");
    add_diagnosis_options(command, compare_.session);
    add_model_options(command, compare_.session);
    add_report_options(command, compare_.report, report::comparison_formats);
  }

  void add_check() {
    CLI::App& command =
        *app_.add_subcommand("check", "Diagnose models (Python, .ipynb, .keras, JSON) or saved traces");
    command.footer(check_footer);
    command
        .add_option("FILE", check_.files,
                    "A model, a trace, a folder of one run's traces, or - for standard input")
        ->type_name("");
    add_diagnosis_options(command, check_.session);
    add_options_of_one_run(command, check_.session, check_.save);
    add_model_options(command, check_.session);
    add_fix_options(command, check_.fixing);
    add_report_options(command, check_.report, report::formats());
  }

  void add_run() {
    CLI::App& command =
        *app_.add_subcommand("run", "Record and diagnose a real script: whygrad run -- python train.py");
    command.footer(run_footer);
    command.option_defaults()->group("Recording");
    command
        .add_option_function<std::string>(
            "--steps", [&](const std::string& word) { run_.steps = parse_steps(word); },
            "Record the first N steps op by op (default: 3 to 12), or also those from FROM to TO")
        ->type_name("N|FROM:TO");
    add_count(command, "--stop-after", run_.stop_after, "End the program after this many training steps");
    command.add_flag("--fail-fast", run_.fail_fast, "End the program at the first error that is certain");
    command.add_flag("--no-gradient-check", run_.skip_gradient_check,
                     "Do not call custom gradients' functions again to check them");
    add_diagnosis_options(command, run_.session);
    add_options_of_one_run(command, run_.session, run_.save);
    add_fix_options(command, run_.fixing);
    // For the window alone, so the help leaves it out.
    command.add_option("--proofs", run_.proofs)->group("")->needs("--diff")->needs("--stop-after");
    add_report_options(command, run_.report, report::formats());
  }

  std::string usage_hint() const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    return fmt::format("see `whygrad {}--help`", chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }

  void refuse_extras() const {
    Words extras = app_.remaining(true);
    std::erase(extras, "--");
    if (extras.empty()) return;
    const std::string word = extras.front().substr(0, extras.front().find('='));
    const bool option = word.starts_with('-');
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (!option && !chosen.empty()) {
      const bool run = chosen.front()->get_name() == "run";
      throw InputError(fmt::format("unexpected argument `{}`", word), {},
                       run ? "put `--` before the command: `whygrad run -- python train.py`" : usage_hint());
    }
    Words known = option_names(chosen.empty() ? app_ : *chosen.front());
    for (const CLI::App* command : app_.get_subcommands({})) known.push_back(command->get_name());
    std::error_code missing;
    const std::optional<std::string> meant = std::filesystem::is_regular_file(word, missing)
                                                 ? "whygrad check " + word
                                                 : trace::closest_spelling(word, known);
    throw InputError(fmt::format("there is no {} `{}`", option ? "option" : "command", word), {},
                     meant ? fmt::format("did you mean `{}`?", *meant) : usage_hint());
  }

  int dispatch(const std::string& command) {
    if (command == "samples") return samples_command(topic_, color_);
    if (command == "explain") return explain_command(topic_, color_);
    if (command == "ops") return ops_command(topic_, color_);

    ReportSettings& settings = command == "run"       ? run_.report
                               : command == "compare" ? compare_.report
                                                      : check_.report;
    settings.color = color_;
    const bool has_output = app_.get_subcommand(command)->count("--output") > 0;
    settings.asked_for = has_output || !format_.empty();
    settle_output(settings, format_);
    if (command == "compare") return compare_command(compare_);
    if (command == "run") {
      if (run_.command.empty())
        throw InputError("there is no command to run", {}, "write `whygrad run -- python train.py`");
      refuse_unreached_steps(run_);
      settings.on_stderr = settings.format->name == "text" && !has_output;
      return run_command(run_);
    }
    if (check_.files.empty()) {
      throw InputError("there is no file to check", {},
                       "write `whygrad check model.py`, or `-` for standard input");
    }
    return check_command(check_);
  }

  CLI::App app_{"whygrad tells why a gradient is missing, zero or wrong, and which line to change.\n",
                "whygrad"};
  CheckArguments check_;
  RunArguments run_;
  CompareArguments compare_;
  std::string format_;
  std::string topic_;
  Color color_ = Color::automatic;
};

// A write then fails with an error that can be told. Unlike an ignored signal, a handled one is not
// inherited.
void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int /*signal*/) {});
}

}  // namespace
}  // namespace whygrad::cli

int main(int argc, char** argv) {
  using namespace whygrad;
  cli::survive_failed_writes();
  cli::CommandLine command_line;
  try {
    return command_line.execute(argc, argv);
  } catch (const trace::InputError& error) {
    cli::print_error(error, command_line.color());
  } catch (const std::bad_alloc&) {
    cli::print_error(trace::InputError("there is not enough memory"), command_line.color());
  } catch (const std::exception& error) {
    cli::print_error(trace::InputError(error.what()), command_line.color());
  }
  return cli::exit_unchecked;
}
