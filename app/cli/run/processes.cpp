#include "app/cli/run/processes.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <vector>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace whygrad::cli {
namespace {

// 0 if the process is gone.
std::uint64_t status_field(pid_t process, std::string_view label, int base) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(label)) return std::strtoull(line.c_str() + label.size(), nullptr, base);
  }
  return 0;
}

// Not every kernel has /proc/PID/task/TID/children.
std::map<pid_t, std::set<pid_t>> children_by_parent() {
  std::map<pid_t, std::set<pid_t>> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const pid_t process = std::atoi(entry->path().filename().c_str());
    if (process > 0) children[static_cast<pid_t>(status_field(process, "PPid:", 10))].insert(process);
  }
  return children;
}

}  // namespace

std::set<pid_t> children_of(pid_t parent) { return children_by_parent()[parent]; }

std::set<pid_t> descendants_of(pid_t ancestor) {
  std::map<pid_t, std::set<pid_t>> children = children_by_parent();
  std::set<pid_t> found;
  for (std::vector<pid_t> pending{ancestor}; !pending.empty();) {
    const pid_t parent = pending.back();
    pending.pop_back();
    for (const pid_t child : children[parent]) {
      if (found.insert(child).second) pending.push_back(child);
    }
  }
  return found;
}

bool ignores_signal(pid_t process, int signal) {
  return (status_field(process, "SigIgn:", 16) >> (signal - 1) & 1) != 0;
}

void kill_descendants(const std::set<pid_t>& spared_children) {
  // Only children are killed, since no other process can take over the id of one before it is reaped.
  for (bool killed = true; killed;) {
    std::set<pid_t> dying = children_of(getpid());
    std::erase_if(dying,
                  [&](pid_t child) { return spared_children.contains(child) || kill(child, SIGKILL) != 0; });
    for (const pid_t child : dying) waitpid(child, nullptr, 0);
    killed = !dying.empty();
  }
}

void rename_process(const std::string& name, const std::string& arguments) {
  prctl(PR_SET_NAME, name.c_str());
  std::ifstream file("/proc/self/cmdline");
  const std::string command_line(std::istreambuf_iterator<char>(file), {});
  // If the dynamic loader was run by hand, the command line begins before this program's name.
  if (command_line.empty() || std::strcmp(command_line.c_str(), program_invocation_name) != 0) return;
  std::fill_n(program_invocation_name, command_line.size(), '\0');
  (name + arguments).copy(program_invocation_name, command_line.size() - 1);
}

}  // namespace whygrad::cli
