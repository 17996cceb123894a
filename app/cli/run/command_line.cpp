#include "app/cli/run/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include <fmt/core.h>

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

bool is_python_file(const std::string& word) {
  std::error_code missing;
  return word.ends_with(".py") && fs::is_regular_file(word, missing);
}

// Whether it is the outermost code of a process, which a settings file or a token that looks like a script is
// not.
bool was_run(const std::string& script, const analysis::Examination& process) {
  const trace::Trace& trace = *process.trace;
  return std::any_of(trace.frames().begin(), trace.frames().end(), [&](const trace::Frame& frame) {
    return frame.caller == trace::FrameId::none &&
           fs::path(trace.text(frame.location.file)).filename() == fs::path(script).filename();
  });
}

std::string shell_quoted(const std::string& word) {
  constexpr std::string_view safe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(safe) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string run_name(const Command& command, report::Examinations processes) {
  std::string program = fs::path(command.front()).filename();
  if (is_python_file(command.front())) return command.front();
  if (program.starts_with("python") && command.size() > 1 && is_python_file(command[1])) return command[1];
  for (const std::string& word : command) {
    const auto ran_it = [&](const analysis::Examination& process) { return was_run(word, process); };
    if (is_python_file(word) && std::any_of(processes.begin(), processes.end(), ran_it)) return word;
  }
  return program;
}

std::optional<std::string> read_source(const std::string& path, const Command& command,
                                       const std::set<pid_t>& processes) {
  if (path == "<string>") {
    const auto option =
        std::adjacent_find(command.begin(), command.end(), [](const auto& word, const auto& next) {
          return fs::path(word).filename().string().starts_with("python") && next == "-c";
        });
    return command.end() - option > 2 ? std::optional(option[2]) : std::nullopt;
  }
  std::vector<fs::path> folders{"."};
  for (const pid_t process : processes) folders.emplace_back(fmt::format("/proc/{}/cwd", process));
  for (const fs::path& folder : folders) {
    std::error_code missing;
    if (!fs::is_regular_file(folder / path, missing)) continue;
    std::ifstream file(folder / path);
    return std::string(std::istreambuf_iterator<char>(file), {});
  }
  return std::nullopt;
}

std::string command_for_missing_steps(const Command& command, report::Examinations processes) {
  constexpr std::string_view advice = "whygrad run --steps ";
  for (const analysis::Examination& process : processes) {
    for (const analysis::Finding& finding : process.diagnosis.findings) {
      const std::size_t start = finding.help.find(advice);
      if (start == std::string::npos) continue;
      const std::size_t end = finding.help.find_first_not_of("0123456789:", start + advice.size());
      std::string line = finding.help.substr(start, end - start) + " --";
      for (const std::string& word : command) line += " " + shell_quoted(word);
      return line;
    }
  }
  return "";
}

}  // namespace whygrad::cli
