#include "app/cli/run/trial/confinement.hpp"

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "app/cli/run/keeper.hpp"
#include "app/session/descriptor.hpp"

namespace whygrad::cli {
namespace {

constexpr const char* confinement_failure = "cannot confine the trial";

// From <linux/landlock.h>, which on the oldest systems that build whygrad lacks the later rights.
namespace landlock {

struct Ruleset {
  std::uint64_t file_rights = 0;
  std::uint64_t network_rights = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathRule {
  std::uint64_t rights = 0;
  std::int32_t folder = -1;
};

constexpr int ask_version = 1;
constexpr int path_rule = 1;
constexpr std::uint64_t write_file = 1 << 1;
constexpr std::uint64_t remove_and_make = 0x1ff << 4;
constexpr std::uint64_t refer = 1 << 13;          // since version 2
constexpr std::uint64_t truncate_file = 1 << 14;  // since version 3
constexpr std::uint64_t signal_scope = 1 << 1;    // since version 6

}  // namespace landlock

// The overlay cannot see a program that calls the kernel without the C library, as those written in Go do.
void forbid_other_writes(const std::string& folder) {
  using namespace landlock;
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, ask_version);
  // The first version forbids every rename between folders, which the overlay needs.
  if (version < 2) return;
  const Ruleset handled{
      .file_rights = write_file | remove_and_make | refer | (version >= 3 ? truncate_file : 0),
      .scopes = version >= 6 ? signal_scope : 0};
  const Descriptor rules(
      checked(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)),
              confinement_failure));
  for (const char* allowed : {folder.c_str(), "/dev", "/proc"}) {
    const Descriptor place(open(allowed, O_PATH | O_CLOEXEC));
    const PathRule rule{handled.file_rights, place.get()};
    syscall(SYS_landlock_add_rule, rules.get(), path_rule, &rule, 0);
  }
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), confinement_failure);
  checked(static_cast<int>(syscall(SYS_landlock_restrict_self, rules.get(), 0)), confinement_failure);
}

// One that the user's shell opened, as with `3>log`, leads to a real file, and the job counts on its number.
// A file that it reads is opened afresh, and all else gives way to /dev/null.
void replace_inherited_descriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::atoi(entry.path().filename().c_str());
    if (number <= STDERR_FILENO || fcntl(number, F_GETFD) != 0) continue;
    std::error_code ignored;
    const bool is_input = (fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY && entry.is_regular_file(ignored);
    const Descriptor other(is_input ? open(entry.path().c_str(), O_RDONLY | O_CLOEXEC)
                                    : open("/dev/null", O_RDWR | O_CLOEXEC));
    if (dup2(other.get(), number) < 0) close(number);
  }
}

}  // namespace

std::map<std::string, std::string> trackers_off() {
  return {{"WANDB_MODE", "disabled"},  {"SWANLAB_MODE", "disabled"},  {"NEPTUNE_MODE", "debug"},
          {"COMET_START_ONLINE", "0"}, {"CLEARML_OFFLINE_MODE", "1"}, {"DISABLE_MLFLOW_INTEGRATION", "TRUE"}};
}

void confine(const std::string& folder, const std::string& output) {
  // Ctrl-C then reaches only whygrad, and the job gets no chance to run its handlers.
  checked(setsid(), confinement_failure);
  const sigset_t relayed = relayed_signals();
  sigprocmask(SIG_UNBLOCK, &relayed, nullptr);
  const int input = checked(open("/dev/null", O_RDONLY), confinement_failure);
  const int log = checked(open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), confinement_failure);
  checked(dup2(input, STDIN_FILENO), confinement_failure);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) checked(dup2(log, stream), confinement_failure);
  replace_inherited_descriptors();
  forbid_other_writes(folder);
}

}  // namespace whygrad::cli
